import pytest
from hypothesis import settings

from harness.server import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "--workers", "2") as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture
def server(shared_server):
    """The one server of most tests. Whatever a test leaves training is stopped."""
    yield shared_server
    for run in shared_server.call("GET", "/runs?limit=200")["items"]:
        if run["status"] in ("queued", "running"):
            shared_server.api.post(f"/api/runs/{run['id']}/stop")
