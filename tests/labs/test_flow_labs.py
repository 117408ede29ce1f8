"""What the labs of diffusion and flows do beyond the contract."""

import math

import pytest
import torch

from driving import Driver, numbers
from neuroplay.errors import Refused
from neuroplay.kit import planes, shapes
from neuroplay.labs import catalogue

TAPED = [("diffusion", "guided"), ("ode", "pinwheel"), ("flow", "moons"), ("pinn", "discover"), ("pinn", "sines")]


@pytest.mark.parametrize(("lab", "preset"), TAPED)
def test_the_tape_knows_every_op_and_agrees_with_torch(lab, preset):
    models = (Driver(lab, preset, engine=engine, steps=5).finish().model for engine in ("tape", "eager"))
    taped, eager = (getattr(model, "net", model).fit for model in models)
    assert taped.step.tape(taped.feed.rows[0])
    torch.testing.assert_close(taped.m, eager.m, rtol=1e-2, atol=1e-4)  # the running mean of the gradients


@pytest.mark.parametrize(("lab", "point"), [("diffusion", [1, 2]), ("flow", [1, 2]), ("ode", [1, 2, 1])])
def test_an_empty_canvas_can_be_drawn_and_one_painted_point_trains(lab, point):
    kind = catalogue()[lab]
    empty = kind(kind.resolve(None, {"dataset": "painted"}))
    assert all(feature.call(empty, {}).description for feature in kind.features.values())
    with pytest.raises(Refused):
        empty.params.check_trainable()
    run = Driver(lab, dataset="painted", points=[point], steps=5).finish()
    assert run.record.status == "finished"


def test_an_uploaded_table_is_split_without_overlap_and_keeps_its_repeats(monkeypatch):
    rows = torch.cat([torch.arange(100.0), torch.zeros(100)])[:, None].repeat(1, 2)
    monkeypatch.setattr(shapes.uploads, "is_upload", lambda name: True)
    monkeypatch.setattr(shapes.plane, "pool_of", lambda *_: (("a", "b"), rows))
    parts = [split.points[:, 0].tolist() for split in shapes.load(shapes.ShapeParams.model_construct(), 200)[1]]
    assert [len(set(part)) for part in parts] == [70, 15, 15]
    assert len(set().union(*parts)) == 100
    assert max(part.count(0) for part in parts) > 100


def test_a_trained_flow_is_a_density_over_the_plane_and_does_not_beat_the_entropy():
    run = Driver("flow", dataset="pair", steps=400).finish()
    lab, entropy = run.model, math.log(2) + math.log(math.tau * math.e * 0.15**2)
    mass = lab.log_density(lab.fit.theta, planes.pixels(240, 6.0)).exp().sum() * 0.05**2
    assert mass == pytest.approx(1, abs=0.02)
    assert entropy - 0.03 < run.record.metrics["test_loss"] < entropy + 0.5


def test_at_guidance_zero_the_class_makes_no_difference():
    run = Driver("diffusion", conditional=True, steps=600).finish()
    assert run.record.metrics["obedience"] > 0.9
    assert run.edit(guidance=0).to(600).model.measure()["obedience"] == pytest.approx(0.5, abs=0.06)


def test_the_picture_that_is_followed_is_the_one_that_was_clicked_even_with_fresh_noise():
    run = Driver("image-diffusion", fresh_noise=True, sampling_steps=3, width=16)
    among, alone = run.ask("made", sample=17)["groups"][0], run.ask("film", sample=17)["groups"][1]
    assert numbers(alone["pixels"])[0] == pytest.approx(numbers(among["pixels"])[17], abs=0.01)


def test_the_loss_on_a_picture_is_the_loss_on_the_velocity_that_follows_from_it():
    lab = Driver("image-diffusion", width=16).to(0).model
    (x, _), told, epsilon = lab.val.batch(slice(4)), torch.eye(10)[:4], lab.start[:4]
    x0, t = 2 * x.flatten(1) - 1, torch.tensor([[0.5], [0.6], [0.8], [1.0]])
    noisy, level = (1 - t) * x0 + t * epsilon, lab.process.at(t)
    velocity = (noisy - lab.guess(noisy, level, told)) / t
    torch.testing.assert_close(lab.loss(x, told, epsilon, level), (velocity - (epsilon - x0)).square().mean())
