"""What the process around us offers: an IPython shell, a kernel, a person to ask."""

import getpass
import os
import sys
from typing import Any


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


def user_name() -> str:
    try:
        return os.environ.get("JUPYTERHUB_USER") or getpass.getuser()
    except (KeyError, OSError):  # Containers often run as a user id with no name.
        return "unknown user"
