"""The keys of the workflow language. A field's description is also the remedy for a bad value."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from agentic_nb.errors import closest, suggest
from agentic_nb.spec.document import Place
from agentic_nb.spec.text import shorten, to_data, to_json

_UNITS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATION = "seconds, or a duration such as 500ms, 30s, 5m or 2h"
_MODEL = "provider:model, a tier such as tier2, or a list of them"
_CONDITION = "a condition such as ${inputs.depth} == 'deep'"


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("not a number")
    return value


def _seconds(value: Any) -> Any:
    if isinstance(value, str) and (match := re.fullmatch(r"([\d.]+) ?(ms|s|m|h|)", value.strip())):
        return float(match[1]) * _UNITS[match[2]]
    return _not_boolean(value)


def _without_dollar_sign(value: Any) -> Any:
    return value.removeprefix("$") if isinstance(value, str) else _not_boolean(value)


Seconds = Annotated[float, BeforeValidator(_seconds), Field(ge=0, allow_inf_nan=False)]
Count = Annotated[int, BeforeValidator(_not_boolean), Field(ge=1)]
Amount = Annotated[int, BeforeValidator(_not_boolean), Field(ge=0)]
Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class RetryKeys(_Keys):
    attempts: Annotated[int, BeforeValidator(_not_boolean)] = Field(
        1, ge=0, description="a number of extra attempts"
    )
    delay: Seconds = Field(0, description=_DURATION)
    backoff: float = Field(2, ge=1, le=100, description="a factor for the delay, from 1 to 100")


class BudgetKeys(_Keys):
    usd: Annotated[float, BeforeValidator(_without_dollar_sign)] | None = Field(
        None, ge=0, allow_inf_nan=False, description="a number of dollars, such as 2.50"
    )
    tokens: Amount | None = Field(None, description="a whole number, such as 500000")
    calls: Amount | None = Field(None, description="a whole number, such as 1000")


class InputKeys(_Keys):
    type: str = Field("any", description="a type name, such as string")
    default: Any = None
    required: bool | None = Field(None, description="true or false")
    enum: list[Any] | None = Field(None, min_length=1, description="a list of allowed values")
    description: str = Field("", description="text")
    secret: bool = Field(False, description="true or false")


class OutputKeys(_Keys):
    source: Any = Field(None, alias="from")
    optional: bool = Field(False, description="true or false")
    description: str = Field("", description="text")


class StepKeys(_Keys):
    name: str = Field("", description="text")
    description: str = Field("", description="text")
    depends_on: Names = Field(default_factory=list, description="a list of step names")
    when: bool | str | None = Field(None, description=_CONDITION)
    inputs: dict[str, Any] = Field(default_factory=dict, description="a mapping of names to values")
    outputs: dict[str, Any] = Field(default_factory=dict, description="a mapping of names to types")
    retry: Any = None
    timeout: Seconds | None = Field(None, gt=0, description=_DURATION)
    on_error: Literal["fail", "continue"] = Field("fail", description="fail or continue")
    for_each: list[Any] | str | None = Field(None, description="a list, or ${…} that gives one")
    cache: bool | None = Field(None, description="true or false")
    concurrency: Count = Field(16, description="a number of items to run at once, 1 or more")
    loop_until: bool | str | None = Field(None, description=_CONDITION)
    loop_max: Count | Annotated[str, Field(pattern=r"\$\{")] = Field(
        3, description="a number of rounds, 1 or more, or ${…} that gives one"
    )

    python: str = Field("", description="a function's name, or package.module:function")
    run_in: Literal["loop", "thread"] | None = Field(None, description="loop or thread")

    prompt: str = Field("", description="text")
    prompt_file: str = Field("", description="the path of a text file")
    agent: str = Field("", description="a name such as tier2_reviewer")
    model: str | list[str] = Field("", description=_MODEL)
    model_override: str = Field("", description="provider:model, or env:VARIABLE|provider:model")
    system: str = Field("", description="text")
    params: dict[str, Any] = Field(default_factory=dict, description="a mapping of parameters")
    attachments: Any = None
    tools: Names = Field(default_factory=list, description="a list of tools' names")
    max_turns: Count = Field(10, description="a number of turns, 1 or more")

    tool: str = Field("", description="one tool's name")
    unattended: bool = Field(False, description="true or false")

    approval: str = Field("", description="the question to ask")
    editable: bool = Field(False, description="true or false")

    workflow: str = Field("", description="a workflow's name or path")

    condition: bool | str = Field("", alias="assert", description=_CONDITION)
    message: str = Field("", description="text")


class WorkflowKeys(_Keys):
    steps: list[Any] = Field(default_factory=list, description="a list, each step under a dash")
    name: str = Field("", description="text")
    description: str = Field("", description="text")
    version: str = Field("", description="text")
    inputs: dict[str, Any] = Field(default_factory=dict, description="a mapping of names to inputs")
    outputs: dict[str, Any] = Field(default_factory=dict, description="a mapping of names to ${…}")
    model: str | list[str] = Field("", description=_MODEL)
    max_concurrency: Count = Field(10, description="a number of steps to run at once, 1 or more")
    timeout: Seconds | None = Field(None, gt=0, description=_DURATION)
    budget: dict[str, Any] | None = Field(None, description="a mapping such as {usd: 5}")
    evaluation: dict[str, Any] | None = Field(None, description="a mapping")
    capabilities: dict[str, Any] | None = Field(None, description="a mapping")
    experimental: Any = None


Keys = TypeVar("Keys", bound=_Keys)
_COMMON_PARAMS = ("max_tokens", "temperature", "top_p", "seed", "stop", "reasoning_effort")


@cache
def key_names(model: type[_Keys]) -> dict[str, str]:
    """Each key as it is written, with what it takes."""
    fields = model.model_fields.items()
    return {field.alias or name: field.description or "" for name, field in fields}


def read_keys(model: type[Keys], data: Mapping[Any, Any], place: Place) -> Keys:
    """Reports each bad key and goes on without it, so that the file's other errors show too."""
    known = key_names(model)
    given = {key: value for key, value in data.items() if value is not None or key not in known}
    try:
        return model.model_validate(given)
    except ValidationError as error:
        named = {str(fault["loc"][0]) for fault in error.errors() if fault["loc"]}
    for key in [key for key in given if key not in known or key in named]:
        value = shorten(to_json(to_data(given.pop(key), 3)), 60)
        if key in known:
            place.at(key).error(f"can't have {value} as its {key}.", f"Give {known[key]}.")
        else:
            is_param = model is StepKeys and key in _COMMON_PARAMS
            remedy = "Put it under the step's `params`." if is_param else suggest(key, known)
            if "tool" in given and not closest(key, known, 0.8):
                remedy = "A tool's arguments go under `inputs`."
            place.at(key).error(f'has the unknown key "{key}".', remedy, at_key=True)
    return model.model_validate(given)
