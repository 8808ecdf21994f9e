import textwrap

import pytest

import agentic_nb
from tests.support.workflows import load, problems, run

CLEAN = """\
name: greet
steps:
  - name: a
    python: echo
    inputs: {value: "é"}
  - name: b
    python: echo
    inputs:
      value: |
        ${steps.a.result}
        line two
outputs: {text: ${steps.b.result}}
"""


def value_of(yaml):
    return run(f"steps:\n- name: a\n  python: echo\n  inputs:\n    value: {yaml}").steps["a"].result


@pytest.mark.parametrize("text", ["no", "on", "yes", "off", "12:30", "2027-01-02", "007", "1_000"])
def test_scalars_that_old_yaml_converts_stay_text(text):
    assert value_of(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [("true", True), ("False", False), ("~", None), ("-3", -3), ("1e3", 1000.0), ("'1'", "1")],
)
def test_scalars(text, expected):
    assert value_of(text) == expected
    assert type(value_of(text)) is type(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{a: ${1 + 1}, b: [${coalesce(none, 'x, y: #z')}]}", {"a": 2, "b": ["x, y: #z"]}),
        ("${ {'a': {'b': [1, 2]}} }", {"a": {"b": [1, 2]}}),
        (r'{a: "${\"x\"}", b: 2}', {"a": "x", "b": 2}),
        ("{a: '$${', b: '${\"}\"}'}", {"a": "${", "b": "}"}),
    ],
)
def test_punctuation_inside_an_expression_is_not_yaml(text, expected):
    assert value_of(text) == expected


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "---\n" + CLEAN + "---\n",
        f"```yaml\n{CLEAN}```\n",
        textwrap.indent(CLEAN, "    "),
    ],
)
def test_files_as_people_save_them(saved):
    assert run(saved).outputs == {"text": "é\nline two\n"}


def test_anchors_and_merges():
    finished = run("""
        _shared: &shared {python: echo, inputs: {value: 1}}
        steps:
          - {name: a, <<: *shared}
          - {name: b, <<: *shared, inputs: {value: 2}}
    """)
    assert [step.result for step in finished.steps.values()] == [1, 2]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("steps:\n- name: a\n  prompt: x\n  prompt: y", 4, "lines 3 and 4"),
        ("steps:\n\t- name: a", 2, "tab"),
        ("steps:\n- name: a\n  prompt: Note: this", 3, "in quotes"),
        ("steps:\n- name: a\n  prompt: Fix bug #12 now", 3, "starts a comment"),
        ("steps:\n- name: \u201ca\u201d\n  prompt: x", 2, "curly"),
        ("steps:\n- name: a\n\xa0\xa0prompt: x", 3, "U+00A0"),
        ("name:\xa0a\nsteps: []", 1, "non-breaking"),
        ("steps:\n- {name: a, prompt: x\n- name: b", 2, "Close the bracket"),
        ("steps:\n- name: a\n  prompt: {{ item.text }}", 3, "${…}"),
        ("steps: !!python/object/apply:os.getcwd []", 1, "tags"),
        ("steps: *nowhere", 1, "no anchor"),
        ("steps: &a [*a]", 1, "no anchor"),
        ("steps: []\n---\nsteps: []", 3, "second YAML document"),
        ("steps:\n- name: a\x00", 2, "U+0000"),
        ("steps:\n- name: \u201ea\u201c\n  prompt: x", 2, "curly"),
        ('steps:\n- name: \u201ca"\n  prompt: x', 2, "curly"),
        ("steps:\n  \u2013 name: a\n    prompt: x", 2, "long dash"),
        ("steps:\n- name: a\n  retry\uff1a2\n  prompt: x", 3, "full-width colon"),
        ("steps:\n- {name: a, prompt: x, outputs: {k: [是\uff0c否]}}", 2, "full-width comma"),
        ("steps:\n- name: a\n  retry:2\n  prompt: x", 3, "no space"),
        ("steps:\n- {name: a, prompt: x, inputs: {n:1}}", 2, "no space"),
        ("Here it is:\n```yaml\nsteps: []\n```\nEnjoy!", 2, "Markdown fence"),
        ("%%workflow\nsteps: []", 1, "cell's first line"),
        ("  ---\n  steps: []", 1, "--- is indented"),
        ("Steps: [{name: a, prompt: x}]", 1, 'Did you mean "steps"'),
        ("inputs: {text: any}\nsteps:\n- name: a\n  prompt: Do {text}", 4, "Write ${inputs.text}"),
        ("steps:\n- name: a\n  for_each: [1]\n  prompt: Do {item}", 4, "Write ${item}"),
        ("# to do", 1, "empty"),
        ("- name: a", 1, "steps:"),
    ],
)
def test_bad_yaml_names_its_line_and_cause(text, line, words):
    [problem] = problems(text)
    assert problem.line == line
    assert words in f"{problem.message} {problem.remedy}"


def test_alias_bombs_and_deep_nesting_are_refused():
    levels = [f"_{n + 1}: &n{n + 1} [{', '.join([f'*n{n}'] * 9)}]" for n in range(12)]
    assert "expands to more than" in problems("\n".join(["_0: &n0 x", *levels]))[0].message
    assert "levels deep" in problems("steps: " + "[" * 200_000)[0].message


def test_a_dict_loads_like_yaml_and_is_copied():
    data = {"steps": [{"name": "a", "python": "echo", "inputs": {"value": "${1 + 1}"}}]}
    workflow = load(data)
    data["steps"][0]["inputs"]["value"] = 0
    assert workflow.run().steps["a"].result == 2
    with pytest.raises(agentic_nb.WorkflowError, match=r"at steps\.0\.retry"):
        load({"steps": [{"name": "a", "python": "echo", "retry": "often"}]})


@pytest.mark.parametrize(
    "step",
    ["prompt: Hello, world", "prompt: Hi, params: {max_tokens: 1,000}", "prompt: Meet at 9, 10:30"],
)
def test_a_comma_never_cuts_a_value_short_in_silence(step):
    [problem] = problems(f"steps: [{{name: a, {step}}}]")
    assert "comma" in problem.message


def test_keys_with_no_value_are_fine_where_nothing_was_cut():
    text = "inputs: {a, b}\nsteps: [{name: s, python: echo, inputs: {x: 1, y: , z: null, w: ~}}]"
    assert list(load(text).definition.steps["s"].input_names) == ["x", "y", "z", "w"]
