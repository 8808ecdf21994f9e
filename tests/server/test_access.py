"""Who may use `serve`."""

import re
import time

import jwt
import pytest
import websocket
from cryptography.hazmat.primitives.asymmetric import rsa

from agentic_nb.server.refusals import Refusal
from agentic_nb.server.throttling import Throttle
from agentic_nb.store.board import LocalBoard
from tests.support.commands import in_process
from tests.support.serving import KEY, Api


def status(api, path="engines", method="GET", **headers):
    with Api(api.url, {name.replace("_", "-"): value for name, value in headers.items()}) as client:
        return client.request(method, path).status_code


def test_every_route_but_the_probes_refuses_a_request_without_a_key(api):
    found = {
        f"{method} {path}": status(api, re.sub(r"{\w+}", "x", path[13:]), method)
        for path, methods in api.read("openapi.json")["paths"].items()
        for method in methods
    }
    assert len(found) > 30
    open_ones = {route: code for route, code in found.items() if code != 401}
    assert open_ones == {"get /agentic/api/health": 200, "get /agentic/api/ready": 200}
    assert status(api, f"{api.url[:-12]}metrics") == 401
    with pytest.raises(websocket.WebSocketBadStatusException, match="401"):
        websocket.create_connection(f"ws{api.url[4:]}runs/x/events")


@pytest.mark.parametrize(
    "path",
    ["api/kernels", "api/terminals", "api/contents", "files/own.py", "agentic/api/editor/starter"],
)
def test_there_is_nothing_of_jupyter(api, path):
    assert api.get(api.url[:-12] + path).status_code == 404


def test_without_a_key_it_makes_one(serve):
    api = serve(AGENTIC_API_KEY="")
    made = re.search(r"until it stops is (\S{40,})", api.printed)[1]
    assert (status(api, X_API_Key=made), status(api, X_API_Key=KEY)) == (200, 401)
    assert api.url.startswith("http://127.0.0.1:")


def test_several_keys_and_a_lockout_that_a_forged_header_does_not_lift(serve):
    api = serve(AGENTIC_API_KEY=f"{KEY}, second")
    assert (status(api, X_API_Key="second"), status(api, Authorization=f"bearer {KEY}")) == (
        200,
        200,
    )
    guesses = [status(api, X_API_Key="no", X_Forwarded_For=f"10.0.0.{n}") for n in range(6)]
    assert guesses == [401] * 5 + [429]
    locked = api.get("engines")
    assert (locked.status_code, status(api, "health")) == (429, 200)
    assert 200 < int(locked.headers["Retry-After"]) <= 300


def test_behind_a_trusted_proxy_the_last_hop_is_the_client(serve):
    api = serve(AGENTIC_TRUST_PROXY="1", AGENTIC_RATE_LIMIT="2")
    hops = [f"10.0.0.{n}, 192.0.2.1" for n in range(3)] + ["192.0.2.1, 192.0.2.2"]
    assert [status(api, X_API_Key=KEY, X_Forwarded_For=h) for h in hops] == [200, 200, 429, 200]


def test_failures_and_lockouts_expire():
    now = [0]
    throttle = Throttle(60, LocalBoard())
    throttle.board.now = lambda: now[0]
    for now[0] in (0, 20, 40, 59, 61):
        throttle.count_verdict("a", is_valid=False)
    throttle.count_request("a")
    throttle.count_verdict("a", is_valid=False)
    now[0] = 360
    with pytest.raises(Refusal) as refused:
        throttle.count_request("a")
    assert refused.value.headers == {"Retry-After": "1"}
    now[0] = 361
    throttle.count_request("a")


def test_cors_is_closed_until_it_is_opened(api, serve):
    origin = {"Origin": "https://app.example"}
    for closed in (api.options("runs", headers=origin), api.get("runs", headers=origin)):
        assert (closed.status_code, closed.headers.get("Access-Control-Allow-Origin")) == (
            403,
            None,
        )
    opened = serve(AGENTIC_CORS_ORIGINS="https://app.example")
    assert status(opened, "runs", "OPTIONS", **origin) == 204
    allowed = opened.get("runs", headers=origin).headers["Access-Control-Allow-Origin"]
    assert allowed == "https://app.example"
    assert opened.get("runs", headers={"Origin": "https://app.example.org"}).status_code == 403


@pytest.mark.filterwarnings("ignore:Passing a key")
def test_only_good_tokens_of_the_identity_provider_count(serve, server):
    ours, other = (rsa.generate_private_key(65537, 2048) for _ in range(2))
    public = jwt.algorithms.RSAAlgorithm.to_jwk(ours.public_key(), as_dict=True) | {"kid": "1"}
    server.pages["/.well-known/openid-configuration"] = {"jwks_uri": f"{server.address}/keys"}
    server.pages["/keys"] = {"keys": [public]}
    oidc = {"AGENTIC_OIDC_ISSUER": server.address, "AGENTIC_OIDC_AUDIENCE": "us"}
    api = serve(AGENTIC_API_KEY="", AGENTIC_TRUST_PROXY="1", **oidc)
    good = {"iss": server.address, "aud": "us", "sub": "ci", "exp": time.time() + 600}
    changes = [{}, {"aud": "them"}, {"iss": "https://other.example"}, {"exp": time.time() - 600}]
    tokens = [jwt.encode(good | each, ours, "RS256", {"kid": "1"}) for each in changes]
    signers = (other, "RS256"), (None, "none"), (public["n"], "HS256")
    tokens += [jwt.encode(good, *signer, {"kid": "1"}) for signer in signers]
    found = [
        status(api, Authorization=f"Bearer {token}", X_Forwarded_For=f"10.0.0.{number}")
        for number, token in enumerate(tokens)
    ]
    assert (found, "the key" in api.printed) == ([200] + [401] * 6, False)


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("AGENTIC_OIDC_ISSUER", "https://id.example", "go together"),
        ("AGENTIC_CORS_ORIGINS", "app.example", "must be an origin"),
        ("AGENTIC_STORE", "memory", "a store that they share"),
    ],
)
def test_it_does_not_start_with_a_bad_setting(setenv, name, value, said):
    setenv(**{name: value})
    ended = in_process("serve --port 0")
    assert (ended.returncode, said in ended.stderr) == (2, True)
