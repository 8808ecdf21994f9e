"""The ways in which a request is turned down."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from agentic_nb.errors import Invalid, Problem, WorkflowError, suggest
from agentic_nb.spec.text import shorten
from agentic_nb.store.base import InUse, StoreError

_LISTED_FAULTS = 20


@dataclass(frozen=True, slots=True)
class ErrorBody:
    message: str
    problems: Sequence[Problem]


class Refusal(Exception):
    def __init__(
        self,
        status: int,
        *problems: Problem,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.status = status
        self.body = ErrorBody(str(WorkflowError(*problems)), problems)
        self.headers = headers or {}


def refusal(status: int, message: str, remedy: str = "") -> Refusal:
    return Refusal(status, Problem(message, remedy))


def too_many(message: str, seconds: float) -> Refusal:
    wait = max(1, math.ceil(seconds))
    problem = Problem(message, f"Try again in {wait} s.")
    return Refusal(429, problem, headers={"Retry-After": str(wait)})


def malformed(error: ValidationError, where: str, known: Collection[str]) -> Refusal:
    """Without the values, which may be secrets."""

    def remedy(fault: ErrorDetails) -> str:
        if fault["type"] == "extra_forbidden" and len(fault["loc"]) == 1:
            return suggest(fault["loc"][0], known)
        return "See openapi.json for its form."

    problems = (
        Problem(
            f"{each['msg']}.", remedy(each), shorten(".".join(map(str, (where, *each["loc"]))), 200)
        )
        for each in error.errors(include_input=False)[:_LISTED_FAULTS]
    )
    return Refusal(400, *problems)


def as_refusal(error: BaseException | None) -> Refusal | None:
    match error:
        case Refusal():
            return error
        case WorkflowError(problems=problems):
            status = 503 if isinstance(error, StoreError) else 409 if type(error) is InUse else 400
            return Refusal(status, *problems)
        case Invalid():
            subject = "The request " if error.message[0].islower() else ""
            return refusal(400, subject + error.message, error.remedy)
    return None
