"""Whether a tool call runs, is put to a person first, or is refused."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, ClassVar, Literal

from agentic_nb.errors import Forbidden
from agentic_nb.settings.schema import Values

Ruling = Literal["allow", "ask", "deny"]


@dataclass(frozen=True, slots=True)
class ToolRequest:
    tool: str
    arguments: Mapping[str, Any]
    risk: str
    step: str
    by_model: bool
    needs_approval: bool  # Unless a policy says otherwise.


Callback = Callable[[ToolRequest], Ruling | None]


class ToolPolicy:
    callback: ClassVar[Callback | None] = None

    def __init__(self, values: Values) -> None:
        self._values = values
        self._callback = ToolPolicy.callback

    def by_name(self, tool: str) -> Ruling | None:
        names = tool, tool.rpartition(":")[2]  # A guard holds after its tool has moved to a module.
        if any(_is_among(name, self._values.tools_deny) for name in names):
            return "deny"
        if any(_is_among(name, self._values.tools_ask) for name in names):
            return "ask"
        return "allow" if _is_among(tool, self._values.tools_allow) else None

    def needs_person(self, request: ToolRequest) -> bool:
        """Raises `Forbidden` for a call that may not run at all."""
        named = self.by_name(request.tool)
        ruling = named if named == "deny" else self._ruling(request) or named
        if ruling == "deny":
            raise Forbidden(f"The tool policy denied this call of {request.tool}.")
        return request.needs_approval if ruling is None else ruling == "ask"

    def _ruling(self, request: ToolRequest) -> Ruling | None:
        try:
            ruling = self._callback(request) if self._callback else None
        except Exception as error:
            raise Forbidden(f"The tool policy failed, so nothing ran: {error!r}") from None
        if ruling not in ("allow", "ask", "deny", None):
            raise Forbidden(f'The tool policy gave {ruling!r}, not "allow", "ask", "deny" or None.')
        return ruling


def use_tool_policy(callback: Callback | None) -> None:
    """Has `callback(request)` rule on each tool call of the runs that start from now on."""
    ToolPolicy.callback = callback


def _is_among(tool: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(tool, pattern) for pattern in patterns)
