"""Makes a step's function and inputs ready to travel. No provider's key goes along."""

import asyncio
import inspect
import random
from collections.abc import Callable, Collection, Iterable, Mapping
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
_NUMPYS = ("Generator", "RandomState")
_FOR_KEYS = "If the worker is to have it, pass it as an input with `secret: true`."
_FOR_OTHERS = "Make it inside the function, or use run_in: thread."


class _Refused(Exception):
    """Its arguments are the cause and the remedy."""


class Packer:
    def __init__(
        self, function: Callable[..., Any], keys: Collection[str], is_for_many: bool
    ) -> None:
        self._function = function
        self.is_for_many = is_for_many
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
        if self.is_for_many:
            # All that a first, lone item has counts as shared, until a second one shows otherwise.
            is_lone = self._parcel is None and len(items) == 1 and later is items[0]
            _refuse_random(() if self._parcel else code.texts_reached(self._function))
            _refuse_random(() if is_lone else shared.values())
        if self._parcel is None or len(shared) < len(self._shared):
            pickled = self._pickled((self._function, shared), shared)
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


def _refuse_random(shared: Iterable[Any]) -> None:
    for value in shared:
        kind = type(
            value.__self__ if inspect.isroutine(value) and hasattr(value, "__self__") else value
        )
        if kind is random.Random or (
            kind.__module__.startswith("numpy.random") and kind.__name__ in _NUMPYS
        ):
            raise StepFailure(
                "Its items share a random generator. Each worker would get a copy, and draw the "
                "same numbers. Make one inside the function, as with default_rng([SEED, index]).",
                Severity.FATAL,
            )
