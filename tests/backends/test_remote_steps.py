"""`run_in: process` and `run_in: dask` behave as a step in a thread does."""

import asyncio
import functools
import os
import random
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel

import agentic_nb
from tests.support.workflows import load, run, start, until, write

KEY = "sk-heron-0123456789abcdef"


def one(where, more=""):
    return f"steps: [{{name: a, python: f, run_in: {where}, {more}}}]"


def each(where, count, more=""):
    return one(where, f"for_each: '${{range({count})}}', inputs: {{n: '${{item}}'}}, {more}")


def tally(path, n=""):
    with Path(path).open("a") as file:
        file.write(f"{n}\n")
    return len(Path(path).read_text().splitlines())


def wait_for(path):
    while not Path(path).exists():
        time.sleep(0.01)


def test_many_small_items_go_in_batches_and_come_back_in_order(where):
    def f(n):
        # A batch's items are called from one frame.
        frame = sys._getframe(1)
        return {"square": n * n, "pid": os.getpid(), "place": frame.f_locals["position"]}

    step = run(each(where, 3000), f=f).steps["a"]
    assert step.outputs["square"] == [n * n for n in range(3000)]
    assert os.getpid() not in step.outputs["pid"]
    assert step.outputs["place"].count(0) < 300


def test_a_frame_gets_its_columns_and_an_async_function_works(where):
    async def f(text, suffix):
        await asyncio.sleep(0)
        return {"loud": text.upper() + suffix}

    more = "for_each: '${inputs.t}', inputs: {text: '${item.text}', suffix: '!'}"
    table = pd.DataFrame({"text": ["a", "b"]}, index=[7, 9])
    step = run(f"inputs: {{t: table}}\n{one(where, more)}", {"t": table}, f=f).steps["a"]
    assert step.result["loud"].to_dict() == {7: "A!", 9: "B!"}


class Counted:
    pickled = 0

    def __reduce__(self):
        Counted.pickled += 1
        return int, ()


def test_an_input_that_all_items_share_travels_once(where):
    more = "for_each: '${range(600)}', inputs: {n: '${item}', big: '${inputs.big}'}"
    workflow = load(f"inputs: {{big: any}}\n{one(where, more)}", f=lambda n, big: n + big)
    thread = load(f"inputs: {{big: any}}\n{one('thread', more)}", f=lambda n, big: n)
    Counted.pickled = 0
    thread.run({"big": Counted()})
    for_digests, Counted.pickled = Counted.pickled, 0
    assert workflow.run({"big": Counted()}).steps["a"].result == list(range(600))
    assert Counted.pickled == for_digests + 1


def test_no_item_sees_what_another_did_to_its_inputs(where):
    def f(n, seen, nested, table):
        seen.append(n), nested["seen"].append(n)
        table.loc[0, "a"] += n
        return seen, nested["seen"], table.loc[0, "a"]

    given = "n: ${item}, seen: ${inputs.s}, nested: {seen: ${inputs.t}}, table: ${inputs.table}"
    text = one(where, f"for_each: '${{range(40)}}', inputs: {{{given}}}")
    inputs = {"s": [], "t": [], "table": pd.DataFrame({"a": [0]})}
    done = run(f"inputs: {{s: any, t: any, table: any}}\n{text}", inputs, f=f)
    assert done.steps["a"].result == [([n], [n], n) for n in range(40)]


@pytest.mark.parametrize("shared", [np.random.default_rng(0), random.Random(0), random.random])
def test_items_may_not_share_a_random_generator(shared):
    assert "share a random generator" in run(each("process", 2), f=lambda n: str(shared)).error


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_random_generator_as_an_input_must_be_the_items_own(concurrency):
    def drawn(given):
        more = f"for_each: ${{inputs.rngs}}, concurrency: {concurrency}, inputs: {{rng: {given}}}"
        rngs = [random.Random(seed) for seed in range(3)]
        text = f"inputs: {{rngs: any}}\n{one('process', more)}"
        return run(text, {"rngs": rngs}, f=lambda rng: rng.random()).steps["a"]

    assert "share a random generator" in drawn("${inputs.rngs[0]}").error
    assert len(set(drawn("${item}").result)) == 3


class Verdict(BaseModel):
    score: int

    def doubled(self):
        return 2 * self.score


@functools.cache
def lookup(n):
    return n if n < 2 else lookup(n - 1) + lookup(n - 2)


def test_the_users_classes_and_cached_helpers_travel_and_stay_as_they_were(where):
    method = Verdict.doubled
    result = run(one(where), f=lambda: Verdict(score=lookup(30))).steps["a"].result
    assert (type(result), result.score, Verdict.doubled) == (Verdict, 832040, method)


def test_a_module_beside_the_workflow_runs_as_it_was_loaded(where, monkeypatch):
    write("flow/helpers_far.py", "FACTOR = 3\ndef f():\n    return 2 * FACTOR")
    path = write("flow/w.yaml", one(where).replace("python: f", "python: 'helpers_far:f'"))
    monkeypatch.delitem(sys.modules, "helpers_far", raising=False)
    assert agentic_nb.load(path).run().steps["a"].result == 6
    write("flow/helpers_far.py", "raise SystemExit")
    assert agentic_nb.load(path).run().steps["a"].result == 6


