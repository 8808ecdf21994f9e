"""A result that has stayed on a Dask cluster."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from agentic_nb.errors import StepFailure


class Stayed(NamedTuple):
    """What a worker tells of a result that it keeps."""

    digest: str
    size: int
    kind: str
    fields: tuple[str, ...]


class OnCluster:
    """The cluster keeps the value for as long as this object lives."""

    __slots__ = ("field", "future", "stayed")

    def __init__(self, future: Any, stayed: Stayed, field: str | None = None) -> None:
        self.future = future
        self.stayed = stayed
        self.field = field

    @property
    def outputs(self) -> Mapping[str, "OnCluster"]:
        return {name: OnCluster(self.future, self.stayed, name) for name in self.stayed.fields}

    def fetch(self) -> Any:
        """Brings the value here."""
        from agentic_nb.backends.pickling import loads

        return part_of(loads(self.future.result().kept), self.field)

    def __reduce__(self) -> tuple[Any, ...]:
        return kept_value, (self.stayed.digest, self.field)

    def __repr__(self) -> str:
        whole = f"{self.stayed.kind} of {self.stayed.size / 1e6:,.1f} MB on the cluster"
        return f"<{self.field}, in a {whole}>" if self.field else f"<{whole}>"


def part_of(kept: tuple[Any, Mapping[str, Any]], field: str | None) -> Any:
    result, outputs = kept
    return result if field is None else outputs[field]


def kept_value(digest: str, field: str | None) -> Any:
    """A name in pickles. A worker that has the value puts its own lookup in its place."""
    raise StepFailure("This value stayed on a Dask cluster. Call .fetch() on it to bring it here.")
