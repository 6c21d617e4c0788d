"""Rule 1, identity, and the schedule of variations."""

import hashlib
import stat
from pathlib import Path

import pytest

from hone_select import Candidate, Selector, generator, load
from tests.scripted import fates, select, table


def test_variations_cycle_through_the_product_with_seeds_from_the_run_seed():
    seen = []

    def write(task, variation):
        seen.append(variation)
        return variation.index

    selector = Selector("s", generate=write, n=5, vary={"t": [0.7, 1.0], "style": ["a", "b"]})
    selector.run("task", seed=7, orchestrate=False)
    assert [tuple(v.params.values()) for v in seen] == [
        (0.7, "a"), (0.7, "b"), (1.0, "a"), (1.0, "b"), (0.7, "a"),
    ]  # fmt: skip
    assert seen[3].seed == int(hashlib.sha256(b"7:3").hexdigest()[:8], 16) >> 1


def test_several_generators_each_make_one_and_each_meets_every_variation():
    def make(name):
        return lambda task, variation: f"{name}{variation.params.get('t', '')}"

    assert set(fates(select(generate=[make("a"), make("b")]))) == {"a", "b"}
    varied = select(generate=[make("a"), make("b")], n=4, vary={"t": [1, 2]})
    assert set(fates(varied)) == {"a1", "a2", "b1", "b2"}


def test_the_id_ignores_key_order_and_covers_the_bytes_of_files():
    Path("one.txt").write_text("same")
    Path("two.txt").write_text("same")
    Path("other.txt").write_text("different")
    files = [Candidate("x", {"f": Path(name)}) for name in ("one.txt", "two.txt", "other.txt")]
    result = select([{"a": 1, "b": 2}, {"b": 2, "a": 1}, *files])
    assert sorted((entry.index, entry.copies) for entry in result.ranking) == [
        (0, 2),
        (2, 2),
        (4, 1),
    ]
    assert all(len(entry.id) == 64 for entry in result.ranking)


@pytest.mark.parametrize(
    "wrap", [lambda p: p, lambda p: {"audio": p}, lambda p: Candidate(None, {"a": p})]
)
def test_a_generator_that_reuses_one_path_loses_nothing(wrap):
    def render(task, variation):
        Path("out.wav").write_text(f"take {variation.index}")
        return wrap(Path("out.wav"))

    kept = [path for entry in select(generate=render).ranking for path in entry.files.values()]
    assert sorted(path.read_text() for path in kept) == ["take 0", "take 1", "take 2"]
    assert {(path.suffix, stat.S_IMODE(path.stat().st_mode)) for path in kept} == {(".wav", 0o444)}


def test_a_workdir_is_fresh_and_is_removed_once_its_file_is_kept():
    folders = []

    def render(task, variation):
        folders.append(variation.workdir)
        assert not list(variation.workdir.iterdir())
        (path := variation.workdir / "a.txt").write_text(str(variation.index))
        return path

    result = select(generate=render)
    assert len(set(folders)) == 3 and not any(folder.exists() for folder in folders)
    (saved,) = load(result.run_id).winner.save("out")
    assert saved.read_text() == result.winner.data.read_text() == str(result.winner.index)


def test_exact_duplicates_merge_with_a_warning_when_all_do_unless_dedup_is_off():
    judge = table("judge", {"same": 1})
    merged = select(None, judge, generate=lambda task, variation: "same", n=4)
    assert (len(merged.ranking), merged.winner.copies, judge.asked) == (1, 4, ["same"])
    assert "all 4 candidates are identical" in merged.warnings[0]
    assert len(select(["same"] * 4, judge, dedup="off").ranking) == 4


def test_a_failing_draft_cannot_displace_its_passing_twin():
    vectors = {"bad": [1, 0], "good": [1, 0.01], "twin": [1, 0.02], "far": [0, 1]}
    for task in "abcdef":
        result = select(
            vectors,
            task=task,
            gates=[lambda candidate: candidate.data != "bad"],
            dedup=lambda values: [vectors[value] for value in values],
        )
        by_data = fates(result)
        assert by_data["bad"] == "rejected" and by_data["far"] in ("won", "finalist")
        assert [by_data["good"], by_data["twin"]].count("near_duplicate") == 1


def test_a_failing_embedder_keeps_everyone():
    result = select("ab", dedup=lambda values: [[1.0]])
    assert sorted(fates(result).values()) == ["finalist", "won"]
    assert "near-duplicates were kept" in result.warnings[0]


@pytest.mark.parametrize("concurrency", [1, 8])
def test_generation_stops_after_fail_count_failures_in_a_row(concurrency):
    asked = []

    @generator(concurrency=concurrency)
    def write(task, variation):
        asked.append(variation.index)
        if variation.index in (1, 3, 4):
            raise ValueError("no")
        return variation.index

    result = select(None, lambda candidate: candidate.data / 10, generate=write, n=8, fail_count=2)
    assert result.winner.data == 2
    assert "generation stopped after 2 failures in a row" in result.warnings
    assert concurrency > 1 or asked == [0, 1, 2, 3, 4]


def test_no_candidates_is_a_result_with_the_cause():
    result = select(generate=lambda task, variation: 1 / 0)
    assert result.status == "no_winner"
    assert "every generation failed: ZeroDivisionError" in result.reason
    assert select([]).reason == "no winner: there were no candidates"


def test_a_workdir_that_the_data_names_as_text_is_not_removed(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def render(task, variation):
        (path := variation.workdir / "a.txt").write_text("paid for")
        return str(path)

    assert Path(select(generate=render, n=1).winner.data).read_text() == "paid for"
