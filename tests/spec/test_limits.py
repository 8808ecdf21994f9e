"""Past a limit comes a refusal, in a process whose memory and CPU time are capped."""

import json
import subprocess
import sys

from tests.support.workflows import write

CAPPED = """
import json, resource, sys
import agentic_nb

resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
for name in sys.argv[1:]:
    used = int(sum(resource.getrusage(resource.RUSAGE_SELF)[:2]))
    resource.setrlimit(resource.RLIMIT_CPU, (used + 30, -1))
    try:
        if name.endswith(".json"):
            agentic_nb.read_runs(name)
        workflow = agentic_nb.load(name)
        workflow.to_svg()
        said = workflow.run(check=False).error
    except agentic_nb.WorkflowError as error:
        said = str(error)
    print(json.dumps([name, said]), flush=True)
"""


def refusals(*paths):
    done = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True)
    said = dict(map(json.loads, done.stdout.splitlines()))
    assert len(said) == len(paths), f"{paths[len(said)].read_text()[:200]}\n{done.stderr[-2000:]}"
    return list(said.values())


def steps(*entries):
    return json.dumps({"steps": [{"name": f"s{n}", **e} for n, e in enumerate(entries)]})


def family(stem, levels, width, leaf):
    """Each level's steps all run the level below."""
    write(f"{stem}0.yaml", steps(leaf))
    for level in range(1, levels + 1):
        top = write(
            f"{stem}{level}.yaml", steps(*[{"workflow": f"{stem}{level - 1}.yaml"}] * width)
        )
    return top


def test_definitions():
    fine = {"assert": True}
    aliases = "".join(f"_{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
    family("up", 40, 1, fine)
    cases = {
        write("long.yaml", "#" * 10_000_001): "longer than 10,000,000 characters",
        write("deep.yaml", "steps: " + "[" * 5_000_000): "more than 64 levels",
        write("bomb.yaml", f"_0: &a0 x\n{aliases}"): "more than 2,000,000 values",
        write("many.yaml", steps(*[fine] * 100_001)): "more than 100,000 steps",
        write("open.yaml", steps({"prompt": "${" * 1_000_000})): "${",
        write("tall.yaml", steps({"assert": "(" * 100_000 + ")" * 100_000})): "can't be compiled",
        write("typos.yaml", steps(*[fine | {"depends_on": "t1"}] * 20_000)): "no such step",
        family("wide", 12, 10, fine): "more than 100,000 steps",
        family("nested", 30, 10, fine): "more than 16 deep",
        family("broken", 12, 10, {"asert": True}): 'Did you mean "assert"',
        write("upwards.yaml", steps(*({"workflow": f"up{n}.yaml"} for n in range(40)))): "16 deep",
    }
    with write("huge.json", "").open("wb") as file:
        file.truncate(2**31)
    cases[file.name] = "limit of 200 MB"
    for said, expected in zip(refusals(*cases), cases.values(), strict=True):
        assert expected in said


def test_what_a_template_makes():
    big, loop = "('a' * 10 ** 6)", "{% for a in range(100000) %}"
    templates = [
        *(f"${{{big} | {each}}}" for each in ("replace('a', 'b' * 10000)", "join('b' * 10000)")),
        *(f"${{{big}.replace('', 'b' * 10000)}}", f"${{{big}.join({big})}}"),
        *("${'a' | center(9999999999)}", "${'a' | indent(9999999999, true)}"),
        *("${'%9999999999d' % 1}", "${'%.9999999999f' | format(1)}"),
        *("${[1] | batch(9999999999, 0)}", "${[1] | slice(9999999999)}"),
        *("${1 | round(999999999, 'ceil')}", "${[[1]] | tojson(9999999999)}"),
        *("${[[0] * 1000000] * 1000000}", "${range(100000) | map('center', 100000)}"),
        f"${{{big} | wordwrap(1, true, 'b' * 10000)}}",
        f"${{([0] * 100000) | map('default', {big}, true)}}",
        f"${{{big}}}" * 2000,
        f"{loop}{loop}{{% endfor %}}{{% endfor %}}",
        f"{loop}{'text' * 10000}{{% endfor %}}",
        "{% set a = 'a' %}" + "{% set a = a ~ a %}" * 50,
        "{% set a = 'a' %}" + "{% set a = a + a %}" * 50,
        f"{{% set a = {big} %}}" + "{% set a = [a, a] %}" * 50,
    ]
    paths = [
        write(f"t{n}.yaml", steps({"assert": False, "message": template}))
        for n, template in enumerate(templates)
    ]
    for said, template in zip(refusals(*paths), templates, strict=True):
        assert "at most 100,000,000 characters" in said, template[:100]
