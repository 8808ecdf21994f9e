"""What the kernel tells a canvas, without a kernel or a browser."""

import asyncio

import numpy as np
import pandas as pd
import polars as pl
import pytest

from agentic_nb.events.kinds import ChildStarted
from agentic_nb.views.feed import Feed
from agentic_nb.views.wire import Look, Place
from tests.support.workflows import load, next_gate, run, start, until, write


def looking(drawn, **view):
    feed = Feed(drawn.subject)
    feed.look(Look(type="look", **view))
    return feed


def first_page(value):
    feed = looking(run("steps: [{name: a, python: f}]", f=lambda: [value][0]), selected="a")
    return feed, feed.update().detail.sections[0].pages[0]


def fetched(feed, page, **place):
    feed.fetch(Place(value=page.place.value, **place))
    return feed.update().pages[0]


def texts(page):
    return [[cell.text for cell in row] for row in page.rows]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"value": range(100_000)}),
        pl.DataFrame({"value": range(100_000)}),
        [{"value": n} for n in range(100_000)],
        np.arange(100_000),
        range(100_000),
    ],
)
def test_a_large_table_travels_a_page_at_a_time(table):
    feed, page = first_page(table)
    assert (page.kind, page.total, page.columns, len(page.rows)) == (
        "table",
        100_000,
        ["value"],
        10,
    )
    assert texts(fetched(feed, page, offset=99_999)) == [["99999"]]


async def test_a_batch_lists_its_items_and_how_often_each_label_came():
    text = "steps: [{name: a, for_each: '${range(7)}', python: f, inputs: {n: '${item}'}}]"
    started = start(text, f=lambda n: {"size": "big" if n > 1 else "small", "text": f"No. {n}"})
    started.watch(feed := looking(started, selected="a"))
    await started.task
    [items] = feed.update().detail.sections[0].pages
    assert items.label == "size: big 5 · small 2"
    assert (items.columns[0], [row[0] for row in texts(items)]) == ("item", list("0123456"))


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, list])
def test_rows_are_found_by_all_their_words_but_never_by_a_secret(table, setenv):
    setenv(OPENAI_API_KEY=(key := "sk-finch-0123456789abcdef"))
    rows = [{"text": f"Straße {key}", "kind": "odd" if n % 2 else "even"} for n in range(50)]
    feed, page = first_page(table(rows))
    found = fetched(feed, page, words=" STRASSE  odd", offset=20)
    assert (found.total, found.positions) == (25, [41, 43, 45, 47, 49])
    assert texts(found) == [["Straße [redacted]", "odd"]] * 5
    assert [fetched(feed, page, words=word).total for word in ("finch", "kind")] == [0, 0]


async def test_an_items_gate_lists_its_corrections():
    gate = "approval: OK?, editable: true, inputs: {rows: [{n: '${item}'}]}"
    started = start(f"steps: [{{name: a, for_each: [5], {gate}}}]")
    started.approve((await next_gate(started)).path, edits={"rows": {(0, "n"): 6}})
    await started.task
    decision = looking(started, selected="a", item=0).update().detail.sections[0]
    assert texts(decision.pages[1]) == [["0", "n", "5", "6"]]


def test_every_part_of_a_value_can_be_reached():
    long_text = "x" * 50_000 + "the end"
    feed, page = first_page([{f"c{n}": n for n in range(70)} | {"c1": long_text}])
    assert page.rows[0][1].is_cut
    assert len(page.model_dump_json()) < 5_000
    last = fetched(feed, page, inside=[{"row": 0, "column": 1}], offset=40_000)
    assert last.text.endswith("the end")
    assert '"c69": 69' in fetched(feed, page, inside=[{"row": 0, "column": 60}]).text


def test_values_that_resist_being_shown():
    class Hostile:
        def __str__(self):
            raise RuntimeError("no")

    itself = []
    itself.append(itself)
    generator = (n for n in range(3))
    assert "can't be shown" in first_page(Hostile())[1].text
    assert first_page(itself)[1].kind == "table"
    assert first_page("\ud800")[1].model_dump_json()
    first_page(generator)
    assert next(generator) == 0


async def test_an_update_holds_only_what_changed():
    going = start("""
        steps:
          - {name: done, python: echo}
          - {name: gate, approval: Go?, depends_on: done}
          - {name: later, python: echo, depends_on: gate}
    """)
    feed = Feed(going.subject)
    going.events.subscribe(feed.note)
    await until(lambda: going.state.gates)
    first, second = feed.update(), feed.update()
    assert (len(first.steps), len(first.new_gates), first.is_complete) == (3, 1, True)
    assert ([s.path for s in second.steps], second.new_gates, second.layout) == (["gate"], [], None)
    feed.look(Look(type="look", needs_everything=True))
    assert feed.update().new_gates == first.new_gates
    going.approve("gate")
    await going.wait()
    assert {step.path for step in feed.update().steps} == {"gate", "later"}


async def test_a_secret_cannot_be_seen_or_edited_away():
    going = start(
        """
        inputs: {token: {secret: true}}
        steps: [{name: g, approval: Go?, editable: true, inputs: {a: "x ${inputs.token}", b: x}}]
        """,
        {"token": "hunter2"},
    )
    await until(lambda: going.state.gates)
    update = looking(going, selected="").update()
    assert [field.draft for field in update.new_gates[0].fields] == [None, "x"]
    assert "hunter2" not in update.model_dump_json()
    going.cancel()
    await going.task


async def test_the_critical_path_follows_the_dependency_that_ended_last():
    async def after_quick():
        await until(lambda: going.steps["quick"].ended)
        await asyncio.sleep(0.002)

    going = start(
        """
        steps:
          - {name: slow, python: after_quick}
          - {name: quick, python: echo}
          - {name: skipped, python: echo, when: false, depends_on: slow}
          - {name: join, python: echo, depends_on: [quick, skipped]}
        """,
        after_quick=after_quick,
    )
    await going.wait()
    assert looking(going, timeline=True).update().critical_path == ["slow", "join"]


def test_an_opened_child_shows_one_items_steps():
    write(
        "workflows/child.yaml",
        "inputs: {n: integer}\nsteps: [{name: odd, assert: true, when: '${inputs.n % 2}'}]",
    )
    workflow = load("steps: [{name: kid, workflow: child, for_each: [2, 3], inputs: {n: ${item}}}]")
    for drawn, item, status in [(workflow, 0, "pending"), (workflow.run(), 1, "succeeded")]:
        update = looking(drawn, opened={"kid": item}).update()
        assert [box.path for box in update.layout.boxes[0].inner.boxes] == [f"kid[{item}]/odd"]
        assert {step.path: step.status for step in update.steps}[f"kid[{item}]/odd"] == status


def test_an_items_child_that_starts_afresh_is_redrawn():
    write("workflows/child.yaml", "steps: [{name: inner, assert: true}]")
    workflow = load("steps: [{name: kid, workflow: child, for_each: [1]}]")
    feed = looking(workflow, opened={"kid": 0})
    feed.update()
    feed.note(ChildStarted("kid", 0, ["inner"]))
    assert "kid[0]/inner" in {step.path for step in feed.update().steps}
