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
_FUNCTION = "a function's name, or package.module:function"
_AGENT = "an agent's name, such as reviewer or tier2_reviewer"
_AGENTS = "a list of agents' names"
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


class Keys(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True
    )


class RetryKeys(Keys):
    attempts: Annotated[int, BeforeValidator(_not_boolean)] = Field(
        1, ge=0, description="a number of extra attempts"
    )
    delay: Seconds = Field(0, description=_DURATION)
    backoff: float = Field(2, ge=1, le=100, description="a factor for the delay, from 1 to 100")


class BudgetKeys(Keys):
    usd: Annotated[float, BeforeValidator(_without_dollar_sign)] | None = Field(
        None, ge=0, allow_inf_nan=False, description="a number of dollars, such as 2.50"
    )
    tokens: Amount | None = Field(None, description="a whole number, such as 500000")
    calls: Amount | None = Field(None, description="a whole number, such as 1000")


class InputKeys(Keys):
    type: str = Field("any", description="a type name, such as string")
    default: Any = None
    required: bool | None = Field(None, description="true or false")
    enum: list[Any] | None = Field(None, min_length=1, description="a list of allowed values")
    description: str = Field("", description="text")
    secret: bool = Field(False, description="true or false")


class OutputKeys(Keys):
    source: Any = Field(None, alias="from")
    optional: bool = Field(False, description="true or false")
    description: str = Field("", description="text")


class VerifyKeys(Keys):
    condition: bool | str = Field("", description=_CONDITION)
    message: str = Field("", description="text")
    python: str = Field("", description=_FUNCTION)
    agent: str = Field("", description=_AGENT)
    prompt: str = Field("", description="text")
    model: str | list[str] = Field("", description=_MODEL)
    params: dict[str, Any] = Field(default_factory=dict, description="a mapping of parameters")
    inputs: dict[str, Any] = Field(default_factory=dict, description="a mapping of names to values")
    max_rounds: Amount | None = Field(None, le=100, description="a number of corrections, to 100")


class SubtaskKeys(Keys):
    name: str = Field("", description="text")
    task: str = Field("", description="text")
    agent: str = Field("", description=_AGENT)
    fallback: Names = Field(default_factory=list, description=_AGENTS)
    depends_on: Names = Field(default_factory=list, description="a list of subtasks' names")
    inputs: dict[str, Any] = Field(default_factory=dict, description="a mapping of names to values")
    timeout: Seconds | None = Field(None, gt=0, description=_DURATION)


class StepKeys(Keys):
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

    verify: dict[str, Any] | None = Field(None, description="a mapping such as {agent: validator}")
    observers: Names = Field(default_factory=list, description="a list of functions' names")
    escalate: str = Field("", description=_FUNCTION)

    python: str = Field("", description=_FUNCTION)
    run_in: Literal["loop", "thread", "process", "dask"] | None = Field(
        None, description="loop, thread, process or dask"
    )

    prompt: str = Field("", description="text")
    prompt_file: str = Field("", description="the path of a text file")
    agent: str = Field("", description=_AGENT)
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
    shares: str = Field("", description="the name of another workflow step")

    route: str = Field("", description="the goal, as text")
    agents: Names | None = Field(None, description=_AGENTS)
    subtasks: list[Any] | str | None = Field(None, description="a list, or ${…} that gives one")
    fallback: Names | None = Field(None, description=_AGENTS)
    max_subtasks: Count = Field(12, le=1000, description="a number from 1 to 1,000")
    max_depth: Count = Field(6, le=1000, description="a number from 1 to 1,000")

    condition: bool | str = Field("", alias="assert", description=_CONDITION)
    message: str = Field("", description="text")


class WorkflowKeys(Keys):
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


K = TypeVar("K", bound=Keys)
_COMMON_PARAMS = ("max_tokens", "temperature", "top_p", "seed", "stop", "reasoning_effort")


@cache
def key_names(model: type[Keys]) -> dict[str, str]:
    """Each key as it is written, with what it takes."""
    fields = model.model_fields.items()
    return {field.alias or name: field.description or "" for name, field in fields}


def read_keys(model: type[K], data: Mapping[Any, Any], place: Place) -> K:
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
