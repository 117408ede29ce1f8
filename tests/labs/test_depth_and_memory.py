import pytest
from matplotlib.colors import to_rgb

from driving import Driver
from neuroplay.datasets import paints, texts
from neuroplay.errors import Refused


def test_batch_norm_refuses_a_batch_of_one():
    with pytest.raises(Refused) as refusal:
        Driver("depth", norm="batch", batch_size=1)
    assert list(refusal.value.errors) == ["batch_size"]


def test_clipping_keeps_an_exploding_network_finite():
    assert Driver("depth", "exploding", clip=1, steps=40).finish().record.status == "finished"


@pytest.mark.parametrize(
    "params", [{"init": "small", "gain": 0.1}, {"gain": 3, "residual": True, "activation": "linear"}]
)
def test_fifty_layers_are_drawn_even_when_their_numbers_underflow_or_overflow(params):
    run = Driver("depth", layers=50, steps=2, **params).finish()
    assert run.record.status != "failed"
    assert all(run.ask(name)["description"] for name in run.lab.features)


@pytest.mark.slow
def test_it_is_the_truncation_that_keeps_the_gru_from_learning():
    assert Driver("memory", "truncated", truncation=0).finish().record.metrics["gru_accuracy"] > 0.9


@pytest.mark.parametrize(
    ("lab", "params", "view", "field", "value"),
    [
        ("memory", {"task": "copying"}, "trace", "word", "abz"),
        ("paint-names", {}, "names", "start", "<b>"),
        ("paint-names", {}, "names", "colour", "#12345g"),
        ("paint-names", {}, "imagine", "text", "né"),
    ],
)
def test_what_a_network_cannot_read_is_refused_by_name(lab, params, view, field, value):
    with pytest.raises(Refused) as refusal:
        Driver(lab, **params).to(0).ask(view, **{field: value})
    assert list(refusal.value.errors) == [field]


def test_paints_have_matplotlibs_colours_and_no_name_is_crude_or_in_two_splits():
    names = [name for split in paints.load() for name in split.names]
    assert len(names) == len(set(names)) > 900
    assert not any(map(texts.CRUDE.search, names))
    for split in paints.load():
        assert paints.decode(split.text) == split.names
        assert split.colours.flatten().tolist() == pytest.approx([c for n in split.names for c in to_rgb(f"xkcd:{n}")])


def test_names_begin_as_asked_and_crude_ones_are_not_shown():
    run = Driver("paint-names").to(0)
    assert all(swatch["name"].startswith("sea g") for swatch in run.ask("names", start="Sea g")["swatches"])
    assert [swatch["name"] for swatch in run.ask("names", start="snot")["swatches"]] == ["…"]
