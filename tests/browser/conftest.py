import secrets

import pytest

from tests.support.jupyter import Server, Tab, chromium
from tests.support.kernels import write_notebook

FUNCTIONS = """
import asyncio, os, agentic_nb
async def echo(value=None, seconds=0):
    await asyncio.sleep(seconds)
    return value
def divide(by): return 1 / by
"""


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("lab"))
    yield server
    server.close()


# Playwright runs an event loop while it is open, so it must not outlive this module's tests.
@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def open_tab(browser, lab):
    tabs = []

    def open_one(name, **options):
        tabs.append(Tab(browser, lab, name, **options))
        return tabs[-1]

    yield open_one
    for tab in tabs:
        tab.close()


@pytest.fixture
def run_cells(lab, open_tab):
    """Opens a new notebook of these cells, and chooses Run All."""

    def run(*cells, kernel="python3", **options):
        name = f"{secrets.token_hex(4)}.ipynb"
        write_notebook(lab.root / name, FUNCTIONS, *cells, kernel=kernel)
        tab = open_tab(name, **options)
        tab.name = name
        tab.run_all()
        return tab

    return run
