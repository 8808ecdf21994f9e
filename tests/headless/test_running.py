import json
import os
import pty
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import psutil
import pytest
from markdown_it import MarkdownIt

import agentic_nb
from tests.support.commands import COMMAND, cli
from tests.support.commands import in_process as run
from tests.support.kernels import write_notebook
from tests.support.workflows import write

FUNCTIONS = """
import os, time
def note(word):
    print(word, file=open("calls", "a"), flush=True)
    return word
def hang():
    print(os.getpid(), file=open("pid", "w"), flush=True)
    time.sleep(600)
"""
GATED = """%%workflow --as run
name: gated
inputs: {word: string}
steps:
  - {name: before, python: note, inputs: {word: ${inputs.word}}}
  - {name: gate, approval: OK?, inputs: {word: ${steps.before.result}}}
  - {name: after, python: note, inputs: {word: after}, depends_on: [gate]}
outputs: {word: ${steps.gate.outputs.word}}
"""
FIRST = "%%workflow\nsteps: [{name: a, python: note, inputs: {word: first}}]"


def calls():
    return Path("calls").read_text().split()


def kernels():
    """Those that this test started and that still live."""
    found = (process.info for process in psutil.process_iter(["cwd", "cmdline"]))
    return [p for p in found if p["cwd"] == str(Path.cwd()) and "ipykernel" in str(p["cmdline"])]


def cells(path="in.out.ipynb"):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    return notebook.cells


@pytest.mark.parametrize("by_id", [False, True])
def test_a_notebook_goes_on_from_its_gate_and_repeats_no_step(by_id):
    write_notebook("in.ipynb", FUNCTIONS, FIRST, GATED, "print('end')", parameters="word = ''")
    stopped = run("run in.ipynb --input word=007 --approve gat --json")
    assert (stopped.returncode, 'Did you mean "gate"' in stopped.stderr) == (3, True)
    name = json.loads(stopped.stdout)["id"] if by_id else "in.out.ipynb"
    assert run(f"approve {name} gate").returncode == 0
    done = run(f"resume {name} --json")
    data = json.loads(done.stdout)
    assert (done.returncode, calls()) == (0, ["first", "007", "after"])
    assert (data["status"], data["outputs"], len(data["runs"])) == ("succeeded", {"word": "007"}, 2)
    assert (data["steps"]["after"]["result"], data["usage"]["calls"]) == ("after", 0)
    assert cells()[-1].outputs[0].text == "end\n"


def test_a_resume_that_cannot_get_to_its_runs_leaves_their_records(setenv):
    write_notebook("in.ipynb", FUNCTIONS, "open('data').close()", GATED, parameters="word = 'a'")
    write("data", "")
    run("run in.ipynb")
    recording = Path("in.out.ipynb").read_text()
    Path("data").unlink()
    assert "in.out.failed.ipynb" in run("resume in.out.ipynb").stdout
    setenv(AGENTIC_HOME="elsewhere")
    for line in ("resume in.out.ipynb", "approve in.out.ipynb gate"):
        assert "--replay in.out.ipynb --live-on-miss" in run(line).stderr
    assert Path("in.out.ipynb").read_text() == recording


def test_runs_that_start_in_another_order_each_go_on_with_their_own():
    each = "%%workflow --define\nname: w\ninputs: {word: string, now: any}\nsteps:"
    each += " [{name: a, python: note, inputs: {word: ${inputs.word}}}]"
    loop = "now = time.time()\nfor word in open('words').read():\n    %workflow run w"
    write_notebook("in.ipynb", FUNCTIONS, each, loop, "word = 'end'", GATED)
    write("words", "ab")
    run("run in.ipynb")
    write("words", "zba")
    assert "approved by --approve" in run("resume in.out.ipynb --approve gate").stderr
    assert calls() == ["a", "b", "end", "z", "after"]


def test_a_picture_stays_one_at_a_gate_and_after_it(monkeypatch):
    monkeypatch.setenv("AGENTIC_RECORD", "picture")
    write_notebook("in.ipynb", FUNCTIONS, GATED.replace("OK?", '"${inputs.word}?"'))
    assert run("run in.ipynb --input word=PRIVATE").returncode == 3
    assert "PRIVATE" not in Path("in.out.ipynb").read_text()
    monkeypatch.delenv("AGENTIC_RECORD")
    assert run("resume in.out.ipynb --input word=PRIVATE --approve gate").returncode == 0
    assert "PRIVATE" not in Path("in.out.ipynb").read_text()
    assert run("diff in.out.ipynb in.out.ipynb --exit-code").returncode == 1


def test_what_plain_papermill_left_at_a_gate_goes_on_too():
    write_notebook("in.ipynb", FUNCTIONS, GATED, parameters="word = ''")
    papermill = Path(COMMAND[0]).with_name("papermill")
    subprocess.run([papermill, "in.ipynb", "o.ipynb", "-p", "word", "hi"], capture_output=True)
    assert run("resume o.ipynb --approve gate").returncode == 0
    assert calls() == ["hi", "after"]
    assert "Exception" not in Path("o.ipynb").read_text()


