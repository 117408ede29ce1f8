"""Forks, rewinds and comparisons, against runs that were driven to the same point by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driving import Driver
from neuroplay.runtime import timeline
from samples import as_csv, shop

PARAMS = {"steps": 300, "dropout": 0.1, "hidden": [5, 3]}


def fork(server, run, **body):
    return f"/runs/{server.call('POST', f'{run}/fork', **body)['id']}"


def curves(server, run):
    server.wait(run)
    return server.call("GET", f"{run}/metrics")


@pytest.fixture
def edited(server):
    """A finished run with a live edit after step 100 and a weight set by hand after step 150."""
    run = server.start(params=PARAMS, paused=True)
    server.call("POST", f"{run}/step", count=100)
    server.call("PATCH", run, params={"learning_rate": 0.05})
    server.call("POST", f"{run}/step", count=50)
    server.call("POST", f"{run}/actions/set-weight", value=4)
    server.call("POST", f"{run}/resume")
    server.wait(run)
    return run


def driven(step):
    run = Driver(**PARAMS).to(min(step, 100))
    run = run.edit(learning_rate=0.05).to(min(step, 150)) if step >= 100 else run
    return run.ask("set-weight", value=4).to(step) if step >= 150 else run


def test_a_fork_from_the_start_has_the_same_weights_and_none_of_the_later_edits(server, edited):
    other = fork(server, edited, params={"optimizer": "sgd"}, paused=True)
    assert server.call("GET", f"{other}/views/network") == driven(0).ask("network")
    assert server.call("POST", f"{other}/resume")["parent"] == edited.split("/")[-1]
    assert curves(server, other) == Driver(**PARAMS, optimizer="sgd").finish().curves


@pytest.mark.parametrize("step", [1, 100, 137, 201])
def test_a_fork_from_a_step_equals_a_run_that_was_edited_there_and_outlives_its_parent(server, edited, step):
    other = fork(server, edited, step=step, params={"l2": 0.01}, paused=True)
    server.call("DELETE", edited)
    server.call("POST", f"{other}/resume")
    assert curves(server, other) == driven(step).edit(l2=0.01).finish().curves


def test_a_fork_without_changes_repeats_its_parent(server, edited):
    assert curves(server, fork(server, edited, step=222)) == curves(server, edited)


def test_weights_set_before_the_first_step_are_initial_weights_while_the_model_stays(server):
    run = server.start(params=PARAMS, paused=True)
    server.call("POST", f"{run}/actions/set-weight", neuron=4, value=4)
    kept, dropped = (fork(server, run, params=params) for params in ({"optimizer": "sgd"}, {"hidden": [2]}))
    assert [len(server.call("GET", f"{other}/edits")) for other in (kept, dropped)] == [1, 0]
    assert server.wait(dropped)["status"] == "finished"


@pytest.mark.parametrize(
    ("body", "field"),
    [({"step": 301}, "step"), ({"step": 5, "params": {"hidden": [2]}}, "hidden"), ({"params": {"l2": -1}}, "l2"),
     ({"step": 200, "params": {"steps": 100}}, "steps"), ({"params": {"dataset": "upload-000000000000"}}, "dataset")],
)  # fmt: skip
def test_a_fork_that_cannot_be_is_refused_by_name(server, edited, body, field):
    assert server.api.post(f"/api{edited}/fork", json=body).json()["errors"][0]["field"] == field


def test_deleting_its_dataset_or_its_source_does_not_break_a_fork(server):
    dataset = server.api.post("/api/datasets", files={"file": ("shop.csv", as_csv(shop(60)))}).json()["id"]
    table = server.start("tabular", params={"dataset": dataset, "steps": 20})
    source = server.start("cnn", params={"steps": 5})
    server.wait(source)
    attack = server.start("attacks", params={"source": source.split("/")[-1], "steps": 2, "attacked": 50})
    expected = [curves(server, run) for run in (table, attack)]
    for path in (f"/datasets/{dataset}", source):
        server.call("DELETE", path)
    assert [curves(server, fork(server, run)) for run in (table, attack)] == expected
    assert curves(server, fork(server, attack, step=1)) == expected[1]


@pytest.mark.parametrize("step", [0, 99, 100, 150, 299])
def test_a_rewind_shows_what_a_view_and_a_probe_showed_then_and_changes_nothing(server, edited, step):
    before, then = server.call("GET", edited), driven(step)
    moment = server.call("POST", f"{edited}/rewind", step=step, views={"network": {}, "point": {"x": 2}})
    assert moment["views"] == {"network": then.ask("network"), "point": then.ask("point", x=2)}
    assert (moment["step"], moment["params"], moment["epoch"]) == (step, then.record.params, then.record.epoch)
    assert moment["metrics"] == then.record.metrics
    assert server.call("GET", edited) == before


def test_a_long_way_back_is_rebuilt_over_many_slices_or_snaps_to_a_checkpoint(server):
    params = {"steps": 250_000, "hidden": [8, 8, 8]}
    server.wait(run := server.start(params=params))
    kept = server.call("GET", f"{run}/timeline")["checkpoints"]
    start, end = max(zip([0, *kept], kept, strict=False), key=lambda gap: gap[1] - gap[0])
    exact, quick = (
        server.call("POST", f"{run}/rewind", step=end - 1, exact=flag, views={"output": {}}) for flag in (True, False)
    )
    assert (exact["step"], quick["step"], kept[-1]) == (end - 1, start, 250_000)
    assert exact["views"]["output"] == Driver(**params).to(end - 1).ask("output")


@given(st.integers(1, 300), st.integers(1000, 9_000_000))
def test_a_timeline_stays_within_its_budget_and_stays_even(count, size):
    kept = {}
    for step in range(1, count + 1):
        kept = timeline.thinned(kept, step) | {step: size}
    room = min(timeline.MAX_CHECKPOINTS, timeline.MAX_BYTES // size)
    assert len(kept) == min(count, room + 1)
    assert np.diff([0, *kept]).max() <= max(1, 2.5 * count / (room + 1))


def test_a_comparison_has_only_what_differs_and_the_median_of_seeds(server):
    seeds = [server.start(params={"steps": 40, "seed": seed}) for seed in range(3)]
    runs = [*seeds, server.start(params={"steps": 40, "optimizer": "sgd"})]
    losses = np.array([curves(server, run)["val_loss"]["value"] for run in runs])
    ids = [run.split("/")[-1] for run in runs]
    answer = server.api.get("/api/compare", params={"run": ids}).json()
    assert answer["differing"] == {"seed": [0, 1, 2, 0], "optimizer": ["adam", "adam", "adam", "sgd"]}
    (group,) = answer["seeds"]
    band = group["metrics"]["val_loss"]
    assert group["runs"] == ids[:3]
    assert np.allclose([band["low"], band["median"], band["high"]], np.sort(losses[:3], axis=0))
    clock, record = answer["runs"][0]["clock"], answer["runs"][0]["run"]
    assert clock["seconds"] == sorted(clock["seconds"]) and clock["seconds"][-1] == record["seconds"] > 0


def test_the_history_is_searched_by_name_lab_and_value_and_a_search_is_only_text(server):
    own = server.member()
    names = ["Übung 100%", "a_b 'x'", None]
    runs = [
        own.start(params={"optimizer": o}, name=n, paused=True)
        for n, o in zip(names, ["sgd", "adam", "momentum"], strict=True)
    ]
    wanted = {
        "übung": [0],
        "%": [0],
        "_": [1],
        "'": [1],
        "MOMENTUM": [2],
        "mlp sgd": [0],
        "cnn": [],
        "paused": [2, 1, 0],
    }
    for words, found in wanted.items():
        items = own.api.get("/api/runs", params={"search": words}).json()["items"]
        assert [f"/runs/{item['id']}" for item in items] == [runs[i] for i in found], words
