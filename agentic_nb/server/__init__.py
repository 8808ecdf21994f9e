"""The HTTP API: inside Jupyter as a server extension, and alone as `agentic-nb serve`."""

from typing import Any


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    return [{"module": "agentic_nb.server.extension"}]
