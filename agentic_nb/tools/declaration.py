"""`@tool`, and the risks that a tool can declare."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args, overload

from agentic_nb.errors import Problem, WorkflowError, suggest

Risk = Literal["none", "read", "write", "delete", "network", "post", "code", "external"]
HARMLESS: tuple[Risk, ...] = ("none", "read")
# What even a `tool:` step may not do unseen with a model's words.
GRAVE: tuple[Risk, ...] = ("delete", "post", "code", "external")

F = TypeVar("F", bound=Callable[..., Any])

DECLARED: dict[str, Callable[..., Any]] = {}  # Users' tools, by name.


@dataclass(frozen=True, slots=True)
class Traits:
    risk: Risk = "none"
    requires_approval: bool = False
    name: str | None = None

    @property
    def has_side_effects(self) -> bool:
        return self.requires_approval or self.risk == "write" or self.risk in GRAVE


def traits_of(function: Callable[..., Any]) -> Traits:
    traits = getattr(function, "agentic_tool", None)
    return traits if isinstance(traits, Traits) else Traits()


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *, name: str | None = None, risk: Risk = "none", requires_approval: bool = False
) -> Callable[[F], F]: ...
def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    risk: Risk = "none",
    requires_approval: bool = False,
) -> Any:
    """Makes a function a tool, described by its type hints and docstring. It stays a function."""
    if risk not in get_args(Risk):
        raise WorkflowError(Problem(f'There is no risk "{risk}".', suggest(risk, get_args(Risk))))
    if function is not None and not callable(function):
        raise WorkflowError(Problem("@tool takes only keywords.", 'Write @tool(name="…").'))

    def declare(function: Any) -> Any:
        function.agentic_tool = Traits(risk, requires_approval, name)
        DECLARED[name or function.__name__] = function
        return function

    return declare if function is None else declare(function)


def builtin(risk: Risk) -> Callable[[F], F]:
    def declare(function: Any) -> Any:
        function.agentic_tool = Traits(risk)
        return function

    return declare
