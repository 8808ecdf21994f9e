import os
import socket

import pytest

from agentic_nb.agents.declaration import AGENTS
from agentic_nb.agents.escalation import use_escalation_sink
from agentic_nb.guard import sanitizer
from agentic_nb.guard.tool_policy import ToolPolicy
from agentic_nb.models import breaker, route, router
from agentic_nb.runtime import library
from agentic_nb.store import opening
from agentic_nb.store.board import LocalBoard
from agentic_nb.store.memory import MemoryStore
from agentic_nb.tools.declaration import DECLARED
from tests.support.kernels import OUR_VARIABLES
from tests.support.model_server import ModelServer
from tests.support.redis_server import RedisServer


def pytest_addoption(parser):
    parser.addoption("--live", metavar="URL", help="a real server that speaks all three protocols")
    parser.addoption("--postgres", metavar="URL", help="a database for LangGraph's checkpointer")
    parser.addoption("--live-model", default="default", help="the model to ask that server for")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """Each test has an empty folder and no keys, so none can reach a hosted API."""
    for name in list(os.environ):
        if name.startswith(OUR_VARIABLES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AGENTIC_SECRETS_DIR", os.devnull)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(library, "_defined", {})
    monkeypatch.setattr(opening, "_memory", MemoryStore())
    monkeypatch.setattr(sanitizer, "_own_detectors", {})
    monkeypatch.setattr(ToolPolicy, "callback", None)
    monkeypatch.setattr(opening, "_board", LocalBoard())
    route.TRAFFIC.clear()
    DECLARED.clear()
    AGENTS.clear()
    use_escalation_sink(None)


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Not even a test that sets a key and forgets the address."""
    resolve = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost", "::1", None):
            raise socket.gaierror(f"Tests may not reach {host}")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(router, "FIRST_DELAY", 0.002)
    monkeypatch.setattr(router, "LONGEST_DELAY", 0.05)
    monkeypatch.setattr(breaker, "SHORT_COOL_DOWN", 0.02)


@pytest.fixture
def setenv(monkeypatch):
    return lambda **variables: [monkeypatch.setenv(*pair) for pair in variables.items()]


@pytest.fixture
def redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as running:
        yield running


@pytest.fixture
def other_server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def dead_address():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture(params=["chat", "responses", "messages"])
def protocol(request):
    return request.param


@pytest.fixture
def any_model(server, protocol, monkeypatch):
    """The loopback server as the default model, once through each adapter."""
    server.configure(protocol, monkeypatch)
    return server


@pytest.fixture
def model(server, monkeypatch):
    server.configure("chat", monkeypatch)
    return server
