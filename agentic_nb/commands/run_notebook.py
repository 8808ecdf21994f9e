"""Writes a run of a plain workflow file as a notebook that has been executed, and can be again."""

import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from nbformat import v4

from agentic_nb.commands.headless.files import write_notebook
from agentic_nb.commands.outputs import saved_output
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.runtime.library import SHIPPED
from agentic_nb.runtime.live_run import LiveRun
from agentic_nb.runtime.run import RunFailed
from agentic_nb.settings.loading import load_settings
from agentic_nb.spec.definition import UNNAMED, PythonAction, ToolAction
from agentic_nb.spec.document import Source

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def write_run_notebook(run: LiveRun, given: Mapping[str, Any], path: Path) -> None:
    has_data = load_settings().values.record == "full"
    outputs = [v4.new_output("display_data", saved_output(run, path.parent))]
    if run.status is not SUCCEEDED and has_data:
        text = str(RunFailed(run))
        outputs.append(v4.new_output("error", ename="RunFailed", evalue=text, traceback=[text]))
    parameters = "\n".join(_parameters(run, given if has_data else {}))
    cells = [
        v4.new_code_cell("%load_ext agentic_nb"),
        v4.new_code_cell(parameters, metadata={"tags": ["parameters"]}),
        v4.new_code_cell(run.subject.redact(_workflow_cell(run)), outputs=outputs),
    ]
    for count, cell in enumerate(cells, start=1):
        cell.execution_count = count
    write_notebook(v4.new_notebook(cells=cells, metadata={"kernelspec": _KERNEL}), path)


def _parameters(run: LiveRun, given: Mapping[str, Any]) -> Iterator[str]:
    yield "# The workflow's inputs. None takes the default."
    for name, declared in run.subject.definition.inputs.items():
        if declared.secret:
            yield f"{name} = None  # It is secret, so it is not saved."
        elif name not in given and run.input_origins[name] == "default":
            yield f"{name} = None"
        elif name not in given:
            yield f"{name} = None  # Its value is not saved."
        else:
            value = given[name] if declared.type == "table" else run.inputs[name]
            yield f"{name} = {run.subject.data(value)!r}"


def _workflow_cell(run: LiveRun) -> str:
    """The YAML itself, unless it needs what lies beside its file."""
    source = run.subject.definition.source
    flags = ["--as", "run", *(word for step in run.keeping.only for word in ("--only", step))]
    flags += ["--sample", str(run.sample)] if run.sample else []
    if source.path and not _stands_alone(run, source):
        is_shipped = source.path.is_relative_to(SHIPPED / "workflows")
        target = source.path.stem if is_shipped else os.path.relpath(source.path)
        return f"%workflow {shlex.join(['run', target, *flags])}"
    document = run.subject.definition.document
    name = "" if "name" in document.data or run.name == UNNAMED else f"\nname: {run.name!r}"
    return f"%%workflow {shlex.join(flags)}\n{str(source.content).strip(chr(10))}{name}"


def _stands_alone(run: LiveRun, source: Source) -> bool:
    assert source.path
    definition = run.subject.definition
    actions = [step.action for step in definition.steps.values()]
    names = [a.target for a in actions if isinstance(a, PythonAction)]
    names += definition.functions.values()
    names += [a.tool for a in actions if isinstance(a, ToolAction)]
    names += [name for action in actions for name in getattr(action, "tools", ())]
    folder = source.path.parent
    packages = {name.partition(":")[0].partition(".")[0] for name in names if ":" in name}
    has_neighbours = any(any(folder.glob(f"{package}*")) for package in packages)
    is_block = any(line.startswith("steps:") for line in str(source.content).splitlines())
    is_away = folder != Path.cwd().resolve() and (has_neighbours or run.keeping.snapshot.parts)
    return not is_away and ("name" in definition.document.data or is_block)
