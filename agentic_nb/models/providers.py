"""The providers: those in the registry file, the settings' servers, and those of other packages."""

import contextlib
import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict

from agentic_nb.errors import Invalid, Problem, WorkflowError, suggest
from agentic_nb.settings.loading import Settings
from agentic_nb.settings.schema import Api

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_REGISTRY = tomllib.loads(Path(__file__).with_name("registry.toml").read_text(encoding="utf-8"))
_SERVER_NAME = re.compile(r"(?!(env|local|placeholder|tier\d)$)[a-z][a-z0-9_-]*")


class Provider(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    base_url: str | None = None
    api: Api = "chat"
    local: bool = False  # It needs no key, costs nothing, and ends each tier's chain.
    # By default NAME_BASE_URL and NAME_API_KEY. Endings such as _0 and _1 give several endpoints.
    address_variables: tuple[str, ...] = ()
    key_variables: tuple[str, ...] = ()
    path: str = ""  # What every address must end in.
    prices: str | None = None  # Its id in genai-prices. Otherwise its address is looked up there.

    @property
    def address_names(self) -> tuple[str, ...]:
        return self.address_variables or (self._variable("BASE_URL"),)

    @property
    def key_names(self) -> tuple[str, ...]:
        return self.key_variables or (self._variable("API_KEY"),)

    def _variable(self, ending: str) -> str:
        return f"{self.name.upper().replace('-', '_')}_{ending}"


TIER_CHAINS: Mapping[int, list[str]] = {int(n): chain for n, chain in _REGISTRY["tiers"].items()}
BUILT_IN = {name: Provider(name=name, **data) for name, data in _REGISTRY["providers"].items()}


class Providers(Mapping[str, Provider]):
    """Other packages are searched only for a name that is not found, or to list them all."""

    def __init__(self, settings: Settings) -> None:
        servers = settings.values.servers
        for name in servers:
            if name in BUILT_IN or not _SERVER_NAME.fullmatch(name):
                message = f'A server in the settings can\'t be named "{name}".'
                raise WorkflowError(Problem(message, "Give it a new lower-case name, such as lab."))
        own = {name: Provider(name=name, **dict(server)) for name, server in servers.items()}
        self.at_hand = own | BUILT_IN
        self._check_names_in(settings)

    def __getitem__(self, name: str) -> Provider:
        return self.at_hand.get(name) or _load(_entry_points()[name])

    def __contains__(self, name: object) -> bool:
        return name in self.at_hand or name in _entry_points()

    def __iter__(self) -> Iterator[str]:
        yield from self.at_hand
        yield from (name for name in _entry_points() if name not in self.at_hand)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _check_names_in(self, settings: Settings) -> None:
        """A misspelt address would send requests to the default one."""
        for name, variable in settings.variables.in_folder.items():
            is_in_doubt = variable.origin == "agentic.toml" and not name.startswith("AGENTIC_")
            if is_in_doubt and re.sub(r"_\d+$", "", name) not in self._variable_names():
                remedy = suggest(name, map(str.lower, self._variable_names()))
                message = f'there is no setting "{name.lower()}".'
                raise WorkflowError(Problem(message, remedy, variable.origin))
        for name in settings.values.models:
            if name.partition(":")[0] not in self or ":" not in name:
                message = f'The settings describe the model "{name}", which has no known provider.'
                raise WorkflowError(Problem(message, 'Write [models."provider:model"].'))

    def _variable_names(self) -> Iterator[str]:
        for name in self:
            with contextlib.suppress(Invalid):  # A broken package matters only to those who use it.
                yield from self[name].address_names + self[name].key_names


@cache
def _entry_points() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group="agentic_nb.providers")}


def _load(entry: "EntryPoint") -> Provider:
    try:
        return Provider(name=entry.name, **entry.load())
    except Exception as error:
        message = f'needs the provider "{entry.name}", but {entry.value} gave none: {error}'
        raise Invalid(message, "Mend or uninstall the package that declares it.") from None
