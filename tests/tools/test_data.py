"""Transforms, context, memory, facts and code analysis."""

import contextlib
import sqlite3
from pathlib import Path

import pytest

from agentic_nb.spec.document import Source
from agentic_nb.tools.builtin import queries
from agentic_nb.tools.registry import BUILT_IN, find_tool
from tests.support.workflows import run, try_tool, use, write

KEY = "sk-canary-0123456789abcdef"


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_can_be_offered_to_a_model(name):
    tool = find_tool(name, Source("", {}))
    assert tool.description
    assert tool.function.agentic_tool
    assert "workspace" not in tool.schema["properties"]


def test_transforms():
    data = {"items": [{"n": "a", "p": 1}, {"n": "b", "p": 9}]}
    assert use("json_transform", data=data, query="items[?p > `5`].n") == ["b"]
    template, values = "{{ items.1.n }} {{x}} {y}", data | {"x": "{{ items }}"}
    assert use("template_render", template=template, values=values) == "b {{ items }} {y}"
    base = {"a": {"b": 1, "c": [1]}}
    assert use("config_merge", base=base, override={"a": {"c": [2]}}) == {"a": {"b": 1, "c": [2]}}
    assert base == {"a": {"b": 1, "c": [1]}}


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_what_is_dumped_loads_again(form):
    texts = ["no", "12:30", "1e3", "0o7", "007", "", "é\n", "${x}", "a #1", "null", "-", "1_000"]
    data = {"texts": texts, "numbers": [1, 1.5, 1e30, None, True], "nested": [{"a": {}}]}
    assert use(f"{form}_load", text=use(f"{form}_dump", data=data)) == data


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("json_load", {"text": "{"}, "not JSON"),
        ("json_load", {"text": "[" * 99999}, "not JSON"),
        ("yaml_load", {"text": "a: 1\na: 2"}, "twice"),
        ("yaml_load", {"text": "!!python/object/apply:os.getcwd []"}, "tags"),
        ("yaml_load", {"text": BOMB}, "expands"),
        ("json_transform", {"data": 1, "query": "a[["}, "JMESPath"),
        ("json_transform", {"data": 1, "query": "[@,@]" + "|[@,@]" * 40}, "adds over"),
        ("json_transform", {"data": 1, "query": "[@,@]|" * 40 + "to_string(@)"}, "adds over"),
        ("json_transform", {"data": "a", "query": "to_string([@])|" * 60 + "@"}, "adds over"),
        ("json_transform", {"data": ["a" * 10**5] + [""] * 10**5, "query": "join([0], @)"}, "adds"),
        ("json_transform", {"data": '{"a": 1}', "query": "a"}, "json_load first"),
        ("file_write", {"path": "new/", "content": ""}, "names a folder"),
        ("git_commit", {"message": "All of it", "paths": []}, "at least 1"),
        ("build_app", {"test": False}, "build_app. test: Input should be a valid string."),
        ("json_transform", {"data": [1], "query": "[?@ > 'a']"}, "JMESPath"),
        ("template_render", {"template": "{{ a.b }}", "values": {"a": {}}}, 'no "b"'),
        ("template_render", {"template": "{{ a.__class__ }}", "values": {"a": 1}}, "has no"),
        ("template_render", {"template": "{{ a | upper }}", "values": {"a": 1}}, "no filters"),
        ("code_analysis", {"source": "def f(:"}, "line 1"),
        ("code_analysis", {}, "either"),
        ("verify_fact", {"claim": " ", "source": "a"}, "empty"),
    ],
)
def test_bad_input_is_named(tool, arguments, words):
    step = try_tool(tool, **arguments)
    assert (words in step.error, step.traceback) == (True, None)


def test_a_query_has_a_time_limit(monkeypatch):
    monkeypatch.setattr(queries, "QUERY_SECONDS", 0.05)
    query = "[@,@][]|" * 16 + "[*].abs(@)|" * 200 + "@"
    assert "took over" in try_tool("json_transform", data=1, query=query).error


