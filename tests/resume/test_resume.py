import asyncio
import dataclasses
from pathlib import Path

import pandas as pd
import pytest

import agentic_nb
from agentic_nb import RunFailed, WorkflowError
from tests.support.model_server import calls, error
from tests.support.workflows import batch, load, next_gate, start, statuses, until, write

CHAIN = """
name: chain
inputs: {n: {type: integer, default: 1}}
steps:
  - {name: a, python: first, inputs: {n: ${inputs.n}}}
  - {name: aside, python: aside}
  - {name: b, python: second, inputs: {n: ${steps.a.result}}}
  - {name: end, python: flaky, inputs: {n: ${steps.b.result}}, depends_on: aside}
outputs: {n: ${steps.end.result}}
"""
CELL = """
STEP = 1
def helper(n): return n + STEP
def first(n): ran("a"); return helper(n)
def aside(): ran("aside")
def second(n): ran("b"); return n * 10
def flaky(n=None):
    ran("end")
    if not Path("mended").exists():
        raise ValueError("not yet")
    return n
"""
LOGGING = """
def ran(name):
    with Path("ran").with_suffix(".log").open("a") as log:
        print(name, file=log)
"""


class Notebook(dict):
    """Cells share this namespace. `ran` logs to a file, so that it is no state of theirs."""

    def __init__(self, *cells):
        self.execute("from pathlib import Path\nimport agentic_nb")
        self.execute(LOGGING)
        for cell in cells:
            self.execute(cell)

    def execute(self, cell):
        exec(cell, self)

    def fail(self, text, inputs=None, **options):
        failed = agentic_nb.loads(text, self).run(inputs, check=False, **options)
        assert failed.status != "succeeded"
        write("mended", "")
        self.ran()
        return failed

    def resume(self, run, text=None, inputs=None, **options):
        if text:
            return agentic_nb.loads(text, self).run(inputs, resume=run.id, **options)
        return agentic_nb.resume(run.id, inputs, namespace=self, **options)

    def ran(self):
        names = Path("ran.log").read_text().split() if Path("ran.log").exists() else []
        write("ran.log", "")
        return sorted(names)


@pytest.fixture(autouse=True, params=["sqlite", "memory"])
def store(request, isolated, setenv):
    setenv(AGENTIC_STORE=request.param)


def test_only_what_failed_runs_again_in_a_new_namespace():
    failed = Notebook(CELL).fail(CHAIN, {"n": "4"})
    with pytest.raises(RunFailed, match=f"resume {failed.id}"):
        failed.check()
    notebook = Notebook("\n\n# Line numbers don't count.\n" + CELL)
    resumed = notebook.resume(failed)
    assert (resumed.id, resumed.outputs, notebook.ran()) == (failed.id, {"n": 50}, ["end"])
    assert (resumed.changes, resumed.steps["a"].resumed) == ([], 1)
    assert agentic_nb.get_run(failed.id).outputs == {"n": 50}
    assert (notebook.resume(failed).outputs, notebook.ran()) == ({"n": 50}, [])


@pytest.mark.parametrize(
    ("cell", "said", "again", "n"),
    [
        ("def second(n): ran('b'); return -n", "the function second changed", "b", -2),
        ("STEP = 2", "helper, which first uses, changed", "a b", 30),
        ("def helper(n): return 7", "helper, which first uses, changed", "a b", 70),
        ("def helper(n): return 2", "helper, which first uses, changed", "a", 20),
    ],
)
def test_an_edited_function_is_named_and_reruns_what_it_affects(cell, said, again, n):
    notebook = Notebook(CELL)
    failed = notebook.fail(CHAIN)
    notebook.execute(cell)
    resumed = notebook.resume(failed)
    assert (resumed.changes, resumed.outputs["n"]) == ([said], n)
    assert resumed.steps[again[0]].why_again == "its function changed"
    assert notebook.ran() == [*again.split(), "end"]


def test_a_changed_input_or_step_is_named():
    notebook = Notebook(CELL)
    failed = notebook.fail(CHAIN)
    resumed = notebook.resume(failed, inputs={"n": 2})
    assert (resumed.changes, notebook.ran()) == (['the input "n" changed'], ["a", "b", "end"])
    resumed = notebook.resume(failed, CHAIN.replace("{n: ${steps.a.result}}", "{n: 9}"))
    assert (resumed.changes, resumed.outputs) == (['step "b" changed'], {"n": 90})
    assert (resumed.inputs["n"], notebook.ran()) == (2, ["b", "end"])


def test_a_function_that_changes_its_own_globals_has_not_been_edited():
    notebook = Notebook(CELL, "seen = []\ndef aside(): seen.append(1); ran('aside')")
    failed = notebook.fail(CHAIN)
    assert (notebook.resume(failed).changes, notebook.ran()) == ([], ["end"])


