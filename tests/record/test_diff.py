import json
import random

import pandas as pd
import pytest

import agentic_nb
from agentic_nb.views.differences import changes
from tests.support.commands import in_process
from tests.support.workflows import run

LABEL = """
name: label
inputs: {rows: table, tone: {default: dry}}
steps:
  - {name: label, for_each: ${inputs.rows}, prompt: "Label ${item.text}"}
outputs: {rows: ${steps.label.result}}
"""
ROWS = pd.DataFrame({"id": [f"T{n}" for n in range(40)], "text": ["same"] * 39 + ["odd"]})


def found(before, after):
    return [(c.place, c.kind, c.before, c.after) for c in changes("", "", before, after)]


def test_two_runs_down_to_the_changed_cell(model):
    model.respond = lambda request: "bug"
    a = run(LABEL, {"rows": ROWS})
    model.respond = lambda request: "other" if "odd" in request.prompt else "bug"
    b = run(LABEL.replace("Label ", "Sort "), {"rows": ROWS[1:], "tone": "warm"})
    agentic_nb.export(a, "a.json")
    done = in_process(f"diff a.json {b.id}")
    for words in (
        'prompt: "Label ${item.text}" → "Sort ${item.text}"',
        'tone: "dry" → "warm"',
        "rows: 2 rows differ",
        'row 38 (id "T39"), label: "bug" → "other"',
        'row 0 (id "T0"): removed',
        "40 calls",
        "39 calls",
    ):
        assert words in done.stdout
    assert (done.returncode, in_process("diff a.json label --exit-code").returncode) == (0, 1)
    [pair] = json.loads(in_process(f"diff {a.id} {b.id} --json").stdout)["runs"]
    assert (pair["a"]["usage"]["calls"], pair["b"]["seconds"]) == (40, b.state.seconds)
    table = agentic_nb.diff(a, b).to_frame()
    assert list(table[table["name"] == "rows"]["section"]) == ["inputs", "outputs", "outputs"]
    assert not agentic_nb.diff("a.json", a).differs


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"a": 1}, {"a": True}, [("a", "changed", 1, True)]),
        ({"a": None}, {}, [("a", "removed", None, None)]),
        (
            list("aabb"),
            list("abab"),
            [("row 1", "changed", "a", "b"), ("row 2", "changed", "b", "a")],
        ),
        (list("abc"), list("xabc"), [("row 0", "added", None, "x")]),
        (list("abc"), list("axc"), [("row 1", "changed", "b", "x")]),
        (list("abc"), list("cab"), [("", "reordered", None, None)]),
        ([{"k": 1}, {"k": 2}], [{"k": 2}, {"k": 1}], [("", "reordered", None, None)]),
        ([], [[1]], [("row 0", "added", None, [1])]),
    ],
)
def test_what_counts_as_a_change(before, after, expected):
    assert found(before, after) == expected


def test_there_is_a_change_exactly_where_the_data_differs():
    rng = random.Random(3)

    def table():
        rows = [{"k": rng.randrange(4), "v": rng.randrange(2)} for _ in range(rng.randrange(4))]
        return rows if rng.random() < 0.5 else [row["k"] for row in rows]

    for _ in range(5000):
        before, after = table(), table()
        assert bool(found(before, after)) == (before != after), (before, after)


def test_what_was_not_kept_whole_is_said():
    text = "steps: [{name: a, python: f}]"
    a, b = (run(text, f=lambda: pd.Timedelta).id for _ in "ab")
    assert 'Not compared in full: "a"' in repr(agentic_nb.diff(a, b))
