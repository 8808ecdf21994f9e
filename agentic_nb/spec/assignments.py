"""Fits a task and its inputs to a function or a workflow, so that it can stand where a persona can.

Inputs go to the parameters of their names. The task goes to `task`, else to the one required text
parameter that is left, and takes the remaining inputs along, as a persona would read them.
"""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from agentic_nb.errors import Invalid, Severity, StepFailure, closest
from agentic_nb.spec.attachments import as_words
from agentic_nb.spec.definition import Assignment, Definition
from agentic_nb.spec.scope import Scope

CRITICISM = "criticism"
RESULT = "result"


def task_with_inputs(task: str, inputs: Mapping[str, Any]) -> str:
    sections = (f"<{name}>\n{as_words(value)}\n</{name}>" for name, value in inputs.items())
    return "\n\n".join(filter(None, (task, *sections)))


@dataclass(frozen=True, slots=True)
class Signature:
    name: str
    parameters: Collection[str]
    required: Collection[str]
    texts: Collection[str]  # Those that can take text.
    takes_any: bool = False

    @classmethod
    def of_workflow(cls, workflow: Definition) -> "Signature":
        inputs = workflow.inputs
        required = [name for name in inputs if inputs[name].required]
        texts = [n for n in inputs if inputs[n].type in ("string", "any") and not inputs[n].secret]
        return cls(workflow.name, inputs, required, texts)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.parameters)})"

    def missing(self, given: Collection[str]) -> list[str]:
        return [name for name in self.required if name not in given]

    def task_parameter(self, given: Collection[str]) -> str | None:
        missing = self.missing(given)
        if "task" in self.parameters and "task" not in given:
            return "task"
        if len(missing) == 1 and missing[0] in self.texts:
            return missing[0]
        # With nothing else to go by, a lone optional parameter can only be meant for it.
        is_lone = not given and len(self.parameters) == len(self.texts) == 1
        return next(iter(self.texts)) if is_lone else None

    def check(self, given: Collection[str], has_task: bool) -> None:
        """What can be told of a step before it runs."""
        strays = [name for name in given if name not in self.parameters and not self.takes_any]
        slot = self.task_parameter(given) if has_task or strays else None
        unfilled = [name for name in self.parameters if name not in given]
        for name in strays:
            if (match := closest(name, unfilled, 0.8)) or not slot:
                remedy = f'Did you mean "{match}"?' if match else "Remove it."
                raise Invalid(f'gives {self} "{name}", which it does not take.', remedy, near=name)
        if missing := self.missing({*given, slot or ""}):
            raise Invalid(f'gives {self} no "{missing[0]}".', "Add it to this step's `inputs`.")

    def arguments(
        self, assignment: Assignment, scope: Scope, inputs: Mapping[str, Any], is_correction: bool
    ) -> dict[str, Any]:
        task: str = assignment.task(scope) if assignment.task else ""
        if assignment.role == "check":
            return self._for_check(task, inputs)
        named = self._taken(inputs)
        rest = {name: value for name, value in inputs.items() if name not in named}
        slot, fields = self.task_parameter(named), _as_object(task)
        if is_correction and slot != "task":  # Any other parameter is data, which it would spoil.
            rest.pop(CRITICISM, None)
        if fields and set(self.missing(named)) <= fields.keys() <= {*self.parameters} - {*named}:
            named |= fields
        elif (task or rest) and slot:
            is_bare = not task and len(rest) == 1
            named[slot] = as_words(*rest.values()) if is_bare else task_with_inputs(task, rest)
        elif self.missing(named):
            named |= self._taken(fields)
        elif self.takes_any and task:
            named.setdefault("task", task)
        if missing := self.missing(named):
            message = f"{self} needs {', '.join(missing)}. Give `inputs`, or a task that is JSON."
            raise StepFailure(message, Severity.FINAL)
        return named

    def _for_check(self, task: str, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The first parameter gets what is being checked, even if an input has its name."""
        outputs = inputs["outputs"]
        named = self._taken({"task": task, **inputs["inputs"], **outputs, RESULT: inputs[RESULT]})
        first = next(iter(self.parameters), RESULT)
        if first not in outputs and RESULT not in named:
            named[first] = inputs[RESULT]
        if missing := self.missing(named):
            message = f"{self} needs {', '.join(missing)}. Give it under `verify`'s `inputs`."
            raise StepFailure(message, Severity.FINAL)
        return named

    def _taken(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {n: value for n, value in values.items() if self.takes_any or n in self.parameters}


def _as_object(task: str) -> Mapping[str, Any]:
    try:
        data = json.loads(task) if task.lstrip().startswith("{") else None
    except (ValueError, RecursionError):
        return {}
    return data if isinstance(data, dict) else {}