@pytest.mark.parametrize(
    "link",
    [
        "depends_on: make",
        "inputs: {name: ${steps.make.result}}",
        "inputs: {_: ${steps.make.status}}",
    ],
)
def test_an_edit_reaches_a_step_that_is_fed_through_a_file(link):
    text = f"""
    steps:
      - {{name: make, python: make}}
      - {{name: read, python: read, {link}}}
      - {{name: end, python: flaky, inputs: {{n: ${{steps.read.result}}}}}}
    """
    make = "def make(): Path('data').write_text('%s'); return 'data'"
    notebook = Notebook(
        CELL, make % "old", "def read(name='data', _=0): return Path(name).read_text()"
    )
    failed = notebook.fail(text)
    for content in ("new", "old"):
        notebook.execute(make % content)
        assert notebook.resume(failed).steps["end"].result == content
    assert notebook.resume(failed).steps["read"].resumed == 1


def test_a_result_that_would_not_come_back_is_named_and_made_again():
    point = dataclasses.make_dataclass("Point", ["x"])
    notebook = Notebook(CELL, "def first(n): ran('a'); return Point(n)")
    notebook.execute("def second(n): ran('b'); return n.x")
    notebook["Point"] = point
    failed = notebook.fail(CHAIN)
    resumed = notebook.resume(failed)
    assert 'a result of "a" was not stored, since a value of type Point' in resumed.changes[0]
    assert (resumed.steps["a"].result, notebook.ran()) == (point(1), ["a", "end"])


@pytest.mark.parametrize("cache", ["true", "false"])
def test_a_step_that_works_in_place_is_not_passed_over(cache):
    text = f"""
    steps:
      - {{name: a, python: make}}
      - {{name: b, python: clean, inputs: {{rows: ${{steps.a.result}}}}, cache: {cache}}}
      - {{name: end, python: flaky, inputs: {{n: ${{steps.a.result | length}}}}, depends_on: b}}
    """
    notebook = Notebook(CELL, "def clean(rows): del rows[0]", "def make(): return [1, 2]")
    resumed = notebook.resume(notebook.fail(text))
    assert (resumed.steps["end"].result, "in place" in resumed.changes[0]) == (1, True)


def test_a_secret_is_given_again_and_what_held_it_is_made_again():
    text = CHAIN.replace("{type: integer, default: 1}", "{type: string, secret: true}")
    notebook = Notebook(CELL, "def first(n): ran('a'); return f'Bearer {n}'")
    notebook.execute("def second(n): ran('b'); return len(n)")
    failed = notebook.fail(text, {"n": "hunter2"})
    with pytest.raises(WorkflowError, match=r'"n" was not stored: it is secret.\s+Give it again'):
        notebook.resume(failed)
    resumed = notebook.resume(failed, inputs={"n": "hunter2"})
    assert (resumed.steps["a"].result, notebook.ran()) == ("Bearer hunter2", ["a", "end"])
    assert resumed.changes == ['a result of "a" was not stored, since it holds a secret']


@pytest.mark.parametrize("on_error", ["fail", "continue"])
def test_only_failed_rows_are_retried_and_the_frame_keeps_its_order(model, on_error):
    text = f"""
    inputs: {{rows: table}}
    steps:
      - name: a
        for_each: ${{inputs.rows}}
        prompt: ${{item.text}}
        on_error: {on_error}
    """
    rows = pd.DataFrame({"text": list("abcdef")}, [5, 5, 1, 0, 9, 2])
    model.respond = lambda r: error(400) if r.prompt in "be" else r.prompt.upper()
    first = load(text).run({"rows": rows}, check=False)
    model.respond = lambda request: request.prompt.upper()
    resumed = agentic_nb.resume(first.id)
    pd.testing.assert_frame_equal(resumed.steps["a"].result, rows.assign(a=list("ABCDEF")))
    assert sorted(model.prompts()) == list("abbcdeef")
    assert resumed.usage.calls == 8
    assert list(resumed.to_frame("a").reused) == [True, False, True, True, False, True]


def test_rows_that_moved_are_not_done_again():
    text = """
    inputs: {rows: array}
    steps:
      - {name: a, for_each: ${inputs.rows}, tool: send, inputs: {row: ${item}}}
      - {name: end, python: flaky, depends_on: a}
    """
    notebook = Notebook(CELL, "def send(row: str): ran(row); return row * 2")
    failed = notebook.fail(text, {"rows": list("abb")})
    resumed = notebook.resume(failed, inputs={"rows": list("xbabb")})
    assert resumed.steps["a"].result == ["xx", "bb", "aa", "bb", "bb"]
    assert notebook.ran() == ["b", "end", "x"]


def test_finished_rounds_and_a_childs_steps_are_not_repeated():
    write(
        "workflows/count.yaml",
        """
inputs: {row: string}
steps:
  - name: loop
    python: add
    inputs: {row: ${inputs.row}, n: "${coalesce(steps.loop.result, 0)}"}
    loop_until: ${steps.loop.result} == 4
    loop_max: 9
outputs: {n: ${steps.loop.result}}
""",
    )
    notebook = Notebook("""
def add(row, n):
    ran(f"{row}{n}")
    assert (row, n) != ("b", 2) or Path("mended").exists()
    return n + 1
""")
    text = "steps: [{name: a, for_each: [a, b], workflow: count, inputs: {row: ${item}}}]"
    resumed = notebook.resume(notebook.fail(text))
    assert (resumed.steps["a"].outputs["n"], notebook.ran()) == ([4, 4], ["b2", "b3"])


