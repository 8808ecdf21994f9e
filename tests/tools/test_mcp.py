"""Real MCP server processes."""

import json
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from agentic_nb.cli import main
from tests.support.model_server import calls
from tests.support.workflows import ROOT, refusal, run, try_tool, use, write

COMMAND = [sys.executable, str(ROOT / "tests/support/mcp_server.py")]


def configure(more="", command=COMMAND):
    write("agentic.toml", f"[mcp_servers.calc]\ncommand = {json.dumps(command)}\n{more}")


def test_a_loop_over_stdio_asks_unless_the_settings_say_read_only(model):
    configure('read_only = ["add"]')
    asked = calls(("calc_add", {"a": 1, "b": 2}), ("calc_add", {"a": "x", "b": 2}))
    model.script(asked, calls(calc_about={}))
    finished = run("steps: [{name: a, prompt: Go, tools: [calc/add, calc/about]}]")
    assert list(model.received[0].tools) == ["calc_add", "calc_about"]
    good, bad = model.received[1].results
    assert (good, "not of type 'integer'" in bad) == ("3", True)
    assert finished.status == "waiting"
    assert "AGENTIC_TOOLS_ALLOW=calc/about" in finished.error


def test_one_server_serves_a_run_gets_only_its_own_secrets_and_ends_with_it(setenv):
    setenv(OPENAI_API_KEY="canary", CALC_TOKEN="canary")
    configure('secrets = ["CALC_TOKEN"]\nenv = {MODE = "test"}')
    text = """
        steps:
          - {name: a, tool: calc/about, for_each: [1, 2, 3]}
          - {name: b, tool: calc/fail}
          - {name: c, tool: calc/ad}
    """
    assert "only from .env" in refusal(text)
    write(".env", "CALC_TOKEN=mine")
    steps = run(text).steps
    about = steps["a"].result
    assert (about[0]["CALC_TOKEN"], about[0]["MODE"]) == ("mine", "test")
    assert "canary" not in str(about)
    [pid] = {each["pid"] for each in about}
    assert not psutil.pid_exists(int(pid))
    assert "broken on purpose" in steps["b"].error
    assert 'Did you mean "calc/add"?' in steps["c"].error


def test_servers_that_are_missing_or_broken():
    assert "[mcp_servers.calc]" in refusal("steps: [{name: a, tool: calc/add}]")
    configure(command=["no-such-program"])
    assert "could not be reached" in try_tool("calc/add").error
    configure(command=[sys.executable, "-c", "raise SystemExit('no licence')"])
    assert "no licence" in try_tool("calc/add").error
    configure()
    assert "calc/fail failed" in try_tool("calc/fail", hard=True).error


@pytest.fixture
def over_http():
    port = Path("port")
    with subprocess.Popen([*COMMAND, port]) as process:
        while not (port.exists() and port.read_text().endswith("\n")):
            assert process.poll() is None
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port.read_text().strip()}/mcp"
        process.kill()


def test_over_http_with_a_token(over_http):
    write("agentic.toml", f'[mcp_servers.calc]\nurl = "{over_http}"\ntoken = "CALC_TOKEN"')
    write(".env", "CALC_TOKEN=sesame")
    assert use("calc/add", a=1, b=2) == 3
    write(".env", "CALC_TOKEN=wrong")
    assert "could not be reached" in try_tool("calc/add", a=1, b=2).error


def test_list_tools_shows_risks_and_starts_a_server_only_when_told(capsys, setenv):
    def listed(*flags):
        assert main(["list", "tools", "--json", *flags]) == 0
        entries = json.loads(capsys.readouterr().out)
        return {entry["name"]: (entry["risk"], entry["approval"]) for entry in entries}

    setenv(AGENTIC_TOOLS_DENY="shell")
    configure('read_only = ["add"]')
    tools = listed()
    assert tools["file_read"] == ("read", "never asks")
    assert tools["file_write"] == ("write", "asks for a model")
    assert tools["shell"] == ("code", "denied")
    assert "calc/add" not in tools
    tools = listed("--probe")
    assert (tools["calc/add"][0], tools["calc/about"][0]) == ("read", "external")
