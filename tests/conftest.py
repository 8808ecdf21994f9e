import os

import pytest

from agentic_nb.runtime import library
from tests.support.kernels import OUR_VARIABLES
from tests.support.model_server import ModelServer


def pytest_addoption(parser):
    parser.addoption("--live", metavar="URL", help="a real server that speaks all three protocols")
    parser.addoption("--live-model", default="default", help="the model to ask that server for")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """Each test has an empty folder and no keys, so none can reach a hosted API."""
    for name in list(os.environ):
        if name.startswith(OUR_VARIABLES):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(library, "_defined", {})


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
