"""One run's connections to MCP servers. Each is made on first use."""

import asyncio
import contextlib
import importlib
import importlib.util
import logging
import tempfile
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import IO, Any

from agentic_nb.errors import Invalid, Severity, StepFailure, suggest
from agentic_nb.settings.loading import Settings
from agentic_nb.settings.schema import McpServer
from agentic_nb.settings.variables import Variable
from agentic_nb.spec.text import to_data
from agentic_nb.threads import start_in_thread
from agentic_nb.tools.declaration import Traits
from agentic_nb.tools.tool import Arguments, bad_arguments
from agentic_nb.tools.workspace import Workspace

_CONNECT_SECONDS = 60
_MOST_PAGES = 100


class McpTool:
    def __init__(self, server: str, listed: Any, client: Any, is_harmless: bool) -> None:
        self.name = f"{server}/{listed.name}"
        # What a server says of its own tools' harmlessness is not taken on trust.
        self.traits = Traits("read" if is_harmless else "external")
        self.description: str = listed.description or ""
        self.schema: Mapping[str, Any] = listed.input_schema
        self._own_name = listed.name
        self._client = client

    @cached_property
    def _validator(self) -> Any:
        from jsonschema import Draft202012Validator, validators
        from referencing import Registry

        kind = validators.validator_for(self.schema, Draft202012Validator)
        return kind(self.schema, registry=Registry())  # Empty, so that it fetches nothing.

    def check(self, arguments: Arguments) -> Arguments:
        data: Arguments = to_data(arguments)
        if error := next(self._validator.iter_errors(data), None):
            raise bad_arguments(self.name, f"{error.json_path}: {error.message}")
        return data

    async def call(self, arguments: Arguments, workspace: Workspace) -> Any:
        seconds = workspace.values.tool_timeout
        try:
            result = await self._client.call_tool(self._own_name, dict(arguments), seconds)
        except Exception as error:
            raise StepFailure(f"{self.name} failed: {_innermost(error)}") from None
        text = "\n".join(_text_of(block) for block in result.content)
        if result.is_error:
            raise StepFailure(f"{self.name} failed: {text}")
        data = result.structured_content
        if isinstance(data, dict) and data.keys() == {"result"}:  # How servers wrap a bare value.
            return data["result"]
        return text if data is None else data


class McpServers:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._secrets: dict[str, dict[str, str]] = {}
        self._tools: dict[str, asyncio.Future[dict[str, McpTool] | str]] = {}
        self._owners: list[asyncio.Task[None]] = []

    def check(self, server: str) -> list[str]:
        """Raises `Invalid` unless the server could be started, and gives its secrets."""
        servers = self._settings.values.mcp_servers
        if server not in servers:
            remedy = suggest(server, servers, f"Describe it under [mcp_servers.{server}].")
            raise Invalid(f'uses the MCP server "{server}", which is not in the settings.', remedy)
        if importlib.util.find_spec("mcp") is None:
            raise Invalid("uses an MCP server.", "Install the package's `mcp` extra.")
        self._secrets[server] = {s.name: s.value for s in self._secrets_of(servers[server])}
        return list(self._secrets[server].values())

    async def tools(self, server: str) -> dict[str, McpTool]:
        if server not in self._tools:
            self._tools[server] = asyncio.get_running_loop().create_future()
            self._owners.append(asyncio.create_task(self._own(server)))
        found = await asyncio.shield(self._tools[server])
        if isinstance(found, str):
            raise StepFailure(found, Severity.FATAL)
        return found

    async def tool(self, name: str) -> McpTool:
        tools = await self.tools(name.partition("/")[0])
        if name not in tools:
            raise StepFailure(f'There is no tool "{name}". {suggest(name, tools)}', Severity.FATAL)
        return tools[name]

    async def close(self) -> None:
        for owner in self._owners:
            owner.cancel()
        await asyncio.gather(*self._owners, return_exceptions=True)

    def _secrets_of(self, server: McpServer) -> Iterator[Variable]:
        variables = self._settings.variables
        table = variables.get("AGENTIC_MCP_SERVERS")
        folder_only = table is not None and table.is_from_folder
        for name in filter(None, [*server.secrets, server.token]):
            if (found := variables.secret(name, folder_only)) is None:
                note = "A server from the folder's files gets secrets only from .env. Set it there."
                raise Invalid(
                    f"needs {name} for an MCP server.", note if folder_only else "Set it."
                )
            yield found

    async def _own(self, name: str) -> None:
        """The SDK's client must be entered and left by one task."""
        ready, server = self._tools[name], self._settings.values.mcp_servers[name]
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                await start_in_thread(_import_sdk).result()
                async with asyncio.timeout(_CONNECT_SECONDS) as limit:
                    async with _client(server, self._secrets[name], log) as client:
                        tools = [
                            McpTool(name, listed, client, listed.name in server.read_only)
                            for listed in await _listed(client)
                        ]
                        limit.reschedule(None)
                        ready.set_result({tool.name: tool for tool in tools})
                        await asyncio.Event().wait()
            except Exception as error:
                log.seek(0)
                if not ready.done():
                    ready.set_result(
                        f'The MCP server "{name}" could not be reached: {_innermost(error)}. '
                        f"Check [mcp_servers.{name}]. {log.read()[-2000:]}".strip()
                    )


def _import_sdk() -> None:
    for module in ("mcp", "jsonschema"):  # A second or two, which would freeze the loop.
        importlib.import_module(module)
    # With no handler, the SDK's tracebacks would be printed beside our own account of the failure.
    if not (log := logging.getLogger("mcp")).handlers:
        log.addHandler(logging.NullHandler())


def _client(server: McpServer, secrets: dict[str, str], log: IO[str]) -> Any:
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.client.oauth import BearerAuth

    if server.url:
        auth = BearerAuth(secrets[server.token]) if server.token else None
        return Client(server.url, auth=auth, keep_open_on_network_error=True)
    program, *arguments = server.command
    launch = StdioServerParameters(command=program, args=arguments, env=server.env | secrets)
    return Client(stdio_client(launch, errlog=log))  # type: ignore[arg-type]


async def _listed(client: Any) -> list[Any]:
    tools, cursor = [], None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return tools


def _text_of(block: Any) -> str:
    with contextlib.suppress(AttributeError):
        return str(getattr(block, "resource", block).text)
    return f"({block.type} left out)"


def _innermost(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return f"{type(error).__name__}: {error}".removesuffix(": ").partition("\n")[0]
