import os

import pytest

from tests.conftest import OUR_VARIABLES
from tests.support.kernels import Kernel


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(OUR_VARIABLES)]:
            patch.delenv(name)
        started = Kernel(tmp_path_factory.mktemp("kernel"))
    started.value("%load_ext agentic_nb")
    started.value("import asyncio, time, agentic_nb\nasync def echo(value=None): return value")
    yield started
    started.close()
