"""Everything that can happen in a run.

`step` is a step's path: its name, after `parent/` or `parent[item]/` in a child workflow. `item` is
a position in a `for_each`. `at` is `time.time()`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from agentic_nb.events.values import (
    Attachment,
    Decision,
    Finding,
    Gate,
    Handoff,
    Image,
    Outcome,
    StoredInput,
    Subtask,
    Usage,
)


@dataclass(slots=True)
class RunStarted:
    """A run that is resumed starts again, with the steps that it has by then."""

    at: float
    names: Sequence[str]
    sample: int | None = None
    is_queued: bool = False  # A server has only accepted it. Its worker will resume it.


@dataclass(slots=True)
class RunDescribed:
    """What a run was started with, so that a resume can do likewise and tell what has changed."""

    definition: Any
    inputs: Mapping[str, StoredInput]
    only: Sequence[str]
    changes: Sequence[str]
    replay: str | None = None  # The file that it is a replay of.
    notebook: str | None = None  # Where our runner saves the notebook that it is in.


@dataclass(slots=True)
class FunctionSeen:
    """A function's fingerprint. One that changes only by running keeps its `key`."""

    name: str
    key: str
    parts: Mapping[str, str]


@dataclass(slots=True)
class RunEnded:
    at: float
    outcome: Outcome
    packages: Mapping[str, str] | None = None  # The versions of those that had been imported.


@dataclass(slots=True)
class ChildStarted:
    step: str
    item: int | None
    names: Sequence[str]


@dataclass(slots=True)
class StepStarted:
    step: str
    at: float


@dataclass(slots=True)
class StepEnded:
    step: str
    at: float
    outcome: Outcome


@dataclass(slots=True)
class RetryStarted:
    step: str
    item: int | None
    attempt: int
    after_error: str


@dataclass(slots=True)
class RoundStarted:
    step: str
    item: int | None
    round: int


@dataclass(slots=True)
class ItemsCounted:
    step: str
    total: int
    available: int | None  # More than `total` in a sample. None for a generator.
    labels: Outcome | None = None  # Its result is the items' pandas index.


@dataclass(slots=True)
class ItemDrawn:
    """A generator has given one more."""

    step: str


@dataclass(slots=True)
class ItemEnded:
    step: str
    item: int
    seconds: float
    outcome: Outcome


@dataclass(slots=True)
class GateOpened:
    step: str
    gate: Gate


@dataclass(slots=True)
class GateClosed:
    """`decision` is None when the gate closed unanswered."""

    step: str
    gate: Gate
    decision: Decision | None


@dataclass(slots=True)
class ModelCalled:
    """One request to a model has ended, in a reply unless there is an `error`."""

    step: str
    item: int | None
    model: str
    usage: Usage
    seconds: float
    error: str | None = None
    fallback_reason: str | None = None  # Why the step's first choice of model did not answer.
    placeholder: bool = False


@dataclass(slots=True)
class ToolCalled:
    """One call of a tool has ended, or was never made."""

    step: str
    item: int | None
    tool: str
    arguments: Mapping[str, Any] = field(repr=False)
    by_model: bool
    error: str | None = None
    result: Any = field(default=None, repr=False)
    seconds: float = 0
    decision: Decision | None = None
    was_refused: bool = False  # By a guard, a policy or a person, or for want of one.
    key: str | None = None  # Given if it failed by itself, and so left nothing in doubt.


@dataclass(slots=True)
class ToolBegun:
    """A call with side effects is about to be made."""

    step: str
    item: int | None
    key: str
    what: str  # The same for any call of this tool with these arguments.


@dataclass(slots=True)
class Kept:
    """Work inside a step that a resume must not repeat: a round, a reply, a call or a decision."""

    step: str
    item: int | None
    key: str
    packed: Any
    decision: Decision | None = None

    @property
    def item_path(self) -> str:
        return item_path(self.step, self.item)


@dataclass(slots=True)
class Asked:
    """A request to a model, a tool or a person, as a replay would know it again."""

    step: str
    item: int | None
    kind: Literal["model", "tool", "gate"]
    key: str
    parts: Mapping[str, str]  # Only those unlike in the step's last request of this kind.


@dataclass(slots=True)
class Answered:
    step: str
    item: int | None
    key: str
    packed: Any
    decision: Decision | None = None


@dataclass(slots=True)
class Reused:
    step: str
    item: int | None
    source: Literal["cache", "resume", "record"]
    saved: Usage | None = None
    seconds: float = 0
    model: str | None = None


@dataclass(slots=True)
class RanAgain:
    step: str
    reason: str


@dataclass(slots=True)
class SpendHeld:
    """Counts against a budget beside the calls' usage: a worst case, or its release."""

    step: str
    item: int | None
    amount: tuple[float, int, int]


@dataclass(slots=True)
class Flagged:
    step: str
    item: int | None
    source: str  # Such as "the prompt".
    findings: tuple[Finding, ...]


@dataclass(slots=True)
class Routed:
    step: str
    item: int | None
    subtasks: tuple[Subtask, ...]


@dataclass(slots=True)
class Checked:
    """By `verify`."""

    step: str
    item: int | None
    corrections: int  # That came before.
    criticism: str | None  # None if it passed.


@dataclass(slots=True)
class Escalated:
    step: str
    item: int | None
    handoff: Handoff


@dataclass(slots=True)
class SinkFailed:
    """The user's own sink did not take a handoff."""

    step: str
    item: int | None
    error: str


# The events below are emitted only while a run has a watcher.


@dataclass(slots=True)
class InputsRead:
    step: str
    item: int | None
    inputs: Mapping[str, Any]
    item_value: Any = None


@dataclass(slots=True)
class ModelAsked:
    step: str
    item: int | None
    model: str
    system: str
    prompt: str
    attachments: Sequence[Attachment]


@dataclass(slots=True)
class ReplyGrew:
    """The next piece of a streamed reply or, when `whole`, all of a finished one."""

    step: str
    item: int | None
    text: str
    whole: bool = False


@dataclass(slots=True)
class Printed:
    step: str
    item: int | None
    output: str | Image


# These two are emitted only while a run is traced.


@dataclass(slots=True)
class Sending:
    step: str
    item: int | None
    model: str
    system: str
    prompt: str
    params: Mapping[str, Any]


@dataclass(slots=True)
class Received:
    step: str
    item: int | None
    text: str
    stop: str


Event = (
    RunStarted
    | RunDescribed
    | FunctionSeen
    | RunEnded
    | ChildStarted
    | StepStarted
    | StepEnded
    | RetryStarted
    | RoundStarted
    | ItemsCounted
    | ItemDrawn
    | ItemEnded
    | GateOpened
    | GateClosed
    | ModelCalled
    | ToolCalled
    | ToolBegun
    | Kept
    | Asked
    | Answered
    | Reused
    | RanAgain
    | SpendHeld
    | Flagged
    | Routed
    | Checked
    | Escalated
    | SinkFailed
    | InputsRead
    | ModelAsked
    | ReplyGrew
    | Printed
    | Sending
    | Received
)


def item_path(step: str, item: int | None) -> str:
    return step if item is None else f"{step}[{item}]"


def without_items(path: str) -> str:
    """`each[3]/check` as `each/check`."""
    return re.sub(r"\[\d+\]", "", path) if "[" in path else path
