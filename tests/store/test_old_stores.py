import json
import shutil
from pathlib import Path

import pytest

from hone_select import load
from hone_select.analysis import replay
from hone_select.analysis.history import History
from hone_select.store.tables import SCHEMA_VERSION
from tests.store.sample_store import FIXTURES, explained


def holds(new, old):
    """A later release may add fields, but must keep every old one."""
    if isinstance(old, dict):
        return all(holds(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return all(holds(*pair) for pair in zip(new, old, strict=True))
    return new == old


@pytest.mark.parametrize("version", range(1, int(SCHEMA_VERSION) + 1))
def test_a_store_of_every_version_opens_whole(version, cli):
    folder = Path(shutil.copytree(FIXTURES / f"v{version}", "old")).resolve()
    store, then = folder / "spans.db", json.loads((folder / "explained.json").read_text())
    assert holds(explained(store), then)
    for run in then:
        assert cli("explain", run["run_id"], "--store", store).stdout.startswith(
            run["headline"][:40]
        )

    first = load(then[-1]["run_id"], store)
    assert first.winner.data["kinds"] == (b"\0", "é")
    assert first.winner.files["take"].read_text() == f"take {first.winner.index}"
    assert History("sample", store).labels_of(first.run) == {0: 2, 1: 5}
    assert replay(first.run_id, store=store).after.decision == first.decision
