"""The settings, and what each may hold."""

import json
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from agentic_nb import host

TIERS = (1, 2, 3, 4, 5)


def checked_address(address: str) -> str:
    parts = urlsplit(address.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must be an address such as http://localhost:8080/v1")
    if parts.username is not None:
        raise ValueError("it can't hold a user name or a password, since the key takes their place")
    return parts.geturl()


def _store(name: str) -> str:
    if not re.fullmatch(r"sqlite|memory|(rediss?|unix)://\S+", name := name.strip()):
        raise ValueError("it must be sqlite, memory or an address such as redis://localhost:6379")
    if name.startswith("redis") and not re.fullmatch(r"/?\d*", urlsplit(name).path):
        raise ValueError("what follows its last / must be a database's number")
    return name


def _scheduler(address: str) -> str:
    if address.strip().startswith("http"):
        raise ValueError(
            "it must be the scheduler's address, such as tcp://host:8786, not its page"
        )
    return address.strip()


def without_credentials(address: str) -> str:
    return re.sub(r"(?<=//).*@", "", address).partition("?")[0]


def variable_name(field: str) -> str:
    return f"AGENTIC_{field.upper()}"


def _joined(value: Any) -> Any:
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def _from_json(value: Any) -> Any:
    if isinstance(value, str) and not value.lstrip().startswith("{"):
        raise ValueError("it must be a [table] in agentic.toml, or a JSON object in a variable")
    return json.loads(value) if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return json.loads(value) if value.lstrip().startswith("[") else value.replace(",", " ").split()


def _origins(listed: list[str]) -> list[str]:
    origins = [origin.lower().rstrip("/") for origin in listed]
    if not all(origin == "*" or re.fullmatch(r"https?://[^/*]+", origin) for origin in origins):
        raise ValueError("each must be an origin such as https://app.example, or *")
    return origins


def _words(value: Any) -> Any:
    return shlex.split(value) if isinstance(value, str) else value


Api = Literal["chat", "responses", "messages"]
Chain = Annotated[str, BeforeValidator(_joined), Field(min_length=1)]  # Names, with commas between.
Pack = Annotated[
    dict[Literal["tier_1", "tier_2", "tier_3", "tier_4", "tier_5"], Chain], Field(min_length=1)
]
Names = Annotated[list[str], NoDecode, BeforeValidator(_listed)]
Sanitizing = Literal["off", "flag", "redact", "ask", "block"]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_TABLE = BeforeValidator(_from_json)  # A variable holds a table as JSON.


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Server(_Table):
    base_url: Annotated[str, AfterValidator(checked_address)]
    api: Api = "chat"
    local: bool = False


class OwnPrice(_Table):
    """For a million tokens."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class ModelOptions(_Table):
    price: OwnPrice | None = None
    priced_as: str | None = None
    requests_per_minute: int | None = Field(default=None, ge=1)
    tokens_per_minute: int | None = Field(default=None, ge=1)


class McpServer(_Table):
    command: Annotated[list[str], BeforeValidator(_words)] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    secrets: list[str] = Field(default_factory=list)  # Names of variables, as is `token`.
    url: Annotated[str, AfterValidator(checked_address)] | None = None
    token: str | None = Field(default=None, pattern=r"^[A-Z][A-Z0-9_]*$")
    read_only: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _is_one_kind(self) -> "McpServer":
        if bool(self.command) == bool(self.url):
            raise ValueError("it needs either a `command` or a `url`")
        return self


class Values(BaseSettings):
    model_config = SettingsConfigDict(
        alias_generator=variable_name,
        case_sensitive=True,
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
    )

    model: Chain | None = None
    model_tier_1: Chain | None = None
    model_tier_2: Chain | None = None
    model_tier_3: Chain | None = None
    model_tier_4: Chain | None = None
    model_tier_5: Chain | None = None
    model_pack: str | None = None
    no_llm: bool = False
    openai_api: Literal["responses", "chat"] | None = None
    request_timeout: float = Field(default=600, gt=0, allow_inf_nan=False)
    request_retries: int = Field(default=8, ge=0)

    packs: Annotated[dict[str, Pack], NoDecode, _TABLE] = Field(default_factory=dict)
    servers: Annotated[dict[str, Server], NoDecode, _TABLE] = Field(default_factory=dict)
    models: Annotated[dict[str, ModelOptions], NoDecode, _TABLE] = Field(default_factory=dict)

    home: str = ".agentic"
    store: Annotated[str, AfterValidator(_store)] = Field(default="sqlite", repr=False)
    store_expiry_days: float | None = Field(default=None, gt=0, le=36_500)
    store_value_mb: float = Field(default=20, ge=0.1, le=500)
    cache: bool | None = None
    replay: str | None = None
    live_on_miss: bool = False
    record: Literal["full", "picture"] = "full"
    record_inline_mb: float = Field(default=1, ge=0, allow_inf_nan=False)
    file_base_dir: str | None = None
    shell_allowed_commands: Names = Field(default_factory=list)
    http_allowed_hosts: Names = Field(default_factory=list)
    tools_deny: Names = Field(default_factory=list)
    tools_ask: Names = Field(default_factory=list)
    tool_timeout: float = Field(default=600, gt=0, allow_inf_nan=False)
    tool_memory_mb: int = Field(default=4096, ge=64, le=2**30)
    mcp_servers: Annotated[dict[str, McpServer], NoDecode, _TABLE] = Field(default_factory=dict)
    sanitizer: Annotated[dict[str, Sanitizing], NoDecode, _TABLE] = Field(default_factory=dict)

    tracing: bool = False
    metrics: bool = False
    log_format: Literal["text", "json"] | None = None
    workers: int = Field(default=2, ge=1, le=256)
    runs_per_worker: int = Field(default=16, ge=1, le=1000)
    queue_size: int = Field(default=256, ge=1, le=10_000)
    request_mb: float = Field(default=10, gt=0, le=200)
    rate_limit: int = Field(default=6000, ge=1)  # Requests a minute, from one client.
    cors_origins: Annotated[Names, AfterValidator(_origins)] = Field(default_factory=list)
    trust_proxy: bool = False
    oidc_issuer: Annotated[str, AfterValidator(checked_address)] | None = None
    oidc_audience: str | None = None
    approve: str = ""
    tools_allow: Names = Field(default_factory=list)
    child_variables: Names = Field(default_factory=list)
    secrets_dir: str = "/run/secrets"
    secrets_provider: str | None = None
    dask_scheduler: Annotated[str, AfterValidator(_scheduler)] | None = None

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

    @property
    def home_folder(self) -> Path:
        return (host.working_folder() / Path(self.home).expanduser()).resolve()

    @property
    def has_redis(self) -> bool:
        return "://" in self.store

    @property
    def approved_gates(self) -> list[str]:
        return [name.strip() for name in self.approve.split(",") if name.strip()]
