"""Loading, validating and listing workflows."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentic_nb.commands.headless.files import is_notebook, refuse_overwriting
from agentic_nb.commands.listing import Listing
from agentic_nb.commands.skimming import skim
from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.runtime import library
from agentic_nb.runtime.workflow import Workflow, load, workflow_to_resume
from agentic_nb.spec.text import shorten
from agentic_nb.store.files import make_writable


def workflow_to_run(arguments: argparse.Namespace, namespace: Mapping[str, Any]) -> Workflow:
    if output := arguments.output:
        if not is_notebook(output):
            remedy = "Name a .ipynb file. For data, use --json or `export`."
            raise WorkflowError(Problem(f"-o writes a notebook, and {output} is none.", remedy))
        refuse_overwriting(arguments.replay, output)
        make_writable(output)
    if arguments.command == "resume":
        workflow, arguments.resume = workflow_to_resume(arguments.run, namespace)
        return workflow
    return load(arguments.target, namespace)


def validate(targets: Sequence[str], namespace: Mapping[str, Any]) -> dict[str, list[Workflow]]:
    """The workflows in each target."""
    found: dict[str, list[Workflow]] = {}
    problems: list[Problem] = []
    for target in targets:
        try:
            if is_notebook(target):
                from agentic_nb.commands.headless.validating import validate_notebook

                found[target] = validate_notebook(Path(target))
            else:
                found[target] = [load(target, namespace)]
        except WorkflowError as error:
            problems += error.problems
    if problems:
        raise WorkflowError(*problems)
    return found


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
        Entry(name, library.origin_of(found), _description(name))
        for name, found in library.available().items()
    )


def _description(name: str) -> str:
    data = skim(name)
    if not data:
        return f"(can't be read: run `validate {name}` to see why)"
    return " ".join(str(data.get("description") or "").split())
