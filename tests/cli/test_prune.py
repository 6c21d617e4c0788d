import json

import pytest

from hone_select.store.runs import list_runs
from tests.store.test_prune import kept, painter, select


def test_prune_says_what_would_go_and_then_what_went(cli):
    select(painter(), ["a", "bb"])
    planned = cli("prune", "--older-than", "0m", "--dry-run")
    assert planned.stdout.startswith("Would remove 1 run, 4 cache entries and 2 files from ")

    report = json.loads(cli("prune", "--losers", "--json").stdout)
    assert (report["runs"], report["files"]) == (0, 1)
    assert kept() == {"bb"}

    assert cli("prune", "--older-than", "0m").stdout.startswith("Removed 1 run, ")
    assert not list_runs()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "say what to remove"),
        (["--older-than", "30"], "give an age such as"),
        (["--older-than", "2200-01-01"], "in the future"),
    ],
)
def test_prune_removes_nothing_on_an_unclear_request(cli, arguments, message):
    select(painter(), ["a", "bb"])
    refused = cli("prune", *arguments)
    assert refused.returncode == 2 and message in refused.stderr
    assert len(list_runs()) == 1
