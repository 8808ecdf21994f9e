"""Checks what a request brings to a run. It may name only what the catalogues list."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentic_nb import host
from agentic_nb.errors import Problem, WorkflowError, suggest
from agentic_nb.guard.sanitizer import Sanitizer
from agentic_nb.runtime import library
from agentic_nb.runtime.agents import entries
from agentic_nb.runtime.workflow import Workflow, load
from agentic_nb.server.refusals import Refusal, as_refusal, refusal
from agentic_nb.settings.loading import load_settings
from agentic_nb.spec.actions import TIER_AGENT
from agentic_nb.spec.definition import Definition
from agentic_nb.spec.document import Source
from agentic_nb.spec.table_files import TABLE_SUFFIXES

MODEL_NAME = r"^[\w.:/@+-]+$"  # So no expression, and no `env:VARIABLE|…`.


def workflow_file(name: str) -> Path:
    known = library.available()
    if not isinstance(found := known.get(name), Path):
        raise refusal(404, f'There is no workflow "{name[:100]}".', suggest(name, known))
    return found


def workflow_named(name: str) -> Workflow:
    return load(workflow_file(name), {})


def check_agents(names: list[str]) -> None:
    """A workflow can name any function as an agent, and a request must not."""
    known = dict.fromkeys(entry.name for entry in entries(Source("", {})))
    for name in names:
        tiered = TIER_AGENT.fullmatch(name)
        if name not in known and not (tiered and tiered[2].isidentifier()):
            raise refusal(404, f'There is no agent "{name[:100]}".', suggest(name, known))


def datasets() -> dict[str, Path]:
    folder = (host.working_folder() / "datasets").resolve()
    files = (path for path in sorted(folder.glob("[!.]*")) if path.is_file())
    return {path.name: path for path in files if path.suffix.lower() in TABLE_SUFFIXES}


def dataset_file(name: str) -> Path:
    if name not in (known := datasets()):
        remedy = suggest(name, known, "They are the tables in the folder datasets.")
        raise refusal(404, f'There is no dataset "{name[:100]}".', remedy)
    return known[name]


@contextlib.contextmanager
def about(part: str) -> Iterator[None]:
    """Has a refusal name that part of the request."""
    try:
        yield
    except (Refusal, WorkflowError) as error:
        if not part or (refused := as_refusal(error)) is None:
            raise
        placed = (
            replace(each, source=f"{part}, {each.source}".strip(", "))
            for each in refused.body.problems
        )
        raise Refusal(refused.status, *placed) from None


def check_inputs(definition: Definition, inputs: Mapping[str, Any]) -> None:
    declared = definition.inputs
    for name in inputs.keys() & declared.keys():
        if declared[name].type == "table" and isinstance(inputs[name], str):
            remedy = (
                "Give its rows as a list of objects, or name one of /datasets under `datasets`."
            )
            raise refusal(400, f'The table "{name}" can\'t be given as a path.', remedy)
    screen({n: v for n, v in inputs.items() if not (n in declared and declared[n].secret)})


def screen(values: Mapping[str, Any]) -> None:
    """What is only to be flagged, redacted or approved is dealt with on its way to a model."""
    policy = load_settings().values.sanitizer
    if "block" not in policy.values():
        return
    sanitizer = Sanitizer(policy)
    for name, value in values.items():
        findings = sanitizer("\n\n".join(_texts(value))).findings
        if blocked := [
            f"{each.name} ({each.category})" for each in findings if each.action == "block"
        ]:
            message = f"The sanitizer blocks it, for: {', '.join(blocked)}."
            raise Refusal(422, Problem(message, "Remove that.", name))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts(part)
    elif value is not None:
        yield str(value)
