import subprocess
import sys

import numpy as np
import pytest

import neuroplay
from driving import Driver, gather
from harness.server import free_port
from neuroplay.errors import Unavailable
from samples import as_csv, shop


@pytest.fixture
def client(server):
    with neuroplay.Client(server.url, server.member().key) as connected:
        yield connected


def test_a_run_is_streamed_edited_rewound_and_found_again(client):
    run = client.start("mlp", steps=np.int64(60), hidden=np.array([3]), name="<b>mine</b>", paused=True)
    run.advance(20).edit(l2=0.01).resume()
    assert gather(run.stream()) == run.curves() == Driver(steps=60, hidden=[3]).to(20).edit(l2=0.01).finish().curves
    assert run.view("output", 20) == Driver(steps=60, hidden=[3]).to(20).ask("output") != run.view("output")
    assert [found.id for found in client.runs("mine")] == [run.id] and "finished at step 60" in repr(run)


def test_a_sweeps_cell_opens_as_a_run_on_an_upload(client, tmp_path):
    (tmp_path / "shop.csv").write_text(as_csv(shop(60)), encoding="utf-8")
    sweep = client.sweep("tabular", {"seed": range(2)}, dataset=client.upload(tmp_path / "shop.csv"), steps=10).wait()
    run = sweep.open(1).wait()
    assert run.metrics == sweep.cells[1]["metrics"] and sweep._repr_html_().count("<tr>") == 3
    assert run.export("notebook", tmp_path).suffix == ".zip"


def test_a_refusal_names_its_field(client):
    with pytest.raises(neuroplay.ApiError) as refusal:
        client.start("mlp", learning_rate=float("nan"))
    assert (refusal.value.status, list(refusal.value.errors)) == (422, ["learning_rate"])


def test_the_owners_key_goes_to_no_other_address_and_an_absent_server_is_named(server):
    elsewhere = f"http://127.0.0.1:{free_port()}"
    assert neuroplay.Client(data_dir=server.data).call("GET", "/workspace")["id"] == "owner"
    with pytest.raises(Unavailable, match="Give the key"):
        neuroplay.Client(elsewhere, data_dir=server.data)
    with pytest.raises(Unavailable, match="No server answers"):
        neuroplay.Client(elsewhere, "key").start("mlp")


def test_the_client_imports_no_torch():
    assert (
        subprocess.run(
            [sys.executable, "-c", "import neuroplay, sys; neuroplay.Client; sys.exit('torch' in sys.modules)"]
        ).returncode
        == 0
    )
