"""What `evaluate` can be told. They mirror the flags of `eval`."""

import math
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NoReturn, TypedDict

from agentic_nb.errors import Problem, WorkflowError, suggest
from agentic_nb.runtime.live_run import LiveRun
from agentic_nb.runtime.options import Names

Execute = Callable[[LiveRun], Awaitable[None]]  # Shows a run, and runs it to its end.
ScorerSpec = str | Mapping[str, Any] | Callable[..., Any]

GRADES = "ABCDF"


class EvaluationOptions(TypedDict, total=False):
    expected: str | Mapping[str, str] | None
    columns: Mapping[str, str]
    inputs: Mapping[str, Any]
    scorers: ScorerSpec | Sequence[ScorerSpec]
    variants: Mapping[str, Any]
    repeats: int
    sample: int | None
    concurrency: int
    budget: float | Mapping[str, float] | None
    judge: str | None
    rubric: bool
    min_score: float | None
    min_case_score: float | None
    min_grade: str | None
    against: str | os.PathLike[str] | None
    max_drop: float | None
    approve: Names
    fresh: bool
    cache: bool | None
    resume: str | None
    replay: str | os.PathLike[str] | None
    live_on_miss: bool


def refuse(message: str, remedy: str) -> NoReturn:
    raise WorkflowError(Problem(message, remedy))


def check_options(options: Mapping[str, Any]) -> None:
    known = EvaluationOptions.__annotations__
    for name, value in options.items():
        is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
        if name not in known:
            refuse(f'An evaluation has no option "{name}".', suggest(name, known))
        if value is None:
            continue
        if name in ("repeats", "sample", "concurrency"):
            if not (is_number and isinstance(value, Integral) and int(value) > 0):
                refuse(f"`{name}` can't be {value!r}.", "Give a whole number, 1 or more.")
        elif name in ("min_score", "min_case_score", "max_drop"):
            if not (is_number and 0 <= value <= 1):
                refuse(f"`{name}` can't be {value!r}.", "Give a share from 0 to 1, such as 0.8.")
        elif name == "min_grade" and str(value).upper() not in tuple(GRADES):
            refuse(f"`min_grade` can't be {value!r}.", "Give A, B, C or D.")
        elif name == "budget" and not all(
            isinstance(cap, Real)
            for cap in (value.values() if isinstance(value, Mapping) else [value])
        ):
            refuse(f"`budget` can't be {value!r}.", 'Give dollars, or {"calls": 1000}.')
        elif name in ("columns", "inputs", "variants") and not isinstance(value, Mapping):
            refuse(f"`{name}` can't be a {type(value).__name__}.", "Give a mapping by name.")
    if options.get("max_drop") is not None and not options.get("against"):
        refuse("`max_drop` is for a stored baseline.", "Name one with `against`.")
