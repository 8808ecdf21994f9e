"""The magics in a real kernel."""

import itertools
import subprocess
import sys
import textwrap

import pytest

WIDGET = "application/vnd.jupyter.widget-view+json"
ECHO = """
name: greet
inputs: {who: {type: any, default: nobody}}
steps: [{name: a, python: echo, inputs: {value: ${inputs.who}}}]
outputs: {who: ${steps.a.result}}
"""
GATED = """
name: gated
steps:
  - {name: gate, approval: Go?, inputs: {rows: [1]}, editable: true}
  - {name: after, python: echo, inputs: {value: ${steps.gate.outputs.rows}}}
"""


def test_steps_run_on_the_kernels_own_loop(kernel):
    kernel.value("async def which(): return asyncio.get_running_loop()")
    kernel.value("%%workflow --as run\nsteps: [{name: a, python: which}]")
    assert kernel.value("run.steps['a'].result is await which()") == "True"


def test_where_inputs_come_from(kernel):
    def who(flags):
        kernel.value(f"%%workflow --as run {flags}{ECHO}")
        return kernel.value("run.outputs['who'], run.input_origins['who']")

    assert who("") == "('nobody', 'default')"
    kernel.value("who = 'variable'; pair = [1, '--define']")
    assert who("") == "('variable', 'notebook')"
    assert who("--input 'who=a b'  # why") == "('a b', 'call')"
    assert who("--input who=$pair") == "([1, '--define'], 'call')"
    assert who(r"--input who=C:\{who}.csv") == r"('C:\\variable.csv', 'call')"
    assert kernel.value("agentic_nb.load('greet').run().outputs") == "{'who': 'nobody'}"
    kernel.value("del who")


def test_define_draws_and_registers_without_running(kernel):
    cell = kernel.run(f"%%workflow --define --as flow{GATED}")
    assert "<img" in cell.displays[0]["text/html"]
    assert kernel.value("flow") == "<Workflow 'gated': 2 steps>"
    assert "gated" in kernel.value("%workflow list")
    assert kernel.value("é = %workflow run gated --approve gate\né.steps['after'].result") == "[1]"
    kernel.value("%%workflow --approve kid/gate\nsteps: [{name: kid, workflow: gated}]")


def test_doctor_knows_its_kernel(kernel):
    assert "A front end is attached" in kernel.value("%workflow doctor")
    assert "Headless" in kernel.run("%workflow doctor", attended=False).text
    assert "needs OPENAI_API_KEY" in kernel.value("%workflow list models")


def test_only(kernel):
    kernel.value(
        "%%workflow --as run --only a\nsteps: [{name: a, python: echo}, {name: b, assert: 0}]"
    )
    assert kernel.value("run.steps['b'].status") == "'skipped'"


def test_the_live_canvas_gives_way_to_a_still_picture(kernel):
    live, saved = kernel.run(f"%%workflow{ECHO}").displays
    assert WIDGET in live
    assert set(saved) == {"text/html", "text/plain", "application/vnd.agentic-nb.run+json"}
    headless = kernel.run(f"%%workflow{ECHO}", attended=False)
    assert [set(shown) for shown in headless.displays] == [set(saved)]
    assert not headless.of("comm_open")


def test_a_failure_shows_the_users_traceback_and_binds_the_run(kernel):
    kernel.value("def divide():\n    return 1 / 0")
    cell = kernel.run("%%workflow --as failed\nsteps: [{name: a, python: divide}]")
    assert cell.error.startswith("RunFailed")
    assert "Cell In[" in cell.error
    assert "return 1 / 0" in cell.error
    assert "agentic_nb" not in cell.error
    assert kernel.value("failed.status") == "'failed'"


def test_errors_count_lines_as_the_cell_does(kernel):
    cell = kernel.run("\n# a comment\n%%workflow\nsteps:\n  - {name: a, python: ecko}")
    assert "line 5, column 23" in cell.error
    assert "unrecognized arguments: --fast" in kernel.run(f"%%workflow --fast{ECHO}").error
    assert "--background" in kernel.value(f"%%workflow --help{ECHO}")


