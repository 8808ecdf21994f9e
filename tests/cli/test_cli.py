import contextlib
import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import agentic_nb
from tests.support.commands import COMMAND, cli
from tests.support.model_server import calls
from tests.support.workflows import write

HELPERS = """
import time
def add(n):
    print("noise")
    return n + 1
def hang():
    print("started", flush=True)
    time.sleep(600)
"""
ADD = """
description: Adds one.
inputs: {n: integer}
steps:
  - {name: a, python: "helpers:add", inputs: {n: ${inputs.n}}}
  - {name: small, assert: "${steps.a.result} < 10"}
  - {name: gate, approval: "Odd?\\e[2J", when: "${inputs.n} == 7"}
outputs: {sum: ${steps.a.result}}
"""


@pytest.fixture(autouse=True)
def project(isolated):
    write("helpers.py", HELPERS)
    write("workflows/add.yaml", ADD)


def test_run_prints_outputs_and_nothing_else_on_stdout():
    done = cli("run add --input n=1")
    assert (done.returncode, done.stdout) == (0, "sum: 2\n")
    assert "✓ a" in done.stderr


def test_a_result_survives_an_ascii_terminal(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    write("w.yaml", "steps: [{name: a, assert: true}]\noutputs: {x: café}")
    assert cli("run w.yaml").stdout == "x: caf\\xe9\n"


def test_json():
    write("inputs.json", '\ufeff{"n": 2}')
    result = json.loads(cli("run workflows/add.yaml --input inputs.json --json").stdout)
    assert (result["status"], result["outputs"]) == ("succeeded", {"sum": 3})
    assert (result["steps"]["gate"]["status"], result["usage"]["calls"]) == ("skipped", 0)
    assert result["id"]


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("run add --input n=9", 1, 'Step "small" failed'),
        ("run add --input n=x", 2, "must be an integer"),
        ("run add --input n", 2, "K=V"),
        ("run ad", 2, 'Did you mean "add"?'),
        ("run add --input n=1 --only b", 2, 'no step "b"'),
        ("run add --input n=7", 3, "--approve gate"),
        ("run add --input n=7 --approve gate", 0, "approved by --approve"),
        ("run missing.ipynb", 2, "No such file"),
        ("validate add summarize", 0, ""),
        ("validate add helpers.yaml", 2, "helpers.yaml"),
        ("launch", 2, "invalid choice"),
    ],
)
def test_exit_codes(line, code, words):
    done = cli(line)
    assert done.returncode == code
    assert words in done.stderr
    assert "Traceback" not in done.stderr
    assert "\x1b" not in done.stderr


def test_list_and_version():
    write("workflows/broken.yaml", "steps: [")
    listed = json.loads(cli("list --json").stdout)
    names = [entry["name"] for entry in listed]
    assert (names[:2], "refine" in names) == (["add", "broken"], True)
    assert listed[0]["description"] == "Adds one."
    assert cli("version").stdout.strip() == agentic_nb.__version__


def test_ctrl_c_ends_the_process_although_a_thread_is_stuck():
    write("hang.yaml", "steps: [{name: a, python: 'helpers:hang'}]")
    with subprocess.Popen(
        [*COMMAND, "run", "hang.yaml"], stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr.readline() == "started\n"
        process.send_signal(signal.SIGINT)
        assert "cancelled" in process.stderr.read()
    assert process.returncode == 1


def in_a_terminal(command, typed):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    done = subprocess.run(command, stdin=terminal, stderr=terminal, stdout=subprocess.DEVNULL)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # Which is how Linux says that all has been read.
        while chunk := os.read(keyboard, 10_000):
            shown += chunk
    os.close(keyboard)
    return done.returncode, shown.decode()


@pytest.mark.parametrize(("typed", "code"), [(b"y\n", 0), (b"what\nn\n", 1), (b"\x04", 1)])
def test_a_gate_asks_in_a_terminal(typed, code):
    exit_code, shown = in_a_terminal([*COMMAND, "run", "add", "--input", "n=7"], typed)
    assert exit_code == code
    assert "gate: Odd?" in shown


def test_ctrl_c_at_a_question_cancels_the_run():
    keyboard, terminal = pty.openpty()
    command = [*COMMAND, "run", "add", "--input", "n=7"]
    with subprocess.Popen(command, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE) as asks:
        shown = b""
        while b"Approve?" not in shown:
            shown += os.read(keyboard, 1000)
        asks.send_signal(signal.SIGINT)
    os.close(terminal)
    os.close(keyboard)
    assert asks.returncode == 1


def test_a_tool_call_asks_in_a_terminal(model):
    model.script(*(calls(file_write={"path": name, "content": "\x1b[2J"}) for name in "abc"), "ok")
    write("w.yaml", "steps: [{name: w, prompt: Go, tools: file_write}]")
    exit_code, shown = in_a_terminal([*COMMAND, "run", "w.yaml"], b"n\nrest\n")
    assert (exit_code, shown.count("Approve?"), "\x1b[2J" in shown) == (0, 2, False)
    assert [Path(name).exists() for name in "abc"] == [False, True, True]


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "import agentic_nb; agentic_nb.load('add').run({'n': 7})"],
        ["-m", "IPython", "--ext=agentic_nb", "-c", "%workflow run add --input n=7"],
    ],
)
def test_scripts_and_terminal_ipython_have_progress_and_a_prompt(arguments):
    exit_code, shown = in_a_terminal([sys.executable, *arguments], b"y\n")
    assert exit_code == 0
    assert all(words in shown for words in ("✓ a  succeeded", "Approve?", "✓ gate  approved"))


def test_the_demo_says_when_it_uses_placeholders():
    done = cli("demo")
    assert done.returncode == 0
    assert "placeholders" in done.stderr
    assert "Placeholder replies" in Path(done.stdout.split()[-1]).read_text()


def test_the_demo_uses_a_configured_model(model):
    model.respond = lambda request: "Leave it."
    assert "Using openai:test" in cli("demo").stderr
    assert "Leave it." in Path("quickstart-report.md").read_text()


def test_a_gate_is_answered_from_another_process_and_the_run_resumed():
    run = json.loads(cli("run add --input n=7 --json").stdout)
    [listed] = json.loads(cli("runs --json").stdout)
    assert (listed["id"], listed["status"]) == (run["id"], "waiting")
    shown = cli(f"show {run['id']}").stdout
    assert ("Odd?" in shown, "\x1b" in shown) == (True, False)
    assert "other content" in cli("approve add gate --content 000000").stderr
    assert 'Did you mean "gate"' in cli("approve add gat").stderr
    assert cli(f"approve add gate --content {run['waiting']['gate']['hash']}").returncode == 0
    done = cli(f"resume {run['id']}")
    assert (done.returncode, done.stdout, "noise" in done.stderr) == (0, "sum: 8\n", False)
    assert json.loads(cli("show add --json").stdout)["outputs"] == {"sum": 8}
    assert cli("prune --older-than 0s").stdout == "Deleted 1 run.\n"
    assert (cli("runs").stdout, cli("show add").returncode) == ("No runs.\n", 2)
