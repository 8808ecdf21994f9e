"""A workflow with its children and prompt files, as a run keeps it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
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

    @cached_property
    def hash(self) -> str:
        """The same wherever its files are, and in a file as in a cell."""
        contents = (source.content for source in (self.root, *self.parts.values()))
        texts = [each.strip() if isinstance(each, str) else to_data(each) for each in contents]
        return sha256(json.dumps(texts).encode()).hexdigest()

    def portable(self) -> "Snapshot":
        """With paths that say nothing of this machine."""
        sources = (self.root, *self.parts.values())
        folders = dict.fromkeys(str(source.path.parent) for source in sources if source.path)
        aliases = {"": ""} | {folder: f"folder{n}" for n, folder in enumerate(folders)}

        def moved(source: Source) -> Source:
            path = source.path and Path(aliases[str(source.path.parent)], source.path.name)
            return replace(source, path=path)

        parts = {}
        for name, source in self.parts.items():
            part, _, folder = name.rpartition("\n")
            parts[f"{part}\n{aliases[folder]}"] = moved(source)
        return Snapshot(moved(self.root), parts, self.loss)

    @classmethod
    def read(cls, text: str, loss: str | None, namespace: Mapping[str, Any]) -> "Snapshot":
        data = json.loads(text)
        sources = {
            name: Source(unpack(content, []), namespace, path and Path(path))
            for name, (content, path) in data["sources"].items()
        }
        return cls(sources.pop(""), sources, loss or data["loss"])

    def outline(self) -> dict[str, Any]:
        """Its keys, steps, children and prompt files, by what a message calls them."""
        data = _data(self.root)
        keys = {f"`{k}`": v for k, v in data.items() if k not in ("name", "steps") and k[:1] != "_"}
        steps = {f'step "{step["name"]}"': step for step in data["steps"]}
        parts = {name.splitlines()[0]: to_data(part.content) for name, part in self.parts.items()}
        return steps | keys | parts

    def changes_since(self, earlier: "Snapshot") -> Iterator[str]:
        if self.hash != earlier.hash:
            old, new = earlier.outline(), self.outline()
            for name in (name for name in new | old if old.get(name) != new.get(name)):
                is_step = name.startswith("step")
                verb = (
                    "was added" if name not in old else "changed" if name in new else "was removed"
                )
                yield f"{name} {verb if is_step else 'changed'}"

    def _packed(self, content: str | Mapping[str, Any]) -> Any:
        room = 20 * limits.FILE_CHARACTERS
        try:
            return Packer(room, lambda data: False).pack(content)
        except (Inexact, TooLarge):
            self.loss = "it has Python objects in it"
            return Packer(room, lambda data: False).pack(to_data(content))


def _data(source: Source) -> Any:
    content = source.content
    return to_data(read_yaml(content, "", Report()).data if isinstance(content, str) else content)
