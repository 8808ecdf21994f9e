"""A workflow with its children and prompt files, as a run keeps it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from agentic_nb.spec import limits
from agentic_nb.spec.document import Report, Source
from agentic_nb.spec.text import to_data
from agentic_nb.spec.yaml_reader import read_yaml
from agentic_nb.store.packing import Inexact, Packer, TooLarge, unpack


def part_name(kind: str, name: str, caller: Source) -> str:
    """The same name can mean another file in another folder."""
    return f'the {kind} "{name}"\n{caller.path.parent if caller.path else ""}'


@dataclass
class Snapshot:
    root: Source
    parts: dict[str, Source] = field(default_factory=dict)
    loss: str | None = None  # Why it is good only for looking at.

    @cached_property
    def text(self) -> str:
        sources = {"": self.root} | self.parts
        packed = {
            name: [self._packed(s.content), s.path and str(s.path)] for name, s in sources.items()
        }
        return json.dumps({"sources": packed, "loss": self.loss})

    @classmethod
    def read(cls, text: str, loss: str | None, namespace: Mapping[str, Any]) -> "Snapshot":
        data = json.loads(text)
        sources = {
            name: Source(unpack(content), namespace, path and Path(path))
            for name, (content, path) in data["sources"].items()
        }
        return cls(sources.pop(""), sources, loss or data["loss"])

    def changes_since(self, earlier: "Snapshot") -> Iterator[str]:
        if self.root.content != earlier.root.content:
            yield from _changed_keys(_data(earlier.root), _data(self.root))
        for name in self.parts.keys() & earlier.parts.keys():
            if self.parts[name].content != earlier.parts[name].content:
                yield f"{name.splitlines()[0]} changed"

    def _packed(self, content: str | Mapping[str, Any]) -> Any:
        room = 20 * limits.FILE_CHARACTERS
        try:
            return Packer(room, lambda data: False).pack(content)
        except (Inexact, TooLarge):
            self.loss = "it has Python objects in it"
            return Packer(room, lambda data: False).pack(to_data(content))


def _data(source: Source) -> Any:
    content = source.content
    return read_yaml(content, "", Report()).data if isinstance(content, str) else to_data(content)


def _changed_keys(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    old, new = ({step["name"]: step for step in data["steps"]} for data in (before, after))
    for name in new | old:
        if old.get(name) != new.get(name):
            verb = "was added" if name not in old else "changed" if name in new else "was removed"
            yield f'step "{name}" {verb}'
    for key in {**after, **before}:
        if key != "steps" and not key.startswith("_") and before.get(key) != after.get(key):
            yield f"`{key}` changed"
