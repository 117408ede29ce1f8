"""The finished result of some params, at once."""

from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from neuroplay.kit.diagnoses import Series
from neuroplay.kit.views import View
from neuroplay.runtime.previews import Previews
from neuroplay.runtime.records import Record
from neuroplay.web.bodies import Body, Views, examples, with_views
from neuroplay.web.context import Workspace
from neuroplay.web.problems import documented

router = APIRouter(tags=["Previews"], responses=documented(400, 401, 403, 404, 409, 413, 422, 429, 503))


class NewPreview(Body):
    lab: str
    preset: str | None = None
    params: dict[str, Any] = Field(default={})
    views: Views = {}
    channel: str | None = Field(
        default=None, max_length=64, description="A newer preview on the same channel ends this one, with 409."
    )


class Result(BaseModel):
    run: Record = Field(description="It is not kept. Its status is `stopped` if it needed more than two seconds.")
    metrics: dict[str, Series]
    views: dict[str, View]


@router.post("/api/previews", response_model=Result)
async def preview(
    body: Annotated[NewPreview, examples(boundary={"lab": "mlp", "params": {"l2": 0.01}, "views": {"output": {}}})],
    workspace: Workspace,
    request: Request,
) -> Response:
    """Train flat out and answer with the whole curve and the last pictures. Nothing enters the history."""
    previews: Previews = request.app.state.previews
    run, views = await previews.show(workspace, body.channel, body.lab, body.preset, body.params, body.views)
    return with_views({"run": run.record, "metrics": run.log.series}, views)
