"""Loading, validating and listing workflows."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentic_nb.commands.listing import Listing
from agentic_nb.errors import Invalid, Problem, WorkflowError
from agentic_nb.runtime import library
from agentic_nb.runtime.workflow import Workflow, load, workflow_to_resume
from agentic_nb.spec.document import Report
from agentic_nb.spec.text import shorten
from agentic_nb.spec.yaml_reader import read_yaml


def workflow_to_run(arguments: argparse.Namespace, namespace: Mapping[str, Any]) -> Workflow:
    if arguments.command == "resume":
        workflow, arguments.resume = workflow_to_resume(arguments.run, namespace)
        return workflow
    if arguments.output:
        raise WorkflowError(Problem("-o applies only when running a notebook.", "Remove it."))
    return load(arguments.target, namespace)


def validate(targets: Sequence[str], namespace: Mapping[str, Any]) -> list[Workflow]:
    workflows: list[Workflow] = []
    problems: list[Problem] = []
    for target in targets:
        try:
            workflows.append(load(target, namespace))
        except WorkflowError as error:
            problems += error.problems
    if problems:
        raise WorkflowError(*problems)
    return workflows


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    origin: str
    description: str

    @property
    def cells(self) -> tuple[str, ...]:
        return self.name, self.origin, shorten(self.description, 80)


def list_workflows() -> Listing[Entry]:
    return Listing(
        Entry(name, _origin(found), _description(name))
        for name, found in library.available().items()
    )


def _origin(found: object) -> str:
    if not isinstance(found, Path):
        return "this notebook"
    return "shipped" if found.is_absolute() else str(found)


def skim(target: str = "", text: str | None = None) -> Mapping[str, Any]:
    """A workflow's keys, unchecked: loading it may take functions that only its notebook has."""
    try:
        content = library.find(target, {}).content if text is None else text
        data = read_yaml(content, target, Report()).data if isinstance(content, str) else content
    except (WorkflowError, Invalid):
        return {}
    return data if isinstance(data, Mapping) else {}


def _description(name: str) -> str:
    data = skim(name)
    if not data:
        return f"(can't be read: run `validate {name}` to see why)"
    return " ".join(str(data.get("description") or "").split())
