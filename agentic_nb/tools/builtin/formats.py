"""JSON and YAML, to and from text."""

import json
from typing import Annotated, Any

import yaml
from pydantic import Field

from agentic_nb.errors import StepFailure, WorkflowError
from agentic_nb.spec.document import Report
from agentic_nb.spec.text import to_data, to_json
from agentic_nb.spec.yaml_reader import read_yaml
from agentic_nb.tools.declaration import builtin


@builtin("none")
def json_load(text: str) -> Any:
    """Reads JSON text."""
    try:
        return json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise StepFailure(f"The text is not JSON: {error}.") from None


@builtin("none")
def json_dump(data: Any, indent: Annotated[int, Field(ge=0, le=8)] | None = 2) -> str:
    """Writes data as JSON text."""
    return to_json(data, indent)


@builtin("none")
def yaml_load(text: str) -> Any:
    """Reads one YAML 1.2 document, in which `no` and `12:30` are text."""
    report = Report()
    try:
        data = read_yaml(text, "The YAML", report).data
        report.raise_if_any()
    except WorkflowError as error:
        raise StepFailure(str(error).replace("the workflow", "it")) from None
    return data


@builtin("none")
def yaml_dump(data: Any) -> str:
    """Writes data as YAML text."""
    return yaml.dump(to_data(data), Dumper=_Dumper, sort_keys=False, allow_unicode=True)


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # PyYAML writes YAML 1.1, where 1e3 and 0o7 need no quotes to stay text.
        may_be_number = data[:1] in "+-.0123456789" and " " not in data
        return self.represent_scalar("tag:yaml.org,2002:str", data, "'" if may_be_number else None)


_Dumper.add_representer(str, _Dumper.represent_str)
