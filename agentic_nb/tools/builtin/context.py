"""Values that the steps of one run share. They end with the run."""

from typing import Any

from agentic_nb.spec.scope import read
from agentic_nb.tools.declaration import builtin
from agentic_nb.tools.workspace import Workspace


@builtin("none")
async def context_get(workspace: Workspace, key: str, default: Any = None) -> Any:
    """Gives a value from the run's context, or `default` if it has none."""
    if key in workspace.context:
        return workspace.context[key]
    call = workspace.call
    path = call.context.get(key)  # A step's output that was declared as `name: key`.
    return read(call, path) if path and path[1] in call.steps else default


@builtin("none")
async def context_set(workspace: Workspace, key: str, value: Any) -> dict[str, str]:
    """Keeps a value in the run's context, for context_get."""
    workspace.context[key] = value
    return {"key": key}
