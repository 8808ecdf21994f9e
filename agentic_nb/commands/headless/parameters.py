"""A notebook's parameters: checked by name, converted by type, and put into a cell."""

import ast
import contextlib
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any

from agentic_nb.commands.headless.cells import Cell, code_cells, names_bound
from agentic_nb.errors import Invalid, Problem, WorkflowError, suggest

INJECTED = "injected-parameters"  # As papermill tags it.


class Parameters:
    def __init__(self, notebook: Any, label: str) -> None:
        self._cells = list(code_cells(notebook))
        self._label = label
        self._assigned = dict(self._assignments("parameters"))

    def check_names(self, names: Collection[str]) -> None:
        unknown = [name for name in names if name not in self._assigned]
        known = [*self._assigned, *self._free_inputs] if unknown else []
        remedy = 'A parameter is a variable set in the cell tagged "parameters".'
        if problems := [
            Problem(f'there is no parameter "{name}".', suggest(name, known, remedy), self._label)
            for name in unknown
            if name not in known
        ]:
            raise WorkflowError(*problems)

    def converted(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Those of an earlier execution of this file stay, unless they are given anew."""
        self.check_names(given)
        values = {name: _literal(node.value) for name, node in self._assignments(INJECTED)}
        problems = []
        for name, value in given.items():
            try:
                values[name] = self._convert(name, value)
            except Invalid as fault:
                message = f'the parameter "{name}" {fault.message}'
                problems.append(Problem(message, fault.remedy, self._label))
        if problems:
            raise WorkflowError(*problems)
        return values

    def secret_among(self, names: Collection[str]) -> set[str]:
        """As far as the text shows. The kernel knows of more, but only once it gets there."""
        return {name for name in names if any(d.get("secret") for d in self._inputs.get(name, ()))}

    def _convert(self, name: str, value: Any) -> Any:
        from agentic_nb.spec.inputs import Input
        from agentic_nb.spec.text import to_data

        kind = self._type_of(name)
        if kind is None or value is None:
            return to_data(value)
        converted = to_data(Input(kind, secret=bool(self.secret_among([name]))).convert(value))
        node = self._assigned.get(name)
        is_float = node and (_annotated(node) == "number" or type(_literal(node.value)) is float)
        return float(converted) if is_float and kind == "number" else converted

    def _type_of(self, name: str) -> str | None:
        """A text stays one, since a later cell may parse it before any workflow reads it."""
        from agentic_nb.spec.value_types import TYPE_NAMES, type_of

        node = self._assigned.get(name)
        if node and (annotated := _annotated(node)):
            return annotated
        by_default = type_of(_literal(node.value) if node else None).replace("integer", "number")
        declared = [TYPE_NAMES.get(str(each.get("type"))) for each in self._inputs.get(name, ())]
        if "table" in declared:
            return None
        kinds = [by_default] if by_default == "string" else [*declared, by_default]
        return next((kind for kind in kinds if kind in TYPE_NAMES and kind != "any"), None)

    def _assignments(self, tag: str) -> Iterator[tuple[str, ast.Assign | ast.AnnAssign]]:
        for cell in self._cells:
            for node in cell.tree.body if cell.tree and tag in cell.tags else ():
                if isinstance(node, ast.Assign | ast.AnnAssign):
                    yield from ((name, node) for name in names_bound(node))

    @property
    def _free_inputs(self) -> list[str]:
        """A cell that sets one would overwrite what is given."""
        cells = (cell for cell in self._cells if cell.tree and INJECTED not in cell.tags)
        bound = {name for cell in cells if cell.tree for name in names_bound(cell.tree)}
        return [name for name in self._inputs if name not in bound and name.isidentifier()]

    @cached_property
    def _inputs(self) -> dict[str, list[Mapping[str, Any]]]:
        """How the notebook's workflows declare each of their inputs."""
        found: dict[str, list[Mapping[str, Any]]] = {}
        for keys in (keys for cell in self._cells for keys in _workflows_of(cell)):
            inputs = keys.get("inputs")
            for name, declared in inputs.items() if isinstance(inputs, dict) else ():
                spec = declared if isinstance(declared, dict) else {"type": declared}
                found.setdefault(str(name), []).append(spec)
        return found


def inject(notebook: Any) -> Any:
    """The cell for the parameters, after the one that has their defaults."""
    from nbformat.v4 import new_code_cell

    cells = notebook.cells = [c for c in notebook.cells if INJECTED not in _tags(c)]
    tagged = [n for n, cell in enumerate(cells, start=1) if "parameters" in _tags(cell)]
    cells.insert(max(tagged, default=0), cell := new_code_cell(metadata={"tags": [INJECTED]}))
    return cell


def as_code(values: Mapping[str, Any], withheld: Collection[str] = ()) -> str:
    lines = (
        f"# {name} is not saved." if name in withheld else f"{name} = {value!r}"
        for name, value in values.items()
    )
    return "\n".join(["# Parameters", *lines])


def _tags(cell: Any) -> Collection[str]:
    return cell.metadata.get("tags") or ()


def _literal(node: ast.expr | None) -> Any:
    with contextlib.suppress(ValueError, TypeError):
        return node and ast.literal_eval(node)
    return None


def _annotated(node: ast.Assign | ast.AnnAssign) -> str | None:
    from agentic_nb.spec.value_types import TYPE_NAMES

    parts = ast.walk(node.annotation) if isinstance(node, ast.AnnAssign) else ()
    names = (getattr(part, "id", "").lower() for part in parts)
    kind = next((TYPE_NAMES[name] for name in names if name in TYPE_NAMES), None)
    return None if kind == "any" else kind


def _workflows_of(cell: Cell) -> Iterator[Mapping[str, Any]]:
    from agentic_nb.commands.skimming import skim

    if cell.workflow:
        yield skim(text=cell.workflow)
    # Flags may come before a workflow's name, so each word is tried as one.
    words = [word.strip("\"'") for line in cell.run_lines for word in line.split()[1:]]
    for node in cell.nodes():
        match node:
            case ast.Call(args=[ast.Constant(str(name)), *_]) if _is_load(node):
                words.append(name)
    yield from map(skim, words)
    texts = (str(node.value) for node in cell.nodes() if isinstance(node, ast.Constant))
    yield from (skim(text=text) for text in texts if "steps:" in text)


def _is_load(call: ast.Call) -> bool:
    return ast.unparse(call.func) in ("load", "agentic_nb.load")
