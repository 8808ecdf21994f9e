"""A function as an agent: its inputs and its result are checked against its type hints."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from types import GenericAlias
from typing import Any, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from agentic_nb.agents.declaration import AGENTS, is_agent
from agentic_nb.errors import Invalid, StepFailure
from agentic_nb.spec.assignments import Signature
from agentic_nb.spec.document import Source
from agentic_nb.spec.functions import find_function
from agentic_nb.tools.tool import FunctionTool, faults_of


def find_agent_function(target: str, source: Source, is_check: bool = False) -> "TypedFunction":
    own, declared = source.namespace.get(target), AGENTS.get(target)
    is_own = is_agent(own) or (is_check and own is not None) or _is_redefined(declared, own)
    function = declared if declared and not is_own else find_function(target, source)
    # A method is a new object at each look-up, and its owner may not be hashable.
    make = _typed if inspect.isfunction(function) else TypedFunction
    return make(target.rpartition(":")[2], function)


def _is_redefined(old: object, new: object) -> bool:
    """As by running its cell again without the decorator."""
    names = ("__module__", "__qualname__")
    return callable(new) and all(getattr(old, n, 0) == getattr(new, n, 1) for n in names)


class TypedFunction:
    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.function = function
        try:
            self._tool = FunctionTool(name, function)
            hints = get_type_hints(function) if inspect.isroutine(function) else {}
            # In a tuple, since a model brings its own config.
            wrapped: Any = GenericAlias(tuple, hints.get("return", Any))
            config = ConfigDict(arbitrary_types_allowed=True)
            self._result: TypeAdapter[Any] = TypeAdapter(wrapped, config=config)
        except Invalid as fault:
            raise Invalid(fault.message.replace("as a tool", "as an agent"), fault.remedy) from None
        self.description = self._tool.description
        declared = inspect.signature(function).parameters
        names = self._tool.parameters
        self.signature = Signature(
            name,
            names,
            [n for n in names if declared[n].default is inspect.Parameter.empty],
            [n for n in names if _takes_text(hints.get(n, Any))],
            any(parameter.kind is parameter.VAR_KEYWORD for parameter in declared.values()),
        )
        only = hints.get(names[0]) if len(names) == 1 else None
        is_model = inspect.isclass(only) and issubclass(only, BaseModel)
        self.spread = _signature_of(name, only) if is_model and only else None

    def checked(self, arguments: Mapping[str, Any], is_spread: bool) -> Mapping[str, Any]:
        """`is_spread` is for arguments that are the fields of its one pydantic parameter."""
        if not is_spread:
            return self._tool.check(arguments)
        return self._tool.check(dict.fromkeys(self.signature.parameters, arguments))

    def as_data(self, result: Any) -> Any:
        """Models become dicts: callers can't tell them from a persona's, and a store keeps them."""
        try:
            return self._result.dump_python(self._result.validate_python((result,)))[0]
        except ValidationError as error:
            faults = re.sub(r"(^|; )0(\.|: )", r"\1", faults_of(error, [result]))
            name = self.signature.name
            raise StepFailure(f"The result doesn't fit the type of {name}: {faults}.") from None


_typed = lru_cache(TypedFunction)


def _takes_text(hint: Any) -> bool:
    return hint in (str, Any, object) or set(get_args(hint)) == {str, type(None)}


def _signature_of(name: str, model: type[BaseModel]) -> Signature:
    fields = {field.alias or key: field for key, field in model.model_fields.items()}
    required = [key for key, field in fields.items() if field.is_required()]
    texts = [key for key, field in fields.items() if _takes_text(field.annotation)]
    return Signature(name, list(fields), required, texts)