def test_ipython_leaves_the_yaml_alone(kernel):
    text = ">>> 1 + 1\n... 2\nIn [1]: x\n!ls\n%time $who {who}?\n"
    body = "steps:\n- name: a\n  python: echo\n  inputs:\n    value: |\n"
    kernel.value(f"%%workflow --as run\n{body}{textwrap.indent(text, ' ' * 6)}")
    assert kernel.value("run.steps['a'].result") == repr(text)


def test_a_click_answers_a_gate_while_the_cell_is_busy(kernel):
    cell = kernel.start(f"%%workflow --as run{GATED}")
    following = kernel.start("print(run.steps['after'].result)")
    canvas, gate = kernel.canvas_of(cell), kernel.open_gate()
    answer = {"type": "decide", "gate": gate["id"], "approved": True, "comment": ""}
    kernel.click(canvas, **answer, edits={"rows": "[1,"})
    kernel.until(lambda: any("not valid JSON" in str(m["refusals"]) for m in kernel.to_canvas))
    kernel.click(canvas, **answer | {"gate": "stale", "approved": False}, edits={})
    kernel.click(canvas, **answer, edits={"rows": "[2]"})
    kernel.click(canvas, **answer | {"approved": False}, edits={})
    assert kernel.finish(following).text == "[2]\n"


@pytest.mark.parametrize(
    "cell",
    [
        "%%workflow --as run\nsteps: [{name: a, python: idle}]",
        "%%workflow --as run\nsteps: [{name: a, python: block}]",
        "%%workflow --as run\nsteps: [{name: a, python: block, run_in: loop, retry: 3}]",
        "%%time\n%%workflow --as run\nsteps: [{name: a, python: idle}]",
        "await agentic_nb.loads('steps: [{name: a, python: idle}]').arun()",
    ],
)
def test_an_interrupt_stops_the_run_and_leaves_the_kernel_usable(kernel, cell):
    kernel.value(
        "run = None\n"
        "async def idle(): print('started', flush=True); await asyncio.sleep(600)\n"
        "def block(): print('started', flush=True); [time.sleep(0.1) for _ in range(6000)]"
    )
    running = kernel.start(cell)
    kernel.until(lambda: "started" in running.text)
    kernel.manager.interrupt_kernel()
    assert kernel.finish(running).error
    assert kernel.value("print(run.status if run else 'cancelled')") == "cancelled"


def test_a_long_batch_from_python_says_how_far_it_is(kernel):
    ran = kernel.run(
        "from unittest import mock\n"
        "with mock.patch('agentic_nb.runtime.console._SECONDS_BETWEEN_COUNTS', -1):\n"
        "    agentic_nb.loads('steps: [{name: a, for_each: [1, 2], assert: true}]').run()"
    )
    assert "1/2 done" in ran.text


def test_a_missed_threshold_shows_its_scores_also_from_python(kernel):
    kernel.run(f"%%workflow --define{ECHO}")
    cases = [{"who": "a", "right": "b"}]
    ran = kernel.run(f"agentic_nb.evaluate('greet', {cases}, expected='right', min_score=1)")
    assert "below 1" in ran.error
    assert any("0.000" in shown.get("text/html", "") for shown in ran.displays)


def test_a_plain_cell_can_be_interrupted_after_a_run(kernel):
    assert not kernel.run("%%workflow\nsteps: [{name: a, assert: true}]").error
    running = kernel.start("print('started', flush=True); [time.sleep(0.1) for _ in range(300)]")
    kernel.until(lambda: "started" in running.text)
    kernel.manager.interrupt_kernel()
    assert "KeyboardInterrupt" in kernel.finish(running).error


