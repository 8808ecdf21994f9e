import gzip
import json
import random
import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest

import agentic_nb
from agentic_nb import WorkflowError
from agentic_nb.commands.outputs import saved_output
from agentic_nb.store import record as record_format
from agentic_nb.store.record import Body
from tests.support.model_server import calls, error
from tests.support.workflows import load, replayed, run, statuses, write

ROUNDS = 60
MIME = "application/vnd.agentic-nb.run+json"
WHOLE = """
name: whole
inputs: {rows: table, tone: {default: dry}}
steps:
  - name: label
    for_each: ${inputs.rows}
    prompt: "${inputs.tone} ${item.text}"
    on_error: continue
  - {name: look, prompt: "${inputs.tone}", tools: [echo]}
  - {name: count, tool: echo, inputs: {value: ${steps.look.result}}}
  - {name: gate, approval: "Is ${inputs.tone} right?", inputs: {rows: ${steps.label.result}}}
outputs: {rows: ${steps.gate.outputs.rows}}
"""
INPUTS = {"rows": pd.DataFrame({"text": ["PRIVATE a", "PRIVATE b"]}, [7, 3]), "tone": "PRIVATE"}


@pytest.fixture
def whole(model):
    def respond(request):
        if request.tools and not request.results:
            return calls(echo={"value": "PRIVATE"})
        return error(400, "PRIVATE") if request.prompt.endswith("b") else "PRIVATE reply"

    model.respond = respond
    return load(WHOLE).run(INPUTS, approve="gate")


def save(*runs, path="n.ipynb"):
    """As a notebook is really written: with its keys sorted."""
    bundles = [saved_output(each, Path(path).parent) for each in runs]
    outputs = [[nbformat.v4.new_output("display_data", bundle)] for bundle in bundles]
    cells = [nbformat.v4.new_code_cell("raise SystemExit", outputs=each) for each in outputs]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path)
    return bundles[-1]


def tamper(change):
    """As someone who knows the format would."""
    notebook = nbformat.read("n.ipynb", 4)
    record = notebook.cells[0].outputs[0].data[MIME]
    record.body.events = change(record.body.events)
    record.checksum = Body(**record.body).checksum()
    nbformat.write(notebook, "n.ipynb")


def test_what_a_record_holds_and_what_its_output_says(whole):
    bundle = save(whole)
    record = bundle[MIME]
    assert (record["format"], record["id"], record["models"]) == (1, whole.id, ["openai:test"])
    assert record["packages"]["pandas"] == pd.__version__
    assert (len(record["definition_hash"]), record["usage"]["calls"]) == (64, 4)
    for shown in (bundle["text/html"], bundle["text/plain"]):
        assert "4 prompts with their replies (1 with no usable answer), " in shown
        assert "2 tool calls with their results" in shown
    [read] = agentic_nb.read_runs("n.ipynb")
    assert isinstance(read, agentic_nb.Run)
    assert (read.id, read.usage, statuses(read)) == (whole.id, whole.usage, statuses(whole))
    assert read.outputs["rows"].equals(whole.outputs["rows"])
    assert read.to_frame("label").equals(whole.to_frame("label"))
    assert read.steps["gate"].decision == whole.steps["gate"].decision
    assert (read.steps["look"].seconds, read.packages) == (
        whole.steps["look"].seconds,
        whole.packages,
    )
    assert read.inputs["tone"] == "PRIVATE"
    assert read.inputs["rows"].startswith("table with the digest ")


def test_values_survive_what_notebook_tools_do_to_json():
    value = {"z": 1.0, "a": 2**60 + 1, "t": (1, "\ud800é"), "nan": float("inf")}
    text = "inputs: {v: any}\nsteps: [{name: a, python: echo, inputs: {value: ${inputs.v}}}]"
    save(run(text, {"v": value}))
    as_javascript = json.loads(Path("n.ipynb").read_text(), parse_int=lambda n: int(float(n)))
    write(
        "n.ipynb",
        "\ufeff" + json.dumps(as_javascript, sort_keys=True, indent=1).replace("\n", "\r\n"),
    )
    assert repr(agentic_nb.read_runs("n.ipynb")[0].steps["a"].result) == repr(value)


def test_runs_come_in_order_once_each_and_cannot_be_answered():
    first, second = (
        run("steps: [{name: a, assert: true}]"),
        run("steps: [{name: g, approval: OK?}]"),
    )
    save(first, second, first)
    read = agentic_nb.read_runs("n.ipynb")
    assert [each.id for each in read] == [first.id, second.id]
    with pytest.raises(WorkflowError, match=f"agentic-nb approve {second.id} g"):
        read[1].approve("g")


def test_each_run_replays_the_record_that_is_most_like_it(model):
    replies = iter("abcd")
    model.respond = lambda request: next(replies)
    text = "inputs: {n: integer}\nsteps: [{name: %s, prompt: Hi}]"
    cases = [("x", 1), ("x", 1), ("x", 2), ("y", 1)]
    save(*(run(text % step, {"n": n}) for step, n in cases))
    again = [load(text % step).run({"n": n}, replay="n.ipynb").steps[step] for step, n in cases]
    assert [step.result for step in again] == list("abcd")


