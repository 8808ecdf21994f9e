"""A finished run as data that travels in a notebook. Whatever is read here is untrusted.

Events and values are JSON inside strings. Notebook tools sort keys and turn 1.0 into 1, which would
otherwise change them.
"""

import gzip
import json
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.events.kinds import Event, ItemsCounted, RunDescribed, RunStarted
from agentic_nb.events.status import Status
from agentic_nb.store import encoding
from agentic_nb.store.digests import hex_digest

FORMAT = 1
MOST_MB = 200

_MOST_ITEMS = 2_000_000


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    events: list[str]
    values: list[str]  # Large ones, which events name by their digest.

    @property
    def size(self) -> int:
        return sum(map(len, self.events)) + sum(map(len, self.values))

    def checksum(self) -> str:
        hashed = sha256()
        for line in (*self.events, *self.values):
            hashed.update(line.encode(errors="replace") + b"\n")
        return hashed.hexdigest()


class Record(BaseModel):
    """All but the body is a summary for other programs."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    format: int = FORMAT
    id: str = Field(pattern=r"^[0-9a-f]{12}$")
    name: str
    status: Status
    definition_hash: str
    started: float
    seconds: float
    packages: dict[str, str]
    models: list[str]
    usage: dict[str, int | float | None]
    has_data: bool
    checksum: str
    body: Body | None = None
    file: str | None = Field(default=None, pattern=r"^[\w-]+\.json\.gz$")  # Which has the body.

    def moved_to(self, folder: Path) -> "Record":
        """Never over another's file: a saved notebook may still name that."""
        assert self.body
        stem = re.sub(r"[^A-Za-z0-9_-]", "_", self.name)[:50]
        file = folder / f"{stem}-{self.id}-{self.checksum[:6]}.json.gz"
        file.write_bytes(gzip.compress(self.body.model_dump_json().encode(), 3, mtime=0))
        return self.model_copy(update={"body": None, "file": file.name})


class Shelf(dict[str, bytes]):
    """A record's large values."""

    def put_value(self, run: str, data: bytes) -> str:
        self[name := hex_digest(data)] = data
        return name

    def value(self, name: str) -> bytes:
        return self[name]


@dataclass(frozen=True, slots=True)
class Found:
    """A record, and where it was."""

    record: Record
    path: Path
    place: str

    @classmethod
    def of(cls, data: Any, path: Path, place: str) -> "Found":
        version = data.get("format") if isinstance(data, dict) else None
        if type(version) is int and version > FORMAT:
            message = f"its record has format {version}, and this program reads up to {FORMAT}."
            raise WorkflowError(Problem(message, "Upgrade agentic-nb.", place))
        try:
            if version != FORMAT:
                raise damaged(place, "it has no format version")
            return cls(Record.model_validate(data), path, place)
        except ValidationError as error:
            fault = error.errors()[0]
            field = ".".join(map(str, fault["loc"]))[:100]
            raise damaged(place, f"{field}: {fault['msg']}") from None

    def open(self) -> tuple[Sequence[Event], Shelf]:
        body = self.record.body or self._body_in_file()
        if body.size > MOST_MB * 2**20:
            raise too_large(self.place)
        if body.checksum() != self.record.checksum:
            raise damaged(self.place, "its checksum doesn't match")
        try:
            events = list(map(encoding.decode_one, body.events))
        except (ValueError, LookupError, TypeError, RecursionError):
            raise damaged(self.place, "an event can't be read") from None
        if [type(event) for event in events[:1]] != [RunStarted] or not any(
            type(event) is RunDescribed for event in events
        ):
            raise damaged(self.place, "it has no beginning")
        if sum(abs(e.total) for e in events if type(e) is ItemsCounted) > _MOST_ITEMS:
            raise damaged(self.place, f"it claims over {_MOST_ITEMS:,} items")
        shelf = Shelf()
        for value in body.values:
            shelf.put_value("", value.encode(errors="replace"))
        return events, shelf

    def _body_in_file(self) -> Body:
        if (name := self.record.file) is None:
            raise damaged(self.place, "it has no events")
        # Plain papermill doesn't tell a kernel where the notebook goes.
        file = next(filter(Path.is_file, (self.path.with_name(name), Path(name))), None)
        if file is None:
            message = f"its record is in {name}, which is not beside it."
            raise WorkflowError(Problem(message, "Copy that file along with it.", self.place))
        try:
            with gzip.open(file) as stream:
                text = stream.read(2 * MOST_MB * 2**20)  # Quotes inside strings take more room.
                if stream.read(1):
                    raise too_large(self.place)
            return Body.model_validate(json.loads(text))
        except (OSError, EOFError, ValueError, RecursionError, zlib.error):
            raise damaged(self.place, f"{name} can't be read") from None


def damaged(place: str, reason: str) -> WorkflowError:
    remedy = "Take the file from where it was made, or run the workflow again."
    return WorkflowError(Problem(f"its record is damaged: {reason}.", remedy, place))


def too_large(place: str) -> WorkflowError:
    remedy = "Record a run over fewer rows."
    return WorkflowError(
        Problem(f"it is over the limit of {MOST_MB} MB for a record.", remedy, place)
    )
