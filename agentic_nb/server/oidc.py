"""Checks the tokens of an OpenID Connect provider."""

import json
import time
import urllib.request
from typing import Any

from agentic_nb.errors import missing_extra
from agentic_nb.server.refusals import refusal
from agentic_nb.telemetry.context import log

try:
    import jwt
except ImportError:
    raise missing_extra("AGENTIC_OIDC_ISSUER", "oidc") from None

# None with a shared secret, for which a forger would use the public key.
_ALGORITHMS = ["EdDSA", *(f"{kind}{n}" for kind in ("RS", "PS", "ES") for n in (256, 384, 512))]
_KEPT_SECONDS, _SECONDS_BETWEEN_FETCHES = 600, 10


class Provider:
    def __init__(self, issuer: str, audience: str) -> None:
        self._issuer, self._audience = issuer, audience
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched_at = self._tried_at = -float("inf")

    def user_of(self, token: str) -> str | None:
        """None unless the token is good. Blocks."""
        try:
            if (key := self._key(jwt.get_unverified_header(token).get("kid"))) is None:
                return None
            claims = jwt.decode(
                token,
                key,
                _ALGORITHMS,
                {"require": ["exp", "iss", "aud", "sub"]},
                audience=self._audience,
                issuer=self._issuer,
                leeway=30,
            )
        except (jwt.PyJWTError, TypeError, ValueError):
            return None
        return str(claims.get("email") or claims["sub"])

    def _key(self, name: str | None) -> "jwt.PyJWK | None":
        """An unknown one may be new, but forged names must not make us flood the provider."""
        now = time.monotonic()
        is_wanted = name not in self._keys or now > self._fetched_at + _KEPT_SECONDS
        if is_wanted and now > self._tried_at + _SECONDS_BETWEEN_FETCHES:
            try:
                self._keys, self._fetched_at = self._fetch(), now
            except (OSError, ValueError, LookupError, TypeError, jwt.PyJWTError) as error:
                log.warning("The keys of %s can't be had: %s", self._issuer, error)
            self._tried_at = now
        if not self._keys:
            raise refusal(503, "The identity provider can't be reached.", "Try again shortly.")
        return self._keys.get(name)

    def _fetch(self) -> dict[str | None, "jwt.PyJWK"]:
        about = _json_at(f"{self._issuer.rstrip('/')}/.well-known/openid-configuration")
        if not about["jwks_uri"].startswith(("https://", self._issuer.partition("/")[0])):
            raise ValueError("its jwks_uri is not https")
        return {key.key_id: key for key in jwt.PyJWKSet.from_dict(_json_at(about["jwks_uri"])).keys}


def _json_at(address: str) -> Any:
    with urllib.request.urlopen(address, timeout=5) as response:
        return json.loads(response.read(2**20))