def test_a_recording_replays_elsewhere_and_is_never_overwritten(model, monkeypatch, setenv):
    setenv(AGENTIC_RECORD_INLINE_MB="0")
    asks = "%%workflow\nsteps: [{name: a, prompt: Hi}]\noutputs: {a: ${steps.a.result}}"
    from_python = (
        "import agentic_nb\nagentic_nb.loads('name: p\\nsteps: [{name: a, prompt: Ho}]').run()"
    )
    write_notebook("in.ipynb", asks, from_python)
    assert run("run in.ipynb -o sent/night.ipynb").returncode == 0
    monkeypatch.delenv("AGENTIC_MODEL")
    monkeypatch.chdir("sent")
    assert "would destroy" in run("run night.ipynb --replay night.ipynb -o night.ipynb").stderr
    assert run("run night.ipynb --replay night.ipynb").returncode == 0
    assert run("diff night.ipynb night.replay.ipynb --exit-code").returncode == 0
    assert (len(model.received), Path(".agentic").exists()) == (2, False)
    assert "holds no record" in run("run night.ipynb --replay ../in.ipynb").stderr


def test_secrets_stay_out_of_all_that_is_written(setenv):
    setenv(OPENAI_API_KEY="sk-hunter4" + "k" * 20)
    write("workflows/w.yaml", "inputs: {pin: {secret: true}}\nsteps: [{name: g, approval: OK?}]")
    write(
        "workflows/never.yaml", "inputs: {late: {secret: true}}\nsteps: [{name: a, assert: true}]"
    )
    write_notebook(
        "in.ipynb",
        "import os; name = 'w'; print(mine, late, os.environ['OPENAI_API_KEY']); mine",
        "import html; print(html.escape(late), late[:-3] + '...')",
        "%workflow run $name --input pin=$mine",
        "%workflow run --as run 'workflows/never.yaml'",
        parameters="mine = late = plain = ''",
    )
    flags = "--input mine=hunter2 --input late=hunter3<&>0123456789 --input plain=visible"
    done = run(f"run in.ipynb {flags} --json --junit j.xml --summary s.md")
    written = "".join(Path(name).read_text() for name in ("in.out.ipynb", "j.xml", "s.md"))
    assert (done.returncode, "plain = 'visible'" in written) == (3, True)
    assert "hunter" not in written + done.stdout + done.stderr
    assert "not saved in it: late, mine" in run("resume in.out.ipynb").stderr


def test_many_items_make_one_output_and_a_few_lines_of_progress():
    workflow = "%%workflow\nsteps: [{name: a, for_each: ${range(5000)}, assert: true}]"
    write_notebook("in.ipynb", workflow)
    done = run("run in.ipynb")
    assert (done.returncode, "✓ a" in done.stderr) == (0, True)
    assert [output.output_type for output in cells()[-1].outputs] == ["display_data"]
    assert len(done.stderr.splitlines()) < 20


def test_a_failure_writes_the_notebook_and_reports_whose_text_stays_text():
    nasty = "a|b\\| `x` <img src=x> [l](u)\n# h \x1b[2J \ufffe"
    workflow = """%%workflow
    name: w
    steps:
      - {name: good, assert: true}
      - {name: allowed, python: fail, on_error: continue}
      - {name: never, assert: true, when: false}
    """
    failing = workflow.replace("name: w", "name: x").replace(", on_error: continue", "")
    write_notebook("in.ipynb", f"def fail(): raise ValueError({nasty!r})", workflow, failing, "1")
    done = cli("run in.ipynb -o {out}/o.ipynb --junit out/j.xml --summary s.md")
    assert (done.returncode, "✓ good" in done.stderr, "\x1b" in done.stderr) == (1, True, False)
    assert [each.status for each in agentic_nb.read_runs("{out}/o.ipynb")] == [
        "succeeded",
        "failed",
    ]
    assert cells("{out}/o.ipynb")[-1].execution_count is None
    suites = ElementTree.parse("out/j.xml").getroot()
    assert [suites.get(count) for count in ("tests", "failures", "skipped")] == ["7", "2", "3"]
    assert "<img src=x>" in suites.find(".//*[@classname='x'][@name='allowed']/failure").text
    page = MarkdownIt("commonmark").enable("table").render(Path("s.md").read_text())
    assert not any(markup in page for markup in ("<img", "<a ", "<h1"))
    assert (page.count("<table>"), page.count("<tr>")) == (2, 8)


