"""The bodies of requests about runs."""

from typing import Annotated, Any

import fastapi
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from neuroplay.kit.params import MAX_STEPS
from neuroplay.web.limits import MAX_NAME_LENGTH, MAX_SPEED, MIN_SPEED

Speed = Annotated[float, Field(ge=MIN_SPEED, le=MAX_SPEED, description="Steps a second.")]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_LENGTH)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class NewRun(Body):
    lab: str
    preset: str | None = None
    params: dict[str, Any] | None = Field(default=None, description="Laid over the preset and the lab's defaults.")
    speed: Speed | None = Field(default=None, description="Absent or null is flat out.")
    paused: bool = Field(default=False, description="Make the run without starting it.")
    name: Name | None = None


class RunChanges(Body):
    params: dict[str, Any] | None = Field(default=None, description="Live settings only.")
    speed: Speed | None = Field(default=None, description="Null is flat out; absent leaves it as it is.")
    name: Name | None = Field(default=None, description="Null removes the name; absent leaves it as it is.")


class Steps(Body):
    count: int = Field(default=1, ge=1, le=MAX_STEPS)


def examples(**values: Any) -> Any:
    named = {name: {"summary": name.replace("_", " ").capitalize(), "value": value} for name, value in values.items()}
    return fastapi.Body(openapi_examples=named)  # type: ignore[arg-type]
