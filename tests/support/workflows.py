"""Shorthand for loading and running workflows through the public API."""

import asyncio
from pathlib import Path

import pytest

import agentic_nb
from agentic_nb.views.feed import Feed
from agentic_nb.views.wire import Look

ROOT = Path(__file__).parents[2]
QUICKSTART = ROOT / "notebooks" / "quickstart.ipynb"


async def echo(value=None, **others):
    return value


async def fail(**inputs):
    raise ValueError("broken on purpose")


async def forever():
    await asyncio.Event().wait()


def load(text, **functions):
    return agentic_nb.loads(text, {"echo": echo, "fail": fail, "forever": forever} | functions)


def run(text, inputs=None, /, **functions):
    return load(text, **functions).run(inputs, check=False)


def statuses(finished):
    return {name: step.status for name, step in finished.steps.items()}


def problems(text, **functions):
    with pytest.raises(agentic_nb.WorkflowError) as caught:
        load(text, **functions)
    return caught.value.problems


def start(text, inputs=None, /, **functions):
    """A run under way on the current loop, whose gates wait for `run.approve`."""
    started = load(text, **functions).prepare(inputs)
    started.approvals.attended = True
    started.task = asyncio.create_task(started.execute())
    return started


def watched(text, selected=None):
    """A run that has not started, and the feed of a canvas that is watching it."""
    prepared = load(text).prepare()
    feed = Feed(prepared.subject)
    feed.look(Look(type="look", selected=selected))
    prepared.watch(feed)
    prepared.events.subscribe(feed.note)
    return prepared, feed


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.001)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")
    return Path(path)


def batch(count, more="", head=""):
    """A workflow whose step "a" asks a model about each number below `count`."""
    step = f"{{name: a, for_each: '${{range({count})}}', prompt: '${{item}}', {more}}}"
    return f"{head}\nsteps: [{step}]"


def refusal(text, **functions):
    """Why a workflow that loads can't start."""
    workflow = load(text, **functions)
    with pytest.raises(agentic_nb.WorkflowError) as caught:
        workflow.run()
    return str(caught.value)


def try_tool(tool, /, **arguments):
    """The step of a run that calls just this tool."""
    step = {"name": "t", "tool": tool, "inputs": {n: f"${{inputs.{n}}}" for n in arguments}}
    workflow = agentic_nb.loads({"inputs": dict.fromkeys(arguments, "any"), "steps": [step]}, {})
    return workflow.run(arguments, check=False).steps["t"]


def use(tool, /, **arguments):
    step = try_tool(tool, **arguments)
    assert step.status == "succeeded", step.error
    return step.result


async def next_gate(started):
    await until(lambda: any(map(started.approvals.is_open, started.state.gates.values())))
    return next(filter(started.approvals.is_open, started.state.gates.values()))


def recorded(text, inputs=None, /, approve=(), **functions):
    """A run whose record is then in r.json."""
    finished = load(text, **functions).run(inputs, check=False, approve=approve)
    agentic_nb.export(finished, "r.json")
    return finished


def replayed(text, inputs=None, /, approve=(), live=False, **functions):
    options = {"replay": "r.json", "live_on_miss": live, "approve": approve}
    return load(text, **functions).run(inputs, check=False, **options)
