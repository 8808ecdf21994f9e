"""Changes to the process that last while anyone needs them. Runs and workers overlap freely."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, TextIO


def shared(change: Callable[[], Iterator[None]]) -> Callable[[], AbstractContextManager[None]]:
    """Like `contextmanager`, but made by the first to enter and undone by the last to leave."""
    users, undo, counting = 0, ExitStack(), threading.Lock()

    @contextmanager
    def use() -> Iterator[None]:
        nonlocal users
        with counting:
            if not users:
                undo.enter_context(contextmanager(change)())
            users += 1
        try:
            yield
        finally:
            with counting:
                users -= 1
                if not users:
                    undo.close()

    return use


class StandIn:
    """For `sys.stdout` or `sys.stderr`. A subclass has a `write` of its own."""

    def __init__(self, role: str) -> None:
        self.role = role
        self.stream: TextIO = getattr(sys, role)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    @classmethod
    @contextmanager
    def installed(cls) -> Iterator[None]:
        both = [cls("stdout"), cls("stderr")]
        for each in both:
            setattr(sys, each.role, each)
        try:
            yield
        finally:
            # Otherwise its new owner will put ours back, harmlessly.
            for each in (each for each in both if getattr(sys, each.role) is each):
                setattr(sys, each.role, each.stream)
