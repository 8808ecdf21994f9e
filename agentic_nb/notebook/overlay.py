"""A change to the kernel that lasts while any run needs it. Background runs overlap freely."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager


def shared(change: Callable[[], Iterator[None]]) -> Callable[[], AbstractContextManager[None]]:
    """Like `contextmanager`, but made by the first to enter and undone by the last to leave."""
    users, undo = 0, ExitStack()

    @contextmanager
    def use() -> Iterator[None]:
        nonlocal users
        if not users:
            undo.enter_context(contextmanager(change)())
        users += 1
        try:
            yield
        finally:
            users -= 1
            if not users:
                undo.close()

    return use
