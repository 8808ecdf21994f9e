"""Multi-agent LLM workflows inside a Jupyter notebook.

Each name is imported when it is first used, so that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from agentic_nb.errors import WorkflowError
from agentic_nb.version import __version__

if TYPE_CHECKING:
    from agentic_nb.agents.declaration import agent
    from agentic_nb.agents.escalation import use_escalation_sink
    from agentic_nb.commands.comparing import diff
    from agentic_nb.commands.exporting import export
    from agentic_nb.commands.headless.sweeping import sweep
    from agentic_nb.commands.runs import prune, runs
    from agentic_nb.commands.settings import default_model, sanitize
    from agentic_nb.evaluation.evaluating import aevaluate, evaluate
    from agentic_nb.evaluation.results import Evaluation, EvaluationFailed
    from agentic_nb.events.public import RunEvent
    from agentic_nb.events.values import Handoff
    from agentic_nb.guard.sanitizer import detector
    from agentic_nb.guard.tool_policy import use_tool_policy
    from agentic_nb.runtime.history import get_run
    from agentic_nb.runtime.recorded import read_runs
    from agentic_nb.runtime.run import Run, RunFailed
    from agentic_nb.runtime.workflow import Workflow, load, loads, resume
    from agentic_nb.settings.variables import use_secrets
    from agentic_nb.tools.declaration import tool

__all__ = [
    "Evaluation",
    "EvaluationFailed",
    "Handoff",
    "Run",
    "RunEvent",
    "RunFailed",
    "Workflow",
    "WorkflowError",
    "__version__",
    "aevaluate",
    "agent",
    "default_model",
    "detector",
    "diff",
    "evaluate",
    "export",
    "get_run",
    "load",
    "loads",
    "prune",
    "read_runs",
    "resume",
    "runs",
    "sanitize",
    "sweep",
    "tool",
    "use_escalation_sink",
    "use_secrets",
    "use_tool_policy",
]

_NAMES = {
    "agents.declaration": ["agent"],
    "agents.escalation": ["use_escalation_sink"],
    "commands.comparing": ["diff"],
    "commands.exporting": ["export"],
    "commands.headless.sweeping": ["sweep"],
    "commands.runs": ["prune", "runs"],
    "commands.settings": ["default_model", "sanitize"],
    "evaluation.evaluating": ["aevaluate", "evaluate"],
    "evaluation.results": ["Evaluation", "EvaluationFailed"],
    "events.public": ["RunEvent"],
    "events.values": ["Handoff"],
    "guard.sanitizer": ["detector"],
    "guard.tool_policy": ["use_tool_policy"],
    "runtime.history": ["get_run"],
    "runtime.recorded": ["read_runs"],
    "runtime.run": ["Run", "RunFailed"],
    "runtime.workflow": ["Workflow", "load", "loads", "resume"],
    "settings.variables": ["use_secrets"],
    "tools.declaration": ["tool"],
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # Or a checker would take any misspelt name for one of ours.

    def __getattr__(name: str) -> Any:
        for module, names in _NAMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext agentic_nb` calls."""
    from agentic_nb.notebook.magics import install

    install(shell)
