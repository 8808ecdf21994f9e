import collections
import dataclasses
import json
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from tests.support.workflows import load, run, statuses


def evaluate(text, x):
    step = {"name": "a", "python": "echo", "inputs": {"value": text}}
    return run({"inputs": {"x": "any"}, "steps": [step]}, {"x": x}).steps["a"]


def render(template, x):
    step = {"name": "a", "assert": False, "message": template}
    return run({"inputs": {"x": "any"}, "steps": [step]}, {"x": x}).steps["a"].error


@dataclasses.dataclass
class Point:
    across: int


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("${inputs.x.values}", {"values": 3}, 3),
        ("${inputs.x.items + 1}", {"items": 3}, 4),
        ("${inputs.x['a b'][-1]}", {"a b": [1, 2]}, 2),
        ("${inputs.x.across}", Point(5), 5),
        ("${inputs.x[1:]}", [1, 2, 3], [2, 3]),
        ("${inputs.x.strip().upper()}", " a ", "A"),
        ("${inputs.x.keys()}", {"a": 1}, ["a"]),
        ("${inputs.x | map(attribute='n')}", [{"n": 1}], [1]),
        ("${inputs.x | map(attribute='n') | sum}", pd.DataFrame({"n": [1, 2]}), 3),
        ("${inputs.x[0].n}", pd.DataFrame({"n": [7, 8]}, index=[1, 0]), 7),
        ("${inputs.x.note | default('-')}", {}, "-"),
        ("${inputs.x.note is defined}", {}, False),
        ("${inputs.x.a is None}", {"a": None}, True),
        ("${coalesce(inputs.x.a, 0, 1)}", {"a": None}, 0),
        ("is ${inputs.x}", {"é": [None, True]}, 'is {"é": [null, true]}'),
        ("is ${inputs.x}", {1: float("inf"), "1": 0}, 'is {"1": "Infinity", "\'1\'": 0}'),
        ("${'is ' ~ inputs.x}", {"a": None}, 'is {"a": null}'),
        ('{"a": {{b}}} {# c #} $${d} $5 {%Y', 0, '{"a": {{b}}} {# c #} ${d} $5 {%Y'),
    ],
)
def test_values(text, x, expected):
    step = evaluate(text, x)
    assert (step.error, step.result) == (None, expected)


@pytest.mark.parametrize("text", ["${inputs.x}", " ${ coalesce(inputs.x) }\n"])
def test_one_expression_keeps_its_object(text):
    frame = pd.DataFrame({"a": [1]})
    assert evaluate(text, frame).result is frame


@pytest.mark.parametrize("library", [pd, pl])
def test_a_table_in_text_is_all_its_rows(library):
    text = evaluate("rows: ${inputs.x}", library.DataFrame({"n": [*range(500), None]})).result
    assert json.loads(text.removeprefix("rows: ")) == [{"n": n} for n in [*range(500), None]]


TEAMS = pd.DataFrame({"team": ["a", "a", "b"], "n": [1, 2, 9]})


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        (TEAMS.groupby("team").sum(), [{"team": "a", "n": 3}, {"team": "b", "n": 9}]),
        (TEAMS["team"].value_counts(), [{"team": "a", "count": 2}, {"team": "b", "count": 1}]),
        (TEAMS.describe().head(1), [{"index": "count", "n": 3}]),
        (TEAMS.set_index(["team", "n"]).tail(1), [{"team": "b", "n": 9}]),
        (TEAMS[TEAMS["n"] > 2], [{"team": "b", "n": 9}]),
    ],
)
def test_an_index_that_holds_labels_is_kept(table, rows):
    assert json.loads(render("${inputs.x}", table)) == rows


@pytest.mark.parametrize(
    "text",
    [
        "${inputs.x.nme}",
        "${inputs.x.nme is None}",
        "${coalesce(inputs.x.nme, 1)}",
        "${[inputs.x.nme]}",
        "${[inputs.x] | map(attribute='nme') | list}",
        "${inputs.x.values}",
    ],
)
def test_a_missing_key_fails_the_step(text):
    data = collections.defaultdict(list, name=1)
    step = evaluate(text, data)
    assert step.status == "failed"
    assert "nme" in step.error or "values" in step.error
    assert data == {"name": 1}


