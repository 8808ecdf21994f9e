"""Multi-agent LLM workflows inside a Jupyter notebook."""

from typing import TYPE_CHECKING

from agentic_nb.errors import WorkflowError
from agentic_nb.runtime.run import Run, RunFailed
from agentic_nb.runtime.workflow import Workflow, load, loads
from agentic_nb.settings.variables import use_secrets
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
    "load",
    "loads",
    "use_secrets",
]


def default_model() -> str | None:
    """The models that the settings offer, as a value for `model:`, or None if there are none."""
    from agentic_nb.models.chains import default_chain
    from agentic_nb.settings.loading import load_settings

    return default_chain(load_settings())


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """What `%load_ext agentic_nb` calls."""
    from agentic_nb.notebook.magics import install

    install(shell)
