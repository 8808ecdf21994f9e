"""Keeps secrets out of errors and views."""

import html
import json
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from agentic_nb.spec.text import alike, map_text, to_data

MARK = "[redacted]"

_TELLING_START = 12
_SHORTEST_KEY = 8  # Anything shorter is a local server's dummy, such as "none".
SHORTEST_SURE_KEY = 16  # Dummies such as "anything" are also words that data may well use.


class Redactor:
    def __init__(self) -> None:
        self._spellings: list[str] = []
        self._sure: list[str] = []
        self.has_secrets = False

    def add_keys(self, keys: Iterable[str]) -> None:
        for key in keys:
            if len(key) >= _SHORTEST_KEY:
                self.add(key, is_sure=len(key) >= SHORTEST_SURE_KEY)

    def add(self, secret: Any, is_sure: bool = True) -> None:
        """Hides a text or a number, or every one inside a list or a mapping."""
        spellings = set()
        for text in set(_leaves(to_data(secret))) - {MARK}:
            once = _escaped(text)
            spellings |= {text, text.strip(), quote(text, safe="", errors="replace")}
            spellings |= {html.escape(text), html.escape(text, quote=False)}
            spellings |= once.union(*map(_escaped, once))  # JSON inside JSON is escaped twice.
        self._spellings = _longest_first(spellings.union(self._spellings))
        self.has_secrets = bool(self._spellings)
        if is_sure:
            self._sure = _longest_first(spellings.union(self._sure))

    def __call__(self, text: str) -> str:
        return _without(self._spellings, text)

    def in_data(self, data: Any) -> Any:
        """A table can have millions of cells, so JSON data is first searched as one text."""
        whole = json.dumps(data) if self.has_secrets else ""
        is_there = any(json.dumps(spelling)[1:-1] in whole for spelling in self._spellings)
        return map_text(data, self) if is_there else data

    def surely(self, text: str) -> str:
        """For data, not views: it leaves what may be only a dummy key."""
        return _without(self._sure, text)

    def even_if_cut(self, text: str) -> str:
        """For what other code has displayed, which may have shortened a secret."""
        text = self.surely(text)
        for spelling in (each for each in self._sure if len(each) > _TELLING_START):
            first, *others = text.split(spelling[:_TELLING_START])
            rest = spelling[_TELLING_START:]
            text = MARK.join([first, *(part[alike(rest, part) :] for part in others)])
        return text

    def unfinished(self, text: str) -> str:
        """For text that is still arriving, and may end in the first part of a secret."""
        text = self(text)
        starts = (s[:length] for s in self._spellings for length in range(1, min(len(s), 500)))
        return text.removesuffix(max(filter(text.endswith, starts), key=len, default=""))


def _escaped(text: str) -> set[str]:
    as_bytes = repr(text.encode(errors="replace"))[1:]
    forms = (repr(text), as_bytes, json.dumps(text), json.dumps(text, ensure_ascii=False))
    return {form[1:-1] for form in forms}


def _longest_first(spellings: Iterable[str]) -> list[str]:
    """One secret may contain another."""
    return sorted(filter(str.strip, spellings), key=len, reverse=True)


def _without(spellings: list[str], text: str) -> str:
    for spelling in spellings:
        text = text.replace(spelling, MARK)
    return text


def _leaves(data: Any) -> list[str]:
    if isinstance(data, dict | list):
        entries = data.values() if isinstance(data, dict) else data
        return [leaf for entry in entries for leaf in _leaves(entry)]
    return [] if data is None or isinstance(data, bool) else [str(data)]
