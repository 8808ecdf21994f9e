"""`%%workflow` and `%workflow`."""

import argparse
import asyncio
from dataclasses import replace
from functools import partial
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand
from IPython.display import display

from agentic_nb import host
from agentic_nb.commands.arguments import (
    cell_parser,
    command_parser,
    parse_inputs,
    run_options,
)
from agentic_nb.commands.headless.job import NotebookJob, NotebookRun, notebook_job
from agentic_nb.commands.runs import decide, prune_as_asked, runs_asked_for
from agentic_nb.commands.workflows import list_workflows, validate, workflow_to_run
from agentic_nb.errors import PlainError, Problem, WorkflowError
from agentic_nb.notebook.interrupts import cancel_on_interrupt
from agentic_nb.notebook.lines import expand, read_line
from agentic_nb.notebook.matcher import match_in_workflow
from agentic_nb.notebook.old_kernels import prevent_lost_requests
from agentic_nb.notebook.presenting import (
    can_use_canvas,
    explorable_html,
    present,
    present_at_first_gate,
    shown_run,
)
from agentic_nb.notebook.reporting import report_to_runner
from agentic_nb.notebook.transformers import await_magics, claim_cell
from agentic_nb.runtime import library
from agentic_nb.runtime.blocking import run_blocking, stay_interruptible
from agentic_nb.runtime.live_run import LiveRun
from agentic_nb.runtime.run import Run
from agentic_nb.runtime.workflow import Workflow, load, loads
from agentic_nb.version import __version__


def install(shell: InteractiveShell) -> None:
    shell.register_magics(WorkflowMagics)
    prevent_lost_requests()
    report_to_runner()
    Workflow.attend = present_at_first_gate
    Workflow.present = partial(present, in_background=False)
    if shell.display_formatter:
        shell.display_formatter.formatters["text/html"].for_type(Workflow, explorable_html)
        shell.display_formatter.mimebundle_formatter.for_type(Run, shown_run)
    if await_magics not in shell.input_transformers_post:
        shell.input_transformers_cleanup.insert(0, claim_cell)
        shell.input_transformers_post.append(await_magics)
        shell.Completer.custom_matchers.append(match_in_workflow)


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
        if (arguments := read_line(cell_parser(), line)) is None:
            return
        workflow = loads(f"\n{cell}")  # The magic's own line is the cell's first.
        library.define(workflow.name, workflow.definition.source)
        if arguments.define:
            _bind(arguments.variable, workflow)
            display(workflow)
        else:
            await self._run(workflow, arguments)

    async def run_line(self, line: str, as_statement: bool = False) -> Any:
        if (arguments := read_line(command_parser("%workflow", in_notebook=True), line)) is None:
            return None
        namespace = host.notebook_namespace()
        job = notebook_job(arguments)
        if arguments.command == "sweep":
            from agentic_nb.commands.headless.sweeping import run_sweep

            with stay_interruptible():
                return await run_sweep(job, arguments.table, arguments.jobs, _Printed())
        if job:
            return await _run_notebook(job)
        match arguments.command:
            case "run" | "resume" if arguments.output:
                remedy = "Remove it: this notebook gets the run's record."
                raise WorkflowError(Problem("Here, -o applies only to a notebook.", remedy))
            case "run" | "resume":
                run = await self._run(
                    workflow_to_run(arguments, namespace), arguments, not as_statement
                )
                return None if as_statement else run  # It has been drawn already.
            case "eval":
                evaluation = await _evaluate(arguments)
                return None if as_statement else evaluation
            case "compare-engines":
                from agentic_nb.commands.engines import compare_engines

                workflow = load(arguments.target, namespace)
                given = _given(workflow, arguments)
                return await compare_engines(workflow, *given, arguments, _execute)
            case "runs":
                return runs_asked_for(arguments)
            case "show":
                from agentic_nb.commands.naming import run_named

                return run_named(arguments.run)
            case "diff":
                from agentic_nb.commands.comparing import diff

                return diff(arguments.a, arguments.b)
            case "export":
                from agentic_nb.commands.exporting import export

                return export(arguments.run, arguments.output, arguments.format)
            case "save":
                from agentic_nb.commands.saving import save

                cells = host.shell().history_manager.input_hist_parsed
                return save(arguments.target, cells, arguments.force)
            case "approve" | "reject" | "prune":
                print((prune_as_asked if arguments.command == "prune" else decide)(arguments))
                return None
            case "validate":
                found = validate(arguments.targets, namespace)
                workflows = [workflow for each in found.values() for workflow in each]
                return workflows[0] if len(workflows) == 1 else workflows
            case "list" if arguments.what == "agents":
                from agentic_nb.commands.agents import list_agents

                return list_agents(namespace)
            case "list" if arguments.what == "models":
                from agentic_nb.commands.models import list_models

                return await list_models()
            case "list" if arguments.what == "tools":
                from agentic_nb.commands.tools import list_tools

                return await list_tools(arguments.probe)
            case "list" if arguments.what == "engines":
                from agentic_nb.commands.engines import list_engines

                return list_engines()
            case "doctor":
                from agentic_nb.commands.doctor import doctor

                return await doctor(arguments.probe)
            case "list":
                return list_workflows()
        return __version__

    async def _run(
        self, workflow: Workflow, arguments: argparse.Namespace, is_returned: bool = False
    ) -> LiveRun:
        _refuse_rebinding(arguments.variable)
        inputs, variables = _given(workflow, arguments)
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


def _given(
    workflow: Workflow, arguments: argparse.Namespace
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The inputs on the line, and the notebook's variables that have inputs' names."""
    hidden, namespace = host.shell().user_ns_hidden, host.notebook_namespace()
    variables = {
        name: namespace[name]
        for name in workflow.definition.inputs
        if name in namespace and namespace[name] is not hidden.get(name)
    }
    return {name: expand(v) for name, v in parse_inputs(arguments.input).items()}, variables


async def _execute(run: LiveRun) -> None:
    present(run, in_background=False)
    with cancel_on_interrupt(run):
        await run.execute()


async def _evaluate(arguments: argparse.Namespace) -> object:
    from agentic_nb.commands.evaluating import evaluate_as_asked, keep_baseline

    _refuse_rebinding(arguments.variable)
    evaluation = await evaluate_as_asked(arguments, host.notebook_namespace(), _execute, expand)
    _bind(arguments.variable, evaluation)
    display(evaluation)
    keep_baseline(evaluation.check(), arguments)
    return evaluation


def _bind(variable: str | None, value: object) -> None:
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


class _Printed:
    tell = staticmethod(print)

    def show_active(self, text: str) -> None:
        pass


async def _run_notebook(job: NotebookJob) -> NotebookRun:
    from agentic_nb.commands.headless.running import run_notebook, stopping_on_cancel

    if job.notice:
        print(job.notice)
    with stay_interruptible():
        work = partial(run_notebook, replace(job, detail="outputs"), _Printed())
        ended = await stopping_on_cancel(work)
    if ended.error:
        raise NotebookFailed(f"{ended.error}\nThe executed notebook is {ended.notebook}.")
    return ended
