"""What to run, and how it ended."""

import argparse
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from agentic_nb.commands.arguments import parse_inputs
from agentic_nb.commands.headless.files import is_notebook, read_notebook
from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.events.status import Status
from agentic_nb.version import RECORD_TYPE

if TYPE_CHECKING:
    from agentic_nb.store.base import Store

BRIEF = "AGENTIC_RUNNER_BRIEF"
CHANNEL = "agentic_nb.runner"
OUR_METADATA = "agentic_nb"

Detail = Literal["none", "outputs", "results"]
RunIds = Sequence[Sequence[str]]  # A workflow's name and a run's id, in the order that they began.


@dataclass(frozen=True, slots=True)
class NotebookJob:
    source: Path
    output: Path | None = None
    inputs: Mapping[str, Any] = field(default_factory=dict)
    approve: Sequence[str] = ()
    cache: bool | None = None
    replay: str | Path | None = None
    live_on_miss: bool = False
    resume: RunIds = ()
    detail: Detail = "none"  # What to tell of each run.
    notice: str = ""


@dataclass(frozen=True, slots=True)
class Brief:
    """What the runner tells the extension in its kernel."""

    notebook: str
    parameters: Sequence[str]
    approve: Sequence[str]
    resume: RunIds
    detail: Detail

    def __str__(self) -> str:
        return json.dumps(asdict(self))


@dataclass(frozen=True, slots=True)
class NotebookRun:
    notebook: Path | None
    status: Status
    error: str | None = None
    invalid: bool = False  # It stopped at a workflow that didn't load, or at a bad input.
    seconds: float = 0
    runs: Sequence[Mapping[str, Any]] = field(default=(), repr=False)  # As `--json` has each.
    parameters: Mapping[str, Any] = field(default_factory=dict, repr=False)  # Without secrets.

    def as_data(self) -> dict[str, Any]:
        """The last run's, with the notebook's own ending."""
        no_run: dict[str, Any] = {"id": None, "outputs": {}, "steps": {}, "usage": None}
        ending = {"status": self.status, "error": self.error, "notebook": self.notebook}
        more = {"seconds": self.seconds, "parameters": self.parameters, "runs": self.runs}
        return {**(self.runs[-1] if self.runs else no_run), **ending, **more}


def notebook_job(arguments: argparse.Namespace) -> NotebookJob | None:
    """The notebook that a command asks for, if it asks for one."""
    if arguments.command == "demo":
        return _demo_job(arguments.output)
    target = getattr(arguments, "run" if arguments.command == "resume" else "target", None)
    if arguments.command not in ("run", "resume", "sweep") or not is_notebook(target):
        return None
    for flag in ("only", "sample", "fresh", "observers", "engine"):
        if getattr(arguments, flag, None):
            remedy = "Put it on the %%workflow line of the cell that it is meant for."
            raise WorkflowError(
                Problem(f"--{flag.removesuffix('s')} doesn't apply to a whole notebook.", remedy)
            )
    goes_on = arguments.command == "resume" or getattr(arguments, "resume", None)
    if arguments.live_on_miss and not (arguments.replay or os.getenv("AGENTIC_REPLAY") or goes_on):
        raise WorkflowError(Problem("--live-on-miss is for a replay.", "Add --replay FILE."))
    job = NotebookJob(
        Path(str(target)),
        arguments.output,
        parse_inputs(arguments.input),
        [name.strip() for listed in arguments.approve for name in listed.split(",")],
        arguments.cache,
        arguments.replay,
        arguments.live_on_miss,
    )
    if arguments.command == "resume":
        return replace(job, output=job.output or job.source, resume=runs_of(job.source))
    if earlier := getattr(arguments, "resume", None):
        return replace(
            job, resume=runs_of(Path(earlier)) if is_notebook(earlier) else _one(earlier)
        )
    return job


def runs_of(path: Path) -> RunIds:
    """Those that executing this notebook began. Raises unless they can be resumed."""
    from agentic_nb.store.base import Query

    found, store = _noted_in(path), _store()
    if not all(store.runs(Query(id_prefix=run, limit=1)) for _, run in found):
        message = "its runs are not all in this folder's store, as a replay's never are."
        remedy = f"Go on from its record: run {path} --replay {path} --live-on-miss --approve GATE"
        raise WorkflowError(Problem(message, remedy, str(path)))
    return found


def _noted_in(path: Path) -> RunIds:
    """Only our runner notes one whose kernel died."""
    notebook = read_notebook(path)
    outputs = (each for cell in notebook.cells for each in cell.get("outputs", ()))
    try:
        shown = (each.data for each in outputs if each.output_type == "display_data")
        records = (data[RECORD_TYPE] for data in shown if RECORD_TYPE in data)
        found = {str(record["id"]): str(record["name"]) for record in records}
        noted = notebook.metadata.get(OUR_METADATA, {}).get("runs", ())
        if found.keys() <= {run for _, run in noted}:  # Else something else has run it since.
            found = {str(run): str(name) for name, run in noted}
    except (LookupError, TypeError, ValueError, AttributeError):
        found = {}
    if not found:
        remedy = "Give the executed notebook, which `run` writes as NAME.out.ipynb."
        raise WorkflowError(Problem("no workflow has run in it.", remedy, str(path)))
    return [(name, run) for run, name in found.items()]


def _one(run: str) -> RunIds:
    from agentic_nb.runtime.history import find_run

    summary = find_run(_store(), run)
    return [(summary.workflow, summary.id)]


def _store() -> "Store":
    from agentic_nb.settings.loading import load_settings
    from agentic_nb.store.opening import open_store

    return open_store(load_settings().values)


def _demo_job(output: Path | None) -> NotebookJob:
    from agentic_nb.models.chains import default_chain
    from agentic_nb.runtime.library import SHIPPED
    from agentic_nb.settings.loading import load_settings

    settings = load_settings()
    if model := None if settings.values.no_llm else default_chain(settings):
        notice = f"Using {model}."
    else:
        cause = "AGENTIC_NO_LLM is set" if settings.values.no_llm else "No model is configured"
        notice = f"{cause}, so replies are placeholders. For real ones, see `agentic-nb doctor`."
    notice += '\nThe demo approves its own "sign_off" gate, and writes quickstart-report.md here.'
    quickstart = SHIPPED / "notebooks" / "quickstart.ipynb"
    return NotebookJob(quickstart, output, approve=["sign_off"], notice=notice)
