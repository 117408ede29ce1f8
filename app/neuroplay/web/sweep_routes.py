"""The REST API for sweeps."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel, Field

from neuroplay.runtime.records import ACTIVE
from neuroplay.runtime.sweeps import MAX_CELLS, Heading, Result, Sweep, Sweeps
from neuroplay.web.bodies import Body, examples
from neuroplay.web.context import Wait, Workspace
from neuroplay.web.problems import documented

router = APIRouter(prefix="/api/sweeps", tags=["Sweeps"], responses=documented(401, 403, 404, 422, 429, 503))


class NewSweep(Body):
    lab: str
    preset: str | None = None
    params: dict[str, Any] | None = None
    grid: dict[str, Annotated[list[Any], Field(min_length=1, max_length=MAX_CELLS)]] = Field(
        min_length=1, max_length=2, description="One or two settings, each with its values."
    )


class Cell(Result):
    params: dict[str, Any] = Field(description="A run with these has the same metrics.")


class Whole(Heading, title="Sweep"):
    cells: list[Cell] = Field(description="The last setting of the grid changes fastest.")


class SweepList(BaseModel):
    items: list[Heading]


async def all_sweeps(request: Request) -> Sweeps:
    sweeps: Sweeps = request.app.state.sweeps
    return sweeps


AllSweeps = Annotated[Sweeps, Depends(all_sweeps)]


async def named_sweep(id: str, sweeps: AllSweeps, workspace: Workspace) -> Sweep:
    return await sweeps.get(workspace, id)


NamedSweep = Annotated[Sweep, Depends(named_sweep)]


def whole(sweep: Sweep, brief: bool = False) -> Whole:
    heading, cells = sweep.heading, []
    for place, result in zip(heading.places(), sweep.results, strict=True):
        status = "stopped" if result.status in ACTIVE and not sweep.active else result.status
        cells.append(
            Cell(
                status=status,
                metrics=result.metrics,
                error=result.error,
                params=place if brief else heading.params | place,
            )
        )
    return Whole(**vars(heading), cells=cells)


GRID = {"learning_rate": [0.001, 0.01, 0.1], "hidden": [[2], [4], [8]]}


@router.post("", status_code=201, responses=documented(400, 413))
async def create_sweep(
    body: Annotated[NewSweep, examples(rate_against_width={"lab": "mlp", "grid": GRID})],
    sweeps: AllSweeps,
    workspace: Workspace,
) -> Whole:
    """Train every combination, whenever no run wants the workers."""
    return whole(await sweeps.create(workspace, body.lab, body.preset, body.params or {}, body.grid))


@router.get("")
async def list_sweeps(sweeps: AllSweeps, workspace: Workspace) -> SweepList:
    """Newest first, without their cells."""
    return SweepList(items=await sweeps.headings(workspace))


@router.get("/{id}")
async def get_sweep(
    sweep: NamedSweep,
    sweeps: AllSweeps,
    wait: Wait = 0,
    brief: Annotated[bool, Query(description="A cell's `params` hold only the settings of the grid.")] = False,
) -> Whole:
    """The sweep, with each cell as far as it has got."""
    await sweeps.rest(sweep, wait)
    return whole(sweep, brief)


@router.post("/{id}/stop", responses=documented(409, 413))
async def stop_sweep(sweep: NamedSweep, sweeps: AllSweeps) -> Whole:
    """Cancel the cells that have not ended. The others keep their results."""
    await sweeps.stop(sweep)
    return whole(sweep)


@router.delete("/{id}", status_code=204)
async def delete_sweep(sweep: NamedSweep, sweeps: AllSweeps) -> None:
    await sweeps.delete(sweep)
