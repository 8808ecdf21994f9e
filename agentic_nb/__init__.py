"""Multi-agent LLM workflows inside a Jupyter notebook."""

from typing import TYPE_CHECKING

from agentic_nb.errors import WorkflowError
from agentic_nb.runtime.run import Run, RunFailed
from agentic_nb.runtime.workflow import Workflow, load, loads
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
]


def default_model() -> str | None:
    """The model that the settings offer, such as `openai:gpt-6-luna`, or None if there is none."""
    from agentic_nb.models.providers import configured_model
    from agentic_nb.settings import load_settings

    return configured_model(load_settings())


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """What `%load_ext agentic_nb` calls."""
    from agentic_nb.notebook.magics import install

    install(shell)