def test_children_and_prompt_files_come_along_but_no_path_of_this_machine(model, tmp_path):
    write("flows/child.yaml", "steps: [{name: a, prompt_file: ask.md}]")
    write("flows/ask.md", "Hello")
    write("flows/top.yaml", "inputs: {t: table}\nsteps: [{name: c, workflow: child}]")
    save(agentic_nb.load("flows/top.yaml").run({"t": write("t.csv", "a\n1")}))
    assert tmp_path.name not in Path("n.ipynb").read_text()
    Path("flows").rename("gone")
    assert agentic_nb.read_runs("n.ipynb")[0].state.by_path["c/a"].result == "You said: Hello"


@pytest.mark.parametrize("inline_mb", ["1", "0"])
def test_no_secret_is_in_it_nor_a_hash_to_guess_one_by(model, setenv, inline_mb):
    key = "sk-" + "k" * 30
    setenv(
        OPENAI_API_KEY=key,
        AGENTIC_RECORD_INLINE_MB=inline_mb,
        AGENTIC_SANITIZER='{"secrets": "off"}',
    )
    write("workflows/child.yaml", "inputs: {s: {secret: true}}\nsteps: [{name: a, assert: true}]")
    model.respond = lambda request: f"{request.prompt} {key}"
    text = """
    inputs: {pin: {secret: true}, late: string}
    steps:
      - {name: a, prompt: "${inputs.pin} ${inputs.late}"}
      - {name: b, tool: echo, inputs: {value: ${inputs.pin}}}
      - {name: large, python: echo, inputs: {value: ${inputs.late * 9000}}}
      - {name: g, approval: "${inputs.pin}?", inputs: {pin: ${inputs.pin}}}
      - {name: c, workflow: child, inputs: {s: ${inputs.late | trim}}, depends_on: [a, large]}
    """

    def written(pin):
        record = save(load(text).run({"pin": pin, "late": "told-late"}, approve="g"))[MIME]
        body = gzip.decompress(Path(record["file"]).read_bytes()) if "file" in record else b""
        return Path("n.ipynb").read_text() + body.decode()

    def digests(text):
        return set(re.findall(r"\b[0-9a-f]{32}\d?\b|content_hash\W+\w+", text))

    one, other = written("pin-4711"), written("pin-0815")
    assert not any(secret in one for secret in (key, "pin-4711", "told-late"))
    assert digests(one) == digests(other) != set()


def test_a_large_record_goes_into_a_file_beside_the_notebook():
    text = "steps: [{name: a, tool: noise}]\noutputs: {a: ${steps.a.result}}"
    big = run(text, noise=lambda: random.Random(0).randbytes(600_000).hex())
    Path("out").mkdir()
    bundle = save(big, path="out/n.ipynb")
    file = Path("out", bundle[MIME]["file"])
    assert f"is in {file.name}" in bundle["text/html"]
    assert Path("out/n.ipynb").stat().st_size < 20_000
    assert load(text, noise=lambda: "").run(replay="out/n.ipynb").outputs == big.outputs
    whole = file.read_bytes()
    for content, words in [(whole[:5000], "damaged"), (gzip.compress(b"{}"), "damaged")]:
        file.write_bytes(content)
        with pytest.raises(WorkflowError, match=words):
            agentic_nb.read_runs("out/n.ipynb")
    file.unlink()
    with pytest.raises(WorkflowError, match=f"{file.name}, which is not beside it"):
        agentic_nb.read_runs("out/n.ipynb")


def test_where_no_file_can_be_written_the_record_stays_in_the_output(whole, setenv):
    setenv(AGENTIC_RECORD_INLINE_MB="0")
    bundle = saved_output(whole, Path("missing"))
    assert ("body" in bundle[MIME], "no file could be written" in bundle["text/plain"]) == (
        True,
        True,
    )


def test_the_output_warns_of_an_answer_that_a_replay_will_lack():
    lacking = run("steps: [{name: a, tool: odd}]", odd=lambda: object())
    assert 'will lack an answer in "a"' in save(lacking)["text/plain"]


def test_a_table_is_shown_as_one_and_its_cells_stay_text():
    rows = pd.DataFrame({"<i>": ["<b>"] * 12})
    text = "inputs: {t: table}\nsteps: [{name: a, assert: true}]\noutputs: {t: ${inputs.t}}"
    html = save(run(text, {"t": rows}))["text/html"]
    assert (html.count(">&lt;b&gt;</td>"), "<i>" in html, "12 rows" in html) == (10, False, True)


def test_bulk_between_steps_is_left_out_and_named():
    save(run("steps: [{name: a, python: bulk}]", bulk=lambda: "x" * 3_000_000))
    assert Path("n.ipynb").stat().st_size < 20_000
    assert "it is over 2 MB" in agentic_nb.read_runs("n.ipynb")[0]._repr_html_()