def test_system_exit_in_a_step_spares_the_kernel(kernel):
    assert "SystemExit" in kernel.run("%%workflow\nsteps: [{name: a, python: 'sys:exit'}]").error
    assert kernel.value("1 + 1") == "2"


def test_background_frees_the_kernel_but_blocks_when_headless(kernel):
    kernel.canvas_of(kernel.run(f"%%workflow --background --as run{GATED}"))
    kernel.open_gate()
    assert kernel.value("run.status") == "'waiting'"
    assert "run.cancel()" in kernel.run(f"%%workflow --background --as run{GATED}").error
    assert kernel.value("run.approve('gate')\n(await run.wait()).status") == "'succeeded'"
    assert "RunWaiting" in kernel.run(f"%%workflow --background{GATED}", attended=False).error


@pytest.mark.parametrize(
    "code",
    [
        "%%time\nrun = %workflow run gated",
        "def go():\n    run = %workflow run gated\n    return run\nrun = go()",
        "run = agentic_nb.load('gated').run()",
    ],
)
def test_where_nothing_can_be_awaited_a_gate_asks_on_stdin(kernel, code):
    kernel.value(f"%%workflow --define{GATED}")
    cell = kernel.start(code)
    kernel.type_answer("")
    assert "Approve?" in kernel.type_answer("y looks right")
    assert "gate: Go?" in kernel.finish(cell).text
    assert kernel.value("run.steps['gate'].decision.comment") == "'looks right'"


def test_arun_draws_a_canvas_only_for_a_gate(kernel):
    kernel.value(f"%%workflow --define{GATED}")
    assert not kernel.run("_ = await agentic_nb.load('gated').arun(approve='gate')").displays
    cell = kernel.start("print((await agentic_nb.load('gated').arun()).status)")
    canvas, gate = kernel.canvas_of(cell), kernel.open_gate()
    kernel.click(canvas, type="decide", gate=gate["id"], approved=True, comment="", edits={})
    assert kernel.finish(cell).text == "succeeded\n"


def test_if_the_canvas_never_loads_there_is_text_and_a_prompt(kernel):
    patience = "agentic_nb.notebook.presenting._PATIENCE_SECONDS"
    kernel.value(f"usual, {patience} = {patience}, 0.1")
    cell = kernel.start(f"%%workflow{GATED}")
    kernel.type_answer("y")
    assert "✓ after" in kernel.finish(cell).text
    kernel.value(f"{patience} = usual")


def test_under_time_there_is_text_progress(kernel):
    assert "✓ a  succeeded" in kernel.value(f"%%time\n%%workflow{ECHO}")


def test_few_messages_leave_the_kernel_however_fast_the_steps_are(kernel):
    step = "{name: a, python: echo, loop_until: false, loop_max: 100000000}"
    cell = kernel.start(f"%%workflow\nsteps: [{step}]")
    canvas = kernel.canvas_of(cell)
    kernel.until(lambda: len(kernel.to_canvas) > 10)
    kernel.click(canvas, type="cancel")
    sent = [
        m["header"]["date"] for m in kernel.finish(cell).messages if m["msg_type"] == "comm_msg"
    ]
    assert all((late - early).total_seconds() > 0.1 for early, late in itertools.pairwise(sent))


def test_old_canvases_are_closed_and_the_kernel_is_left_as_it_was(kernel):
    kernel.value("import sys, ipywidgets; stdout = sys.stdout")
    for _ in range(12):
        kernel.value(f"%%workflow{ECHO}")
    assert (
        kernel.value("len(ipywidgets.widgets.widget._instances), sys.stdout is stdout")
        == "(20, True)"
    )


def test_terminal_ipython():
    cell = f"%%workflow --as run{ECHO}"
    code = (
        f"async def echo(value): return value\nget_ipython().run_cell({cell!r})\nprint(run.outputs)"
    )
    command = [sys.executable, "-m", "IPython", "--no-banner", "--ext=agentic_nb", "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert "{'who': 'nobody'}" in done.stdout
    assert "✓ a" in done.stderr
