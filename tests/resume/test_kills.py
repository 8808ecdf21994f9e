"""A real process is killed with SIGKILL, and the run is resumed in another."""

import json
import multiprocessing
import os
import random
import signal
import time
from collections import Counter
from itertools import chain
from pathlib import Path

import pytest

import agentic_nb
from agentic_nb.cli import main
from tests.support.model_server import HANG, Stopped, calls
from tests.support.workflows import batch, write

AT_ONCE = 4
JOB = f"""
name: job
inputs: {{rows: table}}
max_concurrency: 1
steps:
  - name: label
    for_each: ${{inputs.rows}}
    concurrency: {AT_ONCE}
    prompt: label ${{item.id}}
    outputs: {{label: string}}
  - name: each
    for_each: ${{steps.label.outputs.label[:20]}}
    concurrency: {AT_ONCE}
    workflow: polish
    inputs: {{text: ${{item}}}}
  - name: count
    python: builtins:dict
    inputs: {{texts: ${{steps.each.outputs.text}}}}
  - {{name: digest, prompt: "digest ${{steps.count.result}}"}}
outputs: {{labels: ${{steps.label.result}}, digest: ${{steps.digest.result}}}}
"""
POLISH = """
inputs: {text: string}
steps:
  - {name: look, prompt: "look ${inputs.text}", tools: [json_dump]}
  - name: polish
    prompt: polish ${coalesce(steps.polish.result, steps.look.result)}
    loop_until: ${loop.round} == 3
outputs: {text: ${steps.polish.result}}
"""

# Each process is forked from one that has the imports done, since they would take most of the time.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    [
        "agentic_nb.cli",
        "agentic_nb.steps.model",
        "openai.resources",
        "aiohttp",
        "genai_prices.data",
        "pytest",
    ]
)


def _command(folder, variables, words):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    for number, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), number)
    raise SystemExit(main(words))


def spawn(line):
    process = processes.Process(target=_command, args=(Path.cwd(), dict(os.environ), line.split()))
    process.start()
    return process


def cli(line):
    process = spawn(line)
    process.join()
    return process.exitcode, Path("stdout").read_text() + Path("stderr").read_text()


def kill(process):
    os.kill(process.pid, signal.SIGKILL)
    process.join()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.0005)


def respond(request):
    verb, _, rest = request.prompt.partition(" ")
    time.sleep(random.Random(request.prompt).random() / 100)
    if verb == "label":
        return {"label": f"L{rest.split()[0]}"}
    if verb == "look" and not request.results:
        return Stopped("complete", calls=(("id", "json_dump", json.dumps({"data": rest})),))
    return f"{verb}({rest}{request.results})"


def asked(requests):
    return Counter((request.prompt, len(request.turns)) for request in requests)


class Sitting:
    """What one process asks. It gets no answers much beyond `goal`, so that it can't finish."""

    def __init__(self, goal):
        self.goal = goal
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        return HANG if len(self.requests) > self.goal + 3 * AT_ONCE else respond(request)

    def is_at_goal(self):
        return len(self.requests) >= self.goal


def test_twenty_kills_lose_nothing_and_repeat_only_calls_in_flight(model, setenv):
    write("workflows/job.yaml", JOB)
    write("workflows/polish.yaml", POLISH)
    write("rows.csv", "id\n" + "\n".join(f"{n:03}" for n in range(150)))
    model.respond = respond
    unbroken = agentic_nb.load("job").run({"rows": "rows.csv"})
    needed, rng, sittings = asked(model.received), random.Random(6), []
    model.respond = lambda request: sittings[int(request.headers["authorization"][7:])](request)

    def sit(goal):
        setenv(OPENAI_API_KEY=str(len(sittings)))  # So that a late request is known by its key.
        sittings.append(Sitting(goal))
        return spawn("resume job" if sittings[1:] else "run job --input rows=rows.csv")

    for _ in range(2):
        sittings.clear()
        for progress in sorted(rng.sample(range(len(needed) - 15 * AT_ONCE), 10)):
            process = sit(max(1, progress - len(asked(chain(*(s.requests for s in sittings))))))
            wait_for(sittings[-1].is_at_goal)
            time.sleep(rng.random() / 200)
            kill(process)
        assert agentic_nb.runs()[0].status == "interrupted"
        sit(len(needed)).join()
        assert agentic_nb.get_run("job").check().outputs == unbroken.outputs
        each = [asked(sitting.requests) for sitting in sittings]
        assert set().union(*each) == needed.keys()
        for number, requests in enumerate(each):
            assert max(requests.values()) == 1
            assert len(requests.keys() & set().union(*each[number + 1 :])) <= AT_ONCE


def test_calls_in_flight_at_a_kill_count_against_the_budget(model):
    write("w.yaml", batch(100, "concurrency: 50", "budget: {calls: 80}"))
    model.respond = lambda request: HANG
    process = spawn("run w.yaml")
    wait_for(lambda: len(model.received) == 50)
    kill(process)
    model.respond = lambda request: "ok"
    code, said = cli("resume w")
    assert (code, len(model.received)) == (1, 80)
    assert "budget of 80 calls" in said


@pytest.mark.parametrize("by_model", [False, True])
@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_a_side_effect_in_flight_waits_for_a_decision(model, setenv, verdict, by_model):
    model.respond = lambda r: "Done" if r.results else calls(shell={"command": "sh pay.sh"})
    write("pay.sh", "echo paid >> ledger; test -e mended || exec sleep 5")
    step = (
        "prompt: Pay, tools: [shell]" if by_model else "tool: shell, inputs: {command: sh pay.sh}"
    )
    write("w.yaml", f"steps: [{{name: pay, {step}}}]")
    setenv(AGENTIC_SHELL_ALLOWED_COMMANDS="sh", AGENTIC_TOOLS_ALLOW="shell")
    process = spawn("run w.yaml")
    wait_for(lambda: Path("ledger").exists() and Path("ledger").read_text())
    code, said = cli("resume w")
    assert (code, "is going on" in said) == (2, True)
    kill(process)
    write("mended", "")
    for _ in range(2):
        code, said = cli("resume w")
        assert (code, "may have taken effect" in said) == (3, True)
    assert cli(f"{verdict} w pay")[0] == 0
    assert cli("resume w")[0] == (verdict == "reject" and not by_model)
    assert Path("ledger").read_text().count("paid") == 1 + (verdict == "approve")
