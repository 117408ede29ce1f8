"""Getting a workspace, and looking at one's own."""

from datetime import datetime

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from neuroplay.errors import Forbidden, NotFound
from neuroplay.keys import OWNER
from neuroplay.runtime.housekeeping import remove_workspace
from neuroplay.runtime.workspaces import OPEN
from neuroplay.web.access import Caller
from neuroplay.web.bodies import Body, Name
from neuroplay.web.context import Runtime, Workspace
from neuroplay.web.problems import documented
from neuroplay.web.sweep_routes import AllSweeps

router = APIRouter(prefix="/api", tags=["Workspaces"], responses=documented(400, 401, 403, 404, 413, 422, 429, 503))


class NewWorkspace(Body):
    name: Name | None = Field(default=None, description="The owner sees it.")


class Key(BaseModel):
    id: str
    token: str = Field(description="The workspace's key. It is shown only this once.")


class Quotas(BaseModel):
    runs: int
    megabytes: float
    requests: float = Field(description="In a second.")


class Own(BaseModel):
    id: str
    name: str | None
    megabytes: float = Field(description="What its runs, sweeps and datasets take.")
    quotas: Quotas | None = Field(description="The owner has none.")


class Member(BaseModel, from_attributes=True):
    id: str
    name: str | None
    link: str | None = Field(description="The invitation that made it, or `open`.")
    created: datetime


class MemberList(BaseModel):
    items: list[Member]


@router.post("/workspaces", status_code=201)
async def create_workspace(runs: Runtime, request: Request, body: NewWorkspace | None = None) -> Key:
    """With the owner's key or a link's token; under `--open`, with none. Only an invitation gives a whole one."""
    caller: Caller | None = request.state.caller
    if caller and not caller.link and caller.workspace != OWNER:
        raise Forbidden("This key has a workspace already.")
    through = OPEN if caller is None else caller.link.id if caller.link else None
    workspace, key = await runs.workspaces.add(body.name if body else None, through)
    return Key(id=workspace.id, token=key)


@router.get("/workspaces")
async def list_workspaces(runs: Runtime) -> MemberList:
    """For the owner: everyone who has a whole workspace."""
    return MemberList(items=[Member.model_validate(w) for w in runs.workspaces.all.values() if not w.guest])


@router.delete("/workspaces/{id}", status_code=204)
async def delete_workspace(id: str, runs: Runtime, sweeps: AllSweeps) -> None:
    """For the owner: remove a workspace, with its runs, sweeps, datasets and links."""
    if id not in runs.workspaces.all:
        raise NotFound("There is no such workspace.")
    await remove_workspace(runs, sweeps, runs.workspaces.all[id])
    await runs.library.tidy()


@router.get("/workspace")
async def get_own_workspace(runs: Runtime, workspace: Workspace) -> Own:
    """The caller's."""
    found, settings = runs.workspaces.all.get(workspace), runs.workspaces.settings
    quotas = Quotas(runs=settings.quota_runs, megabytes=settings.quota_megabytes, requests=settings.quota_requests)
    used = await runs.workspaces.disk_used(workspace) / 1e6
    return Own(id=workspace, name=found.name if found else None, megabytes=used, quotas=quotas if found else None)


@router.post("/workspace/key")
async def replace_key(runs: Runtime, workspace: Workspace) -> Key:
    """A new key for the caller's workspace. The old one stops working; browsers stay signed in."""
    if workspace == OWNER:
        raise Forbidden("The owner's key is the file `token` in the data folder, or NEUROPLAY_TOKEN.")
    return Key(id=workspace, token=await runs.workspaces.rekey(runs.workspaces.all[workspace]))
