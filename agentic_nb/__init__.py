"""Multi-agent LLM workflows inside a Jupyter notebook."""

from typing import TYPE_CHECKING

from agentic_nb.commands.runs import prune, runs
from agentic_nb.errors import WorkflowError
from agentic_nb.guard.redaction import Redactor
from agentic_nb.guard.sanitizer import Sanitizer, Screened, detector
from agentic_nb.guard.tool_policy import use_tool_policy
from agentic_nb.runtime.history import get_run
from agentic_nb.runtime.run import Run, RunFailed
from agentic_nb.runtime.workflow import Workflow, load, loads, resume
from agentic_nb.settings.loading import load_settings
from agentic_nb.settings.variables import use_secrets
from agentic_nb.tools.declaration import tool
from agentic_nb.version import __version__

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

__all__ = [
    "Run",
    "RunFailed",
    "Workflow",
    "WorkflowError",
    "__version__",
    "default_model",
    "detector",
    "get_run",
    "load",
    "loads",
    "prune",
    "resume",
    "runs",
    "sanitize",
    "tool",
    "use_secrets",
    "use_tool_policy",
]


def default_model() -> str | None:
    """The models that the settings offer, as a value for `model:`, or None if there are none."""
    from agentic_nb.models.chains import default_chain

    return default_chain(load_settings())


def sanitize(text: str) -> Screened:
    """What the sanitizer makes of a text under the settings in force."""
    settings, keys = load_settings(), Redactor()
    keys.add_keys(settings.variables.keys_at_hand())
    return Sanitizer(settings.values.sanitizer, keys.surely)(text)


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """What `%load_ext agentic_nb` calls."""
    from agentic_nb.notebook.magics import install

    install(shell)
