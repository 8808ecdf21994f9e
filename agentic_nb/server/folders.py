"""The folder that a request is about."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentic_nb import host
from agentic_nb.errors import Forbidden, Invalid
from agentic_nb.guard.fence import fence_for_run
from agentic_nb.settings.loading import load_settings


def served_in(folder: Path, settings: Mapping[str, Any]) -> host.Served:
    return host.Served(folder, settings, _confine)


def _confine(path: str) -> Path:
    """As the file tools are."""
    try:
        return fence_for_run(load_settings().values).path(path)
    except Forbidden as error:
        raise Invalid("names a file.", str(error)) from None
