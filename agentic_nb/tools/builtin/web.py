"""HTTP to public addresses, and to the hosts that the settings allow."""

import contextlib
import ipaddress
import json
import socket
from functools import partial
from typing import Any

import aiohttp
from yarl import URL

from agentic_nb.errors import Forbidden, StepFailure
from agentic_nb.spec.text import shorten, to_data
from agentic_nb.tools.declaration import builtin
from agentic_nb.tools.workspace import Workspace

BODY_BYTES = 10 * 2**20
_REDIRECTS = 5
_SECONDS = 60
_CARRY_IPV4 = (ipaddress.ip_network("64:ff9b::/96"), ipaddress.ip_network("::/96"))

Query = dict[str, str | int | float | list[str | int | float]] | None
Headers = dict[str, str] | None


@builtin("network")
async def http_get(
    workspace: Workspace,
    url: str,
    params: Query = None,
    headers: Headers = None,
    check: bool = True,
) -> dict[str, Any]:
    """Fetches a URL. A status of 400 or more is an error, unless `check` is false."""
    return await _fetch(workspace, "GET", url, params, headers or {}, None, check)


@builtin("post")
async def http_post(
    workspace: Workspace,
    url: str,
    body: Any = None,
    params: Query = None,
    headers: Headers = None,
    check: bool = True,
) -> dict[str, Any]:
    """Posts `body` to a URL: text as it is, and anything else as JSON."""
    is_json = not isinstance(body, str | None)
    data = json.dumps(to_data(body)) if is_json else body or ""
    sent = {"content-type": "application/json" if is_json else "text/plain; charset=utf-8"}
    sent |= {name.lower(): value for name, value in (headers or {}).items()}
    return await _fetch(workspace, "POST", url, params, sent, data.encode(errors="replace"), check)


async def _fetch(
    workspace: Workspace,
    method: str,
    address: str,
    params: Query,
    headers: dict[str, str],
    data: bytes | None,
    check: bool,
) -> dict[str, Any]:
    try:
        url = _fetchable(URL(address)).extend_query(params or {})
        for _ in range(_REDIRECTS + 1):
            async with (
                _session(workspace, url) as session,
                session.request(
                    method, url, headers=headers, data=data, allow_redirects=False
                ) as r,
            ):
                place = r.headers.get("Location") if r.status in (301, 302, 303, 307, 308) else None
                if place is None:
                    return await _result(r, check)
            following = _fetchable(url.join(URL(place)))
            is_elsewhere = following.origin() != url.origin()
            if r.status not in (307, 308):
                method, data = "GET", None
            if is_elsewhere and data is not None:
                raise Forbidden(
                    f"{url.host} redirects the POST to {following.host}. It stops here."
                )
            url, headers = following, {} if is_elsewhere else headers
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        reason = getattr(error, "os_error", None) or str(error) or f"no answer in {_SECONDS} s"
        raise StepFailure(f"The request failed: {reason}.") from None
    raise StepFailure(f"The address redirects more than {_REDIRECTS} times.")


def _fetchable(url: URL) -> URL:
    if url.scheme not in ("http", "https") or not url.host:
        raise Forbidden("Only addresses that start with http:// or https:// can be fetched.")
    return url


def _session(workspace: Workspace, url: URL) -> aiohttp.ClientSession:
    """One for each hop, so that no connection is reused unchecked. It takes no proxy."""
    allowed = {host.lower() for host in workspace.values.http_allowed_hosts}
    is_allowed = not allowed.isdisjoint((url.host, f"{url.host_subcomponent}:{url.port}"))
    connector = aiohttp.TCPConnector(
        resolver=aiohttp.ThreadedResolver(),
        socket_factory=None if is_allowed else partial(_public_socket, url),
        happy_eyeballs_delay=None,
    )
    return aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(_SECONDS))


def _public_socket(url: URL, candidate: Any) -> socket.socket:
    """Judges the very address about to be dialled, so that a name can't change in between."""
    family, kind, protocol, _, (address, *_) = candidate
    if not is_public(address):
        raise Forbidden(
            f"{url.host} is at {address}, which is not a public address. To reach it, list "
            f"{url.host_subcomponent}:{url.port} in AGENTIC_HTTP_ALLOWED_HOSTS."
        )
    return socket.socket(family, kind, protocol)


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in network for network in _CARRY_IPV4):
            return is_public(str(ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)))
        if inner := ip.ipv4_mapped or ip.sixtofour:
            return is_public(str(inner))
        if ip.is_site_local:
            return False
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


async def _result(response: aiohttp.ClientResponse, check: bool) -> dict[str, Any]:
    body = bytearray()
    async for chunk in response.content.iter_chunked(2**16):
        body += chunk
        if len(body) > BODY_BYTES:
            raise StepFailure(f"The response is over {BODY_BYTES // 2**20} MB.")
    charset = response.charset or "utf-8-sig"
    try:
        content: Any = body.decode(charset, "strict" if response.ok else "replace")
    except (LookupError, UnicodeError):
        what = f"{response.charset or 'UTF-8'} text, but {response.content_type}"
        raise StepFailure(f"The response is not {what}. Fetch it in a Python step.") from None
    if check and response.status >= 400:
        raise StepFailure(
            f"{response.url.host} answered {response.status}: {shorten(content, 9000)}"
        )
    if response.content_type.endswith("json"):
        with contextlib.suppress(ValueError, RecursionError):
            content = json.loads(content)
    return {
        "status": response.status,
        "url": str(response.url),
        "content_type": response.content_type,
        "body": content,
    }
