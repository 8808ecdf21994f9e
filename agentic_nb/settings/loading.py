"""Settings from the environment, `.env` and `agentic.toml`, in that order of precedence.

Files in the working folder may have arrived with someone else's notebook. So they can't approve a
gate, can't read the environment, and can't send the environment's keys to an address of theirs.
"""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from agentic_nb import host
from agentic_nb.errors import Problem, WorkflowError, closest, suggest
from agentic_nb.settings.schema import (
    McpServer,
    ModelOptions,
    OwnPrice,
    Server,
    Values,
    variable_name,
)
from agentic_nb.settings.variables import ENVIRONMENT, FOLDER_FILES, Variable, Variables

_TOML, _DOTENV = map(Path, FOLDER_FILES)
_ENVIRONMENT_ONLY = ("approve", "tools_allow", "child_variables", "secrets_dir", "secrets_provider")
# Whoever is at such an address gets the runs' data, and can answer their gates or send code back.
_SERVICES = ("AGENTIC_STORE", "AGENTIC_DASK_SCHEDULER")
_FILE_FIELDS = [field for field in Values.model_fields if field not in _ENVIRONMENT_ONLY]
_FILE_NAMES = frozenset(map(variable_name, _FILE_FIELDS))
_TABLES: dict[str, type[BaseModel]] = {
    "servers": Server,
    "models": ModelOptions,
    "mcp_servers": McpServer,
}
_PROVIDER_VARIABLE = re.compile(r"[a-z]\w*_(api_key|base_url|endpoint|host)(_\d+)?")


@dataclass(frozen=True, slots=True)
class Settings:
    values: Values
    variables: Variables


def load_settings() -> Settings:
    toml, dotenv = _read_toml(), _read_dotenv()
    written = toml | dotenv
    in_force = {name: os.environ[name] for name in os.environ if name.startswith("AGENTIC_")}
    _refuse_near_misses([*in_force, *dotenv])
    # A table comes whole from one place, so that a server's address has one origin.
    from_files = {n: v for n, v in written.items() if n in _FILE_NAMES and not in_force.get(n)}
    for name in (name for name in _SERVICES if ":" in str(from_files.get(name))):
        message = f"A file in the folder can't give an address for {name}."
        remedy = "If you trust that address, set the variable in the environment."
        raise WorkflowError(Problem(message, remedy, str(_DOTENV if name in dotenv else _TOML)))
    try:
        values = _validated(json.dumps(from_files, default=str), *in_force.items())
    except ValidationError as error:
        raise WorkflowError(*(_problem(fault, dotenv) for fault in error.errors())) from None
    if (request := host.served.get()) and request.settings:
        values = values.model_copy(update=request.settings)
    in_folder = {
        name: Variable(name, str(value).strip(), str(_DOTENV if name in dotenv else _TOML))
        for name, value in written.items()
    }
    return Settings(values, Variables(in_folder, Path(values.secrets_dir), values.secrets_provider))


@lru_cache(maxsize=1)
def _validated(from_files: str, *environment: tuple[str, str]) -> Values:
    """Validating takes as long as a hundred steps, so it is done only when something changed."""
    return Values(**json.loads(from_files))


def _refuse_near_misses(names: list[str]) -> None:
    """AGENTIC_NOLLM would cost money. Names that are far from ours may be another program's."""
    for name in names:
        field = name.removeprefix("AGENTIC_")
        is_unknown = field != name and field.lower() not in Values.model_fields
        if is_unknown and (meant := closest(field, Values.model_fields, cutoff=0.85)):
            remedy = f'Did you mean "{variable_name(meant)}"?'
            raise WorkflowError(Problem(f"There is no setting {name}.", remedy))


def _problem(fault: ErrorDetails, dotenv: Mapping[str, Any]) -> Problem:
    path = [str(part) for part in fault["loc"] if part != "[key]"]
    field = path[0].removeprefix("AGENTIC_").lower()
    origin = ENVIRONMENT if os.environ.get(path[0]) else _DOTENV if path[0] in dotenv else _TOML
    path[0] = field if origin is _TOML else path[0]
    if fault["type"] == "extra_forbidden":
        table = OwnPrice if len(path) > 3 else _TABLES[field]
        message = f'The setting {".".join(path[:-1])} has the unknown key "{path[-1]}".'
        if path[-1] in _FILE_FIELDS:
            return Problem(message, "In agentic.toml, that goes above the first [table].")
        if path[-1] == "api_key":
            return Problem(message, f"Put it in .env, as {path[1].upper()}_API_KEY.")
        if table is ModelOptions and path[-1][:1].isdigit():
            return Problem(
                message, 'Put a name with dots in quotes: [models."openai:gpt-6.2-sol"].'
            )
        return Problem(message, suggest(path[-1], table.model_fields))
    reason = fault["msg"].removeprefix("Value error, ")
    reason = "it must be a number of seconds" if field.endswith("_timeout") else reason
    return Problem(
        f"The setting {'.'.join(path)} is not valid: {reason}.", f"Correct it in {origin}."
    )


def _read_dotenv() -> dict[str, Any]:
    if not (path := host.working_folder() / _DOTENV).is_file():
        return {}
    try:
        values = dotenv_values(path, interpolate=False, encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise _unreadable(_DOTENV, error) from None
    return {name: value for name, value in values.items() if value and value.strip()}


def _read_toml() -> dict[str, Any]:
    if not (path := host.working_folder() / _TOML).is_file():
        return {}
    import tomllib

    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise _unreadable(_TOML, error) from None
    if problems := [
        Problem(f'there is no setting "{name}".', suggest(name, _FILE_FIELDS), str(_TOML))
        for name in values
        if name not in Values.model_fields and not _PROVIDER_VARIABLE.fullmatch(name)
    ]:
        raise WorkflowError(*problems)
    return {
        variable_name(name) if name in Values.model_fields else name.upper(): value
        for name, value in values.items()
        if value != ""
    }


def _unreadable(path: Path, error: Exception) -> WorkflowError:
    remedy = "Put text in straight quotes, and write true and false in lower case."
    if isinstance(error, OSError | UnicodeError):
        remedy = "Make sure that it can be read, and is saved as UTF-8."
    return WorkflowError(Problem(f"{error}.", remedy, str(path)))


def saves_no_data() -> bool:
    """Whether what we print goes into a notebook that is to keep only the picture of its runs."""
    return host.kernel() is not None and load_settings().values.record == "picture"
