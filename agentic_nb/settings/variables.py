"""Providers' addresses and keys, each with where it came from."""

import os
import pkgutil
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from agentic_nb.errors import Invalid

SecretProvider = Callable[[str], str | None]

ENVIRONMENT = "the environment"
FOLDER_FILES = ("agentic.toml", ".env")

_PASSWORD = re.compile(r"//[^:]*:(.+)@")
_KEY_NAME = re.compile(r"_API_KEY(_\d+)?$")


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    value: str = field(repr=False)
    origin: str

    @property
    def is_from_folder(self) -> bool:
        return self.origin in FOLDER_FILES


class Variables:
    own_provider: ClassVar[SecretProvider | None] = None

    def __init__(
        self, in_folder: Mapping[str, Variable], mounted: Path, provider: str | None
    ) -> None:
        self.in_folder = in_folder
        self._mounted = mounted
        self._provider = provider

    def get(self, name: str) -> Variable | None:
        value = os.environ.get(name, "").strip()
        return Variable(name, value, ENVIRONMENT) if value else self.in_folder.get(name)

    def names(self) -> set[str]:
        return {*os.environ, *self.in_folder}

    def secret(self, name: str, folder_only: bool = False) -> Variable | None:
        if folder_only:
            return self.in_folder.get(name)
        if found := self.get(name):
            return found
        for origin, provider in self._providers():
            try:
                value = (provider(name) or "").strip()
            except LookupError:
                continue
            except Exception as error:  # Its repr could hold the bytes of a secret.
                raise Invalid(
                    f"needs {name}, and {origin} failed: {type(error).__name__}: {error}.",
                    f"Mend that, or set {name} in the environment.",
                ) from None
            if value:
                return Variable(name, value, origin)
        return None

    def keys_at_hand(self) -> Iterator[str]:
        """Every key that is known without asking anyone, whether or not it gets used."""
        yield from (os.environ[name] for name in os.environ if _KEY_NAME.search(name))
        yield from (found.value for name, found in self.in_folder.items() if _KEY_NAME.search(name))
        yield from _PASSWORD.findall(os.environ.get("AGENTIC_STORE", ""))

    def _providers(self) -> Iterator[tuple[str, SecretProvider]]:
        yield f"a file in {self._mounted}", self._from_mounted_file
        if own := Variables.own_provider:
            yield "the function given to use_secrets", own
        if target := self._provider:
            yield target, lambda name: pkgutil.resolve_name(target)(name)

    def _from_mounted_file(self, name: str) -> str | None:
        # Docker's secrets are usually named in lower case, and Kubernetes's with dashes.
        spellings = (name, name.lower(), name.lower().replace("_", "-"))
        paths = (self._mounted / spelling for spelling in spellings)
        found = next(filter(os.path.isfile, paths), None)
        return found.read_text(encoding="utf-8-sig") if found else None


def holds_a_key(name: str) -> bool:
    """Whether `keys_at_hand` looks in that variable."""
    return name == "AGENTIC_STORE" or bool(_KEY_NAME.search(name))


def use_secrets(provider: SecretProvider | None) -> None:
    """Has `provider(name)` asked for each key that the environment and files don't have."""
    Variables.own_provider = provider
