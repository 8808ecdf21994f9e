"""What a built-in tool gets beside its arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agentic_nb.engine.call import Call
from agentic_nb.guard.fence import Fence
from agentic_nb.settings.schema import Values


@dataclass(frozen=True, slots=True)
class Workspace:
    call: Call
    values: Values
    fence: Fence
    context: dict[str, Any]  # Shared by the whole run.
    hide_secrets: Callable[[str], str]
