"""Runs notebooks headless, through papermill."""

import argparse
import ast
import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentic_nb.commands.arguments import parse_inputs
from agentic_nb.commands.secret_parameters import withhold_secrets
from agentic_nb.errors import Invalid, Problem, WorkflowError, suggest
from agentic_nb.events.status import CANCELLED, FAILED, SUCCEEDED, WAITING, Status
from agentic_nb.runtime.library import SHIPPED
from agentic_nb.settings.loading import load_settings
from agentic_nb.spec.inputs import Input
from agentic_nb.spec.value_types import TYPES, type_of

QUICKSTART = SHIPPED / "notebooks" / "quickstart.ipynb"


@dataclass(frozen=True, slots=True)
class NotebookRun:
    notebook: Path
    status: Status
    error: str | None = None
    invalid: bool = False  # It stopped at a workflow that didn't load, or at a bad input.


@dataclass(frozen=True, slots=True)
class NotebookJob:
    source: Path
    output: Path | None = None
    inputs: Mapping[str, Any] = field(default_factory=dict)
    approve: Sequence[str] = ()
    notice: str = ""
    uses_cache: bool = False


def notebook_job(arguments: argparse.Namespace) -> NotebookJob | None:
    """The notebook that `run` or `demo` asks for, if it asks for one."""
    if arguments.command == "demo":
        return _demo_job(arguments.output)
    if arguments.command != "run" or not arguments.target.lower().endswith(".ipynb"):
        return None
    for flag in ("only", "sample", "fresh", "resume"):
        if getattr(arguments, flag):
            remedy = "Put it on the %%workflow line of the cell that it is meant for."
            raise WorkflowError(Problem(f"--{flag} doesn't apply to a whole notebook.", remedy))
    inputs = parse_inputs(arguments.input)
    return NotebookJob(
        Path(arguments.target),
        arguments.output,
        inputs,
        arguments.approve,
        uses_cache=arguments.cache,
    )


def _demo_job(output: Path | None) -> NotebookJob:
    from agentic_nb.models.chains import default_chain

    settings = load_settings()
    if model := None if settings.values.no_llm else default_chain(settings):
        notice = f"Using {model}."
    else:
        cause = "AGENTIC_NO_LLM is set" if settings.values.no_llm else "No model is configured"
        notice = f"{cause}, so replies are placeholders. For real ones, see `agentic-nb doctor`."
    notice += '\nThe demo approves its own "sign_off" gate, and writes quickstart-report.md here.'
    return NotebookJob(QUICKSTART, output, {}, ["sign_off"], notice)


def run_notebook(job: NotebookJob) -> NotebookRun:
    import papermill
    from jupyter_client.kernelspec import NoSuchKernel
    from traitlets.config import Config

    output = job.output or Path(f"{job.source.stem}.out.ipynb")
    notebook = _read(job.source)
    parameters = _parameters(notebook, job)
    if not output.parent.is_dir() or output.is_dir():
        raise WorkflowError(
            Problem(f"Can't write {output}.", "Name a file in a folder that exists.")
        )
    kernel = notebook.metadata.get("kernelspec", {}).get("name", "python3")
    secrets = withhold_secrets(notebook, parameters)
    approved = ",".join([*job.approve, os.environ.get("AGENTIC_APPROVE", "")])
    cache = {"AGENTIC_CACHE": "1"} if job.uses_cache else {}
    try:
        with _kernel_environment({"AGENTIC_APPROVE": approved, **cache, **secrets}):
            executed = papermill.execute_notebook(
                notebook,
                # papermill reads braces in a path as parameters.
                str(output).replace("{", "{{").replace("}", "}}"),
                parameters,
                kernel_name=kernel,
                language="python",
                progress_bar=False,
                config=Config(KernelManager={"transport_encryption": "auto"}),
            )
    except papermill.PapermillExecutionError as error:
        status = WAITING if error.ename == "RunWaiting" else FAILED
        message = f"In [{error.exec_count}]: {error.ename}: {error.evalue}"
        return NotebookRun(output, status, message, invalid=error.ename == "WorkflowError")
    except NoSuchKernel:
        remedy = f"Install it with `python -m ipykernel install --user --name {kernel}`."
        raise WorkflowError(Problem(f'There is no kernel named "{kernel}".', remedy)) from None
    except RuntimeError as error:  # The kernel died, or never started.
        return NotebookRun(output, FAILED, f"{error}.")
    # papermill returns as usual after Ctrl-C.
    if any(cell.metadata.papermill.status != "completed" for cell in executed.cells):
        return NotebookRun(output, CANCELLED, "The notebook stopped before its last cell.")
    return NotebookRun(output, SUCCEEDED)


def _read(path: Path) -> Any:
    import nbformat

    try:
        return nbformat.reads(path.read_text(encoding="utf-8"), as_version=4)
    except Exception as error:  # nbformat has no base class for what a bad file raises.
        message = f"Can't read {path} as a notebook: {str(error).splitlines()[0]}."
        raise WorkflowError(
            Problem(message, "Check the path, and that Jupyter opens it.")
        ) from None


def _parameters(notebook: Any, job: NotebookJob) -> dict[str, Any]:
    """papermill only warns of a misspelt parameter, and would leave `false` as truthy text."""
    defaults = _defaults(notebook)
    parameters, problems = {}, []
    for name, value in job.inputs.items():
        try:
            if name not in defaults:
                remedy = 'A parameter is a variable set in the cell tagged "parameters".'
                raise Invalid("is not among the notebook's.", suggest(name, defaults, remedy))
            kind = type_of(defaults[name]).replace("integer", "number")
            converts = isinstance(value, str) and kind in TYPES
            parameters[name] = Input(kind).convert(value) if converts else value
        except Invalid as fault:
            message = f'the parameter "{name}" {fault.message}'
            problems.append(Problem(message, fault.remedy, job.source.name))
    if problems:
        raise WorkflowError(*problems)
    return parameters


def _defaults(notebook: Any) -> dict[str, Any]:
    from papermill.translators import PythonTranslator

    defaults: dict[str, Any] = {}
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            for parameter in PythonTranslator.inspect(cell):
                defaults[parameter.name] = None
                with contextlib.suppress(ValueError, SyntaxError):
                    defaults[parameter.name] = ast.literal_eval(parameter.default)
    return defaults


@contextlib.contextmanager
def _kernel_environment(variables: Mapping[str, str]) -> Iterator[None]:
    """A kernel inherits our environment, and papermill offers no other way to set it."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)
