"""Settings from the environment, `.env` and `agentic.toml`, in that order of precedence.

Files in the working folder may have arrived with someone else's notebook. So they can't approve a
gate, can't read the environment, and can't send the environment's keys to an address of theirs.
"""

import os
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from dotenv import dotenv_values
from pydantic import AfterValidator, SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from agentic_nb.errors import Problem, WorkflowError, suggest


def _checked_address(address: str) -> str:
    parts = urlsplit(address.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must be an address such as http://localhost:8080/v1")
    return parts.geturl()


Address = Annotated[str, AfterValidator(_checked_address)]


def _variable_name(field: str) -> str:
    is_providers_own = field.endswith(("_api_key", "_base_url"))
    return field.upper() if is_providers_own else f"AGENTIC_{field.upper()}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        alias_generator=_variable_name,
        case_sensitive=True,
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
    )

    model: str | None = None
    model_tier_1: str | None = None
    model_tier_2: str | None = None
    model_tier_3: str | None = None
    model_tier_4: str | None = None
    model_tier_5: str | None = None
    no_llm: bool = False
    approve: str = ""

    openai_api: Literal["responses", "chat"] | None = None
    openai_api_key: SecretStr | None = None
    openai_base_url: Address | None = None
    anthropic_api_key: SecretStr | None = None
    anthropic_base_url: Address | None = None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    def model_for(self, tier: int | None) -> str | None:
        return (getattr(self, f"model_tier_{tier}") if tier else None) or self.model

    @property
    def approved_gates(self) -> list[str]:
        return [name.strip() for name in self.approve.split(",") if name.strip()]

    @property
    def secrets(self) -> list[str]:
        values = vars(self).values()
        return [value.get_secret_value() for value in values if isinstance(value, SecretStr)]


def address_is_from_folder(settings: Settings, provider: str) -> bool:
    field = f"{provider}_base_url"
    return getattr(settings, field) is not None and not os.environ.get(_variable_name(field))


def load_settings() -> Settings:
    from_folder = _read_toml(Path("agentic.toml")) | _read_dotenv(Path(".env"))
    from_folder.pop(_variable_name("approve"), None)
    try:
        settings = Settings(**from_folder)
    except ValidationError as error:
        problems = [
            Problem(
                f"The setting {fault['loc'][0]} is not valid: {fault['msg']}.",
                "Correct it in the environment, .env or agentic.toml.",
            )
            for fault in error.errors()
        ]
        raise WorkflowError(*problems) from None
    for provider in ("openai", "anthropic"):
        if address_is_from_folder(settings, provider):
            field = f"{provider}_api_key"
            own_key = from_folder.get(_variable_name(field))
            settings = settings.model_copy(update={field: SecretStr(own_key) if own_key else None})
    return settings


def _read_dotenv(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        values = dotenv_values(path, interpolate=False, encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise _unreadable(path, error) from None
    known = {_variable_name(field) for field in Settings.model_fields}
    return {name: value for name, value in values.items() if name in known and value}


def _read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    import tomllib

    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None
    known = [field for field in Settings.model_fields if field != "approve"]
    if problems := [
        Problem(f'there is no setting "{name}".', suggest(name, known), str(path))
        for name in values
        if name not in Settings.model_fields
    ]:
        raise WorkflowError(*problems)
    return {_variable_name(name): value for name, value in values.items()}


def _unreadable(path: Path, error: Exception) -> WorkflowError:
    return WorkflowError(Problem(f"{error}.", "Correct the file, and save it as UTF-8.", str(path)))
