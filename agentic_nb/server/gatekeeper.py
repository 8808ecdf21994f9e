"""Who may use a server that runs without Jupyter. It is never open."""

import hashlib
import hmac
import ipaddress
import secrets
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from tornado.httputil import HTTPServerRequest

from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.server.refusals import Refusal, refusal
from agentic_nb.server.throttling import Throttle
from agentic_nb.settings.loading import Settings
from agentic_nb.store.opening import open_board
from agentic_nb.threads import start_in_thread

if TYPE_CHECKING:
    from agentic_nb.server.oidc import Provider

_KEY_PROTOCOL = "key."  # A browser can give a WebSocket no header but its protocols.


class Gatekeeper:
    def __init__(self, settings: Settings) -> None:
        self._values = values = settings.values
        self._provider = _provider(values.oidc_issuer, values.oidc_audience)
        given = settings.variables.secret("AGENTIC_API_KEY")
        keys = given.value.replace(",", " ").split() if given else []
        self.made_key = None if keys or self._provider else secrets.token_urlsafe(32)
        self._digests = [_digest(key) for key in filter(None, [*keys, self.made_key])]
        self._throttle = Throttle(values.rate_limit, open_board(values))

    def allows_origin(self, origin: str) -> bool:
        return not {"*", origin.lower()}.isdisjoint(self._values.cors_origins)

    async def admit(self, request: HTTPServerRequest) -> str:
        """First of all, so that a page in the user's browser can't get them locked out."""
        origin = request.headers.get("Origin")
        if origin and not self.allows_origin(origin) and origin.partition("//")[2] != request.host:
            raise refusal(403, "That origin may not use this API.", "See AGENTIC_CORS_ORIGINS.")
        if not (key := _key_in(request)):
            raise _unauthorized("The request has no key.")
        identify = partial(self._identify, key, self._client_of(request))
        may_block = self._provider or self._throttle.board.is_remote
        return await start_in_thread(identify).result() if may_block else identify()

    def _identify(self, key: str, client: str) -> str:
        self._throttle.count_request(client)
        user = self._holder_of(key)
        if user is None and self._provider and key.count(".") == 2:
            user = self._provider.user_of(key)
        self._throttle.count_verdict(client, user is not None)
        if user is None:
            raise _unauthorized("The key or token is not valid.")
        return user

    def _holder_of(self, key: str) -> str | None:
        """Each is compared, and as a digest, so the time tells neither which nor how long."""
        digest = _digest(key)
        matches = [hmac.compare_digest(digest, each) for each in self._digests]
        return f"API key {matches.index(True) + 1}" if any(matches) else None

    def _client_of(self, request: HTTPServerRequest) -> str:
        """Only the last hop is the proxy's own word. One IPv6 network is one client."""
        forwarded = request.headers.get("X-Forwarded-For", "") if self._values.trust_proxy else ""
        for text in (forwarded.rpartition(",")[2].strip(), str(request.remote_ip)):
            if address := _address(text):
                return address
        return "unknown"


def _address(text: str) -> str | None:
    try:
        has_port = text.count(":") == 1 or text.startswith("[")
        address = ipaddress.ip_address(urlsplit(f"//{text}").hostname or "" if has_port else text)
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return str(address)


def _key_in(request: HTTPServerRequest) -> str:
    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    protocols = request.headers.get("Sec-WebSocket-Protocol", "").replace(",", " ").split()
    offered = (
        each.removeprefix(_KEY_PROTOCOL) for each in protocols if each.startswith(_KEY_PROTOCOL)
    )
    bearer = bearer.strip() if scheme.lower() == "bearer" else ""
    return request.headers.get("X-API-Key", "").strip() or bearer or next(offered, "")


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).digest()


def _unauthorized(message: str) -> Refusal:
    problem = Problem(message, "Send `Authorization: Bearer KEY`, or `X-API-Key: KEY`.")
    return Refusal(401, problem, headers={"WWW-Authenticate": "Bearer"})


def _provider(issuer: str | None, audience: str | None) -> "Provider | None":
    if not (issuer or audience):
        return None
    if not (issuer and audience):
        message = "AGENTIC_OIDC_ISSUER and AGENTIC_OIDC_AUDIENCE go together."
        raise WorkflowError(Problem(message, "Set both, or tokens for other apps would count."))
    parts = urlsplit(issuer)
    if parts.scheme != "https" and parts.hostname not in ("127.0.0.1", "localhost", "::1"):
        raise WorkflowError(Problem("AGENTIC_OIDC_ISSUER is not https.", "Give its https address."))
    from agentic_nb.server.oidc import Provider

    return Provider(issuer, audience)
