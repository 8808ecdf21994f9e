from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from agentic_nb import WorkflowError
from tests.support.workflows import load

ROWS = [{"id": "007", "n": 1, "text": "a, é"}, {"id": "12", "n": None, "text": "b"}]
CSV = 'id,n,text\n007,1,"a, é"\n12,,b\n'


def bound(declaration, value):
    workflow = load(f"inputs: {{x: {declaration}}}\nsteps: [{{name: a, python: echo}}]")
    return workflow.run({"x": value}).inputs["x"]


@pytest.mark.parametrize(
    ("declaration", "given", "expected"),
    [
        ("boolean", "false", False),
        ("boolean", "Yes", True),
        ("boolean", 0, False),
        ("integer", "12", 12),
        ("integer", 3.0, 3),
        ("integer", "9007199254740993", 9007199254740993),
        ("number", "1e-3", 0.001),
        ("string", "007", "007"),
        ("string", Path("a"), "a"),
        ("array", '["a"]', ["a"]),
        ("array", np.array([1, 2]), [1, 2]),
        ("object", '{"a": 1}', {"a": 1}),
        ("{enum: [1, 2]}", "2", 2),
        ("{type: integer, default: '5'}", None, 5),
        ("{type: string, required: false}", None, None),
    ],
)
def test_values_convert_by_their_type(declaration, given, expected):
    assert bound(declaration, given) == expected
    assert type(bound(declaration, given)) is type(expected)


@pytest.mark.parametrize(
    ("declaration", "given", "words"),
    [
        ("string", 7, "007"),
        ("string", None, "has no value"),
        ("integer", True, "whole number"),
        ("integer", "1.5", "whole number"),
        ("number", "nan", "must be a number"),
        ("boolean", "maybe", "true or false"),
        ("array", "a,b", "JSON"),
        ("table", [1], "list of dicts"),
        ("table", "missing.csv", "No such file"),
        ("{enum: [quick, deep]}", "quik", 'Did you mean "quick"?'),
        ("{enum: [0, 1]}", True, "choices"),
    ],
)
def test_bad_values(declaration, given, words):
    with pytest.raises(WorkflowError) as caught:
        bound(declaration, given)
    assert words in str(caught.value)


def test_every_bad_input_is_reported_and_nothing_runs():
    calls = []
    workflow = load(
        """
        inputs: {count: integer, tone: string, pin: {type: integer, secret: true}}
        steps: [{name: a, python: note}]
        """,
        note=lambda: calls.append(1),
    )
    with pytest.raises(WorkflowError) as caught:
        workflow.run({"cuont": 1, "pin": "hunter2"})
    assert len(caught.value.problems) == 4
    assert 'Did you mean "count"?' in str(caught.value)
    assert "hunter2" not in str(caught.value)
    assert not calls


def test_a_step_cannot_change_a_default_or_a_literal_for_the_next_run():
    def grow(first, second):
        first.append(1)
        second.append(1)
        return len(first) + len(second)

    workflow = load(
        """
        inputs: {xs: {default: []}}
        steps: [{name: a, python: grow, inputs: {first: ${inputs.xs}, second: []}}]
        """,
        grow=grow,
    )
    assert [workflow.run().steps["a"].result for _ in range(2)] == [2, 2]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", CSV),
        ("t.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("t.csv", "\nid;n;text\n007;1;a, é\n;;\n12;;b\n\n"),
        ("t.csv", 'id, n, text,\n007, 1, "a, é",\n12,, b,\n'),
        ("t.csv", "sep=;\r\nid;n;text\r\n007;1;a, é\r\n12;;b"),
        ("t.jsonl", '{"id":"007","n":1,"text":"a, é"}\n{"id":"12","n":NaN,"text":"b"}'),
        ("t.tsv", "id\tn\ttext\n007\t1\ta, é\n12\t\tb"),
        ("t.jsonl", '{"id":"007","n":1,"text":"a, é"}\r\n\n{"id":"12","n":null,"text":"b"}'),
    ],
)
def test_table_files(name, text):
    Path(name).write_bytes(text.encode())
    assert bound("table", name) == ROWS


def test_which_csv_columns_are_numbers():
    Path("t.csv").write_text("small,gaps,code,country,price\n1e-05,3,12E3,NA,$1\n2,NaN,1,NA,2")
    assert bound("table", "t.csv") == [
        {"small": 1e-05, "gaps": 3, "code": "12E3", "country": "NA", "price": "$1"},
        {"small": 2, "gaps": None, "code": "1", "country": "NA", "price": "2"},
    ]


def test_decimal_commas_count_only_where_they_are_clear():
    Path("t.csv").write_text("clear;either;mixed\n12,5;1,200;1,5\n1,250;3;1.200")
    assert bound("table", "t.csv") == [
        {"clear": 12.5, "either": "1,200", "mixed": "1,5"},
        {"clear": 1.25, "either": "3", "mixed": "1.200"},
    ]


def test_a_row_named_total_is_data_unless_it_is_one():
    Path("t.csv").write_text("firm,n\nShell,1\nBP,2\nTotal,4")
    assert len(bound("table", "t.csv")) == 3


def test_parquet():
    pd.DataFrame(ROWS).to_parquet("t.parquet")
    assert bound("table", "t.parquet") == ROWS


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.csv", b"Tickets\n" + CSV.encode(), "title"),
        ("t.csv", b"Tickets,,\n" + CSV.encode(), "title"),
        ("t.csv", b"firm,n\nShell,1\nBP,2\nTotal,3", "line 4: it is a total"),
        ("t.csv", b"a,a\n1,2", "repeated name"),
        ("t.csv", b'a,b\n1,"2\n3,4', "quotes"),
        ("t.csv", CSV.encode("cp1252"), "UTF-8"),
        ("t.jsonl", b'{"a": 1}\n[1]', "line 2"),
        ("t.parquet", b"not parquet", "can't read"),
    ],
)
def test_bad_table_files(name, content, words):
    Path(name).write_bytes(content)
    with pytest.raises(WorkflowError, match=words):
        bound("table", name)
