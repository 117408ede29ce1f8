"""A lab as data: all that the page, the API and the command line know of it."""

from functools import cache
from typing import Any

from pydantic import BaseModel, Field

from neuroplay.kit.lab import AnyLab, Lab, Metric, Place, Role
from neuroplay.kit.views import View


class LabSummary(BaseModel):
    id: str
    title: str
    summary: str
    chapter: str


class PresetDescription(BaseModel):
    id: str
    title: str
    description: str
    params: dict[str, Any] = Field(description="The settings that differ from the defaults.")


class FeatureDescription(BaseModel):
    id: str
    title: str
    caption: str
    place: Place
    size: float
    input: dict[str, Any] = Field(description="JSON Schema of a view's options, a question or an action.")
    controls: dict[str, str] = Field(description="The param, probe or action behind each gesture in the picture.")


class LabDescription(LabSummary):
    params: dict[str, Any] = Field(description="JSON Schema. Fields with `x-live` may change during a run.")
    presets: list[PresetDescription]
    metrics: list[Metric]
    views: list[FeatureDescription]
    probes: list[FeatureDescription]
    actions: list[FeatureDescription]
    pace: float | None = Field(description="The speed at which the page starts a run.")
    instant: bool = Field(description="Whether the page offers to preview whole runs.")
    source_lab: str | None = Field(description="The lab whose finished runs the param `source` takes.")
    cover: str = Field(description="The view that stands for the lab.")
    exports: list[str] = Field(description="The formats that its runs can be exported in.")
    thumbnails: dict[str, dict[str, View]] = Field(description="For some fields, a picture of each choice.")


def summarize(lab: type[AnyLab]) -> LabSummary:
    return LabSummary(id=lab.id, title=lab.title, summary=lab.summary, chapter=lab.chapter[1])


@cache
def describe(lab: type[AnyLab]) -> LabDescription:
    def features(role: Role) -> list[dict[str, Any]]:
        chosen = (feature for feature in lab.features.values() if feature.role == role)
        return [vars(feature) | {"input": feature.input.model_json_schema()} for feature in chosen]

    details = {
        "params": lab.params_model.model_json_schema(),
        "presets": [vars(preset) for preset in lab.presets],
        "metrics": lab.metrics,
        "views": features("view"),
        "probes": features("probe"),
        "actions": features("action"),
        "pace": lab.pace,
        "instant": lab.instant,
        "source_lab": lab.source_lab,
        "cover": lab.cover,
        "exports": ["csv", "safetensors", "script", "notebook", *["onnx"] * (lab.feed_forward is not Lab.feed_forward)],
        "thumbnails": lab.thumbnails(),
    }
    return LabDescription.model_validate(dict(summarize(lab)) | details)


def group(lab: type[AnyLab], name: str) -> str:
    """The heading under which a setting stands."""
    return str(describe(lab).params["properties"][name].get("x-group"))
