from pathlib import Path

import pytest

from hone_select import InputError, StoreError
from hone_select.analysis import clear_labels, label, label_from_file
from hone_select.analysis.history import History
from tests.scripted import select, table


@pytest.fixture
def result():
    return select("abc", table("judge", {"a": 1, "b": 0.5, "c": 0}))


def labels_of(result):
    return History("test", None).labels_of(result.run)


def test_a_pick_prefers_one_candidate_to_the_others_and_replaces_the_last_pick(result):
    label(result.run_id, 3)
    label(result.run_id, result.find("2").id[:8])
    assert labels_of(result) == {0: 0, 1: 1, 2: 0}


def test_a_lone_rating_of_1_is_a_pick(result):
    label(result.run_id, {result.find("2").id: 1})
    assert labels_of(result) == {0: 0, 1: 1, 2: 0}


def test_ratings_add_up_and_a_pick_does_not_erase_them(result):
    label(result.run_id, {1: 2, 2: 3})
    label(result.run_id, {2: 5})
    with pytest.raises(InputError, match="a pick would erase"):
        label(result.run_id, 1)
    assert labels_of(result) == {0: 2, 1: 5}
    assert (clear_labels(result.run_id), labels_of(result)) == (2, {})


def test_a_label_holds_for_other_runs_with_that_task_and_candidate(result):
    label(result.run_id, {1: 2, 3: 4})
    assert labels_of(select("cxa", table("judge", dict.fromkeys("cxa", 1)))) == {0: 4, 2: 2}


@pytest.mark.parametrize("labels", [{1: float("nan")}, {1: "good"}, {1: 2, 9: 1}, {}])
def test_a_bad_label_records_nothing(result, labels):
    with pytest.raises((InputError, StoreError)):
        label(result.run_id, labels)
    assert labels_of(result) == {}


def test_a_spreadsheets_file_is_read_and_its_blank_ratings_are_skipped(result, cli):
    run = result.run_id[:12]
    text = f"Run ID;Candidate;Rating;Note\r\n{run};#1;4;ok\r\n\r\n{run};2;;\r\n{run};3.0; 1,5;\r\n"
    Path("labels.CSV").write_text(text, encoding="utf-8-sig", newline="")
    assert cli("label", "--file", "labels.CSV").stdout == "Labelled 2 candidates of 1 run.\n"
    assert labels_of(result) == {0: 4, 2: 1.5}


@pytest.mark.parametrize(
    ("header", "rows", "cause"),
    [
        ("run,candidate,rating", ["1,4", "9,2"], "line 3: no candidate '9'"),
        ("run,candidate,rating", ["1,4", "1,2"], "line 3: .* rated both 4 and 2"),
        ("run,candidate,stars", ["1,4"], "line 2: 'stars' may hold ratings"),
        ("run,candidate,rating", ['1,"1,234"'], "line 2: .* make it a number"),
        ("run,candidate", ["1", "2"], "line 3: .* two rows"),
    ],
)
def test_a_wrong_row_is_named_and_nothing_is_recorded(result, header, rows, cause):
    Path("labels.csv").write_text("\n".join([header, *(f"{result.run_id},{r}" for r in rows)]))
    with pytest.raises(InputError, match=cause):
        label_from_file("labels.csv")
    assert labels_of(result) == {}


def test_the_command_takes_a_pick_or_ratings(result, cli):
    assert "2 as the one to keep" in cli("label", "last", "2").stdout
    assert cli("label", "last", "1=5", "3=2").returncode == 0
    assert labels_of(result) == {0: 5, 2: 2}