def test_the_context_lasts_for_one_run():
    finished = run("""
        steps:
          - {name: before, tool: context_get, inputs: {key: k, default: none}}
          - {name: put, tool: context_set, inputs: {key: k, value: [1]}, depends_on: before}
          - {name: e, python: echo, inputs: {value: 5}, outputs: {n: word}}
          - {name: after, tool: context_get, for_each: [k, word], inputs: {key: '${item}'},
             depends_on: [put, e]}
    """)
    assert (finished.steps["before"].result, finished.steps["after"].result) == ("none", [[1], 5])
    assert use("context_get", key="k") is None


def test_memory_outlasts_runs_and_is_searched_by_words():
    use("memory_upsert", key="pet/cat", value="old")
    use("memory_upsert", key="pet/cat", value={"note": "Refunds take five days", "n": 1})
    use("memory_upsert", key="pet%", value="refund, café")
    use("memory_upsert", key="other", value="refund", namespace="theirs")
    assert use("memory_get", key="pet/cat")["n"] == 1
    assert use("memory_list", prefix="pet%")["keys"] == ["pet%"]
    found = use("memory_search", query='refunded" OR NEAR( days*')
    assert [entry["key"] for entry in found] == ["pet/cat", "pet%"]
    assert len(use("memory_search", query="CAFE")) == 1
    assert use("memory_search", query="old") == use("memory_search", query="?") == []
    use("memory_upsert", key="jp", value="東京の天気")
    assert [len(use("memory_search", query=query)) for query in ("東京", "京都")] == [1, 0]
    assert use("memory_delete", key="pet/cat") == {"deleted": True}
    assert use("memory_search", query="days") == []
    assert Path(".agentic").stat().st_mode & 0o777 == 0o700
    assert Path(".agentic/.gitignore").read_text() == "*\n"


def test_memory_takes_many_writers_and_no_key(setenv):
    setenv(OPENAI_API_KEY=KEY)
    inputs = f"{{key: 'k${{item}}', value: {{a: {KEY}}}}}"
    run(f"steps: [{{name: a, tool: memory_upsert, for_each: '${{range(60)}}', inputs: {inputs}}}]")
    assert len(use("memory_list")["keys"]) == 60
    assert not any(b"canary" in path.read_bytes() for path in Path(".agentic").glob("*.*"))


def test_a_damaged_or_newer_memory_is_left_as_it_is():
    path = write(".agentic/memory.sqlite", "damaged" * 999)
    assert "move it aside" in try_tool("memory_upsert", key="k", value=1).error
    assert path.read_text() == "damaged" * 999
    path.unlink()
    with contextlib.closing(sqlite3.connect(path)) as newer:
        newer.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    assert "newer" in try_tool("memory_upsert", key="k", value=1).error
    assert path.read_bytes() == before


SOURCE = (
    "It\u2019s UNSAFE.\nSales rose 5.8% to $1,200.50 in Q3, a loss of -7 in 2020-2021. 数字是42个"
)


@pytest.mark.parametrize(
    ("claim", "is_there"),
    [
        *[(c, True) for c in ("it's unsafe. sales", '"rose 5.8%"', 1200.5, "$1200.50", "5.8%")],
        *[(c, True) for c in (5.8, -7, 2021, 42, "数字")],
        ("€1200.50", False),
        *[(c, False) for c in ("safe", "rose 5", 5, 8, 200, 1200, 7, -2021, 3, "2020%", "fell")],
    ],
)
def test_verify_fact(claim, is_there):
    result = use("verify_fact", claim=claim, source=SOURCE)
    assert result["verified"] == bool(result["evidence"]) == is_there


def test_the_tier_0_parser_needs_no_model_and_runs_nothing():
    code = """import os
from . import x
os.mkdir("ran")  # A comment.
class A:
    def f(self, a=1):
        "Doc."
        def inner(): return 1 if a else 2
        return [b for b in a if b] if a and self else "\\d # no comment"
"""
    write("a.py", code)
    step = (
        "{name: a, agent: tier0_parser, inputs: {file_path: a.py}, outputs: {ast: w, metrics: v}}"
    )
    outputs = run(f"steps: [{step}]").check().steps["a"].outputs
    assert outputs["ast"]["imports"] == [".", "os"]
    [method] = outputs["ast"]["classes"][0]["functions"]
    assert (method["arguments"], method["complexity"]) == ("self, a=1", 5)
    metrics = outputs["metrics"]
    assert (metrics["lines"], metrics["functions"], metrics["comments"]) == (8, 2, 1)
    assert not Path("ran").exists()
