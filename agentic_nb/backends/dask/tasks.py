"""What runs on a Dask worker."""

import asyncio
from dataclasses import replace

from distributed import get_worker

from agentic_nb.backends.orders import Order, Parcel, Print, Reply
from agentic_nb.backends.working import Work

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


async def halt(token: str) -> None:
    """Returns when the order's function has ended, if it runs on this worker."""
    if work := _under_way.get(token):
        work.halt()
        while not work.ended.is_set():
            await asyncio.sleep(0.02)
