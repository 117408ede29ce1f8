"""The main job, from a git URL, in a clean environment and another folder. The image's test builds a wheel."""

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


def test_an_installed_copy_without_extras_trains_the_spiral_and_serves_its_page(tmp_path):
    target = f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "venv", tmp_path / "env")
    run(tmp_path / "env/bin/pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt", target)
    with Server(tmp_path / "elsewhere", command=[str(tmp_path / "env/bin/neuroplay")]) as server:
        spiral = server.start(preset="spiral")
        assert server.wait(spiral)["metrics"]["val_accuracy"] >= 0.97
        assert "extra `onnx`" in server.api.get(f"/api{spiral}/export/onnx").text
        for address in re.findall(r'"(/static/[^"]+)"', server.api.get("/labs/mlp").raise_for_status().text):
            assert server.api.get(address).status_code == 200, address
    refusal = subprocess.run([tmp_path / "env/bin/neuroplay", "scheduler"], capture_output=True, text=True)
    assert "extra `cluster`" in refusal.stderr
