"""`@agent`."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

from agentic_nb.errors import Problem, WorkflowError

F = TypeVar("F", bound=Callable[..., Any])

AGENTS: dict[str, Callable[..., Any]] = {}  # Users' own, by name.


@overload
def agent(function: F, /) -> F: ...
@overload
def agent(*, name: str | None = None) -> Callable[[F], F]: ...
def agent(function: Any = None, /, *, name: str | None = None) -> Any:
    """Makes a function an agent, typed by its hints. It stays a function.

    The first paragraph of its docstring tells a supervisor what to give it.
    """
    if function is not None and not callable(function):
        raise WorkflowError(Problem("@agent takes only keywords.", 'Write @agent(name="…").'))

    def declare(function: Any) -> Any:
        function.is_agent = True
        AGENTS[name or function.__name__] = function
        return function

    return declare if function is None else declare(function)


def is_agent(value: object) -> bool:
    return callable(value) and getattr(value, "is_agent", None) is True
