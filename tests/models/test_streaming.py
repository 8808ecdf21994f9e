"""A watched run streams its replies, and must end just as an unwatched one does."""

import asyncio
import json
import threading

import pytest

from agentic_nb.events.kinds import ReplyGrew
from agentic_nb.views.feed import Feed
from tests.support.model_server import Raw, Stopped, error
from tests.support.protocols import encode
from tests.support.workflows import load, start, until, watched

TEXT = "steps: [{name: a, prompt: Hello}]"
TYPED = "steps: [{name: a, prompt: Hello, outputs: {n: integer}}]"


@pytest.mark.parametrize(
    ("text", "replies"),
    [
        (TEXT, ["one\u2028line é"]),
        (TYPED, [{"n": "x"}, {"n": 1}]),
        (TEXT, [Stopped("truncated", "cut")]),
        (TEXT, [Stopped("refused", "No.")]),
        (TEXT, [error(400)]),
    ],
)
async def test_streamed_and_unstreamed_runs_agree(any_model, text, replies):
    any_model.script(*replies, *replies)
    plain = await load(text).arun(check=False)
    streamed, _ = watched(text)
    await streamed.execute()
    for field in ("status", "result", "error", "usage"):
        assert getattr(streamed.steps["a"], field) == getattr(plain.steps["a"], field)
    unstreamed_last, streamed_last = any_model.received[len(replies) - 1], any_model.received[-1]
    assert streamed_last.body["stream"]
    assert streamed_last.turns == unstreamed_last.turns


async def test_a_stream_that_breaks_off_is_asked_for_again(any_model):
    any_model.script(Stopped("complete", "half a reply", breaks_off=True), "whole")
    run, feed = watched(TEXT, selected="a")
    await run.execute()
    assert run.steps["a"].result == "whole"
    shown = {page.label: page.text for page in feed.update().detail.sections[1].pages}
    assert shown["Reply 2"] == "whole"
    assert "broke off" in shown["Failure 1"]


@pytest.mark.parametrize(
    ("fields", "calls"), [({"type": "overloaded_error"}, 2), ({"code": "insufficient_quota"}, 1)]
)
async def test_an_error_inside_a_stream_is_sorted_like_any_other(any_model, fields, calls):
    event = json.dumps({"type": "error", "error": fields})
    any_model.script(Raw(200, f"data: {event}\n\n", {"Content-Type": "text/event-stream"}), "ok")
    run, _ = watched(TEXT)
    await run.execute()
    assert run.usage.calls == calls
    assert "failed midway" in run.steps["a"].calls[0].error


async def test_a_server_that_ignores_streaming(any_model, protocol):
    any_model.script(Raw(200, encode(protocol, Stopped("complete", "whole"))))
    run, _ = watched(TEXT)
    await run.execute()
    assert run.steps["a"].result == "whole"


async def test_half_a_reply_shows_but_half_a_key_does_not(any_model, monkeypatch):
    key, pause = "sk-canary-0123456789abcdef", threading.Event()
    monkeypatch.setenv("OPENAI_API_KEY", key)
    any_model.script(Stopped("complete", f"Use {key} now", pause))
    run, feed = watched(TEXT, selected="a")
    task = asyncio.create_task(run.execute())
    events = []
    run.events.subscribe(events.append)
    await until(lambda: any(isinstance(event, ReplyGrew) for event in events))
    reply = feed.update().detail.sections[0].pages[0]
    pause.set()
    await task
    assert (reply.label, reply.text) == ("Reply", "Use …")
    assert "canary" not in json.dumps(feed.update().model_dump())


@pytest.mark.parametrize("selected", [None, "a"])
async def test_items_stream_only_while_their_step_is_looked_at(model, selected):
    run, _ = watched("steps: [{name: a, for_each: [1], prompt: Hello}]", selected)
    await run.execute()
    assert ("stream" in model.received[0].body) == bool(selected)


async def test_a_canvas_can_open_in_the_middle_of_a_call(model):
    released = threading.Event()
    model.respond = lambda request: released.wait(60) and "ok"
    run = start(TEXT)
    await until(lambda: model.received)
    run.watch(Feed(run.subject))
    released.set()
    await run.task
    assert run.steps["a"].result == "ok"
