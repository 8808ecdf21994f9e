"""One of the processes behind `run_in: process`."""

import os
import pickle
import queue
import threading
from typing import Any, BinaryIO

from agentic_nb.backends.launched import settle_in
from agentic_nb.backends.orders import Parcel
from agentic_nb.backends.working import Work


def main() -> None:
    inbox, outbox = settle_in()
    orders: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[inbox, orders], daemon=True).start()
    one_at_a_time = threading.Lock()

    def send(*message: Any) -> None:
        with one_at_a_time:
            pickle.dump(message, outbox)
            outbox.flush()

    parcels: dict[str, Parcel] = {}
    while True:
        order, token, new, still_needed = orders.get()
        parcels = {each: parcels.get(each, new) for each in still_needed}
        send(Work(parcels[token], order, {}, lambda *news, of=order.token: send(of, *news)).do())


def _listen(inbox: BinaryIO, orders: queue.SimpleQueue[Any]) -> None:
    try:
        while True:
            orders.put(pickle.load(inbox))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
