"""Random workflows, edited at random: a cached or a resumed run agrees with a fresh one."""

import hashlib
import json
import random

import pytest

import agentic_nb
from tests.support.workflows import write

KINDS = ("python", "python", "prompt", "child", "each python", "each prompt", "loop")


class Project:
    def __init__(self, rng):
        self.rng = rng
        self.rows = [self.word() for _ in range(3)]
        self.cells = {}
        self.steps = {}
        for edit in (self.edit_constant, self.edit_helper, self.edit_child):
            edit()
        for number in range(5):
            self.write_step(f"s{number}")
            self.write_function(f"s{number}")

    def word(self):
        return self.rng.choice("abc")  # So few that edits often restore an earlier state.

    def write_step(self, name):
        earlier = [other for other in self.steps if other < name]
        sources = self.rng.sample(earlier, min(len(earlier), self.rng.randrange(3)))
        values = [self.word(), *(f"${{steps.{source}.result}}" for source in sources)]
        step, kind = {"name": name}, self.rng.choice(KINDS)
        if kind.startswith("each"):
            step["for_each"] = "${inputs.rows}"
            values.append("${item}")
        if kind == "loop":
            step["loop_until"] = f"${{loop.round}} == {self.rng.randrange(1, 4)}"
            values.append(f"${{steps.{name}.result}}")
        if kind.endswith("prompt"):
            step |= {"prompt": " ".join(values), "system": self.word()}
            step |= {"params": {"seed": self.rng.randrange(2)}, "model": f"openai:{self.word()}"}
        elif kind == "child":
            step |= {"workflow": "child", "inputs": {"values": values}}
        else:
            step |= {"python": name, "inputs": {"values": values}, "cache": self.rng.random() < 0.8}
        self.steps[name] = step

    def write_function(self, name):
        uses = self.rng.choice(["K", "helper()", "Box().value()", "None"])
        self.cells[name] = f"def {name}(values): return [{self.word()!r}, {uses}, values]"

    def edit_step(self):
        self.write_step(self.rng.choice(list(self.steps)))

    def edit_function(self):
        self.write_function(self.rng.choice(list(self.steps)))

    def edit_constant(self):
        self.cells["K"] = f"K = {self.rng.choice([1, 1.0, True, (1,), [1]])!r}"

    def edit_helper(self):
        self.cells["helper"] = f"def helper(): return {self.word()!r}, K"
        self.cells["Box"] = f"class Box:\n  def value(self): return {self.word()!r}, helper()"

    def edit_child(self):
        step = {"name": "ask", "prompt": f"{self.word()} ${{inputs.values}}"}
        child = {"inputs": {"values": "any"}, "steps": [step]}
        write("workflows/child.yaml", json.dumps(child | {"outputs": {"x": "${steps.ask.result}"}}))

    def edit_rows(self):
        self.rows = self.rng.sample(
            [*self.rows, self.word()], self.rng.randrange(len(self.rows) + 2)
        )

    def edit(self):
        getattr(self, self.rng.choice([name for name in dir(self) if name.startswith("edit_")]))()

    def run(self, **options):
        namespace = {"__name__": "__main__"}
        exec("\n".join(self.cells.values()), namespace)
        definition = {"inputs": {"rows": "array"}, "steps": list(self.steps.values())}
        return agentic_nb.loads(definition, namespace).run({"rows": self.rows}, **options)


def results(run):
    return repr([step.result for step in run.steps.values()])


@pytest.mark.parametrize("seed", range(12))
def test_cached_resumed_and_fresh_runs_agree(model, setenv, seed):
    model.respond = lambda r: hashlib.sha256(json.dumps(r.body).encode()).hexdigest()[:8]
    project, reused = Project(random.Random(seed)), [0, 0]
    first = project.run()
    for _ in range(12):
        project.edit()
        setenv(AGENTIC_STORE="memory")  # So that the fresh run leaves the others nothing.
        fresh = project.run(fresh=True)
        setenv(AGENTIC_STORE="sqlite")
        cached, resumed = project.run(cache=True), project.run(resume=first.id, fresh=True)
        assert results(cached) == results(resumed) == results(fresh)
        reused = [reused[0] + cached.state.cached, reused[1] + resumed.state.resumed]
    assert min(reused) > 12
