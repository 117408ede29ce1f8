"""Links to runs, experiments, assignments and the server itself; and handing in."""

import json
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from neuroplay.errors import Forbidden, NotFound
from neuroplay.export.tables import safe_csv
from neuroplay.keys import OWNER
from neuroplay.runtime import assignments
from neuroplay.runtime.assignments import Submission
from neuroplay.runtime.links import Link, Terms
from neuroplay.web.bodies import Body, Name, attachment, examples
from neuroplay.web.context import Runtime, Workspace
from neuroplay.web.problems import documented

PAGES = {"embed": "embed", "invitation": "join"}  # all others are under /s

router = APIRouter(prefix="/api", tags=["Links"], responses=documented(400, 401, 403, 404, 413, 422, 429, 503))


class Issued(Terms, title="Link"):
    id: str
    valid: bool = Field(description="False once it has been revoked, or has expired.")
    token: str = Field(description="Send it as `Authorization: Bearer TOKEN`.")
    url: str


class LinkList(BaseModel):
    items: list[Issued]


class HandIn(Body):
    run: str = Field(max_length=64)
    name: Name = Field(description="The student's, as the teacher will see it.")


class Results(BaseModel):
    items: list[Submission]


async def named_link(id: str, runs: Runtime, workspace: Workspace) -> Link:
    return runs.workspaces.links.get(workspace, id)


NamedLink = Annotated[Link, Depends(named_link)]


def issued(link: Link, request: Request) -> Issued:
    token, public = request.app.state.keys.link_token(link.id), request.app.state.settings.public_url
    url = f"{str(public or request.base_url).rstrip('/')}/{PAGES.get(link.terms.kind, 's')}/{token}"
    return Issued(**dict(link.terms), id=link.id, valid=link.valid, token=token, url=url)


GOAL = {"metric": "val_accuracy", "at_least": 0.95, "max_weights": 60}
NEW_LINKS = examples(
    experiment={"kind": "experiment", "lab": "mlp", "preset": "spiral"},
    assignment={"kind": "assignment", "title": "A small network", "lab": "mlp", "goal": GOAL},
    invitation={"kind": "invitation", "expires": "2040-01-31T18:00:00Z"},
)


@router.post("/links", status_code=201)
async def create_link(
    terms: Annotated[Terms, NEW_LINKS], runs: Runtime, workspace: Workspace, request: Request
) -> Issued:
    """A link whose token grants what its kind is for, and nothing else."""
    if terms.kind == "invitation" and workspace != OWNER:
        raise Forbidden("Only the server's owner may invite.")
    if terms.run:
        await runs.get(workspace, terms.run)
    if terms.lab:
        await runs.library.require(workspace, terms.params.get("dataset"))
        terms = terms.settled(runs.lab(terms.lab))
    return issued(await runs.workspaces.links.add(workspace, terms), request)


@router.get("/links")
async def list_links(runs: Runtime, workspace: Workspace, request: Request) -> LinkList:
    """Newest first."""
    return LinkList(items=[issued(link, request) for link in runs.workspaces.links.of(workspace)])


@router.post("/links/{id}/revoke")
async def revoke_link(link: NamedLink, runs: Runtime, request: Request) -> Issued:
    """It stops working at once, and its visitors' runs go. Results remain, and so does whoever was invited."""
    await runs.workspaces.links.revoke(link)
    runs.stir()
    return issued(link, request)


@router.delete("/links/{id}", status_code=204)
async def delete_link(link: NamedLink, runs: Runtime) -> None:
    """Revoke it, and remove it together with its results."""
    await runs.workspaces.links.delete(link)
    runs.stir()


@router.get("/links/{id}/results", response_model=Results, responses={200: {"content": {"text/csv": {}}}})
async def get_results(link: NamedLink, runs: Runtime, format: Literal["json", "csv"] = "json") -> Results | Response:
    """What each visitor has handed in: the latest attempt, but a pass is never replaced by a failure."""
    items = await assignments.results(runs.database, link)
    if format == "json":
        return Results(items=items)
    flat = [item.model_dump(mode="json") | {"reasons": " ".join(item.reasons)} for item in items]
    rows = [[cell if isinstance(cell, str) else json.dumps(cell) for cell in row.values()] for row in flat]
    return attachment("results.csv", "\ufeff" + safe_csv([list(Submission.model_fields), *rows]))


@router.get("/link")
async def get_own_link(runs: Runtime, workspace: Workspace, request: Request) -> Terms:
    """What the caller's link grants."""
    if not (link := request.state.caller.link or runs.workspaces.link_of(workspace)):
        raise NotFound("This key did not come through a link.")
    return link.terms


@router.post("/submissions", responses=documented(409))
async def hand_in(body: HandIn, runs: Runtime, workspace: Workspace) -> Submission:
    """Have a finished run checked against the assignment through which the caller came."""
    if not ((link := runs.workspaces.link_of(workspace)) and link.terms.goal):
        raise Forbidden("Only a visitor through an assignment's link can hand in.")
    return await assignments.hand_in(runs, link, await runs.get(workspace, body.run), body.name)
