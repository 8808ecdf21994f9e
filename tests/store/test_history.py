import json
import os
import resource
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import agentic_nb
from agentic_nb import WorkflowError
from tests.support.workflows import load, run, statuses, write

STORE = Path(".agentic/runs.sqlite")
ONE = "name: one\nsteps: [{name: a, python: echo, inputs: {value: 1}}]"
TWO = """
steps:
  - {name: a, python: first}
  - {name: b, python: second, depends_on: a}
  - {name: c, python: fail, depends_on: b}
"""


@pytest.mark.parametrize("kind", ["sqlite", "memory"])
def test_a_stored_run_reads_like_the_live_one(model, setenv, kind):
    setenv(AGENTIC_STORE=kind)
    model.respond = lambda request: {"label": "x"}
    text = """
    inputs: {rows: table}
    steps:
      - {name: a, for_each: ${inputs.rows}, prompt: ${item.t}, outputs: {label: string}}
      - {name: gate, approval: Fine?, inputs: {n: ${steps.a.result | length}}}
      - {name: b, tool: json_dump, inputs: {data: ${steps.gate.outputs.n}}}
    outputs: {rows: ${steps.a.result}}
    """
    live = load(text).run({"rows": pd.DataFrame({"t": ["p", "q"]}, [5, 3])}, approve="gate")
    stored = agentic_nb.get_run(live.id[:6])
    assert (stored.id, statuses(stored), stored.usage) == (live.id, statuses(live), live.usage)
    pd.testing.assert_frame_equal(stored.outputs["rows"], live.outputs["rows"])
    pd.testing.assert_frame_equal(stored.to_frame("a"), live.to_frame("a"))
    assert stored.steps["gate"].decision == live.steps["gate"].decision
    assert stored.steps["a"].calls == live.steps["a"].calls
    assert [call.tool for call in stored.steps["b"].tool_calls] == ["json_dump"]
    assert stored.to_svg() == live.to_svg()
    assert STORE.exists() == (kind == "sqlite")


def test_the_store_is_private_ignored_by_git_and_in_wal_mode():
    run(ONE)
    assert (STORE.parent.stat().st_mode & 0o777, STORE.stat().st_mode & 0o777) == (0o700, 0o600)
    assert (STORE.parent / ".gitignore").read_text() == "*\n"
    assert outside("PRAGMA journal_mode") == [("wal",)]


def outside(statement):
    database = sqlite3.connect(STORE, isolation_level=None)
    try:
        return database.execute(statement).fetchall()
    finally:
        database.close()


@pytest.mark.parametrize("more", ["", "for_each: [1, 2]", "run_in: loop"])
@pytest.mark.parametrize("size", [1, 100_000])
def test_a_result_is_committed_before_its_dependents_start(more, size):
    async def peek():
        return agentic_nb.get_run("w").steps["a"].result

    text = f"""
    name: w
    steps:
      - {{name: a, python: make, {more}}}
      - {{name: b, python: peek, depends_on: a}}
    """
    steps = run(text, make=lambda: "x" * size, peek=peek).check().steps
    assert steps["b"].result == steps["a"].result


def test_runs_as_a_list_and_a_frame():
    made = [run(ONE), run("name: two\nsteps: [{name: a, python: fail}]"), run(ONE)]
    assert [entry.id for entry in agentic_nb.runs()] == [each.id for each in reversed(made)]
    assert [entry.id for entry in agentic_nb.runs("one", offset=1, since="1h")] == [made[0].id]
    frame = agentic_nb.runs(status="failed").to_frame()
    assert frame[["id", "workflow", "status"]].values.tolist() == [[made[1].id, "two", "failed"]]
    assert agentic_nb.runs("none").to_frame().empty
    with pytest.raises(WorkflowError, match='Did you mean "failed"'):
        agentic_nb.runs(status="faild")
    with pytest.raises(WorkflowError, match='no run "nothing"'):
        agentic_nb.get_run("nothing")


def test_pruning_by_size_takes_the_oldest_and_shrinks_the_file():
    text = "steps: [{name: a, python: make}]"
    made = [run(text, make=lambda: os.urandom(2**19).hex()) for _ in range(6)]
    assert agentic_nb.prune(older_than="1d") == 0
    assert agentic_nb.prune(max_size="2.5MB") == 4
    assert [entry.id for entry in agentic_nb.runs()] == [made[5].id, made[4].id]
    assert agentic_nb.get_run(made[4].id).steps["a"].result == made[4].steps["a"].result
    assert sum(path.stat().st_size for path in STORE.parent.glob("runs.*")) < 2.6 * 2**20
    with pytest.raises(WorkflowError, match="no number with a unit"):
        agentic_nb.prune(older_than="30")


