"""`%workflow save`: a cell's workflow as a file that runs without its notebook."""

import importlib.util
import inspect
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentic_nb.agents.declaration import AGENTS
from agentic_nb.commands.carrying import Carrier
from agentic_nb.errors import Invalid, Problem, WorkflowError, suggest
from agentic_nb.runtime import library
from agentic_nb.runtime.workflow import Workflow, loads
from agentic_nb.spec.definition import UNNAMED, Definition, ModelAction, PythonAction, ToolAction
from agentic_nb.spec.document import Source, Where
from agentic_nb.store.files import write_whole
from agentic_nb.tools.declaration import DECLARED
from agentic_nb.tools.registry import BUILT_IN

_FOLDER = Path("workflows")


def save(name: str | None, cells: Sequence[str], force: bool) -> list[Path]:
    """With the child workflows that are cells too. Nothing is written unless all can be."""
    defined = {n: found for n, found in library.available().items() if isinstance(found, Source)}
    name = name or next(reversed(defined), "")
    if name not in defined:
        remedy = suggest(name, defined, "Run its %%workflow cell first.")
        raise WorkflowError(Problem(f'No cell has defined a workflow "{name}".', remedy))
    definitions = [Workflow(defined[name]).definition]
    files: dict[Path, str] = {}
    for definition in definitions:
        files |= _files_of(definition, cells)
        definitions += [
            c for c in definition.children if not c.source.path and c not in definitions
        ]
    if taken := [
        p for p in files if p.exists() and p.read_bytes() != files[p].encode() and not force
    ]:
        message = f"{taken[0]} is there already, with other content."
        raise WorkflowError(Problem(message, "Give --force to replace it."))
    for path, text in files.items():
        write_whole(path, text)
        if path.suffix == ".py":  # Or this kernel would go on with the module as it was.
            sys.modules.pop(path.stem, None)
            Path(importlib.util.cache_from_source(str(path))).unlink(missing_ok=True)
    return list(files)


def _files_of(definition: Definition, cells: Sequence[str]) -> dict[Path, str]:
    name, document = definition.name, definition.document
    if name == UNNAMED or not re.fullmatch(r"\w[\w .-]*", name):
        message = f'"{name}" is no name for a file.'
        raise WorkflowError(Problem(message, "Give the workflow a `name` of letters and digits."))
    module = re.sub(r"\W|^(?=\d)", "_", f"{name}_functions")
    carrier, problems, edits = Carrier(definition.source.namespace, cells), [], {}
    for where, target in _notebook_functions(definition):
        try:
            carrier.carry(target.partition(".")[0])
            edits[document.span_of(where)[1:]] = f'"{module}:{target}"'
        except Invalid as fault:
            cause = fault.message.replace(f"uses {target}, which ", "", 1)
            fault = Invalid(f'calls "{target}", which can\'t be saved: it {cause}', fault.remedy)
            problems.append(document.problem(where, fault, "the workflow"))
    if problems:
        raise WorkflowError(*problems)
    text = document.text
    for (start, end), replacement in sorted(edits.items(), reverse=True):
        anchor = re.match(r"(&\S+\s+)?", text[start:end])
        text = f"{text[:start]}{anchor[0] if anchor else ''}{replacement}{text[end:]}"
    loads(text, definition.source.namespace)
    files = {_FOLDER / f"{name}.yaml": text.lstrip("\n").rstrip() + "\n"}
    if edits:
        files[_FOLDER / f"{module}.py"] = carrier.source(f"The functions of {name}.yaml.")
    return files


def _notebook_functions(definition: Definition) -> Iterator[tuple[Where, str]]:
    """Where each is named, and its name in the notebook."""
    namespace = definition.source.namespace
    for where, target in definition.functions.items():
        if ":" not in target:
            is_renamed = target in AGENTS and target not in namespace
            yield where, AGENTS[target].__name__ if is_renamed else target
    for step in definition.steps.values():
        place, action = ("steps", step.position), step.action
        if isinstance(action, PythonAction) and not action.assignment and ":" not in action.target:
            yield (*place, "python"), action.target
        tools: dict[Where, str] = {}
        if isinstance(action, ToolAction):
            tools = {(*place, "tool"): action.tool}
        elif isinstance(action, ModelAction) and action.tools:
            listed = definition.document.data["steps"][step.position]["tools"]
            tools = {(*place, "tools", number): tool for number, tool in enumerate(listed)}
        for where, tool in tools.items():
            if inspect.isfunction(namespace.get(tool)):
                yield where, tool
            elif tool in DECLARED:
                yield where, DECLARED[tool].__name__
            elif tool not in BUILT_IN and tool.partition(".")[0] in namespace:
                yield where, tool
