"""Makes the fixture of a new store format: `python -m tests.store.sample_store`.

It holds a run of each kind, and beside it what `explain --json` said of each when it was made.
"""

import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from hone_select import Budget, Candidate, Score, Selector, ServiceError, Stage, generator, load
from hone_select.analysis import label
from hone_select.report.explanation import explanation_of
from hone_select.store.runs import list_runs
from hone_select.store.tables import SCHEMA_VERSION

FIXTURES = Path(__file__).with_name("fixtures")


@generator(version="1", cost=1)
def write(task, variation):
    (path := variation.workdir / "take.txt").write_text(f"take {variation.index}")
    return Candidate({"number": variation.index, "kinds": (b"\0", "é")}, {"take": path})


def explained(store):
    """Without the store's place, which changes with each copy."""
    runs = [explanation_of(load(run.id, store)).model_dump_json() for run in list_runs(store)]
    return [json.loads(run.replace(str(store.parent), "")) for run in runs]


def make(store):
    def allowed(candidate):
        return candidate.data["number"] != 4

    def rough(candidate):
        return None if candidate.data["number"] == 1 else Score(0.5, reason="so-so", confidence=0.9)

    def refused(candidate):
        raise ServiceError("no key")

    def higher(first, second):
        return "first" if first.data["number"] > second.data["number"] else "second"

    selector = Selector(
        "sample",
        generate=write,
        n=5,
        vary={"temperature": [0.5, 1]},
        gates=[allowed],
        stages=[Stage([rough], keep_top=2), Stage([lambda candidate: 1])],
        pairwise=higher,
    )
    for changes in (
        {},
        {"budget": Budget(cost=2), "policy": "pairwise_tournament"},
        {"floor": 0.9, "missing": "reject"},
        {"floor": 0.9, "missing": "reject", "fallback": "best_rejected"},
        {"stages": [Stage([refused])]},
    ):
        with suppress(ServiceError):
            task = {"topic": "trains", "case": list(changes)}
            result = selector.replace(**changes).run(task, store=store, orchestrate=False)
            label(result.run_id, {1: 2, 2: 5}, store=store)


if __name__ == "__main__":
    folder = FIXTURES / f"v{SCHEMA_VERSION}"
    folder.mkdir()
    make(store := folder / "spans.db")
    (folder / "explained.json").write_text(json.dumps(explained(store), indent=1) + "\n")
    with closing(sqlite3.connect(store)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    for side in folder.glob("spans.db-*"):
        side.unlink()
