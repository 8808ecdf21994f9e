import gc
import json

import jsonschema
import pytest

from agentic_nb import WorkflowError
from tests.support.workflows import run, write

ASK = "steps: [{name: a, prompt: Hello}]"


def test_without_a_prompt_the_task_is_the_description_and_the_inputs(model):
    run("steps: [{name: a, agent: tier2_code_reviewer, description: Look., inputs: {x: {a: 1}}}]")
    [request] = model.received
    assert request.prompt == 'Look.\n\n<x>\n{"a": 1}\n</x>'
    assert "code reviewer" in request.system


@pytest.mark.parametrize("statement", ["", "{% if true %}{% endif %}"])
def test_json_in_a_prompt_and_markup_in_its_data_reach_the_model_as_they_are(model, statement):
    example, data = '{"a": {"b": [{}]}}', "${inputs.x} {{ 1 + 1 }} {% if true %}!{% endif %}"
    step = {"name": "a", "prompt": statement + example + " ${inputs.x}"}
    run({"inputs": {"x": "string"}, "steps": [step]}, {"x": data})
    assert model.prompts() == [f"{example} {data}"]


def test_a_prompt_file_is_a_template(model):
    write("prompts/ask.md", "\ufeffAbout ${item}")
    finished = run("steps: [{name: a, prompt_file: ask.md, for_each: [x, y]}]")
    assert finished.steps["a"].result == ["You said: About x", "You said: About y"]
    assert list(finished.to_frame("a")["tokens"]) == [15, 15]


@pytest.mark.parametrize(
    ("reply", "calls"),
    [
        ('```json\n{"n": 1}\n```', 1),
        ('Sure {friend}: {"n": 1}. Done.', 1),
        ('<think>{"n": 2}?</think>{"n": 1}', 1),
        ('{"n": 2} or rather {"n": 1}', 2),
        ('{"n": NaN}', 2),
        ('[{"n": 2}, {"n": 3}]', 2),
        ('{"wrong": {"n": 2}, oops}', 2),
    ],
)
def test_json_is_found_in_a_reply_but_never_guessed(model, reply, calls):
    model.script(reply, {"n": 1})
    finished = run("steps: [{name: a, prompt: Hi, outputs: {n: number}}]")
    assert (finished.steps["a"].result, finished.usage.calls) == ({"n": 1}, calls)


def test_which_model_answers(model, monkeypatch):
    monkeypatch.setenv("AGENTIC_MODEL_TIER_3", "openai:three")
    monkeypatch.setenv("PICK", "openai:picked")
    model.respond = lambda request: request.body["model"]
    text = """
        steps:
          - {name: a, agent: tier3_x, prompt: Hi}
          - {name: b, agent: tier1_x, prompt: Hi}
          - {name: c, agent: tier3_x, prompt: Hi, model: "openai:ft:pinned"}
          - {name: d, prompt: Hi, model_override: "env:PICK|openai:no"}
          - {name: e, prompt: Hi, model_override: "env:UNSET|openai:fallback"}
          - {name: f, prompt: Hi, model: "openai:${1 + 1}"}
    """
    results = [step.result for step in run(text).steps.values()]
    assert results == ["three", "test", "ft:pinned", "picked", "fallback", "2"]
    assert run(f"{text}    model: openai:default").steps["a"].result == "default"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("", "AGENTIC_MODEL"),
        ("openai:gpt-6-luna", "OPENAI_API_KEY"),
        ("anthropic:claude-haiku-5-5", "ANTHROPIC_API_KEY"),
        ("gpt-6-luna", "provider:model"),
        ("antropic:x", 'Did you mean "anthropic:x"?'),
        ("env:PRIVATE", "isn't one"),
    ],
)
def test_a_missing_model_or_key_stops_the_run_before_it_starts(name, words, monkeypatch):
    monkeypatch.setenv("PRIVATE", "hunter2")
    calls = []
    steps = "steps: [{name: a, python: f}, {name: b, prompt: x}, {name: c, prompt: y}]"
    with pytest.raises(WorkflowError) as caught:
        run(f"model: '{name}'\n{steps}", f=lambda: calls.append(1))
    [problem] = caught.value.problems
    assert words in str(problem)
    assert "hunter2" not in str(problem)
    assert not calls


def test_placeholders_are_deterministic_marked_and_call_nobody(model, monkeypatch):
    monkeypatch.setenv("AGENTIC_NO_LLM", "1")
    first, second = run(ASK), run(ASK)
    assert first.steps["a"].result == second.steps["a"].result
    assert first.steps["a"].result.startswith("[placeholder]")
    assert "placeholder" in repr(first)
    assert "Placeholder replies" in first._repr_html_()
    assert not model.received


NODE = {
    "type": "object",
    "properties": {"next": {"anyOf": [{"$ref": "#/$defs/node"}, {"type": "null"}]}},
    "required": ["next"],
}


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "integer", "exclusiveMinimum": 4, "multipleOf": 3},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"type": "integer", "maximum": -3},
        {"type": "string", "minLength": 50, "maxLength": 50},
        {"type": "string", "pattern": "^[A-Z]{3}$", "examples": ["EUR"]},
        {"type": "array", "items": {"enum": [1, 2, 3]}, "minItems": 3, "uniqueItems": True},
        {"type": "array", "items": {"type": "integer"}, "minItems": 2, "uniqueItems": True},
        {"type": ["boolean", "null"]},
        {"$defs": {"node": NODE}, "$ref": "#/$defs/node"},
    ],
)
def test_placeholders_fit_their_schema(schema):
    step = {"name": "a", "prompt": "Hi", "model": "placeholder", "outputs": {"x": schema}}
    finished = run(json.dumps({"steps": [step]})).check()
    assert jsonschema.Draft202012Validator(schema).is_valid(finished.steps["a"].outputs["x"])


def test_a_schema_that_no_placeholder_fits_says_what_to_add():
    text = "steps: [{name: a, prompt: Hi, outputs: {x: {type: string, pattern: '^[0-9]+$'}}}]"
    assert "`examples`" in run(f"model: placeholder\n{text}").error


def test_the_garbage_collector_is_left_as_it_was(model):
    before = gc.get_threshold()
    model.respond = lambda request: str(gc.get_threshold()[0])
    assert int(run("steps: [{name: a, prompt: Hello}]").steps["a"].result) > before[0]
    assert gc.get_threshold() == before
