import re
import stat

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from harness.server import Server
from neuroplay.keys import Keys


@pytest.fixture
def stranger(server):
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        yield client


def handshake(server, run, headers):
    try:
        with server.stream(run, additional_headers=headers):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


def test_every_route_outside_the_catalogue_needs_the_key(server, stranger):
    run = server.start(paused=True)
    paths = server.api.get("/openapi.json").json()["paths"]
    guarded = [(m, path) for path in paths for m in paths[path] if not path.startswith(("/api/labs", "/healthz"))]
    assert len(guarded) > 10
    wrong = [{}, {"authorization": "Bearer wrong"}, {"cookie": f"{Keys(server.key).cookie_name}={server.key}"}]
    for headers in wrong:
        for method, path in guarded:
            response = stranger.request(method, path.replace("/runs/{id}", run), headers=headers)
            assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer"), path
        assert handshake(server, run, headers) == 401


def test_the_catalogue_lessons_docs_and_health_need_no_key(stranger):
    for path in ("/", "/labs/mlp", "/api/labs", "/api/labs/mlp", "/docs", "/openapi.json", "/healthz"):
        response = stranger.get(path)
        assert response.status_code == 200
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


@pytest.mark.parametrize("origin", ["null", "http://evil.example", "http://127.0.0.1:1", "http://127.0.0.1"])
def test_another_origin_is_refused_even_with_the_key(server, origin):
    run = server.start(paused=True)
    assert server.api.post(f"/api{run}/stop", headers={"origin": origin}).status_code == 403
    assert handshake(server, run, server.auth | {"origin": origin}) == 403
    assert handshake(server, run, server.auth | {"origin": server.url}) == 101


@pytest.mark.parametrize(
    ("host", "status"),
    [("evil.example", 403), ("localhost.evil.example", 403), ("localhost@evil.example", 403), ("", 403),
     ("LOCALHOST:9", 200), ("[::1]:8000", 200)],
)  # fmt: skip
def test_only_our_own_names_are_accepted_as_host(server, host, status):
    assert server.api.get("/api/runs", headers={"host": host}).status_code == status
    upgrade = {"connection": "upgrade", "upgrade": "websocket", "sec-websocket-version": "13"}
    upgrade |= {"sec-websocket-key": "A" * 22 + "==", "host": host}
    assert server.api.get("/api/runs/x/stream", headers=upgrade).status_code == (404 if status == 200 else 403)


def test_a_body_over_the_limit_is_refused_whether_or_not_its_length_is_declared(server):
    for content in (b" " * 1_100_000, (b" " * 100_000 for _ in range(11))):
        response = server.api.post("/api/runs", content=content, headers={"content-type": "application/json"})
        assert response.status_code == 413
        assert "1,048,576" in response.json()["detail"]


def test_a_link_signs_in_once_and_the_cookie_is_not_the_key(server, stranger):
    link = Keys(server.key).link(server.url)
    cookie = stranger.get(link).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and server.key not in cookie
    assert stranger.get("/api/runs").status_code == 200
    assert handshake(server, server.start(paused=True), {"cookie": cookie.split(";")[0]}) == 101
    stranger.cookies.clear()
    for refused in (link, Keys("another key").link(server.url), f"/signin?code={cookie.split(';')[0].split('=')[1]}"):
        assert stranger.get(refused).status_code == 401
    assert stranger.post("/signin", data={"key": "wrong é"}).status_code == 401
    assert not stranger.cookies


def test_the_key_is_private_and_never_logged(server):
    assert stat.S_IMODE((server.data / "token").stat().st_mode) == 0o600
    assert server.key not in server.log.read_text()


def test_a_public_url_gives_the_host_the_origin_and_the_sub_path(tmp_path):
    with Server(tmp_path, "--workers", "1", "--public-url", "https://school.example/play/") as server:
        assert server.link.startswith("https://school.example/play/signin?code=")
        public = {"host": "school.example", "origin": "https://school.example"}
        for path in ("/play/labs/mlp", "/labs/mlp"):  # a proxy may take the sub-path off
            addresses = re.findall(r'(?:href|src)="(/[^"]*)', server.api.get(path, headers=public).text)
            assert len(addresses) > 10
            for address in addresses:
                assert address.startswith("/play/")
                assert server.api.get(address, headers=public).status_code == 200
        signed = server.api.get(server.link.removeprefix("https://school.example"), headers=public)
        assert signed.headers["location"] == "/play/labs/mlp"
        assert "Secure" in signed.headers["set-cookie"] and "Path=/play" in signed.headers["set-cookie"]
        for path in ("/play/api/runs", "/api/runs"):
            assert server.api.get(path, headers=public | {"authorization": ""}).status_code == 401
