"""Engines, by name. Any but our own comes from a package's `agentic_nb.engines` entry point."""

from agentic_nb.engine.stepping import Engine
from agentic_nb.errors import Problem, WorkflowError, missing_extra, suggest
from agentic_nb.tools.registry import entry_points

NATIVE = "native"


def engine_names() -> list[str]:
    return list(dict.fromkeys([NATIVE, *entry_points("engines")]))


def find_engine(name: str) -> Engine | None:
    """None for the native one, where the executor needs no driving."""
    if name not in engine_names():
        raise WorkflowError(Problem(f'There is no engine "{name}".', suggest(name, engine_names())))
    try:
        engine: Engine | None = None if name == NATIVE else entry_points("engines")[name].load()
    except Exception as error:
        if name == "langgraph" and isinstance(error, ImportError):
            raise missing_extra("The engine langgraph", "langgraph") from None
        message = f'The engine "{name}" can\'t be loaded: {error!r}.'
        raise WorkflowError(Problem(message, "Mend or reinstall its package.")) from None
    return engine
