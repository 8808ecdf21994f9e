"""Tools that start programs."""

import asyncio
import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.support.workflows import run, start, try_tool, until, use, write

KEY = "sk-canary-0123456789abcdef"
LINGER = """
import pathlib, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(200)"])
pathlib.Path("pid.new").write_text(str(child.pid))
pathlib.Path("pid.new").rename("pid")
time.sleep(%s)
"""


def lingering(seconds):
    step = {"name": "a", "tool": "execute_python", "inputs": {"code": LINGER % seconds}}
    return json.dumps({"steps": [step]})


def grandchild_is_gone():
    try:
        return psutil.Process(int(Path("pid").read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(autouse=True)
def allowed(setenv):
    setenv(AGENTIC_SHELL_ALLOWED_COMMANDS=f"echo, printf,env false {sys.executable}")


@pytest.mark.parametrize(
    "command",
    ["touch x", "./echo", "/bin/echo", "sh -c 'touch x'", "X=1 echo", "", "echo a && touch x"],
)
def test_only_allowed_programs_run(command):
    write("echo", "#!/bin/sh\ntouch x").chmod(0o755)
    assert try_tool("shell", command=command).tool_calls[0].was_refused
    assert not Path("x").exists()


def test_nothing_is_allowed_by_default(setenv):
    setenv(AGENTIC_SHELL_ALLOWED_COMMANDS="")
    assert "AGENTIC_SHELL_ALLOWED_COMMANDS" in try_tool("shell", command="echo").error


def test_no_shell_reads_the_command_and_no_file_here_poses_as_a_program(monkeypatch):
    write("echo", "#!/bin/sh\ntouch x").chmod(0o755)
    monkeypatch.setenv("PATH", ".:/usr/bin:/bin")
    output = use("shell", command="echo $HOME `id` $(id) * a;b '&&' ~")
    assert output == {"exit_code": 0, "stdout": "$HOME `id` $(id) * a;b && ~\n", "stderr": ""}


def test_data_in_a_command_stays_in_its_word():
    command = json.dumps("printf [%s] ${inputs.x} 'a ${inputs.x}' ${1 + 1}")
    text = f"inputs: {{x: any}}\nsteps: [{{name: a, tool: shell, inputs: {{command: {command}}}}}]"
    assert run(text, {"x": "b' | c"}).steps["a"].outputs["stdout"] == "[b' | c][a b' | c][2]"


def test_an_exit_code_fails_the_step_unless_it_is_wanted():
    assert "exited with 1" in try_tool("shell", command="false").error
    assert use("shell", command=["false"], check=False)["exit_code"] == 1
    assert "ZeroDivisionError" in try_tool("execute_python", code="1 / 0").error


def test_children_get_no_keys(setenv):
    setenv(OPENAI_API_KEY=KEY, DATABASE_URL="canary", WANTED="yes")
    setenv(AGENTIC_CHILD_VARIABLES="WANTED,OPENAI_API_KEY")
    use("execute_python", code="import os; open('env', 'w').write(str(os.environ))")
    for environment in (Path("env").read_text(), use("shell", command="env")["stdout"]):
        assert "WANTED" in environment
        assert "canary" not in environment
        assert "API_KEY" not in environment


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("print('so far'); __import__('time').sleep(99)", "ran for 2 s.\nso far"),
        ("while True: print('y' * 9999)", "wrote 10 MB"),
        ("x = bytearray(2**30)", "MemoryError"),
        ("input()", "EOFError"),
    ],
)
def test_limits(setenv, code, words):
    setenv(AGENTIC_TOOL_MEMORY_MB="256", AGENTIC_TOOL_TIMEOUT="2" if "sleep" in code else "60")
    assert words in try_tool("execute_python", code=code, timeout=9999).error


@pytest.mark.parametrize("is_cancelled", [False, True])
async def test_what_a_command_started_dies_with_the_step(is_cancelled):
    started = start(lingering(200 if is_cancelled else 0))
    await until(Path("pid").exists)
    if is_cancelled:
        started.cancel()
    await started.task
    await until(grandchild_is_gone)


def test_it_dies_too_if_the_kernel_is_killed():
    command = [sys.executable, "-m", "agentic_nb", "run", write("w.yaml", lingering(200))]
    with subprocess.Popen(command) as kernel:
        while not Path("pid").exists():
            assert kernel.poll() is None
            time.sleep(0.05)
        kernel.kill()
    asyncio.run(until(grandchild_is_gone))


def test_build_app_checks_every_command_first_and_stops_at_a_failure():
    mark = f"{shlex.quote(sys.executable)} -c \"open('built', 'w')\""
    write("app/Makefile", "")
    assert '"make" is not in' in try_tool("build_app", path="app", install=mark).error
    assert not Path("app/built").exists()
    result = use("build_app", path="app", install=mark, build="false", test="echo", check=False)
    assert (result["succeeded"], list(result["phases"])) == (False, ["install", "build"])
    assert Path("app/built").exists()
    assert "no project" in try_tool("build_app").error


def test_build_app_knows_the_usual_commands(setenv):
    setenv(AGENTIC_SHELL_ALLOWED_COMMANDS="make")
    write("Makefile", "all:\n\t@echo made")
    assert use("build_app")["phases"]["build"]["stdout"] == "made\n"
    write("package.json", '{"scripts": {"test": "x"}}')
    assert '"npm" is not in' in try_tool("build_app").error
