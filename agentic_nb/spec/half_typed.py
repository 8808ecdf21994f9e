"""What can be told of a workflow while it is being typed, and so is seldom valid YAML."""

import contextlib
import re
from collections.abc import Iterator
from itertools import count

import yaml

from agentic_nb.spec import limits
from agentic_nb.spec.syntax import EXPRESSION

Path = tuple[str | int, ...]

_CURSOR = "\ue000"
_ENDINGS = ("", ": x", '"', "'")  # One of these ends whatever the cursor is in.


class HalfTyped:
    def __init__(self, before: str, after: str) -> None:
        """The text before the word at the cursor, and that after it."""
        self.path: Path = ()  # Of the value at the cursor, or of the mapping whose key it is.
        self.is_key = False
        other_lines = before.rpartition("\n")[0] + "".join(after.partition("\n")[1:])
        self._texts = dict(_texts(other_lines))
        for ending in _ENDINGS:
            for path, text in _texts(before + _CURSOR + ending):
                self.is_key = _CURSOR in str(path[-1:] and path[-1])
                if self.is_key or _CURSOR in text:
                    self.path = path[:-1] if self.is_key else path
                    return
                self._texts[path] = text

    def text_at(self, *path: str | int) -> str:
        return self._texts.get(path, "")

    def keys_at(self, *path: str | int) -> list[str]:
        return [p[-1] for p in self._texts if p and p[:-1] == path and isinstance(p[-1], str)]

    @property
    def steps(self) -> dict[str, Path]:
        named = (p for p in self._texts if p[:1] == ("steps",) and p[2:] == ("name",))
        return {self._texts[path]: path[:2] for path in named}


def _texts(text: str) -> Iterator[tuple[Path, str]]:
    """Each key and each scalar with its path, up to the first fault."""
    text = EXPRESSION.sub(lambda match: "$" + re.sub(r"[^\w.]", " ", match[1]), text)
    text = yaml.reader.Reader.NON_PRINTABLE.sub(" ", text)
    above: list[tuple[Path, Iterator[int] | None]] = []  # A list counts its entries.
    path: Path | None = ()  # None where a key is next.
    with contextlib.suppress(yaml.YAMLError, ValueError):
        for event in yaml.parse(text, yaml.CBaseLoader):
            if len(above) > limits.NESTING:
                return
            if isinstance(event, yaml.CollectionEndEvent):
                above.pop()
            elif not isinstance(event, yaml.NodeEvent):
                continue
            elif path is None:
                if isinstance(event, yaml.CollectionStartEvent):
                    return
                yield (path := (*above[-1][0], getattr(event, "value", ""))), ""
                continue
            elif isinstance(event, yaml.CollectionStartEvent):
                above.append(
                    (path, count() if isinstance(event, yaml.SequenceStartEvent) else None)
                )
            else:
                yield path, getattr(event, "value", "")
            parent, positions = above[-1] if above else ((), None)
            path = (*parent, next(positions)) if positions else None if above else ()
