"""What runs on a Dask worker."""

import asyncio
import importlib
import sys
from dataclasses import replace

from distributed import get_worker

from agentic_nb.backends.orders import Order, Parcel, Print, Reply
from agentic_nb.backends.working import Work
from agentic_nb.store.code import is_own

_under_way: dict[str, Work] = {}


def carry_out(parcel: Parcel, order: Order, topic: str, kept: dict[str, Reply]) -> Reply:
    worker = get_worker()

    def tell(position: int, start: int, prints: list[Print]) -> None:
        sendable = [(stream, text.encode(errors="replace").decode()) for stream, text in prints]
        worker.log_event(topic, (order.token, position, start, sendable))

    work = Work(parcel, order, {digest: reply.kept for digest, reply in kept.items()}, tell)
    _under_way[order.token] = work
    try:
        return work.do()
    finally:
        _under_way.pop(order.token, None)


def without_kept(reply: Reply) -> Reply:
    return replace(reply, kept=None)


def forget_own_modules(search_path: list[str]) -> None:
    """A function that imports one of the user's modules is to find it as it is now."""
    sys.path += [folder for folder in search_path if folder not in sys.path]
    for name, module in list(sys.modules.items()):
        is_source = str(getattr(module, "__dict__", {}).get("__file__")).endswith(".py")
        if is_source and not name.startswith("__") and is_own(module):
            del sys.modules[name]
    importlib.invalidate_caches()


async def halt(token: str) -> None:
    """Returns when the order's function has ended, if it runs on this worker."""
    if work := _under_way.get(token):
        work.halt()
        while not work.ended.is_set():
            await asyncio.sleep(0.02)
