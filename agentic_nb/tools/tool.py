"""A tool, ready to be described to a model and called."""

import contextlib
import inspect
from collections.abc import Callable, Mapping, Set
from functools import cached_property, partial
from itertools import islice
from pathlib import PurePath
from typing import Annotated, Any, NotRequired, Protocol, Required, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from typing_extensions import TypedDict

from agentic_nb.errors import Invalid, Severity, StepFailure, suggest
from agentic_nb.spec import frames
from agentic_nb.tools.declaration import Traits, traits_of
from agentic_nb.tools.workspace import Workspace

Arguments = Mapping[str, Any]

_MOST_YIELDED = 100_000  # Far more than a model is shown.


class Tool(Protocol):
    name: str
    traits: Traits

    @property
    def description(self) -> str: ...

    @property
    def schema(self) -> Mapping[str, Any]: ...

    def check(self, arguments: Arguments) -> Arguments:
        """The arguments as the tool will get them. Raises `StepFailure`."""

    async def call(self, arguments: Arguments, workspace: Workspace) -> Any: ...


class FunctionTool:
    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        import docstring_parser

        self.name = name
        self.traits = traits_of(function)
        self.function = function
        described = function.func if isinstance(function, partial) else function
        self._doc = docstring_parser.parse(inspect.getdoc(described) or "")
        try:
            self._parameters = dict(inspect.signature(function).parameters)
            hints = get_type_hints(_annotated(described), include_extras=True)
            self._takes_workspace = hints.get(next(iter(self._parameters), "")) is Workspace
            if self._takes_workspace:
                del self._parameters[next(iter(self._parameters))]
            self._texts = {name for name, hint in hints.items() if hint in (str, str | None)}
            self._adapter = self._adapter_for(hints)
        except Exception as error:  # A type hint is code, and can raise anything.
            message = f"uses {name} as a tool, but its signature can't be read: {error}."
            raise Invalid(message, "Give it named parameters, with types that exist.") from None

    @property
    def description(self) -> str:
        return (self._doc.description or "").strip()

    @property
    def parameters(self) -> list[str]:
        return list(self._named())

    @cached_property
    def schema(self) -> Mapping[str, Any]:
        try:
            return self._adapter.json_schema(schema_generator=_WithoutTitles)
        except Exception as error:
            message = f"offers {self.name} to a model, which can pass only JSON: {error}"
            remedy = "Take plain types or pydantic models, and read other objects inside the tool."
            raise Invalid(f"{message.splitlines()[0]}.", remedy) from None

    def check_names(self, given: tuple[str, ...]) -> None:
        """What can be told of a `tool:` step before it runs."""
        required = [n for n, p in self._named().items() if p.default is inspect.Parameter.empty]
        signature = f"{self.name}({', '.join(self._named())})"
        for name in () if self._takes_any else given:
            if name not in self._parameters:
                remedy = suggest(name, self._parameters) or "Remove it."
                raise Invalid(f'gives {signature} "{name}".', remedy, near=name)
        for name in required:
            if name not in given:
                raise Invalid(f'gives {signature} no "{name}".', "Add it to `inputs`.")

    def check(self, arguments: Arguments) -> Arguments:
        try:
            checked: Arguments = self._adapter.validate_python(self._with_paths_as_text(arguments))
        except ValidationError as error:
            raise bad_arguments(self.name, faults_of(error, arguments)) from None
        for name, value in arguments.items():
            # pydantic would make a list of the names of its columns.
            if frames.is_frame(value) and isinstance(checked.get(name), list | tuple | Set):
                remedy = "Give one column, such as ${steps.STEP.outputs.NAME}"
                raise bad_arguments(self.name, f"{name}: a table is no list. {remedy}")
        return checked

    async def call(self, arguments: Arguments, workspace: Workspace) -> Any:
        work = partial(self.function, *[workspace] * self._takes_workspace, **arguments)
        if workspace.by_model and inspect.isgeneratorfunction(work):
            work = partial(list, islice(work(), _MOST_YIELDED))
        return await workspace.call.run_function(work, not inspect.iscoroutinefunction(work))

    def _with_paths_as_text(self, arguments: Arguments) -> Arguments:
        return {
            name: str(value) if isinstance(value, PurePath) and name in self._texts else value
            for name, value in arguments.items()
        }

    @property
    def _takes_any(self) -> bool:
        return any(p.kind is p.VAR_KEYWORD for p in self._parameters.values())

    def _named(self) -> dict[str, inspect.Parameter]:
        starred = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)
        return {name: p for name, p in self._parameters.items() if p.kind not in starred}

    def _adapter_for(self, hints: Mapping[str, Any]) -> TypeAdapter[Any]:
        notes = {entry.arg_name: entry.description for entry in self._doc.params}
        fields: dict[str, Any] = {}
        for name, parameter in self._named().items():
            if parameter.kind is parameter.POSITIONAL_ONLY:
                raise TypeError(f"{name} is positional only")
            hint, default = hints.get(name, Any), parameter.default
            if isinstance(default, FieldInfo):
                fields[name] = Annotated[hint, default]
                continue
            if default is None:
                hint = hint | None
            if notes.get(name):
                hint = Annotated[hint, Field(description=notes[name])]
            if isinstance(default, str | int | float):
                hint = Annotated[hint, Field(json_schema_extra={"default": default})]
            fields[name] = (Required if default is parameter.empty else NotRequired)[hint]
        # A model class would reserve names such as `schema` and `copy` for itself.
        arguments = TypedDict("arguments", fields)  # type: ignore[misc]
        config = ConfigDict(
            extra="allow" if self._takes_any else "forbid", arbitrary_types_allowed=True
        )
        return TypeAdapter(with_config(config)(arguments))


def bad_arguments(tool: str, faults: str) -> StepFailure:
    return StepFailure(f"The arguments don't fit {tool}. {faults}.", Severity.FINAL)


def faults_of(error: ValidationError, arguments: object) -> str:
    """One for each place. pydantic has one for each member of a union, under that type's name."""
    found: dict[str, str] = {}
    for fault in error.errors():
        value: Any = arguments
        place = []
        for key in fault["loc"]:
            with contextlib.suppress(LookupError, TypeError):
                value = value[key]
                place.append(key)
        place += fault["loc"][-1:] if fault["type"] == "missing" else ()
        found.setdefault(".".join(map(str, place)), fault["msg"])
    return "; ".join(f"{place}: {message}" for place, message in list(found.items())[:10])


def _annotated(function: Any) -> Any:
    if inspect.isroutine(function):
        return function
    return function.__init__ if inspect.isclass(function) else function.__call__


class _WithoutTitles(GenerateJsonSchema):
    """They repeat the names, and every token of a schema is paid for on every turn."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
