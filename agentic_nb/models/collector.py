"""Fewer garbage collections while models are being called.

Hundreds of requests in flight look long-lived to the collector, which then keeps going through the
whole heap. That took a third of a batch's time.
"""

import gc
import threading

_THRESHOLD = 20_000

_lock = threading.Lock()
_callers: set[object] = set()
_usual = 0


def relax(caller: object) -> None:
    global _usual
    with _lock:
        if not _callers and 0 < (_usual := gc.get_threshold()[0]) < _THRESHOLD:
            gc.set_threshold(_THRESHOLD)
        _callers.add(caller)


def restore(caller: object) -> None:
    with _lock:
        if _callers == {caller} and gc.get_threshold()[0] == _THRESHOLD:
            gc.set_threshold(_usual)
        _callers.discard(caller)
