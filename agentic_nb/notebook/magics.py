"""`%%workflow` and `%workflow`."""

import argparse
import asyncio
import re
import shlex
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand
from IPython.display import display

from agentic_nb import host
from agentic_nb.commands.arguments import (
    Parser,
    cell_parser,
    command_parser,
    parse_inputs,
    run_options,
)
from agentic_nb.commands.notebooks import NotebookJob, NotebookRun, notebook_job, run_notebook
from agentic_nb.commands.runs import decide, prune_as_asked, runs_asked_for
from agentic_nb.commands.workflows import list_workflows, validate, workflow_to_run
from agentic_nb.errors import PlainError, Problem, WorkflowError
from agentic_nb.notebook.interrupts import cancel_on_interrupt
from agentic_nb.notebook.old_kernels import prevent_lost_requests
from agentic_nb.notebook.presenting import (
    can_use_canvas,
    explorable_html,
    present,
    present_at_first_gate,
)
from agentic_nb.notebook.transformers import await_magics, claim_cell
from agentic_nb.runtime import library
from agentic_nb.runtime.blocking import run_blocking
from agentic_nb.runtime.history import get_run
from agentic_nb.runtime.live_run import LiveRun
from agentic_nb.runtime.run import Run
from agentic_nb.runtime.workflow import Workflow, loads
from agentic_nb.threads import start_in_thread
from agentic_nb.version import __version__

_VARIABLE = re.compile(r"\$([^\W\d]\w*)|\$?\{([^\W\d]\w*)\}")


def install(shell: InteractiveShell) -> None:
    shell.register_magics(WorkflowMagics)
    prevent_lost_requests()
    Workflow.attend = present_at_first_gate
    if shell.display_formatter:
        for drawable in (Workflow, Run):
            shell.display_formatter.formatters["text/html"].for_type(drawable, explorable_html)
    if await_magics not in shell.input_transformers_post:
        shell.input_transformers_cleanup.insert(0, claim_cell)
        shell.input_transformers_post.append(await_magics)


class NotebookFailed(PlainError):
    """A notebook that this one ran did not succeed."""


@magics_class
class WorkflowMagics(Magics):
    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(shell)
        # Each run, and its cell's id if nothing but that cell's canvas can reach it.
        self._background: dict[asyncio.Task[None], tuple[LiveRun, str | None]] = {}

    @no_var_expand
    @line_cell_magic
    def workflow(self, line: str, cell: str | None = None) -> Any:
        """Runs workflows. For the flags, see `%%workflow --help` and `%workflow --help`."""
        # Reached only where the call could not be awaited, such as in a function or under %%time.
        if cell is None:
            return run_blocking(self.run_line(line))
        return run_blocking(self.run_cell(line, cell))

    async def run_cell(self, line: str, cell: str) -> None:
        if (arguments := _parse(cell_parser(), line)) is None:
            return
        workflow = loads(f"\n{cell}")  # The magic's own line is the cell's first.
        library.define(workflow.name, workflow.definition.source)
        if arguments.define:
            _bind(arguments.variable, workflow)
            display(workflow)
        else:
            await self._run(workflow, arguments)

    async def run_line(self, line: str, as_statement: bool = False) -> Any:
        if (arguments := _parse(command_parser("%workflow", in_notebook=True), line)) is None:
            return None
        namespace = host.notebook_namespace()
        if job := notebook_job(arguments):
            return await _run_notebook(job)
        match arguments.command:
            case "run" | "resume":
                run = await self._run(
                    workflow_to_run(arguments, namespace), arguments, not as_statement
                )
                return None if as_statement else run  # It has been drawn already.
            case "runs":
                return runs_asked_for(arguments)
            case "show":
                return get_run(arguments.run)
            case "approve" | "reject" | "prune":
                print((prune_as_asked if arguments.command == "prune" else decide)(arguments))
                return None
            case "validate":
                workflows = validate(arguments.targets, namespace)
                return workflows[0] if len(workflows) == 1 else workflows
            case "list" if arguments.what == "models":
                from agentic_nb.commands.models import list_models

                return await list_models()
            case "list" if arguments.what == "tools":
                from agentic_nb.commands.tools import list_tools

                return await list_tools(arguments.probe)
            case "doctor":
                from agentic_nb.commands.doctor import doctor

                return await doctor(arguments.probe)
            case "list":
                return list_workflows()
        return __version__

    async def _run(
        self, workflow: Workflow, arguments: argparse.Namespace, is_returned: bool = False
    ) -> LiveRun:
        hidden = host.shell().user_ns_hidden
        namespace = host.notebook_namespace()
        variables = {
            name: namespace[name]
            for name in workflow.definition.inputs
            if name in namespace and namespace[name] is not hidden.get(name)
        }
        _refuse_rebinding(arguments.variable)
        inputs = {name: _expand(value) for name, value in parse_inputs(arguments.input).items()}
        run = workflow.prepare(inputs, variables=variables, **run_options(arguments))
        _bind(arguments.variable, run)
        self._cancel_orphans()
        # Headless, nothing would wait for a background run or notice that it failed.
        in_background = arguments.background and can_use_canvas()
        present(run, in_background)
        if in_background:
            self._keep(run, None if arguments.variable or is_returned else _cell_id())
            return run
        with cancel_on_interrupt(run):
            await run.execute()
        return run.check()

    def _keep(self, run: LiveRun, cell_id: str | None) -> None:
        task = asyncio.create_task(run.execute())
        self._background[task] = run, cell_id
        task.add_done_callback(self._background.pop)

    def _cancel_orphans(self) -> None:
        """Running a cell again clears its canvas, the only handle on a run without a name."""
        for run, cell_id in self._background.values():
            if cell_id and cell_id == _cell_id():
                run.cancel()
                host.tell(f"This cell's earlier run of {run.name} is cancelled.")


