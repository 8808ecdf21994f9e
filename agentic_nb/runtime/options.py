"""How a run is to go. They mirror the flags."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from agentic_nb.errors import Problem, WorkflowError, suggest

if TYPE_CHECKING:
    from agentic_nb.engine.stepping import Engine

Names = str | Iterable[str]


class Options(TypedDict, total=False):
    only: Names
    approve: Names
    sample: int | None
    fresh: bool
    cache: bool | None
    resume: str | None
    replay: str | os.PathLike[str] | None
    live_on_miss: bool
    engine: str | None
    observers: Sequence[str | Callable[[Any], object]]


def engine_of(options: Options) -> "Engine | None":
    if not (name := options.get("engine")):
        return None
    from agentic_nb.runtime.engines import find_engine

    return find_engine(name)


def check_options(options: Options) -> None:
    for name in options.keys() - Options.__annotations__.keys():
        remedy = suggest(
            name, Options.__annotations__, "Inputs go in a dict, as the first argument."
        )
        raise WorkflowError(Problem(f'A run has no option "{name}".', remedy))
    sample = options.get("sample")
    if sample is not None and (type(sample) is not int or sample < 1):
        raise WorkflowError(Problem(f"A sample can't have {sample!r} items.", "Give 1 or more."))
    if options.get("fresh") and options.get("cache"):
        raise WorkflowError(Problem("--fresh and --cache say opposite things.", "Give one."))
