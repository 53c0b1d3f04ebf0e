import socket
import time

import pytest

from reidstream.console.access import SESSION_SECONDS, Access
from reidstream.console.api import Api
from reidstream.errors import InputError
from reidstream.settings.outputs import Console
from tests.state.staging import Stage
from tests.support.processes import reidstream

TOKEN, SCRAPE_TOKEN = "the-console's-own-token", "only-for-prometheus"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def guarded():
    hosts = ["https://Cameras.example/"]
    with Stage(console={"token": TOKEN, "scrape_token": SCRAPE_TOKEN, "allowed_hosts": hosts}) as stage:
        yield stage


@pytest.fixture(scope="module")
def unguarded():
    with Stage(console={}) as stage:
        yield stage


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (Console("0.0.0.0:8080"), "needs a token"),
        (Console("[::]:8080"), "needs a token"),
        (Console("8080", allowed_hosts=("cameras.example",)), "needs a token"),
        (Console("8080", token="short"), "16 or more"),
        (Console("8080", token=TOKEN, allowed_hosts=("*",)), "wildcards are not allowed"),
    ],
)
def test_an_unsafe_console_is_refused(settings, cause, monkeypatch):
    monkeypatch.delenv("REIDSTREAM_TOKEN", raising=False)
    with pytest.raises(InputError, match=cause):
        Access(settings)


def test_the_token_may_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("REIDSTREAM_TOKEN", TOKEN)
    access = Access(Console("0.0.0.0:8080"))
    assert [access.admits(f"Bearer {token}", "", scraping=False) for token in (TOKEN, "")] == [True, False]
    hosts = (socket.gethostname(), "10.1.2.3:8080", "10.9.9.9", "0.0.0.0")
    assert [access.objection({"host": host}, "10.1.2.3") is None for host in hosts] == [True, True, False, False]


def test_a_port_in_use_is_bad_input(unguarded, nobody):
    run = reidstream("run", nobody, "--listen", unguarded.port)
    assert (run.returncode, "Address already in use" in run.stderr) == (2, True)


def test_every_route_but_health_and_the_pages_needs_the_token(guarded):
    routes = Api(guarded.publisher._journal.history, guarded, has_token=True).routes()
    paths = [route.path.format(person=1, track=1) for route in routes] + ["/api/stream", "/api/session", "/metrics"]
    for path in paths:
        for headers in ({}, bearer("wrong"), bearer(""), bearer("é"), {"Cookie": f"reidstream-{guarded.port}=9e99.a"}):
            assert {guarded.request(path, body, headers).status for body in (None, b"{}")} == {401}, path
    assert {guarded.request(path).status for path in ("/healthz", "/", "/static/app.js")} == {200}
    assert guarded.request("/api/status", headers=bearer(TOKEN)).status == 200


def test_the_scrape_token_opens_metrics_alone(guarded):
    assert b"reidstream_state_bytes" in guarded.request("/metrics", headers=bearer(SCRAPE_TOKEN)).body
    assert guarded.request("/api/status", headers=bearer(SCRAPE_TOKEN)).status == 401
    assert guarded.request("/api/session", b"", bearer(SCRAPE_TOKEN)).status == 401


def test_a_session_hides_the_token_and_ends(guarded, monkeypatch):
    proxied = {"Host": "cameras.example", "Origin": "https://cameras.example"}
    cookie = guarded.request("/api/session", b"", bearer(TOKEN) | proxied).headers["Set-Cookie"]
    assert TOKEN not in cookie
    assert {"HttpOnly", "SameSite=strict", "Secure"} <= set(cookie.split("; "))
    assert guarded.request("/api/status", headers={"Cookie": cookie.split(";")[0]}).status == 200
    access = Access(Console("8080", token=TOKEN))
    session = access.new_session()
    assert access.admits("", session, scraping=False)
    assert not Access(Console("8080", token=f"{TOKEN}2")).admits("", session, scraping=False)
    later = time.time() + SESSION_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert not access.admits("", session, scraping=False)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "LOCALHOST:1234"}, 200),
        ({"Host": "[::1]:1234", "Origin": "http://[::1]:1234"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "localhost@other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
    ],
)
def test_other_hosts_and_origins_are_refused_on_loopback_too(unguarded, headers, status):
    assert unguarded.request("/api/status", headers=headers).status == status
    assert unguarded.request("/api/forget", {"before": 0}, headers).status == status
    assert unguarded.request("/healthz", headers=headers).status == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "cameras.example"}, 200),
        ({"Origin": "https://cameras.example"}, 200),
        ({"Host": "cameras.example", "Origin": "https://cameras.example:3000"}, 403),
        ({"Host": "other.example"}, 403),
    ],
)
def test_a_listed_host_is_allowed(guarded, headers, status):
    assert guarded.request("/api/status", headers=headers | bearer(TOKEN)).status == status


def test_answers_are_never_cached_framed_or_embedded(unguarded):
    for path in ("/", "/api/people", "/api/thumbnails/1"):
        headers = unguarded.request(path).headers
        assert (headers["Cache-Control"], headers["Cross-Origin-Resource-Policy"]) == ("no-store", "same-origin")
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
