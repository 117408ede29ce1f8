from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from odd_labs import Counter

from driving import Driver
from neuroplay.kit.params import MAX_STEPS
from neuroplay.runtime import worker
from neuroplay.runtime.slices import Cold
from neuroplay.runtime.trainee import next_measurement

CUTS = st.lists(st.tuples(st.integers(0, 60), st.booleans(), st.booleans()), max_size=8).map(sorted)


def test_the_longest_run_has_about_a_thousand_measurements_never_far_apart():
    steps = [0]
    while steps[-1] < MAX_STEPS:
        steps.append(next_measurement(steps[-1], 10))
    assert 900 < len(steps) < 1100
    assert all(b - a <= max(10, a / 64) for a, b in pairwise(steps))
    assert all(next_measurement(b - 1, 10) == next_measurement((a + b) // 2, 10) == b for a, b in pairwise(steps))


def cut(run, cuts):
    for step, save, crash in cuts:
        if run.run.active:
            run.to(step, save=save)
        if crash:
            run.crash()
    return run.finish()


@given(CUTS)
def test_where_slices_end_and_workers_die_makes_no_difference(cuts):
    params = {"steps": 55, "dropout": 0.2, "schedule": "one-cycle", "batch_size": 70}
    assert cut(Driver(**params), cuts).curves == Driver(**params).finish().curves


@given(CUTS, st.integers(0, 59))
def test_a_diverged_run_ends_on_its_last_finite_state_wherever_slices_end(cuts, nan_at):
    run = cut(Driver(Counter, steps=60, nan_at=nan_at), cuts)
    assert (run.record.status, run.record.step) == ("diverged", nan_at)
    assert run.crash().ask("bar")["values"] == [nan_at]
    assert run.curves["total"]["value"] == list(range(0, nan_at + 1, 10))


def test_a_long_evaluation_goes_on_across_slices_and_workers():
    run, slices = Driver(Counter, steps=1, parts=5), 0
    while run.run.active:
        run.crash().slice(1, seconds=1e-9)
        slices += 1
    assert slices == 5
    assert run.curves["test_total"] == {"step": [1], "value": [0 + 1 + 2 + 3 + 4]}


def test_a_continued_run_drops_its_test_result_until_it_finishes_again():
    run = Driver(steps=20).finish().edit(steps=45)
    assert "test_loss" not in run.record.metrics
    assert run.finish().curves["test_loss"]["step"] == [20, 45]
    assert run.curves["train_loss"] == Driver(steps=45).finish().curves["train_loss"]


def test_a_worker_keeps_a_bounded_number_of_runs_and_says_when_one_is_gone():
    first = Driver(Counter).to(1)
    for _ in range(worker.MAX_WARM_RUNS):
        Driver(Counter).to(1)
    assert len(worker.warm) == worker.MAX_WARM_RUNS
    with pytest.raises(Cold):
        first.to(2)


def test_raising_steps_during_the_evaluation_loses_no_measurement():
    run = Driver(Counter, steps=20, parts=3).to(19)
    run.slice(20, seconds=1e-9)
    assert run.edit(steps=25).finish().curves["total"]["step"] == [0, 10, 20, 25]


def test_a_run_that_is_continued_and_at_once_cut_back_keeps_its_test_result():
    run = Driver(steps=20).finish()
    before = run.record.metrics
    assert run.edit(steps=40).edit(steps=20).finish().record.metrics == before
