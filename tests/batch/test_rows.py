from pathlib import Path

import pytest

from hone_select import InputError
from hone_select.batch.items import items_of
from hone_select.batch.rows import read_rows

ROWS = [{"topic": "café, late", "code": "007"}, {"topic": 'two\n"lines"', "code": "1e3"}]
CSV = 'topic,code\n"café, late",007\n"two\n""lines""",1e3\n'
SEMICOLONS = 'topic;code\ncafé, late;007\n"two\n""lines""";1e3\n'
FIRST = '{"topic": "café, late", "code": "007"}'
SECOND = '{"topic": "two\\n\\"lines\\"", "code": "1e3"}'


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", CSV),
        ("T.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("t.csv", CSV.replace("\n", "\r")),
        ("t.csv", SEMICOLONS),
        ("t.csv", "sep=;\n" + SEMICOLONS),
        ("t.tsv", SEMICOLONS.replace(";", "\t")),
        ("t.csv", "\n,\n" + CSV.replace("007\n", "007\n\n , \n") + ",\n\n"),
        ("t.csv", 'topic , code,,\n"café, late", 007,,\n"two\n""lines""", 1e3'),
        ("t.jsonl", f"{FIRST}\n{SECOND}"),
        ("T.JSONL", f"\ufeff\r\n{FIRST}\r\n \r\n\ufeff{SECOND}\r\n"),
        ("t.json", f"\ufeff[\r\n{FIRST},\r\n{SECOND}]\r\n"),
        ("t.json", f"{FIRST}\n{SECOND}\n"),
    ],
)
def test_files_as_people_save_them_read_like_clean_ones(name, text):
    assert [row for _, row in read_rows(saved(name, text))] == ROWS


def test_each_row_has_the_line_that_it_starts_on():
    assert [n for n, _ in read_rows(saved("t.csv", 'a\n\n"x\ny"\nz\n'))] == [3, 5]
    assert [n for n, _ in read_rows(saved("t.json", '[\n{\n"a": 1},\n\n2]'))] == [2, 5]


def test_a_line_separator_inside_text_ends_no_row():
    assert list(read_rows(saved("t.jsonl", '"a\u2028b"\n'))) == [(1, "a\u2028b")]


def test_a_cell_may_be_as_long_as_a_document():
    assert list(read_rows(saved("t.csv", "a\n" + "x" * 200_000))) == [(2, {"a": "x" * 200_000})]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"a\nfine\ncaf\xe9\n", "line 3: this is not UTF-8"),
        ("t.csv", "a\nb\n".encode("utf-16"), "line 1: this is not UTF-8"),
        ("t.csv", "a\nb\n".encode("utf-16-le"), "line 1: it holds a zero byte"),
        ("t.csv", "a,b\n1,2\n1,2,3\n", "line 3: it has 3 cells, but the header on line 1 has 2"),
        ("t.csv", "a,b\n1,2\nTotal\n", "line 3: it has 1 cell,"),
        ("t.csv", 'a,b\n1,"open\n2,3\n', "line 2: a quoted cell is not closed"),
        ("t.csv", "a,a\n1,2\n", "line 1: two columns are called 'a'"),
        ("t.csv", "a,b\n1,2\na,b\n", "line 3: the header appears again"),
        ("t.csv", "Report,\na,b\n1,2\n", "line 2: column 2 has no name"),
        ("t.csv", "Report\na;b\n1;2\n", "line 1: this may be a title"),
        ("t.csv", "Report\n\ntask\nrain\n", "line 3: this looks like the header"),
        ("t.csv", "a,b;c\n1,2;3\n", "line 1: either ',' or ';'"),
        ("t.csv", "task\n", "holds no tasks"),
        ("t.csv", "task,candidates\nx,a|b\n", "line 2: the candidates are not valid JSON"),
        ("t.jsonl", '"a"\nrain\n', "line 2: this is not valid JSON"),
        ("t.jsonl", '"a"\n{"a": 1\n"b"\n', "line 2: this is not valid JSON"),
        ("t.jsonl", '"a"\n007\n', "line 2: '0' follows a whole value"),
        ("t.jsonl", '{"a": 1, "a": 2}', "line 1: the key 'a' appears twice"),
        ("t.jsonl", '{"a": NaN}', "line 1: NaN is no JSON value"),
        ("t.jsonl", '["a", "b"]', "line 1: the whole file is one list"),
        pytest.param("t.jsonl", "[" * 100_000, "line 1: it is nested too deeply", id="deep"),
        ("t.jsonl", '{"task": 1, "candidates": "ab"}', "line 1: candidates is a str"),
        ("t.jsonl", '{"task": 1, "candidates": [], "x": 2}', "line 1: 'x' stands beside"),
        ("t.json", '{"tasks": ["a", "b"]}', "line 1: this object may be one row or hold them"),
        ("t.json", '["a",\n"b"', "line 2: a comma or the closing ]"),
        ("t.json", '["a"]\n["b"]', "line 2: more follows the list"),
        ("t.xlsx", "", "save it as .jsonl, .json or .csv"),
    ],
)
def test_an_unreadable_or_ambiguous_file_names_the_line_and_cause(name, content, message):
    with pytest.raises(InputError) as raised:
        items_of(saved(name, content))
    assert name in str(raised.value) and message in str(raised.value)


def test_a_row_is_the_task_unless_it_wraps_one():
    rows = ["a", {"task": "b"}, {"id": 7, "task": "c", "candidates": ["x"]}, {"task": "d", "n": 1}]
    assert [item[1:] for item in items_of(rows)] == [
        ("a", None, None),
        ("b", None, None),
        ("c", ["x"], 7),
        ({"task": "d", "n": 1}, None, None),
    ]


def test_a_table_may_bring_candidates_for_some_rows():
    path = saved("t.csv", 'Task,Candidates\na,"[""x"", ""007""]"\nb,\n')
    assert [item[1:3] for item in items_of(path)] == [("a", ["x", "007"]), ("b", None)]


def test_a_lone_task_column_needs_no_quotes_around_commas():
    assert items_of(saved("t.csv", "task\nslow, sad; late\n"))[0].task == "slow, sad; late"
