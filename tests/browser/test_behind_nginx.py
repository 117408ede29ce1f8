"""deploy/nginx.conf, in a real nginx: TLS, a sub-path, the websocket, an upload and a link."""

import shutil
import socket
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from on_the_page import drawn, reaches
from playwright.sync_api import expect

from harness.server import Server, eventually, free_port
from neuroplay.runtime.nodes import make_key
from samples import as_csv, shop

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@pytest.fixture
def proxied(tmp_path):
    port = free_port()
    url = f"https://localhost:{port}"
    with Server(tmp_path, "--workers", "1", "--public-url", f"{url}/play") as server:
        make_key(tmp_path / "site.pem")
        site = (Path(__file__).parents[2] / "deploy/nginx.conf").read_text()
        for theirs, ours in {
            "443": f"127.0.0.1:{port}",
            "/etc/ssl/school.pem": "site.pem",
            ":8000": f":{server.port}",
        }.items():
            site = site.replace(theirs, ours)
        folders = "".join(f"{kind}_temp_path {kind};" for kind in TEMPORARY)
        main = "daemon off; master_process off; pid nginx.pid; events {}"
        (tmp_path / "nginx.conf").write_text(f"{main} http {{ access_log access.log; {folders}\n{site} }}")
        with subprocess.Popen([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"]) as nginx:
            try:
                with socket.socket() as probe:
                    eventually(lambda: probe.connect_ex(("127.0.0.1", port)) == 0, 20)
                yield SimpleNamespace(url=url, link=server.link, log=tmp_path / "access.log")
            finally:
                nginx.terminate()


@pytest.mark.skipif(not NGINX, reason="nginx is not installed.")
def test_the_playground_works_on_a_sub_path_behind_tls(proxied, visit):
    page = visit(proxied.link, at=proxied, signed_in=False, ignore_https_errors=True)
    expect(page).to_have_url(f"{proxied.url}/play/labs/mlp")
    page.goto("/play/labs/tabular#steps=50&play")
    reaches(page, "finished")
    page.get_by_role("button", name="Use your own data").click()
    large = {"name": "shop.csv", "mimeType": "text/csv", "buffer": as_csv(shop(40_000)).encode()}
    assert len(large["buffer"]) > 2**20  # nginx's own limit
    with page.expect_response("**/play/api/datasets") as uploaded:
        page.set_input_files("dialog input[type=file]", large)
    assert uploaded.value.status == 201
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Share").click()
    page.get_by_role("button", name="This run").click()
    page.get_by_role("button", name="Make the link").click()
    viewer = visit(page.get_by_label("Link").input_value(), at=proxied, signed_in=False, ignore_https_errors=True)
    drawn(viewer)
    assert viewer.url.startswith(f"{proxied.url}/play/s/") and "/s/" not in proxied.log.read_text()
    for open_page in (page, viewer):
        open_page.close()  # before their server goes
