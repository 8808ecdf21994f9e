"""Makes a step's function and inputs ready to travel. No provider's key goes along."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from agentic_nb.backends.orders import Parcel
from agentic_nb.backends.pickling import Pickled, dumps
from agentic_nb.engine.failures import summary_of
from agentic_nb.errors import Severity, StepFailure
from agentic_nb.store import code
from agentic_nb.threads import start_in_thread

Inputs = dict[str, Any]

_ABSENT = object()
_FOR_KEYS = "Have the worker read a key of its own, or pass it as an input with `secret: true`."
_FOR_OTHERS = "Make it inside the function, or use run_in: thread."


class _Refused(Exception):
    """Its arguments are the cause and the remedy."""


class Packer:
    def __init__(self, function: Callable[..., Any], keys: Collection[str]) -> None:
        self._function = function
        self._keys = [key.encode() for key in keys]
        self._shared: Inputs = {}
        self._parcel: tuple[Parcel, Mapping[str, Any]] | None = None
        self._in_turn = asyncio.Lock()

    async def pack(
        self, items: list[Inputs], later: Inputs
    ) -> tuple[Parcel, bytes, Mapping[str, Any]]:
        """With the futures that they name. A `later` item helps to tell what they all share."""
        async with self._in_turn:
            return await start_in_thread(partial(self._pack, items, later)).result()

    def _pack(self, items: list[Inputs], later: Inputs) -> tuple[Parcel, bytes, Mapping[str, Any]]:
        shared = {
            name: value
            for name, value in (self._shared if self._parcel else later).items()
            if all(item.get(name, _ABSENT) is value for item in items)
        }
        if self._parcel is None or len(shared) < len(self._shared):
            pickled = self._pickled(partial(self._function, **shared), shared)
            self._shared, self._parcel = shared, (Parcel(pickled.data), pickled.on_cluster)
        if shared:
            items = [{n: v for n, v in item.items() if n not in shared} for item in items]
        data, on_cluster = self._pickled(items, items[0])
        return self._parcel[0], data, {**self._parcel[1], **on_cluster}

    def _pickled(self, value: Any, inputs: Inputs) -> Pickled:
        try:
            return self._checked(value)
        except _Refused as refusal:
            cause, remedy = refusal.args
        parts = {f'Its input "{name}"': given for name, given in inputs.items()}
        reached = code.reach(self._function)
        parts |= {f"{n}, which it uses,": v for n, v in reached.items() if n != code.OWN_CODE}
        culprit = next((name for name, part in parts.items() if self._is_refused(part)), None)
        message = f"{culprit or 'Its function'} can't go to a worker: {cause}. {remedy}"
        raise StepFailure(message, Severity.FINAL)

    def _is_refused(self, value: Any) -> bool:
        try:
            self._checked(value)
        except _Refused:
            return True
        return False

    def _checked(self, value: Any) -> Pickled:
        try:
            pickled = dumps(value)
        except Exception as error:
            raise _Refused(summary_of(error), _FOR_OTHERS) from None
        if any(key in pickled.data for key in self._keys):
            raise _Refused("it holds a provider's key", _FOR_KEYS)
        return pickled