def test_past_the_limit_nothing_unreadable_is_written_or_read(whole, monkeypatch):
    save(whole)
    monkeypatch.setattr(record_format, "MOST_MB", 0.005)
    with pytest.raises(WorkflowError, match="over the limit"):
        agentic_nb.read_runs("n.ipynb")
    monkeypatch.setattr("agentic_nb.runtime.recording.MOST_MB", 0.005)
    assert "no data, which would take over" in save(whole)["text/plain"]


def test_a_picture_has_no_data_anywhere(whole, setenv):
    setenv(AGENTIC_RECORD="picture")
    bundle = save(whole)
    texts = [Path(agentic_nb.export(whole, name)).read_text() for name in ("r.json", "r.html")]
    [read] = agentic_nb.read_runs("n.ipynb")
    assert "PRIVATE" not in "".join([*texts, Path("n.ipynb").read_text(), read.to_svg()])
    assert ("<img" in bundle["text/html"], "but no data" in bundle["text/html"]) == (True, True)
    assert (statuses(read), read.usage) == (statuses(whole), whole.usage)
    with pytest.raises(WorkflowError, match="only the picture"):
        replayed(WHOLE, INPUTS)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format": 1', '"format": 2', "format 2.*\nUpgrade"),
        ('"format": 1', '"formt": 1', "damaged: it has no format"),
        ("PRIVATE reply", "PRIVATE replies", "cell 1: its record is damaged: its checksum"),
        ('"has_data": true', '"has_data": []', "damaged: has_data"),
        ('"has_data": true', '"has_data": true, "file": "../x.json.gz"', "damaged: file"),
        ('"cells"', '"sells"', "neither a notebook nor"),
        ('"cells"', "<<<<<<< HEAD", "neither a notebook nor.*line 2"),
    ],
)
def test_a_damaged_or_newer_record_is_refused(whole, old, new, words):
    save(whole)
    write("n.ipynb", Path("n.ipynb").read_text().replace(old, new))
    for attempt in (agentic_nb.read_runs, lambda path: load(WHOLE).run(INPUTS, replay=path)):
        with pytest.raises(WorkflowError, match=words):
            attempt("n.ipynb")


@pytest.mark.parametrize(
    "packed",
    [
        {"$": ["range", 0, 10**15, 1]},
        {"$": ["array", "O", [1], {"$": ["bytes", "AAAAAAAAAAA="]}]},
        {"$": ["array", "u1", [10**15, 0], {"$": ["bytes", ""]}]},
        {"$": ["polars", {"$": ["bytes", "AAAA"]}, True]},
        {"$": ["eval", "1"]},
        {"$": ["large", "0" * 32, None]},
    ],
)
def test_a_forged_value_is_neither_run_nor_expanded(packed):
    text = "steps: [{name: a, tool: echo, inputs: {value: [marker]}}]"
    save(run(text))
    tamper(lambda lines: [line.replace('["marker"]', json.dumps(packed)) for line in lines])
    assert agentic_nb.read_runs("n.ipynb")[0].steps["a"].result is None
    assert "can't be read here" in load(text).run(replay="n.ipynb", check=False).error


def test_a_forged_definition_imports_nothing():
    write("trap.py", "open('sprung', 'w')")
    save(run("steps: [{name: a, python: echo}, {name: b, tool: echo}]"))
    tamper(lambda lines: [line.replace(": echo", ": 'trap:f'") for line in lines])
    agentic_nb.export("n.ipynb")
    assert "trap:f" in agentic_nb.read_runs("n.ipynb")[0].to_svg()
    assert not Path("sprung").exists()


def test_whatever_is_done_to_the_events_the_error_is_ours(whole):
    save(whole)
    clean, rng, refused = Path("n.ipynb").read_text(), random.Random(7), 0
    junk = [None, -1, 10**12, 1e308, "", "x", [], {}, [[]], True, {"$": 1}, float("nan")]

    def spoil(data):
        if isinstance(data, dict | list) and data and rng.random() < 0.9:
            key = rng.choice(list(data) if isinstance(data, dict) else range(len(data)))
            data[key] = spoil(data[key])
            return data
        return rng.choice(junk)

    def change(lines):
        n = rng.randrange(len(lines))
        kind, fields = json.loads(lines[n])
        new = rng.choice([[], [lines[n]] * 2, *[[json.dumps([kind, spoil(fields)])]] * 6])
        return [*lines[:n], *new, *lines[n + 1 :]]

    for _ in range(ROUNDS):
        write("n.ipynb", clean)
        tamper(change)
        for attempt in (
            lambda: repr(agentic_nb.diff("n.ipynb", whole)),
            lambda: agentic_nb.export("n.ipynb", "r.html"),
            lambda: agentic_nb.export("n.ipynb", "r.json"),
            lambda: load(WHOLE).run(INPUTS, replay="n.ipynb", check=False)._repr_html_(),
        ):
            try:
                attempt()
            except WorkflowError:
                refused += 1
    assert 0 < refused < 4 * ROUNDS
