"""What stored runs can tell: replay them, label them, audit the judges and tune the cuts.

Nothing here calls a generator, a scorer or a judge.
"""

from hone_select.analysis.auditing import audit
from hone_select.analysis.findings import Audit
from hone_select.analysis.labelling import clear_labels, label, label_from_file
from hone_select.analysis.replaying import Replay, Replays, replay, replay_all
from hone_select.analysis.tuning import Tuning, tune

__all__ = [
    "Audit", "Replay", "Replays", "Tuning", "audit", "clear_labels", "label", "label_from_file",
    "replay", "replay_all", "tune",
]  # fmt: skip
