"""Measures picks against recorded truth: `python -m tests.benchmarks.quality [PART ...]`.

RECORDINGS names the folder of recordings, which docs/quality.md describes.
"""

import os
import sys
from pathlib import Path

from tests.benchmarks.parts import ROOT, run_parts

folder = Path(os.environ.get("RECORDINGS", ROOT.parent / "shared" / "data")).resolve()
if not (folder / "pools").is_dir():
    sys.exit(f"{folder} holds no pools/: name the folder of recordings in RECORDINGS")
os.environ["RECORDINGS"] = str(folder)
run_parts(__package__, ["cascades", "racing", "tuning", "replies"], ["prefect"])
