"""The HTTP tools. A fake resolver names the addresses, and only loopback is ever dialled."""

import asyncio
import gzip
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from agentic_nb.tools.builtin import web
from tests.support.workflows import try_tool, use

NOT_PUBLIC = [
    *("127.0.0.1", "127.9.9.9", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1"),
    *("169.254.1.1", "224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1", "fd00::1", "fec0::1"),
    *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "ff02::1"),
]


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path, self.headers, body))
        status, _, place = self.path[1:].partition("/")
        self.send_response(int(status) if status.isdigit() else 200)
        self.send_header("Location", unquote(place) or self.path)
        self.send_header("Content-Type", "application/json")
        payload = '{"é": 1}'.encode()
        if status == "bomb":
            self.send_header("Content-Encoding", "gzip")
            payload = gzip.compress(bytes(30 * 2**20), 1)
        self.end_headers()
        self.wfile.write(payload)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site(setenv):
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.seen, server.url = [], f"http://site.invalid:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        setenv(AGENTIC_HTTP_ALLOWED_HOSTS="site.invalid, second.invalid")
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def names(monkeypatch):
    names = {}

    def resolve(host, port, *arguments, **options):
        found = names.get(host, ["127.0.0.1"])
        return [
            (socket.AF_INET6, socket.SOCK_STREAM, 6, "", (address, port, 0, 0))
            if ":" in address
            else (socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port))
            for address in found
        ]

    connect = asyncio.SelectorEventLoop.sock_connect

    def only_loopback(loop, sock, address):
        assert address[0] == "127.0.0.1", "the guard let this address through"
        return connect(loop, sock, address)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(asyncio.SelectorEventLoop, "sock_connect", only_loopback)
    return names


def test_get_and_post(site):
    got = use("http_get", url=f"{site.url}/page?a=1", params={"q": "b&c=d"}, headers={"X-A": "1"})
    assert (got["status"], got["body"]) == (200, {"é": 1})
    use("http_post", url=site.url, body={"n": 1})
    use("http_post", url=site.url, body="a,b", headers={"Content-Type": "text/csv"})
    get, as_json, as_text = site.seen
    assert (get[1], get[2]["X-A"]) == ("/page?a=1&q=b%26c%3Dd", "1")
    assert (as_json[2]["Content-Type"], as_json[3]) == ("application/json", b'{"n": 1}')
    assert (as_text[2]["Content-Type"], as_text[3]) == ("text/csv", b"a,b")
    assert "answered 404" in try_tool("http_get", url=f"{site.url}/404").error
    assert use("http_get", url=f"{site.url}/404", check=False)["status"] == 404


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_a_name_for_a_private_address_is_refused_also_after_a_redirect(site, names, address):
    names["inner.invalid"] = [address]
    inner = f"http://inner.invalid:{site.server_port}/secret"
    for url in (inner, f"{site.url}/302/{inner}"):
        assert "not a public address" in try_tool("http_get", url=url).error
    assert len(site.seen) == 1


@pytest.mark.parametrize("host", ["127.0.0.1", "2130706433", "127.1", "site.invalid@127.0.0.1"])
def test_our_own_server_is_out_of_reach_by_any_other_spelling(site, host):
    assert try_tool("http_get", url=f"http://{host}:{site.server_port}/").status == "failed"
    assert not site.seen


def test_a_host_can_be_allowed_for_one_port(site, setenv):
    setenv(AGENTIC_HTTP_ALLOWED_HOSTS=f"site.invalid:{site.server_port + 1}")
    assert "ALLOWED_HOSTS" in try_tool("http_get", url=site.url).error
    setenv(AGENTIC_HTTP_ALLOWED_HOSTS=f"SITE.invalid:{site.server_port}")
    use("http_get", url=site.url)


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:2800:21f::1", "::ffff:93.184.215.14"])
def test_public_addresses_are_public(address):
    assert web.is_public(address)


def test_headers_and_bodies_do_not_follow_a_redirect_elsewhere(site):
    second = f"http://second.invalid:{site.server_port}/page"
    use("http_get", url=f"{site.url}/302/{second}", headers={"X-Token": "mine"})
    assert [seen[2]["X-Token"] for seen in site.seen] == ["mine", None]
    assert "stops here" in try_tool("http_post", url=f"{site.url}/307/{second}", body="x").error
    assert len(site.seen) == 3


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"url": "file:///etc/hostname"}, "http://"),
        ({"url": "site.invalid/page"}, "http://"),
        ({"url": "SITE/302/file:/x"}, "http://"),
        ({"url": "SITE/302"}, "more than 5"),
        ({"url": "SITE/bomb"}, "over 10 MB"),
        ({"url": "SITE", "headers": {"A": "1\r\nB: 2"}}, "failed"),
    ],
)
def test_bad_requests(site, arguments, words):
    url = arguments["url"].replace("SITE", site.url)
    assert words in try_tool("http_get", **arguments | {"url": url}).error