@pytest.mark.parametrize("template", ["${inputs.x}!", "{% if true %}${inputs.x}!{% endif %}"])
def test_data_is_never_expanded(template):
    data = "${inputs.x} {{ inputs.x }} {% if %} $${"
    assert render(template, data) == f"{data}!"


def test_statements_in_templates():
    template = (
        '{% for item in inputs.x %}\n${loop.index}. ${item} {"k": 1} {# x #} $${y}\n{% endfor %}\n'
    )
    assert render(template, pd.DataFrame({"n": [5]})) == '1. {"n": 5} {"k": 1} {# x #} ${y}\n'


@pytest.mark.parametrize(
    ("text", "x"),
    [
        ("${inputs.x.__class__}", "a"),
        ("${inputs.x['__class__']}", "a"),
        ("${''.__class__.__mro__}", None),
        ("${'{0.__class__}'.format(1)}", None),
        ("${coalesce.__globals__}", None),
        ("${[coalesce] | map('$read', ['__globals__']) | length}", None),
        ("${inputs.x.gi_frame}", (n for n in [1])),
        ("${inputs.x.append(1)}", []),
        ("${inputs.x.to_csv('out.csv')}", pd.DataFrame({"a": [1]})),
        ("${inputs.x['touch']()}", Path("out.csv")),
        ("${inputs.x()}", Path("out.csv").touch),
        ("${'a' * 10 ** 10}", None),
        ("${9 ** (9 ** 9)}", None),
    ],
)
def test_the_sandbox_holds(text, x):
    assert evaluate(text, x).status == "failed"
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("condition", "x", "status"),
    [
        ("${inputs.x} == 'a' and ${inputs.x | length} > 0", "a", "succeeded"),
        ("${inputs.x} == 'b'", "a' or true or '", "skipped"),
        ("${inputs.x} not in ['quick']", "quick", "skipped"),
        ("inputs.x > 1", 2, "succeeded"),
        ("${inputs.x}", [], "skipped"),
        ("${inputs.x}", None, "skipped"),
        ("${inputs.x}", "false", "failed"),
        ("${inputs.x}", [False, False], "failed"),
        ("${inputs.x} and true", [None, False], "failed"),
        ("not ${inputs.x}", [False], "failed"),
        ("${inputs.x | all}", [True, None], "skipped"),
        ("${(inputs.x.n > 1) | any}", pd.DataFrame({"n": [1, 2]}), "succeeded"),
        ("${inputs.x}", float("nan"), "skipped"),
        ("${inputs.x}", pd.NA, "skipped"),
        ("${inputs.x} is None and coalesce(inputs.x, 1) == 1", float("nan"), "succeeded"),
        ("${inputs.x}", pl.DataFrame({"a": [1]}), "failed"),
    ],
)
def test_conditions(condition, x, status):
    data = {"inputs": {"x": "any"}, "steps": [{"name": "a", "python": "echo", "when": condition}]}
    assert statuses(run(data, {"x": x})) == {"a": status}


def test_everything_under_a_step_without_a_value_is_null():
    finished = run("""
        steps:
          - {name: skipped, python: echo, when: false}
          - {name: failed, python: fail, on_error: continue}
        outputs:
          nulls:
            - ${steps.skipped.result.a.b}
            - ${steps.failed.outputs.a[0 + 1].b}
            - ${steps.skipped.error}
          about: ${steps.failed.status} ${steps.failed.error}
    """)
    assert finished.outputs == {
        "nulls": [None, None, None],
        "about": "failed ValueError: broken on purpose",
    }


def test_references_are_dependencies():
    workflow = load("""
        steps:
          - {name: c, python: echo, inputs: {value: ${context.word}}, depends_on: b}
          - {name: 第一, python: echo, inputs: {value: 4}, outputs: {n: word}}
          - {name: b, assert: true, message: "{% if steps.第一.result %}x{% endif %}"}
    """)
    assert set(workflow.graph.edges) == {("第一", "c"), ("b", "c"), ("第一", "b")}
    assert workflow.run().steps["c"].result == 4
