"""The main job, from a wheel and from a git URL, in a clean environment and another folder."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness.server import Server

ROOT = Path(__file__).parents[1]

pytestmark = [pytest.mark.install, pytest.mark.timeout(1500)]


def run(*command):
    subprocess.run(list(map(str, command)), check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_trains_the_spiral_and_serves_its_page(source, tmp_path):
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        (target,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", tmp_path / "env")
    run(tmp_path / "env/bin/pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt", target)
    with Server(tmp_path / "elsewhere", command=[str(tmp_path / "env/bin/neuroplay")]) as server:
        assert server.wait(server.start(preset="spiral"))["metrics"]["val_accuracy"] >= 0.97
        pages = ["/", "/docs", "/runs", *(f"/labs/{lab['id']}" for lab in server.call("GET", "/labs"))]
        text = "".join(server.api.get(page).raise_for_status().text for page in pages)
        own = {f"/{path.relative_to(ROOT)}" for path in (ROOT / "static").rglob("*.*")}
        for address in {*re.findall(r'"(/static/[^"]+)"', text), *own}:
            assert server.api.get(address).status_code == 200, address
