"""Bodies of requests and answers that several routes share."""

from collections.abc import Mapping
from typing import Annotated, Any

import fastapi
from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from pydantic_core import to_json

from neuroplay.kit.params import MAX_STEPS
from neuroplay.web.limits import MAX_NAME_LENGTH, MAX_SPEED, MIN_SPEED

MEDIA_TYPES = {
    "csv": "text/csv",
    "py": "text/x-python",
    "ipynb": "application/x-ipynb+json",
    "zip": "application/zip",
    "png": "image/png",
    "onnx": "application/octet-stream",
    "safetensors": "application/octet-stream",
}

Speed = Annotated[float, Field(ge=MIN_SPEED, le=MAX_SPEED, description="Steps a second.")]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_LENGTH)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


Views = Annotated[dict[str, dict[str, Any]], Field(description="Views and probes to draw, with their inputs.")]


class Start(Body):
    speed: Speed | None = Field(default=None, description="Absent or null is flat out.")
    paused: bool = Field(default=False, description="Make the run without starting it.")
    name: Name | None = None
    pause_unwatched: bool = Field(default=False, description="Pause once nobody has watched it for a few minutes.")

    def fields(self) -> dict[str, Any]:
        """Those that go into the run's record as they are."""
        return self.model_dump(include={"speed", "name", "pause_unwatched"})


class NewRun(Start):
    lab: str
    preset: str | None = None
    params: dict[str, Any] | None = Field(default=None, description="Laid over the preset and the lab's defaults.")


class RunChanges(Body):
    params: dict[str, Any] | None = Field(default=None, description="Live settings only.")
    speed: Speed | None = Field(default=None, description="Null is flat out; absent leaves it as it is.")
    name: Name | None = Field(default=None, description="Null removes the name; absent leaves it as it is.")
    pause_unwatched: bool = Field(default=False, description="Absent leaves it as it is.")


class Steps(Body):
    count: int = Field(default=1, ge=1, le=MAX_STEPS)


def examples(**values: Any) -> Any:
    named = {name: {"summary": name.replace("_", " ").capitalize(), "value": value} for name, value in values.items()}
    return fastapi.Body(openapi_examples=named)  # type: ignore[arg-type]


def with_views(head: Mapping[str, Any], views: Mapping[str, str]) -> fastapi.Response:
    drawn = ",".join(f'"{name}":{view}' for name, view in views.items())  # they are JSON already
    return fastapi.Response(f'{to_json(head).decode()[:-1]},"views":{{{drawn}}}}}', media_type="application/json")


def attachment(name: str, content: str | bytes) -> fastapi.Response:
    """A file to save. Its name holds nothing that a user chose."""
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return fastapi.Response(content, headers=headers, media_type=MEDIA_TYPES[name.rpartition(".")[2]])
