"""Digests of content: equal for equal values in any process, and different otherwise."""

import asyncio
import contextlib
import copyreg
import marshal
import sys
import types
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any

from xxhash import xxh3_128

from agentic_nb.spec.text import SCALARS
from agentic_nb.store import arrays, code
from agentic_nb.store.packing import TooLarge
from agentic_nb.threads import start_in_thread

SMALL = 2000  # Values. So many can be digested on the event loop.

_NUMBERS = frozenset({int, float, bool, type(None)})
_LONG_TEXT = 20_000
_SLICE = 50
_REMEMBERED = 64
_ARRAY_SLICE = 2**20
_MOST_WORK = 100_000_000  # A list can hold the same list twice, forty times over.
_STREAMS = (types.GeneratorType, types.AsyncGeneratorType, map, filter, zip, enumerate)
_QUICK_MODULES = ("datetime", "decimal", "pathlib", "uuid", "zoneinfo")


class Opaque(Exception):
    """Its message says what can't be compared."""


def plain_bytes(value: Any) -> bytes | None:
    """One spelling for a few built-in values, and None for anything else. It is never read back."""
    parts = [value]
    for part in parts:
        kind = type(part)
        if kind is str:
            if len(part) > _LONG_TEXT:
                return None
        elif kind not in _NUMBERS:
            if kind is not dict and kind is not list and kind is not tuple:
                return None
            if len(parts) + len(part) > SMALL:
                return None
            parts += part
            if kind is dict:
                parts += part.values()
    return marshal.dumps(value, 2)  # Later versions spell a shared object unlike its equal.


def hex_digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def digest(value: Any, is_strict: bool = True, work: int = _MOST_WORK) -> str:
    """Raises `TooLarge` beyond so much `work`, if that is given.

    What has no content to compare, such as a connection, raises `Opaque` if `is_strict`, and
    otherwise counts by its type alone.
    """
    try:
        return _Digester(is_strict, work).of(value).hex()[:32]
    except (TooLarge, RecursionError):
        if work < _MOST_WORK:
            raise TooLarge from None
        raise Opaque("it is too large or too deep") from None


def loose_digest(value: Any) -> str | None:
    try:
        return digest(value, is_strict=False)
    except Opaque:
        return None


async def digest_each(
    values: Mapping[str, Any], is_strict: bool, batch: dict[Any, Any] | None
) -> dict[str, str]:
    """A large value is digested off the loop, and once for all the items of a `batch`."""
    digests, recent = {}, {} if batch is None else batch.setdefault(digest_each, {})
    for name, value in values.items():
        try:
            digests[name] = await _digest_anywhere(value, is_strict, recent)
        except Opaque as opaque:
            raise Opaque(f'its input "{name}" can\'t be compared: {opaque}') from None
    return digests


async def _digest_anywhere(value: Any, is_strict: bool, recent: dict[Any, Any]) -> str:
    if (entry := recent.pop((id(value), is_strict), None)) is None:
        with contextlib.suppress(TooLarge):
            return digest(value, is_strict, SMALL)
        job = start_in_thread(lambda: digest(value, is_strict))
        entry = value, asyncio.ensure_future(job.result())  # The value, so its id isn't reused.
    recent[id(value), is_strict] = entry
    if len(recent) > _REMEMBERED:
        del recent[next(iter(recent))]
    return str(await asyncio.shield(entry[1]))


def fingerprint(function: Any, is_strict: bool) -> dict[str, str]:
    """A digest of each thing that a function's result depends on, by name."""
    parts = {}
    for name, value in code.reach(function).items():
        try:
            parts[name] = digest(value, is_strict)
        except Opaque as opaque:
            if is_strict:
                raise Opaque(f"{name} can't be compared: {opaque}") from None
    return parts