def _parse(parser: Parser, line: str) -> argparse.Namespace | None:
    """None after `--help`."""
    lexer = shlex.shlex(re.sub(r"\s#\s[^'\"]*$", "", f" {line}"), posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""  # For Windows paths.
    try:
        arguments = parser.parse_args(list(lexer))
    except ValueError:
        raise WorkflowError(Problem("a quote is never closed.", "Close it.", parser.prog)) from None
    except SystemExit:
        return None
    for name in ("target", "run", "resume"):
        if value := _expand(getattr(arguments, name, None)):
            setattr(arguments, name, value.id if isinstance(value, Run) else str(value))
    return arguments


def _expand(value: Any) -> Any:
    """`$name` and `{name}` as IPython has them, but after parsing: a value can't become a flag."""
    if not isinstance(value, str):
        return value
    namespace = host.notebook_namespace()

    def look_up(match: re.Match[str]) -> Any:
        return namespace.get(match[1] or match[2], match[0])

    if whole := _VARIABLE.fullmatch(value):
        if (whole[1] or whole[2]) not in namespace:
            message = f"{value} names no variable of this notebook."
            raise WorkflowError(Problem(message, "Run the cell that sets it first."))
        return look_up(whole)
    return _VARIABLE.sub(lambda match: str(look_up(match)), value)


def _bind(variable: str | None, value: Run | Workflow) -> None:
    if variable:
        _refuse_rebinding(variable)
        host.notebook_namespace()[variable] = value


def _refuse_rebinding(variable: str | None) -> None:
    earlier = host.notebook_namespace().get(variable or "")
    if isinstance(earlier, LiveRun) and earlier.state.is_active:
        message = f"`{variable}` is a run that is still {earlier.status} in the background."
        remedy = f"Call {variable}.cancel(), await {variable}.wait(), or choose another name."
        raise WorkflowError(Problem(message, remedy))


def _cell_id() -> str | None:
    cell_id: str | None = host.kernel().get_parent().get("metadata", {}).get("cellId")
    return cell_id


async def _run_notebook(job: NotebookJob) -> NotebookRun:
    if job.notice:
        print(job.notice)
    ended = await start_in_thread(lambda: run_notebook(job)).result()
    if ended.error:
        raise NotebookFailed(f"{ended.error}\nThe executed notebook is {ended.notebook}.")
    return ended
