"""What a server and its workers say to each other, as lines of JSON."""

from typing import Any, Literal, NotRequired, TypedDict

# To a worker: ["order", Order], ["cancel", ID] and ["ping", ID].
# From one: ["ready"], ["began", ID], ["text", ID, TEXT], ["measured", […]], ["done", ID, Ending].
# "stale" and "busy" hand an order back. A text of null voids those before it. A ping is "done".


class Work(TypedDict):
    kind: Literal["run", "evaluation", "grade"]
    target: str  # A run's id. For an evaluation, a workflow's name.
    options: dict[str, Any]
    inputs: NotRequired[dict[str, Any]]
    files: NotRequired[dict[str, str]]  # The inputs that are datasets.
    dataset: NotRequired[Any]  # Rows, or a file.
    streams: NotRequired[bool]


class Order(Work):
    id: str
    settings: dict[str, Any]
    trace: dict[str, str]


class Ending(TypedDict, total=False):
    """Empty if the worker died."""

    status: str
    result: Any
    is_elsewhere: bool  # Another process has taken the run up.
    problems: list[dict[str, Any]]  # It was refused.
