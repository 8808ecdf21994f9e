"""Checks a notebook's workflow cells against what its other cells define. Nothing is run."""

import ast
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentic_nb.commands.arguments import cell_parser, command_parser, parse_line
from agentic_nb.commands.headless.cells import Cell, code_cells, names_bound
from agentic_nb.commands.headless.files import is_notebook, read_notebook
from agentic_nb.commands.skimming import skim
from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.runtime import library
from agentic_nb.runtime.catalogue import AnyName
from agentic_nb.runtime.workflow import Workflow, load, loads
from agentic_nb.spec.definition import UNNAMED


def validate_notebook(path: Path) -> list[Workflow]:
    """Valid in the working folder, as papermill runs it, or in its own, as Jupyter does."""
    cells = list(code_cells(read_notebook(path)))
    for folder in dict.fromkeys((Path.cwd(), path.absolute().parent)):
        with contextlib.chdir(folder), library.apart_from_this_kernel():
            check = _Check(cells)
        if not check.problems:
            return check.workflows
    raise WorkflowError(
        *(
            replace(problem, source=f"{path}, cell {number}, {problem.source}".strip(", "))
            for number, problems in check.problems.items()
            for problem in problems
        )
    )


def problems_by_cell(notebook: Any) -> dict[int, Sequence[Problem]]:
    """By a cell's number, from 1."""
    with library.apart_from_this_kernel():
        return _Check(list(code_cells(notebook))).problems


class _Check:
    def __init__(self, cells: list[Cell]) -> None:
        self.workflows: list[Workflow] = []
        self.problems: dict[int, Sequence[Problem]] = {}
        self._names: dict[str, Any] = {}
        self._broken: set[str] = set()
        for cell in cells:
            try:
                self._check(cell)
            except WorkflowError as error:
                self.problems[cell.number] = error.problems

    def _check(self, cell: Cell) -> None:
        if cell.is_opaque or _has_computed_names(cell):
            self._names = AnyName(self._names)
        self._names.update(dict.fromkeys(_defined(cell), _unknown))
        if cell.workflow is not None:
            name = str(skim(text=cell.workflow).get("name") or UNNAMED)
            self._broken.add(name)
            self.workflows.append(workflow := loads(cell.workflow, self._names))
            self._broken.remove(name)
            library.define(workflow.name, workflow.definition.source)
            parse_line(cell_parser(), cell.flags)
        for line in cell.run_lines:
            if any(sign in line for sign in "${"):  # It depends on a variable.
                continue
            arguments = parse_line(command_parser("%workflow", in_notebook=True), line)
            if arguments and not is_notebook(target := arguments.target):
                is_checked = target in self._broken or target in (w.name for w in self.workflows)
                if not is_checked:
                    self.workflows.append(load(target, self._names))


def _defined(cell: Cell) -> Iterator[str]:
    yield from names_bound(cell.tree) if cell.tree else ()
    yield from (str(n.value) for n in _declared_names(cell) if isinstance(n, ast.Constant))


def _has_computed_names(cell: Cell) -> bool:
    return not all(isinstance(name, ast.Constant) for name in _declared_names(cell))


def _declared_names(cell: Cell) -> Iterator[ast.expr]:
    for node in cell.nodes():
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("tool", "agent")):
            yield from (each.value for each in node.keywords if each.arg == "name")


def _unknown() -> None:
    """Stands for whatever a name will be bound to."""
