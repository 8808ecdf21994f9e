"""A worker's side: calls the function for each item of an order."""

import asyncio
import contextlib
import copy
import inspect
import sys
import threading
from collections.abc import Callable, Coroutine
from time import perf_counter
from typing import Any

from xxhash import xxh3_128_hexdigest

from agentic_nb.backends.on_cluster import Stayed
from agentic_nb.backends.orders import Kept, Order, Parcel, Reply, Result, Tell
from agentic_nb.backends.pickling import dumps_reply, loads
from agentic_nb.backends.prints import Prints, diverting_prints
from agentic_nb.errors import Severity, StepFailure

_LONGEST_SECONDS = 0.5  # After this an order's other items go back, for any worker to take.
_ATOMS = frozenset({str, bytes, int, float, bool, type(None)})
_LARGE_BYTES = 1_000_000


class Work:
    def __init__(self, parcel: Parcel, order: Order, kept: Kept, tell: Tell) -> None:
        self.ended = threading.Event()
        self._parcel = parcel
        self._order = order
        self._kept = kept
        self._tell = tell
        self._is_halted = False
        self._task: asyncio.Task[Any] | None = None

    def do(self) -> Reply:
        try:
            function, shared = self._parcel.open(self._kept)
            started = perf_counter()
            with diverting_prints():
                items = loads(self._order.items, self._kept)
                results = self._results(function, [shared | item for item in items])
            kept = self._keep(results) if self._order.keeping is not None else None
            return Reply(_sendable(results), perf_counter() - started, kept)
        except StepFailure as error:
            return Reply(dumps_reply([_failed(error)]), _LONGEST_SECONDS)
        except Exception as error:
            message = f"A worker can't load the function or its inputs: {_summary(error)}"
            remedy = "It needs the packages that they use, and the same version of Python."
            failed = _failed(StepFailure(f"{message}. {remedy}", Severity.FINAL))
            return Reply(dumps_reply([failed]), _LONGEST_SECONDS)
        finally:
            self.ended.set()

    def halt(self) -> None:
        """From any thread. A function that is not async runs on to its end."""
        self._is_halted = True
        if task := self._task:
            with contextlib.suppress(RuntimeError):  # It has just ended.
                task.get_loop().call_soon_threadsafe(task.cancel)

    def _results(self, function: Callable[..., Any], items: list[dict[str, Any]]) -> list[Result]:
        results: list[Result] = []
        due = perf_counter() + _LONGEST_SECONDS
        if self._order.is_timed:
            self._tell(0, 0, [])
        for position, inputs in enumerate(items):
            started = perf_counter()
            with Prints(position, self._tell) as prints:
                try:
                    own = _copied(inputs) if self._order.is_one_of_many else inputs
                    value, failure = function(**own), None
                    if inspect.iscoroutine(value):
                        value, failure = asyncio.run(self._awaited(value))
                except BaseException as error:
                    value, failure = _failed(error)[:2]
            now = perf_counter()
            results.append(Result(value, failure, prints, now - started))
            if (failure and self._order.stops_at_failure) or self._is_halted or now > due:
                break
        return results

    async def _awaited(self, coroutine: Coroutine[Any, Any, Any]) -> tuple[Any, Any]:
        self._task = asyncio.current_task()
        try:
            return await coroutine, None
        except BaseException as error:  # Here, so that the traceback has none of asyncio's frames.
            return _failed(error)[:2]

    def _keep(self, results: list[Result]) -> bytes | None:
        """Also a small one, since this may be a lost result that is being made again."""
        from agentic_nb.spec.outputs import outputs_of

        (result,) = results
        if result.failure:
            return None
        try:
            outputs = dict(outputs_of(self._order.keeping or {}, result.value))
            kept = dumps_reply((result.value, outputs))
        except Exception:  # It goes back, and fails as any other result would.
            return None
        if len(kept) >= _LARGE_BYTES:
            fields = tuple(name for name in outputs if isinstance(name, str))
            stayed = Stayed(
                xxh3_128_hexdigest(kept), len(kept), type(result.value).__name__, fields
            )
            results[0] = result._replace(value=stayed)
        return kept


def _copied(inputs: dict[str, Any]) -> dict[str, Any]:
    """Or what one item changed would reach just those that happened to share its worker."""
    return {name: v if type(v) in _ATOMS else _copy_of(v) for name, v in inputs.items()}


def _copy_of(value: Any) -> Any:
    pandas = sys.modules.get("pandas")
    copies_on_write = pandas and not pandas.__version__.startswith(("1.", "2."))
    if pandas and copies_on_write and isinstance(value, pandas.DataFrame):
        return value.copy(deep=False)
    return copy.deepcopy(value)


def _sendable(results: list[Result]) -> bytes:
    try:
        return dumps_reply(results)
    except Exception:
        return dumps_reply([_checked(result) for result in results])


def _checked(result: Result) -> Result:
    try:
        dumps_reply(result.value)
    except Exception as error:
        message = f"Its result can't be sent back from the worker: {_summary(error)}."
        remedy = "Return plain data, such as a list in place of a generator."
        failure = _failed(StepFailure(f"{message} {remedy}", Severity.FINAL)).failure
        return result._replace(value=None, failure=failure)
    return result


def _failed(error: BaseException) -> Result:
    from agentic_nb.engine.failures import bare_failure  # Most workers never pay for this import.

    return Result(None, bare_failure(error), [], 0)


def _summary(error: Exception) -> str:
    from agentic_nb.engine.failures import summary_of

    return summary_of(error).removesuffix(".")
