"""The contract, checked on every lab in the catalogue."""

import json
import re
from functools import cache
from html import unescape
from urllib.parse import parse_qsl, unquote

import pytest
import torch
from pydantic import TypeAdapter

from driving import short, stride
from neuroplay.kit.descriptions import describe
from neuroplay.kit.views import View
from neuroplay.labs import catalogue
from neuroplay.web import lessons
from neuroplay.web.assets import TEMPLATES

pytestmark = pytest.mark.parametrize("lab", catalogue().values(), ids=list(catalogue()))


@cache
def unbroken(lab):
    return short(lab).finish()


def pictures(lab):
    return [feature.id for feature in lab.features.values() if feature.role in ("view", "probe")]


def is_bounded(field, schema):
    if "$ref" in field:
        return all(is_bounded(f, schema) for f in schema["$defs"][field["$ref"].split("/")[-1]]["properties"].values())
    if "anyOf" in field:
        return all(is_bounded(option, schema) for option in field["anyOf"])
    if field["type"] == "object":
        return "maxProperties" in field and is_bounded(field["additionalProperties"], schema)
    if field["type"] == "array":
        return "maxItems" in field and all(is_bounded(f, schema) for f in field.get("prefixItems") or [field["items"]])
    if field["type"] in ("number", "integer"):
        return "enum" in field or ("minimum" in field and "maximum" in field)
    return field["type"] != "string" or "enum" in field or "maxLength" in field


def test_every_field_is_bounded_documented_and_has_a_default(lab):
    for model in (lab.params_model, *(feature.input for feature in lab.features.values())):
        schema = model.model_json_schema()
        for name, field in schema["properties"].items():
            assert is_bounded(field, schema), name
            assert field["description"].endswith("."), name
            assert "default" in field, name


def test_hints_and_controls_name_things_that_exist(lab):
    fields = describe(lab).params["properties"]
    inputs = {n: f for p in describe(lab).views + describe(lab).probes for n, f in p.input["properties"].items()}
    for field in fields.values():
        assert field["x-group"]
        assert {*field.get("x-when", ()), *field.get("x-clears", ())} <= set(fields)
    assert 3 <= sum("x-main" in field and "x-when" not in field for field in fields.values()) <= 8
    for feature in lab.features.values():
        assert feature.caption
        assert set(" ".join(feature.controls.values()).split()) <= {*fields, *lab.features, *inputs}
        if feature.role in ("view", "probe"):  # on the page, inputs of one name share one value
            assert all(inputs[n] == f for n, f in feature.input.model_json_schema()["properties"].items())
    assert lab.feature(lab.cover, "view")
    assert len(lab.presets) >= 3


def test_the_lesson_has_maths_source_things_to_try_and_sources(lab):
    page = "".join(lessons.sections(lab.id))
    prose = re.sub(r"<(pre|math).*?</\1>|<h2>Sources.*", "", page, flags=re.DOTALL)
    assert 300 <= len(re.sub(r"<.*?>", "", prose).split()) <= 600
    assert 'display="block"' in page
    assert '<pre class="source"' in page
    assert "<h2>Sources</h2>" in page
    assert "\\" not in "".join(re.findall(r"<math.*?</math>", page)), "latex2mathml passed over a command"
    assert "$" not in prose
    assert " style=" not in page, "the content security policy would drop it"


def test_the_lessons_links_set_valid_params(lab):
    links = re.findall(r"\]\(#(.*?)\)", (TEMPLATES / "lessons" / f"{lab.id}.md").read_text(encoding="utf-8"))
    assert len(links) >= 3
    fields = describe(lab).params["properties"]
    for link in links:
        entries = dict(parse_qsl(unescape(unquote(link))))
        preset = entries.pop("preset", None)
        lab.resolve(preset, {n: v if fields[n].get("type") == "string" else json.loads(v) for n, v in entries.items()})


def test_the_same_seed_gives_the_same_curve_and_another_seed_does_not(lab):
    torch.manual_seed(12345)
    before = torch.get_rng_state()
    assert short(lab).finish().curves == unbroken(lab).curves
    assert torch.equal(torch.get_rng_state(), before), "the global generator was used"
    assert short(lab, seed=1).finish().curves != unbroken(lab).curves


def test_a_resumed_run_matches_an_unbroken_one(lab):
    run = short(lab).to(0).crash().to(1).crash().to(stride(lab))
    run.to(stride(lab) + 2, save=False).crash().finish()  # this one has to redo steps
    assert run.curves == unbroken(lab).curves
    assert run.run.checkpoint.data == unbroken(lab).run.checkpoint.data


def test_live_edits_are_replayed_exactly(lab):
    fields = describe(lab).params["properties"]
    live = {name: field for name, field in fields.items() if "x-live" in field and field.get("type") == "number"}
    changes = {name: f["default"] / 2 or f["maximum"] / 100 for name, f in live.items()}
    straight = short(lab).to(2).edit(**changes).finish()
    from_before = short(lab).to(1).to(2, save=False).edit(**changes).to(3, save=False).crash().finish()
    from_after = short(lab).to(2).edit(**changes).to(3).crash().finish()
    assert straight.curves == from_before.curves == from_after.curves


def test_every_view_and_probe_draws_at_any_time_and_changes_nothing(lab):
    run = short(lab)
    for step in (0, 1, run.run.goal):
        run.to(step)
        for name in pictures(lab):
            assert TypeAdapter(View).validate_python(run.ask(name)).description
    assert run.finish().curves == unbroken(lab).curves
    assert run.run.checkpoint.data == unbroken(lab).run.checkpoint.data


def test_only_declared_metrics_are_measured_and_final_ones_once(lab):
    declared = {metric.id: metric for metric in lab.metrics}
    for name, series in unbroken(lab).curves.items():
        assert (series["step"] == [unbroken(lab).record.step]) == declared[name].final, name
