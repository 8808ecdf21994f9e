"""What a built-in tool gets beside its arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agentic_nb.engine.call import Call
from agentic_nb.guard.fence import Fence
from agentic_nb.guard.sanitizer import Sanitizer
from agentic_nb.settings.schema import Values


@dataclass(frozen=True, slots=True)
class Workspace:
    call: Call
    values: Values
    fence: Fence
    context: dict[str, Any]  # Shared by the whole run.
    hide_secrets: Callable[[str], str]
    sanitizer: Sanitizer
    by_model: bool

    def before_cutting(self, text: str) -> str:
        """The sanitizer knows a private key only whole, so a model must get no lines of one."""
        return self.sanitizer.without_private_keys(text) if self.by_model else text