def test_a_tool_loop_goes_on_where_it_stopped(any_model):
    notebook = Notebook("def look(word: str): ran(word); return word.upper()")
    any_model.script(calls(look={"word": "a"}), calls(look={"word": "b"}), error(400), "Done")
    failed = notebook.fail("steps: [{name: a, prompt: Go, tools: [look]}]")
    assert notebook.resume(failed).steps["a"].result == "Done"
    assert (notebook.ran(), any_model.received[-1].results) == ([], ["A", "B"])
    assert any_model.received[-1].body == any_model.received[-2].body


def test_spend_so_far_still_counts(model):
    stopped = load(batch(10, head="budget: {calls: 4}")).run(check=False)
    assert "budget of 4 calls" in agentic_nb.resume(stopped.id, check=False).error
    assert len(model.received) == 4
    more = load(batch(10, head="budget: {calls: 7}")).run(resume=stopped.id, check=False)
    assert (more.status, more.changes, len(model.received)) == ("failed", ["`budget` changed"], 7)
    done = load(batch(10, head="budget: {calls: 10}")).run(resume=stopped.id)
    assert (done.usage.calls, sorted(model.prompts())) == (10, list("0123456789"))


async def test_an_interrupted_run_goes_on_but_not_twice_at_once():
    async def slow(n):
        if n == 2 and not Path("mended").exists():
            await asyncio.Event().wait()
        return n

    text = "steps: [{name: a, for_each: [0, 1, 2], python: slow, inputs: {n: ${item}}}]"
    started = start(text, slow=slow)
    await until(lambda: (items := started.steps["a"].items) and items.counts["succeeded"] == 2)
    with pytest.raises(WorkflowError, match="is going on"):
        await load(text, slow=slow).arun(resume=started.id)
    started.cancel()
    await started.task
    write("mended", "")
    resumed = await load(text, slow=slow).arun(resume=started.id)
    assert (resumed.steps["a"].result, resumed.steps["a"].resumed) == ([0, 1, 2], 2)


GATES = """
inputs: {text: {type: string, default: Hello}}
steps:
  - {name: log, tool: file_write, inputs: {path: log, content: x, append: true}}
  - {name: one, approval: One?, inputs: {text: ${inputs.text}}, editable: true, depends_on: log}
  - {name: two, approval: Two?, inputs: {text: ${steps.one.outputs.text}}}
outputs: {text: ${steps.two.outputs.text}}
"""


def test_a_tool_before_two_gates_runs_once_however_often_the_run_pauses():
    paused = load(GATES).run(check=False)
    assert list(agentic_nb.resume(paused.id, check=False).waiting) == ["one"]
    agentic_nb.get_run(paused.id).approve("one", "Shorter", {"text": "Hi"})
    paused = agentic_nb.resume(paused.id, check=False)
    assert (paused.status, list(paused.waiting)) == ("waiting", ["two"])
    paused.approve("two")
    with pytest.raises(WorkflowError, match="has been answered"):
        paused.reject("two")
    done = agentic_nb.resume(paused.id)
    assert (done.outputs, done.steps["one"].decision.comment) == ({"text": "Hi"}, "Shorter")
    assert Path("log").read_text() == "x"


def test_a_decision_holds_only_for_the_content_that_was_shown():
    paused = load(GATES).run(check=False)
    paused.approve("one")
    again = agentic_nb.resume(paused.id, {"text": "Send money"}, check=False)
    assert again.waiting["one"].content == {"text": "Send money"}


def test_a_rejection_holds():
    paused = load(GATES).run(check=False)
    paused.reject("one", "No")
    for _ in range(2):
        resumed = agentic_nb.resume(paused.id, check=False)
        assert statuses(resumed) == {"log": "succeeded", "one": "rejected", "two": "skipped"}


async def test_a_live_gate_takes_an_answer_from_the_store():
    started = start("steps: [{name: gate, approval: Fine?}]")
    await next_gate(started)
    await until(lambda: agentic_nb.runs(status="waiting"))
    agentic_nb.get_run(started.id).approve("gate", "From afar")
    await started.task
    assert (started.status, started.steps["gate"].decision.comment) == ("succeeded", "From afar")


def test_a_run_is_resumed_only_by_its_own_workflow():
    failed = Notebook(CELL).fail(CHAIN)
    with pytest.raises(WorkflowError, match='is of "chain", not of "other"'):
        load("name: other\nsteps: [{name: a, python: echo}]").run(resume=failed.id)
    with pytest.raises(WorkflowError, match='"first", which is not defined'):
        agentic_nb.resume(failed.id, namespace={})
    assert agentic_nb.get_run(failed.id).status == "failed"