@pytest.mark.parametrize(
    ("cell", "code", "words"),
    [
        ("%%workflow\nsteps: [{name: a, python: nope}]", 2, "not defined"),
        ("import os; os._exit(3)", 1, "Cell 2: The kernel died"),
        ("raise SystemExit", 0, ""),
    ],
)
def test_other_endings(cell, code, words):
    write_notebook("in.ipynb", cell, "open('reached', 'w')")
    done = run("run in.ipynb")
    assert (done.returncode, words in done.stderr, Path("reached").exists()) == (code, True, False)
    assert len(cells()) == 3


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run none.ipynb", "No such file"),
        ("run bad.ipynb", "as a notebook"),
        ("run other.ipynb", 'no kernel named "nope"'),
        ("run in.ipynb --input cuont=1", 'Did you mean "count"?'),
        ("run in.ipynb -o in.ipynb/x.ipynb", "Can't write"),
        ("run in.ipynb --sample 3", "whole notebook"),
        ("run in.ipynb --live-on-miss", "Add --replay"),
        ("resume in.ipynb", "no workflow has run"),
    ],
)
def test_what_is_invalid_runs_and_writes_nothing(line, words):
    write_notebook("in.ipynb", parameters="count = 0")
    write_notebook("other.ipynb", kernel="nope")
    write("bad.ipynb", "[]")
    done = run(line)
    assert (done.returncode, words in done.stderr) == (2, True)
    assert not list(Path().glob("*.out.ipynb"))
    assert not kernels()


def started(line, **options):
    process = subprocess.Popen([*COMMAND, *line.split()], stdin=subprocess.DEVNULL, **options)
    while not (Path("pid").exists() and Path("pid").read_text()):
        assert process.poll() is None
        time.sleep(0.02)
    return process, int(Path("pid").read_text())


def test_a_terminal_shows_the_running_step_and_sigterm_ends_it_cleanly():
    steps = "[{name: a, python: note, inputs: {word: a}}, {name: b, python: hang, depends_on: [a]}]"
    write_notebook("in.ipynb", FUNCTIONS, f"%%workflow\nsteps: {steps}")
    ours, terminal = pty.openpty()
    process, kernel = started("run in.ipynb", stderr=terminal, stdout=terminal)
    shown = b""
    while shown.count("\r\x1b[K▸ b".encode()) < 2:
        shown += os.read(ours, 4096)
    process.send_signal(signal.SIGTERM)
    assert (process.wait(60), psutil.pid_exists(kernel)) == (1, False)
    [stopped] = agentic_nb.read_runs("in.out.ipynb")
    assert (stopped.status, stopped.steps["a"].result) == ("cancelled", "a")
    assert agentic_nb.runs()[0].status == "cancelled"
    os.close(ours)
    os.close(terminal)


def test_a_cell_that_ignores_the_interrupt_is_killed(monkeypatch):
    monkeypatch.setattr("agentic_nb.commands.headless.client._GRACE_SECONDS", 0.2)
    deaf = "import signal; signal.signal(2, signal.SIG_IGN); os.kill(os.getppid(), 15); hang()"
    write_notebook("in.ipynb", FUNCTIONS, FIRST, deaf)
    assert "Status: cancelled" in run("run in.ipynb").stdout
    assert (len(agentic_nb.read_runs("in.out.ipynb")), kernels()) == (1, [])


def test_sigterm_ends_a_plain_workflow_as_cleanly():
    write("helpers.py", FUNCTIONS)
    write("w.yaml", "steps: [{name: b, python: 'helpers:hang'}]")
    process, _ = started("run w.yaml -o out.ipynb", stderr=subprocess.DEVNULL)
    process.terminate()
    assert (process.wait(60), agentic_nb.read_runs("out.ipynb")[0].status) == (1, "cancelled")


@pytest.mark.parametrize("folder", ["", "flows/"])
def test_a_yaml_file_becomes_a_notebook_that_runs_and_replays(model, folder):
    module = f"helpers_{len(folder)}"
    write(f"{folder}{module}.py", FUNCTIONS)
    write(
        f"{folder}plain.yaml",
        f"""# A comment.
inputs: {{code: string, n: {{type: integer, default: 2}}, pin: {{type: string, secret: true}}}}
steps:
  - {{name: a, python: "{module}:note", inputs: {{word: "${{inputs.code}}${{inputs.n}}"}}}}
  - {{name: b, prompt: "${{steps.a.result}}"}}
outputs: {{b: ${{steps.b.result}}}}
""",
    )
    done = cli(f"run {folder}plain.yaml --input code=007 --input pin=hunter2 -o o.ipynb")
    assert (done.returncode, done.stdout) == (0, "b: You said: 0072\n")
    assert "hunter2" not in Path("o.ipynb").read_text()
    assert ("# A comment." in cells("o.ipynb")[-1].source) == (not folder)
    assert run("run o.ipynb --replay o.ipynb").returncode == 0
    assert (agentic_nb.diff("o.ipynb", "o.replay.ipynb").changes, len(model.received)) == ([], 1)


def test_a_cell_that_once_resumed_a_run_still_replays():
    write_notebook("in.ipynb", FUNCTIONS, FIRST)
    assert run("run in.ipynb").returncode == 0
    write_notebook("in.ipynb", FUNCTIONS, FIRST.replace("%%workflow", "%%workflow --resume 0a1b2c"))
    assert run("run in.ipynb --replay in.out.ipynb").returncode == 0
    assert "take the resume out" in run("run in.ipynb").stderr
