"""`run_in: process`: a run's own worker processes, started as they are needed."""

import asyncio
import contextlib
import os
import pickle
import signal
import weakref
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from agentic_nb import host
from agentic_nb.backends.launching import launch
from agentic_nb.backends.orders import Order, Parcel, Reply, Tell
from agentic_nb.errors import StepFailure
from agentic_nb.threads import on_this_loop, start_in_thread


class Processes:
    def __init__(self, folders: Iterable[str]) -> None:
        self.slots = host.cores()
        self._folders = folders
        self._room = asyncio.Semaphore(self.slots)
        self._idle: list[_Worker] = []

    async def carry_out(
        self, parcel: Parcel, order: Order, on_cluster: Mapping[str, Any], tell: Tell
    ) -> Reply:
        async with self._room:
            worker = self._idle.pop() if self._idle else _Worker(self._folders)
            ask = partial(worker.ask, parcel, order, on_this_loop(tell))
            try:
                reply = await start_in_thread(ask).result()
            except BaseException:
                worker.kill()
                raise
            self._idle.append(worker)
            return reply

    async def close(self) -> None:
        while self._idle:
            self._idle.pop().kill()


class _Worker:
    def __init__(self, folders: Iterable[str]) -> None:
        self._child = launch("agentic_nb.backends.process_worker", folders)
        self._has: weakref.WeakSet[Parcel] = weakref.WeakSet()

    def ask(self, parcel: Parcel, order: Order, tell: Tell) -> Reply:
        child = self._child
        assert child.stdin
        assert child.stdout
        new = None if parcel in self._has else parcel
        self._has.add(parcel)
        try:
            pickle.dump((order, parcel.token, new, [each.token for each in self._has]), child.stdin)
            child.stdin.flush()
            while True:
                match pickle.load(child.stdout):
                    case [Reply() as reply]:
                        return reply
                    case [order.token, *news]:
                        tell(*news)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise StepFailure(f"Its process {_ending(child.wait())}.") from None

    def kill(self) -> None:
        """With whatever the function has started."""
        child = self._child
        with contextlib.suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL) if os.name == "posix" else child.kill()
        child.wait()
        for pipe in filter(None, (child.stdin, child.stdout)):
            with contextlib.suppress(OSError):
                pipe.close()


def _ending(code: int) -> str:
    if code >= 0:
        return f"exited with {code}"
    hint = ", which the system does when memory runs out" if -code == signal.SIGKILL else ""
    return f"was killed by {signal.Signals(-code).name}{hint}"