def test_a_failure_reads_as_it_does_in_a_thread(where):
    def f():
        try:
            return {}["x"]
        except KeyError as error:
            raise ValueError("no x") from error

    here, there = (run(one(place), f=f).steps["a"] for place in ("thread", where))
    assert (there.error, there.traceback) == (here.error, here.traceback)
    assert "no x" in there.traceback


def test_no_more_items_start_after_one_has_failed(where, tmp_path):
    def f(n):
        tally(tmp_path / "calls")
        return 1 / n

    step = run(each(where, 5000), f=f).steps["a"]
    assert step.error == "Item 0: ZeroDivisionError: division by zero"
    assert tally(tmp_path / "calls") < 5000


def test_bad_items_of_every_kind_cost_only_themselves(where):
    def f(n):
        if n == 150:
            sys.exit(3)
        return (x for x in ()) if n == 250 else 1 // (n != 50)

    done = run(each(where, 300, "on_error: continue"), f=f)
    errors = done.to_frame("a")["error"].dropna().to_dict()
    assert errors.keys() == {50, 150, 250}
    assert (errors[150], "can't be sent back" in errors[250]) == ("SystemExit: 3", True)
    assert done.steps["a"].result.count(1) == 297


def test_an_item_that_kills_its_worker_fails_alone(where):
    done = run(each(where, 40, "on_error: continue"), f=lambda n: os._exit(7) if n == 33 else n)
    assert done.steps["a"].result == [None if n == 33 else n for n in range(40)]
    cause = "exited with 7" if where == "process" else "workers died on it"
    assert cause in done.to_frame("a")["error"][33]


def test_retries_and_resume(where, tmp_path):
    def f(n):
        tally(tmp_path / "calls", n)
        if n == 2 and (tmp_path / "calls").read_text().split().count("2") < 4:
            raise OSError("not yet")
        return n

    workflow = load(each(where, 3, "retry: 1, concurrency: 1"), f=f)
    first = workflow.run(check=False)
    assert first.steps["a"].error == "Item 2: OSError: not yet"
    assert workflow.run(resume=first.id).steps["a"].result == [0, 1, 2]
    assert (tmp_path / "calls").read_text().split() == [*"012222"]


async def test_prints_arrive_once_and_while_the_function_runs(where, tmp_path, capsys):
    def f():
        print("early")
        wait_for(tmp_path / "go")
        print("late", file=sys.stderr)

    seen = []
    started = start(one(where), f=f)
    await until(lambda: seen.append(capsys.readouterr().out) or "early\n" in "".join(seen))
    write("go", "")
    await started.task
    assert ("".join(seen), tuple(capsys.readouterr())) == ("early\n", ("", "late\n"))


def test_a_timeout_stops_an_async_function_and_the_retry_starts(where, tmp_path):
    async def f():
        if tally(tmp_path / "calls") == 1:
            await asyncio.sleep(600)
        return "second"

    assert run(one(where, "timeout: 1, retry: 1"), f=f).steps["a"].result == "second"


def test_time_in_the_queue_is_not_the_items(where):
    done = run(each(where, 30, "timeout: 1"), f=lambda n: time.sleep(0.1))
    assert (done.status, done.to_frame("a")["seconds"].median() < 0.5) == ("succeeded", True)


async def test_cancelling_kills_a_process_and_tells_of_a_dask_thread(where, tmp_path):
    def f(n):
        write(tmp_path / f"pid{n}", str(os.getpid()))
        wait_for(tmp_path / "go")

    started = start(each(where, 50), f=f)
    await until(lambda: any(path.read_text() for path in tmp_path.glob("pid*")))
    started.cancel()
    await started.task
    pids = [text for path in tmp_path.glob("pid*") if (text := path.read_text())]
    is_alive = Path(f"/proc/{pids[0]}").exists()
    write("go", "")
    is_told = "still running" in (started.steps["a"].error or "")
    assert (started.status, is_alive, is_told) == ("cancelled", where == "dask", where == "dask")


def test_what_cannot_travel_is_named(where):
    lock = threading.Lock()
    error = run(one(where), f=lambda: lock.locked()).steps["a"].error
    assert error.startswith("lock, which it uses, can't go to a worker: TypeError")
    text = f"inputs: {{x: any}}\n{one(where, 'inputs: {given: ${inputs.x}}')}"
    assert 'Its input "given"' in run(text, {"x": lock}, f=lambda given: 1).steps["a"].error


@pytest.mark.parametrize("is_secret", [False, True])
def test_a_key_travels_only_as_a_secret_input(where, setenv, is_secret):
    setenv(OPENAI_API_KEY=KEY)
    head = f"inputs: {{k: {{type: string, secret: {is_secret}}}}}\n"
    given = run(head + one(where, "inputs: {k: '${inputs.k}'}"), {"k": KEY}, f=lambda k: len(k))
    assert given.steps["a"].result == (len(KEY) if is_secret else None)
    config = {"key": KEY}
    assert "holds a provider's key" in run(one(where), f=lambda: len(config)).steps["a"].error


def test_our_own_processes_inherit_no_key(setenv):
    setenv(OPENAI_API_KEY=KEY, MINE="kept")
    environment = run(one("process"), f=lambda: dict(os.environ)).steps["a"].result
    assert (environment["MINE"], "OPENAI_API_KEY" in environment) == ("kept", False)
