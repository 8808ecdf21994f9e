import pytest

from tests.support.workflows import load, problems


def test_an_error_shows_its_place_and_remedy():
    [problem] = problems(
        "name: triage\n"
        "steps:\n"
        "  - {name: classify, prompt: é, outputs: {label: string}}\n"
        "  - name: tally\n"
        "    python: echo\n"
        "    inputs: {labels: ${steps.clasify.outputs.label}}\n"
    )
    assert str(problem) == (
        'triage, line 6, column 24: step "tally" reads steps.clasify, but there is no such step.\n'
        "    inputs: {labels: ${steps.clasify.outputs.label}}\n"
        "                       ^\n"
        'Did you mean "classify"?'
    )


def test_all_errors_come_at_once_in_file_order():
    found = problems("""\
        nme: x
        inputs: {n: {type: integer, default: many}}
        steps:
          - {name: a, python: ecko, timeout: soon}
          - {name: b, prompt: "${inputs.m}", outputs: {ok: boolen}}
          - {name: c, python: echo, depends_on: d}
          - {name: d, python: echo, depends_on: c, depends_on: c}
        outputs: {x: ${steps.z.result}}
    """)
    assert [problem.line for problem in found] == [1, 2, 4, 4, 5, 5, 6, 7, 8]
    assert all(problem.column and problem.remedy for problem in found)


def test_a_cycle_is_shown_as_its_path():
    [problem] = problems("""
        steps:
          - {name: a, python: echo, depends_on: c}
          - {name: b, python: echo, inputs: {value: ${steps.a.result}}}
          - {name: c, python: echo, when: ${steps.b.result}}
    """)
    assert "a → b → c → a" in problem.message


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("promt: hi", 'Did you mean "prompt"?'),
        ("description: idle", "doesn't say what to do"),
        ("python: echo, prompt: hi", "both `python` and `prompt`"),
        ("python: echo, system: hi", "doesn't apply to `python` steps"),
        ("python: 'echo(1)'", "Arguments go under `inputs`"),
        ("python: os.getcwd", "os:getcwd"),
        ("approval: ok?, retry: 2", "doesn't apply to `approval` steps"),
        ("python: echo, retry: -1", "extra attempts"),
        ("python: echo, retry: {atempts: 1}", 'Did you mean "attempts"?'),
        ("python: echo, timeout: 0", "30s"),
        ("python: echo, timeout: true", "30s"),
        ("python: echo, on_error: ignore", "fail or continue"),
        ("python: echo, concurrency: 2", "without `for_each`"),
        ("python: echo, for_each: inputs.rows", "${inputs.rows}"),
        ("python: echo, when: ", "empty `when`"),
        ("python: echo, depends_on: frist", 'Did you mean "first"?'),
        ("python: echo, depends_on: a", "a → a"),
        ("agent: idler, prompt: hi", "tier2_idler"),
        ("agent: tier1_idler", "no task"),
        ("prompt: hi, params: {tools: []}", 'can\'t set "tools"'),
        ("prompt: hi, outputs: {a: strng}", 'Did you mean "string"?'),
        ("prompt: hi, outputs: {a: [string]}", "items: {type: string}"),
        ("prompt: hi, outputs: {a: {type: lisst}}", "invalid JSON Schema"),
        ("prompt: hi, outputs: {a: {$ref: 'file:///schema.json'}}", "#/$defs/NAME"),
        ("prompt: '${item}'", "needs `for_each`"),
        ("prompt: hi, for_each: [1], when: '${item}'", "can't be used in `when`"),
        ("prompt: '${loop.round}'", "loop_until"),
        ("prompt: '${steps.a.result}'", "its own"),
        ("prompt: '${steps.first.label}'", "steps.first.outputs.label"),
        ("prompt: '${steps.first.outputs.lable}'", 'Did you mean "label"?'),
        ("prompt: '${steps.first.decision}'", "not an approval"),
        ("prompt: '${steps.first}'", "steps.first.result"),
        ('prompt: \'${steps["fir" ~ "st"].result}\'', "computed name"),
        ("prompt: '${context.nothing}'", "no step's outputs name it"),
        ("prompt: '${input.x}'", 'Did you mean "inputs"?'),
        ("prompt: '${1 | uper}'", 'Did you mean "upper"?'),
        ("prompt: '${inputs.x'", "never closed"),
        ("prompt: '${}'", "has an error"),
        ("prompt: 'Say {{ item.text }}'", "Write ${item.text}."),
        ("prompt: '{% include \"x\" %}'", "Only for, if and set"),
        ("prompt: hi, when: '${1} && ${2}'", "`and`"),
        ("prompt: hi, when: '${1} == quick'", "'quick'"),
        ("prompt: hi, when: \"'${1}' == 'a'\"", "Remove the quotes"),
        ("prompt_file: ../outside.md", "may not read"),
        ("prompt: hi, params: {temprature: 0, min_tokens: 1, top_k: 1}", 'mean "temperature"?'),
        ("prompt: hi, params: {maxTokens: 9, max_new_tokens: 9}", 'mean "max_tokens"?'),
        ("prompt_file: .env", "may not read"),
        ("workflow: sumarize", 'Did you mean "summarize"?'),
        ("workflow: summarize", 'its input "documents"'),
    ],
)
def test_a_mistake_gets_one_error_with_its_remedy(step, words):
    [problem] = problems(
        f"steps:\n- {{name: first, prompt: hi, outputs: {{label: str}}}}\n- {{name: a, {step}}}"
    )
    assert problem.line == 3
    assert words in f"{problem.message} {problem.remedy}"


def test_names():
    assert "line 2" in problems("steps:\n- {name: a, prompt: x}\n- {name: a, prompt: y}")[0].message
    assert "no name" in problems("steps: [{prompt: x}]")[0].message
    twins = "steps: [{name: e\u0301, prompt: x}, {name: b, prompt: x, depends_on: \xe9}]"
    assert "looks the same" in problems(twins)[0].remedy
    dashed = "steps: [{name: a-b, prompt: x}, {name: c, prompt: '${steps.a-b.result}'}]"
    assert 'steps["a-b"]' in problems(dashed)[0].remedy
    assert load(dashed.replace(".a-b", '["a-b"]')).graph.has_edge("a-b", "c")
