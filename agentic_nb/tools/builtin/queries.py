"""JMESPath, metered: a short query can double its result many times over, or run for hours."""

import time
from typing import Any

import jmespath
from jmespath.functions import Functions
from jmespath.visitor import Options, TreeInterpreter

from agentic_nb.errors import StepFailure
from agentic_nb.spec import limits
from agentic_nb.spec.text import to_data
from agentic_nb.tools.declaration import builtin

QUERY_SECONDS = 30.0

_BUILDERS = frozenset({"multi_select_list", "multi_select_dict", "function_expression", "literal"})


@builtin("none")
def json_transform(data: Any, query: str) -> Any:
    """Picks from and reshapes data with a JMESPath query, such as items[?price > `5`].name."""
    if isinstance(data, str) and data.lstrip().startswith(("{", "[")):
        raise StepFailure("The data is text. Read it with json_load first.")
    try:
        return _Interpreter().visit(jmespath.compile(query).parsed, to_data(data))
    except (ValueError, TypeError, RecursionError) as error:
        raise StepFailure(f"The JMESPath query failed: {error}") from None


class _Interpreter(TreeInterpreter):
    def __init__(self) -> None:
        super().__init__(Options(custom_functions=_Functions()))
        self._deadline = time.monotonic() + QUERY_SECONDS
        self._growth = 0
        self._sizes: dict[int, tuple[int, Any]] = {}  # Holds the value, so its id isn't reused.

    def visit(self, node: Any, value: Any) -> Any:
        if time.monotonic() > self._deadline:
            raise StepFailure(f"The query took over {QUERY_SECONDS:g} s. Use a Python step.")
        result = super().visit(node, value)
        if node["type"] in _BUILDERS:
            self._growth += max(0, self._size(result) - self._size(value))
            _refuse_above_limit(self._growth)
        return result

    def _size(self, value: Any) -> int:
        """Roughly its length as JSON, where a shared part counts each time that it occurs."""
        if not isinstance(value, list | dict):
            return len(value) + 1 if isinstance(value, str) else 1
        if id(value) not in self._sizes:
            parts = [*value, *value.values()] if isinstance(value, dict) else value
            self._sizes[id(value)] = 1 + sum(map(self._size, parts)), value
        return self._sizes[id(value)][0]


class _Functions(Functions):
    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        match function_name, resolved_args:
            case "join", [str(separator), list(parts)]:
                _refuse_above_limit(len(separator) * len(parts))
        return super().call_function(function_name, resolved_args)


def _refuse_above_limit(growth: int) -> None:
    if growth > limits.TOOL_GROWTH:
        raise StepFailure(f"The query adds over {limits.TOOL_GROWTH:,} characters to the data.")
