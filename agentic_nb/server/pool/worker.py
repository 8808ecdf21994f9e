"""A worker process. It carries out several runs at once, in the folder that it was started in."""

import asyncio
import contextlib
import json
import os
import sys
import threading
from concurrent import futures
from pathlib import Path
from typing import IO, Any

from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.runtime.run import RunFailed
from agentic_nb.server.pool.carrying_out import carry_out
from agentic_nb.server.pool.orders import Ending, Order
from agentic_nb.spec.text import to_data
from agentic_nb.store.base import InUse
from agentic_nb.telemetry.context import log
from agentic_nb.telemetry.metrics import Measurement, Metrics

_SECONDS_BETWEEN_MEASUREMENTS = 0.25
_SECONDS_TO_TAKE, _SECONDS_TO_LEAVE = 1, 5


class Worker:
    def __init__(self, orders: IO[bytes], reports: IO[bytes]) -> None:
        self._orders, self._reports = orders, reports
        self._loop = asyncio.get_running_loop()
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._measured: list[Measurement] = []
        self._code = _OwnCode()
        self._dismissed = asyncio.Event()

    async def serve(self) -> None:
        Metrics.forward = self._measure
        threading.Thread(target=self._listen, daemon=True).start()
        self._send("ready")
        await self._dismissed.wait()

    def _listen(self) -> None:
        """It ends with the server, even while a step blocks the loop. Its runs can be resumed."""
        for line in self._orders:
            with contextlib.suppress(ValueError):  # The server died in the middle of it.
                kind, content = json.loads(line)
                if kind == "order":
                    self._offer(content)
                else:
                    self._loop.call_soon_threadsafe(self._take, kind, content)
        if not self._tasks:  # Exiting properly sends the last spans, and closes the user's files.
            self._loop.call_soon_threadsafe(self._dismissed.set)
            threading.Event().wait(_SECONDS_TO_LEAVE)
        os._exit(0)

    def _offer(self, order: Order) -> None:
        """If a step is blocking the loop, the order goes back for another worker to take."""
        taken: futures.Future[None] = futures.Future()
        self._loop.call_soon_threadsafe(self._start, order, taken)
        futures.wait([taken], _SECONDS_TO_TAKE)
        if taken.cancel():
            self._send("busy", order["id"])
            self._loop.call_soon_threadsafe(self._send, "ready")

    def _start(self, order: Order, taken: futures.Future[None]) -> None:
        if not taken.set_running_or_notify_cancel():
            return
        if self._code.has_changed():
            self._send("stale", order["id"])
        else:
            self._tasks[order["id"]] = asyncio.create_task(self._work(order))
        taken.set_result(None)

    def _take(self, kind: str, name: str) -> None:
        if kind == "ping":
            self._send("done", name, {"status": "succeeded"})
        elif task := self._tasks.get(name):
            self._loop.call_soon(task.cancel)  # Not before its first step, which reports.

    async def _work(self, order: Order) -> None:
        def report(kind: str, *content: Any) -> None:
            self._code.note()
            self._send(kind, order["id"], *content)

        ending: Ending
        try:
            ending = await carry_out(order, report)
        except InUse:
            ending = {"is_elsewhere": True}
        except WorkflowError as error:
            ending = {"problems": to_data(error.problems)}
        except RunFailed as error:
            ending = {"problems": to_data([Problem(str(error))])}
        except asyncio.CancelledError:
            ending = {"status": "cancelled"}
        except BaseException:
            log.exception("A worker failed at %s", order["id"])
            ending = {}
        del self._tasks[order["id"]]
        self._send_measurements()
        report("done", ending)

    def _measure(self, measurement: Measurement) -> None:
        if not self._measured:
            self._loop.call_soon_threadsafe(
                self._loop.call_later, _SECONDS_BETWEEN_MEASUREMENTS, self._send_measurements
            )
        self._measured.append(measurement)

    def _send_measurements(self) -> None:
        measured, self._measured = self._measured, []
        if measured:
            self._send("measured", measured)

    def _send(self, *message: Any) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._reports.write(json.dumps(message).encode() + b"\n")
            self._reports.flush()


class _OwnCode:
    """The modules from the working folder. After an edit, this process would run the old ones."""

    def __init__(self) -> None:
        self._seen = set(sys.modules)
        self._stamps: dict[Path, object] = {}

    def note(self) -> None:
        if len(sys.modules) != len(self._seen):
            for name in (modules := dict(sys.modules)).keys() - self._seen:
                file = str(getattr(modules[name], "__dict__", {}).get("__file__"))
                if file.startswith(str(Path.cwd())) and not file.startswith(sys.prefix + os.sep):
                    self._stamps[Path(file)] = _stamp(Path(file))
            self._seen = set(modules)

    def has_changed(self) -> bool:
        return any(_stamp(file) != stamp for file, stamp in self._stamps.items())


def _stamp(file: Path) -> object:
    try:
        return (about := file.stat()).st_mtime_ns, about.st_size
    except OSError:
        return None


async def main() -> None:
    # Steps get the standard streams, so the server's pipes move out of their way.
    orders, reports = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    await Worker(orders, reports).serve()


if __name__ == "__main__":
    asyncio.run(main())