class _Digester:
    def __init__(self, is_strict: bool, work: int) -> None:
        self._is_strict = is_strict
        self._work = work
        self._open_objects = 0
        self._within: dict[int, int] = {}  # How deep each is, for what contains itself.
        self._code: dict[int, bytes] = {}

    def of(self, value: Any) -> bytes:
        if (plain := plain_bytes(value)) is not None:
            self._spend(1 + len(plain) // 20)
            return sha256(plain).digest()
        if id(value) in self._within:
            return b"%d up" % (len(self._within) - self._within[id(value)])
        if id(value) in self._code:
            return self._code[id(value)]
        self._spend(10)
        self._within[id(value)] = len(self._within)
        try:
            hashed = sha256(type(value).__qualname__.encode() + b":")
            for piece in self._pieces(value):
                hashed.update(piece)
        finally:
            del self._within[id(value)]
        if code.is_code(value):
            self._code[id(value)] = hashed.digest()
        return hashed.digest()

    def _pieces(self, value: Any) -> Iterator[bytes]:
        kind = type(value)
        if kind is str or kind is bytes:
            self._spend(len(value) // 100)
            for start in range(0, len(value), _ARRAY_SLICE):
                part = value[start : start + _ARRAY_SLICE]
                yield part.encode(errors="surrogatepass") if kind is str else part
        elif kind is list or kind is tuple or kind is dict:
            self._require(len(value))
            yield from self._entries(list(value.items()) if kind is dict else value)
        elif kind is set or kind is frozenset:
            yield from sorted(map(self.of, value))
        elif kind is arrays.Cells:
            self._require(len(value.source))
            yield from map(self._chunk, value.chunks())
        elif arrays.is_array(value) and not value.dtype.hasobject:
            yield self._array(value)
        elif arrays.is_polars(value):
            yield self.of(arrays.polars_parts(value))
        elif kind is code.Doubt:
            if self._is_strict:
                raise Opaque(value.reason)
        elif code.is_code(value):
            yield self.of(code.parts_of(value))
        elif parts := arrays.dismantle(value):
            yield self.of(parts)
        elif kind.__name__ == "LazyFrame" and self._is_strict:
            raise Opaque("a LazyFrame reads its data only later")
        elif isinstance(value, _STREAMS):
            raise Opaque(f"a {kind.__name__} can be read only once")
        else:
            yield self._object(value)

    def _entries(self, entries: Any) -> Iterator[bytes]:
        if len(entries) <= _SLICE:
            return map(self.of, entries)
        return (self.of(entries[n : n + _SLICE]) for n in range(0, len(entries), _SLICE))

    def _chunk(self, cells: Any) -> bytes:
        if type(cells) is not list or not SCALARS.issuperset(map(type, cells)):
            return self.of(cells)
        hashed = xxh3_128()
        for start in range(0, len(cells), _SLICE):
            hashed.update(marshal.dumps(cells[start : start + _SLICE], 2))
        return hashed.digest()

    def _array(self, array: Any) -> bytes:
        numpy = sys.modules["numpy"]
        self._require(array.nbytes // 500)
        # Ten times as fast as SHA-256, and arrays can be gigabytes.
        hashed = xxh3_128(f"{array.dtype} {array.shape}".encode())
        flags = ["external_loop", "buffered", "zerosize_ok"]
        for part in numpy.nditer(array, flags, buffersize=_ARRAY_SLICE, order="C"):
            hashed.update(numpy.ascontiguousarray(part).view("u1"))
        return hashed.digest()

    def _object(self, value: Any) -> bytes:
        self._open_objects += 1
        try:
            return self.of(self._state(value))
        except (TooLarge, RecursionError):
            raise
        except Exception as error:  # Taking the user's object apart runs its code.
            if self._is_strict or self._open_objects > 1:
                reason = f"it holds a {type(value).__name__}"
                raise Opaque(error if isinstance(error, Opaque) else reason) from None
        finally:
            self._open_objects -= 1
        # The rest of a client is its buffers and clocks, which are never the same twice.
        return self.of(type(value))

    def _state(self, value: Any) -> Any:
        """What a pickle of it would hold."""
        if self._work < _MOST_WORK // 2:  # Who knows how long this takes, so not on the loop.
            self._require(0 if type(value).__module__ in _QUICK_MODULES else _MOST_WORK)
        reduce = copyreg.dispatch_table.get(type(value))
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return reduced, getattr(value, "__wrapped__", None)
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _spend(self, work: int) -> None:
        self._require(work)
        self._work -= work

    def _require(self, work: int) -> None:
        if work > self._work:
            raise TooLarge
