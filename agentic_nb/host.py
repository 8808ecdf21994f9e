"""What the process around us offers: an IPython shell, a kernel, a person to ask."""

import getpass
import os
import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple


class Served(NamedTuple):
    """Work that is done for an HTTP request. A server has several folders, and can't enter any."""

    folder: Path
    settings: Mapping[str, Any]  # Those that were switched while it ran, by field.
    confine: Callable[[str], Path]  # For a file that the request's text may have named.


served: ContextVar[Served | None] = ContextVar("served", default=None)


def working_folder() -> Path:
    return request.folder if (request := served.get()) else Path()


def named_file(name: str | os.PathLike[str]) -> Path:
    """A path that is data in a run. A request can bring text, but never a path object."""
    request = served.get()
    return request.confine(name) if request and isinstance(name, str) else Path(name)


def shell() -> Any:
    """The running IPython shell or None, without importing IPython."""
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def kernel() -> Any:
    return getattr(shell(), "kernel", None)


def notebook_namespace() -> dict[str, Any]:
    """The notebook's variables, or a script's globals."""
    namespace: dict[str, Any] = shell().user_ns if shell() else vars(sys.modules["__main__"])
    return namespace


def is_attended() -> bool:
    """Whether a person could answer a question. Headless notebook runners forbid stdin."""
    if kernel() is not None:
        return bool(kernel().get_parent().get("content", {}).get("allow_stdin"))
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def tell(text: str) -> None:
    """A terminal's stdout may be piped to a program, and a notebook paints stderr as an error."""
    print(text, file=sys.stdout if kernel() else sys.stderr)


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def user_name() -> str:
    try:
        return os.environ.get("JUPYTERHUB_USER") or getpass.getuser()
    except (KeyError, OSError):  # Containers often run as a user id with no name.
        return "unknown user"