def test_several_processes_share_a_new_store():
    script = f"""
import agentic_nb
for _ in range(20):
    agentic_nb.loads({ONE!r}, {{"echo": lambda value: value}}).run()
"""
    workers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(3)]
    assert [worker.wait() for worker in workers] == [0, 0, 0]
    assert len(agentic_nb.runs(status="succeeded", limit=99)) == 60


def test_a_large_frame_is_handed_on_as_it_is_and_not_stored(setenv):
    setenv(AGENTIC_STORE_VALUE_MB="1")
    frame = pd.DataFrame(np.ones((2**16, 4)))
    text = """
    steps:
      - {name: a, python: make}
      - {name: b, python: echo, inputs: {value: ${steps.a.result}}}
    """
    live = run(text + "outputs: {large: '${steps.b.result}', small: 1}", make=lambda: frame)
    assert live.outputs["large"] is frame
    stored = agentic_nb.get_run(live.id)
    assert (stored.outputs["large"][:10], stored.outputs["small"]) == ("Not stored", 1)
    assert "it is over 1 MB" in stored._repr_html_()
    assert sum(path.stat().st_size for path in STORE.parent.glob("runs.*")) < 2**19


def test_a_newer_store_is_refused_untouched():
    run(ONE)
    outside("PRAGMA user_version = 99")
    outside("PRAGMA wal_checkpoint(TRUNCATE)")
    before = STORE.read_bytes()
    for attempt in (lambda: run(ONE), agentic_nb.runs, lambda: agentic_nb.prune("0s")):
        with pytest.raises(WorkflowError, match=r"format 99, from a newer agentic_nb.*\s+Upgrade"):
            attempt()
    assert STORE.read_bytes() == before


@pytest.mark.parametrize("content", [b"not a database" * 100, b"SQLite format 3\0" + b"\7" * 5000])
def test_a_damaged_store_is_named_and_left_as_it_is(content):
    STORE.parent.mkdir()
    STORE.write_bytes(content)
    with pytest.raises(WorkflowError, match=r"runs\.sqlite can't be used.*\s+It is damaged"):
        run(ONE)
    assert STORE.read_bytes() == content


def test_a_damaged_run_is_named_and_others_still_open():
    damaged = run(ONE)
    outside("UPDATE batches SET events = substr(events, 1, 20)")
    whole = run(ONE)
    for attempt in (agentic_nb.get_run, agentic_nb.resume):
        with pytest.raises(WorkflowError, match="events can't be read"):
            attempt(damaged.id)
    assert agentic_nb.get_run(whole.id).status == "succeeded"


def in_a_process(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("has_store", [False, True])
def test_a_read_only_folder_is_named_before_any_step(has_store):
    if has_store:
        in_a_process(f"import agentic_nb as a; a.loads({ONE!r}, {{'echo': dict}}).run(); print(1)")
    message = in_a_process(f"""
import json, os, subprocess, agentic_nb
workflow = agentic_nb.loads({ONE!r}, {{"echo": lambda value: print("ran")}})
os.environ["AGENTIC_STORE"] = "memory"
agentic_nb.loads("steps: [{{name: a, assert: true}}]").run()  # So that all is imported.
del os.environ["AGENTIC_STORE"]
subprocess.run(["chmod", "-R", "a=rX", "."])
if os.getuid() == 0:
    os.setuid(65534)
try:
    print(json.dumps(workflow.run(check=False).error))
except agentic_nb.WorkflowError as error:
    print(json.dumps(str(error)))
""")
    subprocess.run(["chmod", "-R", "u+w", "."], check=True)
    assert "Make its folder writable, or set AGENTIC_HOME" in message


@pytest.mark.parametrize("size", [10_000, 1_000_000])
def test_a_full_disk_stops_the_run_keeps_its_results_and_can_be_resumed(size):
    write("w.yaml", TWO.replace("python: ", "python: steps:"))
    write(
        "steps.py",
        f"""
import asyncio, os, resource
def first():
    print("first", file=open("calls", "a"), flush=True)
    return 1
async def second():
    await asyncio.sleep(0)  # Its own start is committed first.
    if os.environ.get("FULL"):
        resource.setrlimit({resource.RLIMIT_FSIZE}, (os.path.getsize("{STORE}-wal"), -1))
    return "x" * {size}
def fail():
    print("third", file=open("calls", "a"), flush=True)
""",
    )
    script = """
import json, os, agentic_nb
%s
print(json.dumps([run.status, run.error, run.steps["a"].result, len(run.steps["b"].result)]))
"""
    start = 'os.environ["FULL"] = "1"; run = agentic_nb.load("w.yaml").run(check=False)'
    status, error, *results = in_a_process(script % start)
    assert (status, results) == ("failed", [1, size])
    assert "runs.sqlite can't be used" in error
    assert "space" in error
    assert in_a_process(script % 'run = agentic_nb.resume("w")') == ["succeeded", None, 1, size]
    assert Path("calls").read_text().split() == ["first", "third"]
