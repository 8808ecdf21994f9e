"""A result that has stayed on a Dask cluster."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from xxhash import xxh3_128_hexdigest

from agentic_nb.errors import Problem, Severity, StepFailure, WorkflowError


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

        try:
            kept = self.future.result().kept
        except Exception as error:
            message = f"The cluster no longer has this value ({type(error).__name__})."
            raise WorkflowError(Problem(message, "Resume the run to make it again.")) from None
        return part_of(loads(as_it_was(kept, self.stayed.digest)), self.field)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"This is a handle, with no {name}. Its .fetch() gives the value.")

    def __array__(self, *arguments: Any, **options: Any) -> Any:
        raise TypeError("This is a handle. Its .fetch() gives the value.")

    def __reduce__(self) -> tuple[Any, ...]:
        return kept_value, (self.stayed.digest, self.field)

    def __repr__(self) -> str:
        whole = f"{self.stayed.kind} of {self.stayed.size / 1e6:,.1f} MB on the cluster"
        return f"<{self.field}, in a {whole}>" if self.field else f"<{whole}>"


def as_it_was(kept: bytes | None, digest: str) -> bytes:
    """Dask makes a lost result again, and another step may have read the first."""
    if kept is None or xxh3_128_hexdigest(kept) != digest:
        raise StepFailure(
            "A result was lost with its Dask worker, and came out otherwise the second time. "
            "Resume the run, so that all its readers get the same.",
            Severity.FINAL,
        )
    return kept


def part_of(kept: tuple[Any, Mapping[str, Any]], field: str | None) -> Any:
    result, outputs = kept
    return result if field is None else outputs[field]


def kept_value(digest: str, field: str | None) -> Any:
    """A name in pickles. A worker that has the value puts its own lookup in its place."""
    raise StepFailure("This value stayed on a Dask cluster. Call .fetch() on it to bring it here.")
