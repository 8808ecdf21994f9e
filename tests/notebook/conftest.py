import pytest

from tests.support.kernels import VERSIONS, Kernel


@pytest.fixture(scope="module", params=VERSIONS)
def kernel(request, tmp_path_factory):
    started = Kernel(tmp_path_factory.mktemp("kernel"), request.param)
    started.value("%load_ext agentic_nb")
    if request.param != "newest":
        assert started.value("import ipykernel; print(ipykernel.__version__)") == request.param
    started.value("import asyncio, time, agentic_nb\nasync def echo(value=None): return value")
    yield started
    started.close()
