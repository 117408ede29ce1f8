"""Metrics, weights, ONNX and pictures, each read back by the library that users would take."""

import csv
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import onnxruntime
import pytest
import safetensors.torch
import torch
from PIL import Image
from test_programs import LABS, WITHOUT_US, final_metrics
from torch import nn

from driving import Driver, short
from neuroplay.export import networks
from neuroplay.kit import figures
from neuroplay.kit.descriptions import describe
from neuroplay.labs import catalogue
from neuroplay.runtime import extracts
from neuroplay.runtime.slices import Ask


def export(server, run, format):
    return server.api.get(f"/api{run}/export/{format}").raise_for_status()


def test_the_csv_has_every_measurement_exactly(server):
    server.wait(run := server.start(params={"steps": 35}))
    rows = list(csv.DictReader(io.StringIO(export(server, run, "csv").text)))
    for name, series in server.call("GET", f"{run}/metrics").items():
        assert [(int(row["step"]), float(row[name])) for row in rows if row[name]] == list(
            zip(*series.values(), strict=True)
        )


def test_the_weights_and_the_onnx_model_answer_as_the_run_does(server):
    server.wait(run := server.start(params={"steps": 200, "hidden": [5]}))
    expected = server.call("POST", f"{run}/probes/point", x=1.5, y=-3)["values"]
    model = nn.ModuleDict({"layers": nn.ModuleList([nn.Linear(2, 5), nn.Linear(5, 1)])})
    model.load_state_dict(safetensors.torch.load(export(server, run, "safetensors").content))
    assert model.layers[1](model.layers[0](torch.tensor([1.5, -3]) / 3).tanh()).sigmoid().item() == pytest.approx(
        expected[1], abs=1e-6
    )
    content = export(server, run, "onnx").content
    (answer,) = onnxruntime.InferenceSession(content).run(None, {"points": np.float32([[1.5, -3]])})
    assert answer[0] == pytest.approx(expected, abs=1e-5) and b".py" not in content
    assert "no feed-forward" in server.api.get(f"/api{server.start('hopfield', paused=True)}/export/onnx").text


@pytest.mark.slow
@pytest.mark.parametrize("lab", [name for name, lab in catalogue().items() if "onnx" in describe(lab).exports])
def test_onnxruntime_agrees_with_each_feed_forward_model(lab):
    lab = catalogue()[lab]
    run = short(lab, **{"conditional": True} if "conditional" in lab.params_model.model_fields else {}).to(3)
    network = run.model.feed_forward()
    session = onnxruntime.InferenceSession(networks.convert(lab, run.record.initial, run.run.checkpoint.data))
    (answer,) = session.run(None, {network.takes: network.example[:1].contiguous().numpy()})
    assert answer == pytest.approx(network.function(network.example[:1]).detach().numpy(), rel=1e-3, abs=1e-4)


@LABS
def test_a_labs_weights_can_be_saved_and_hold_no_memory_of_an_optimiser(lab):
    ask = Ask(extracts.WEIGHTS)
    weights = safetensors.torch.load(short(lab).to(1).slice(1, 0, (ask,)).answers[ask].value)
    assert not [name for name in weights if name.rpartition(".")[2] in ("m", "v", "seen")]


@pytest.mark.slow
@LABS
def test_every_picture_can_be_printed(lab):
    run = short(lab).to(2)
    for feature in (feature for feature in lab.features.values() if feature.role in ("view", "probe")):
        with Image.open(io.BytesIO(figures.png("", [run.ask(feature.id) | {"description": ""}]))) as picture:
            assert len(picture.getcolors(10**7)) > 1, feature.id


def test_a_picture_shows_the_step_that_was_asked_for(server):
    server.wait(run := server.start(params={"steps": 200, "dataset": "xor"}))
    early, late, curves = (
        server.api.post(f"/api{run}/pictures/{view}", json=body).raise_for_status().content
        for view, body in (("output", {"step": 0}), ("output", None), ("curves", None))
    )
    assert early == figures.png("Prediction, step 0", [Driver(dataset="xor").ask("output")]) != late
    assert Image.open(io.BytesIO(curves)).format == "PNG"


def test_a_run_on_an_upload_comes_as_a_zip_that_runs_alone_and_its_names_stay_text(server, tmp_path):
    name = '"""); raise SystemExit # \\'
    rows = [[i % 7, i * i % 5, i % 7 > 3] for i in range(80)]
    table = io.StringIO()
    csv.writer(table).writerows([["a", "b", name], *rows])
    dataset = server.api.post("/api/datasets", files={"file": ("t.csv", table.getvalue())}).json()["id"]
    record = server.wait(
        run := server.start("tabular", params={"dataset": dataset, "target": name, "steps": 30}, name=name)
    )
    zipfile.ZipFile(io.BytesIO(export(server, run, "script").content)).extractall(tmp_path / "unpacked")
    (script,) = tmp_path.glob("*/*.py")
    output = subprocess.run([sys.executable, "-c", WITHOUT_US, script], cwd=tmp_path, capture_output=True, text=True)
    assert final_metrics(output.stdout) == pytest.approx(record["metrics"], rel=1e-3), output.stderr
    with zipfile.ZipFile(io.BytesIO(export(server, run, "notebook").content)) as archive:
        assert json.loads(archive.read(archive.namelist()[0]))["nbformat"] == 4
