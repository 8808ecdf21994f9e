"""The same routes as a Jupyter Server extension."""

import json
import re
import sys

import pytest
import websocket

from agentic_nb.server import routes as routes
from agentic_nb.server.routing import ROUTES
from tests.support.jupyter import Server
from tests.support.serving import Api, write_project
from tests.support.workflows import write

AUTHORIZER = """
from jupyter_server.auth import Authorizer

class ByHeader(Authorizer):
    def is_authorized(self, handler, user, action, resource):
        return f"{action} {resource}" != handler.request.headers.get("Deny")

c.ServerApp.authorizer_class = ByHeader
"""
EVERY_ROUTE = [(each.method, re.sub(r"{\w+}", "x", each.path[1:]), each.action) for each in ROUTES]


@pytest.fixture(scope="module")
def jupyter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jupyter")
    write(folder / "config" / "jupyter_server_config.py", AUTHORIZER)
    server = Server(folder, "--ServerApp.base_url=/user/one/", python=sys.executable)
    write_project(server.root / "project")
    yield server
    server.close()


@pytest.fixture
def api(jupyter):
    with Api(f"{jupyter.url}agentic/api/", {"Authorization": f"token {jupyter.token}"}) as client:
        client.params = {"folder": "project"}
        yield client


def test_every_route_needs_jupyters_login(api):
    with Api(api.base_url, {}) as stranger:
        codes = {stranger.request(method, path).status_code for method, path, _ in EVERY_ROUTE}
    assert (len(EVERY_ROUTE) > 35, codes) == (True, {403})
    with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        websocket.create_connection(f"ws{str(api.base_url)[4:]}runs/x/events")


def test_every_route_asks_the_authorizer(api):
    for method, path, action in EVERY_ROUTE:
        refused = api.ask(method, path, status=403, headers={"Deny": f"{action} agentic"})
        assert "authorizer denies" in refused["message"]
    assert api.ask("GET", "engines", headers={"Deny": "execute agentic"})
    api.ask("POST", "runs", {"workflow": "gated"}, 403, headers={"Deny": "execute agentic"})


def test_a_login_cookie_alone_starts_nothing(jupyter, api):
    with Api(api.base_url, {}) as browser:
        browser.get(f"{jupyter.url}api/status?token={jupyter.token}")
        assert browser.get("engines").status_code == 200
        assert browser.post("runs?folder=project", json={"workflow": "gated"}).status_code == 403


def test_a_run_is_stored_in_its_folder_and_streamed(jupyter, api):
    run = api.run("double", n=4)
    assert run["outputs"] == {"answer": 8}
    assert [kind for _, kind, _ in api.events(f"runs/{run['id']}/events")][-1] == "end"
    address = f"ws{str(api.base_url)[4:]}runs/{run['id']}/events?folder=project"
    socket = websocket.create_connection(address, header=[f"Authorization: token {jupyter.token}"])
    assert json.loads(socket.recv())["type"] == "run_queued"
    socket.close()
    assert api.read("runs", folder="") == []
    assert not (jupyter.root / ".agentic").exists()


@pytest.mark.parametrize("folder", ["..", "project/../..", ".hidden", "none", "a\0", "x" * 300])
def test_only_the_folders_that_jupyter_shows(jupyter, api, folder):
    (jupyter.root / ".hidden").mkdir(exist_ok=True)
    api.ask("GET", "workflows", status=404, params={"folder": folder})


def test_a_bad_setting_is_an_error_of_its_folder_alone(jupyter, api):
    write(jupyter.root / "broken" / "agentic.toml", "store = 3")
    refused = api.ask("GET", "runs", status=400, params={"folder": "broken"})
    assert "agentic.toml" in refused["message"]
    assert api.read("health")["ok"]
