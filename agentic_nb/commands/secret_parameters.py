"""papermill saves its parameters in the notebook, so secret ones go by the environment."""

import json
import re
from collections.abc import Iterator
from typing import Any

from agentic_nb.commands.workflows import skim

_VARIABLE = "AGENTIC_SECRET_PARAMETERS"


def withhold_secrets(notebook: Any, parameters: dict[str, Any]) -> dict[str, str]:
    """Takes the secrets out of `parameters`, and gives the variables that the kernel needs."""
    from nbformat.v4 import new_code_cell

    names = parameters.keys() & set(_secret_inputs(notebook)) if parameters else set()
    if not names:
        return {}
    secrets = {name: parameters.pop(name) for name in names}
    code = f"import json, os\n\nglobals().update(json.loads(os.environ.pop({_VARIABLE!r}, '{{}}')))"
    last_to_set_them = max(
        position
        for position, cell in enumerate(notebook.cells)
        if {"parameters", "injected-parameters"} & set(cell.metadata.get("tags", ()))
    )
    cell = new_code_cell(code)
    if notebook.nbformat_minor < 5:  # Older notebooks have no cell ids.
        del cell["id"]
    notebook.cells.insert(last_to_set_them + 1, cell)
    return {_VARIABLE: json.dumps(secrets)}


def _secret_inputs(notebook: Any) -> Iterator[str]:
    for cell in notebook.cells:
        code, *body = re.split(r"(?m)^\s*%%workflow\b.*$", cell.source, maxsplit=1)
        # Flags may come before the workflow's name, so each word is tried as one.
        lines = " ".join(re.findall(r"%workflow +run +(.*)", code))
        named = [quoted or word for _, quoted, word in re.findall(r"([\"'])(.*?)\1|(\S+)", lines)]
        for keys in [*(skim(text=text) for text in body), *map(skim, named)]:
            inputs = keys.get("inputs")
            for name, declared in inputs.items() if isinstance(inputs, dict) else ():
                if isinstance(declared, dict) and declared.get("secret"):
                    yield name
