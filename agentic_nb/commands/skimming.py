"""A workflow's keys, unchecked: loading it may take functions that only its notebook has."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentic_nb.errors import Invalid, WorkflowError
from agentic_nb.spec.document import Report
from agentic_nb.spec.yaml_reader import read_yaml


def skim(target: str | Path = "", text: str | None = None) -> Mapping[str, Any]:
    try:
        content = _content(target) if text is None else text
        data = (
            read_yaml(content, str(target), Report()).data if isinstance(content, str) else content
        )
    except (WorkflowError, Invalid):
        return {}
    return data if isinstance(data, Mapping) else {}


def _content(target: str | Path) -> str | Mapping[str, Any]:
    from agentic_nb.runtime import library

    return library.find(target, {}).content
