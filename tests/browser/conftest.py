import pytest

from tests.support.jupyter import Server, Tab, chromium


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
