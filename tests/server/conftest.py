import contextlib

import pytest

from tests.support.model_server import ModelServer, settings_for
from tests.support.serving import Serve, write_project


@pytest.fixture(scope="module")
def provider():
    with ModelServer() as running:
        yield running


@pytest.fixture(scope="module")
def api(tmp_path_factory, provider):
    """One server for a module's tests."""
    folder = write_project(tmp_path_factory.mktemp("served"))
    with Serve(folder, **settings_for("chat", provider.address)) as served:
        yield served


@pytest.fixture
def serve(tmp_path):
    write_project(tmp_path)
    with contextlib.ExitStack() as servers:
        yield lambda *flags, **settings: servers.enter_context(Serve(tmp_path, *flags, **settings))
