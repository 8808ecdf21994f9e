"""Pickles between this process and its own workers. The user's code travels in them."""

import contextlib
import functools
import io
import pickle
import sys
import threading
import types
import weakref
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import cloudpickle

from agentic_nb.backends.on_cluster import OnCluster, as_it_was, kept_value, part_of
from agentic_nb.store.code import is_own

_CACHED = type(functools.cache(id))
_registering = threading.RLock()  # What cloudpickle sends by value is one list for the process.
_classes_sent: weakref.WeakSet[type] = weakref.WeakSet()


class Pickled(NamedTuple):
    data: bytes
    on_cluster: Mapping[str, Any]  # The futures of the values that it only names, by digest.


def dumps(value: Any) -> Pickled:
    """The user's modules go by value: a worker may lack the file, or have a newer one."""
    with io.BytesIO() as file, _registering, contextlib.ExitStack() as undo:
        pickler = _Pickler(file, undo)
        pickler.dump(value)
        return Pickled(file.getvalue(), pickler.on_cluster)


def dumps_reply(value: Any) -> bytes:
    data: bytes = cloudpickle.dumps(value)
    return data


def loads(data: bytes, kept: Mapping[str, bytes | None] | None = None) -> Any:
    return _Unpickler(data, kept or {}).load()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, undo: contextlib.ExitStack) -> None:
        super().__init__(file)
        self.on_cluster: dict[str, Any] = {}
        self._undo = undo

    def reducer_override(self, value: Any) -> Any:
        if type(value) is OnCluster:
            self.on_cluster[value.stayed.digest] = value.future
        elif type(value) is _CACHED and is_own(value.__wrapped__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        elif isinstance(value, type | types.FunctionType | types.ModuleType) and is_own(value):
            self._by_value(value)
        return super().reducer_override(value)

    def _by_value(self, value: Any) -> None:
        if isinstance(value, type):
            _classes_sent.add(value)
        name = value.__name__ if isinstance(value, types.ModuleType) else value.__module__
        module = sys.modules.get(name)
        is_source = str(getattr(module, "__file__", "")).endswith(".py")
        if is_source and name not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self._undo.callback(cloudpickle.unregister_pickle_by_value, module)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, kept: Mapping[str, bytes | None]) -> None:
        super().__init__(io.BytesIO(data))
        self._kept = kept
        self._opened: dict[str, Any] = {}

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if found is kept_value:
            return self._kept_value
        return functools.partial(_unless_sent, found) if name == "_class_setstate" else found

    def _kept_value(self, digest: str, field: str | None) -> Any:
        if digest not in self._opened:
            self._opened[digest] = loads(as_it_was(self._kept[digest], digest))
        return part_of(self._opened[digest], field)


def _unless_sent(set_state: Callable[[type, Any], Any], kind: type, state: Any) -> None:
    """cloudpickle would overwrite the methods of the user's class with the worker's copies."""
    if kind not in _classes_sent:
        set_state(kind, state)
