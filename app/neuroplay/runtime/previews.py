"""Runs that are only a glance at their own result: never stored, and dropped once a newer one is asked for."""

import asyncio
from collections.abc import Mapping
from typing import Any, NamedTuple

from neuroplay.errors import NotFound, OverQuota, Refused, WrongState
from neuroplay.runtime.live import LiveRun
from neuroplay.runtime.records import Change
from neuroplay.runtime.run import Run
from neuroplay.runtime.runs import Runs, make_ask, new_run

MAX_SECONDS = 2.0
MAX_AT_ONCE = 64


class Preview(NamedTuple):
    run: Run
    views: dict[str, str]  # as JSON


class Previews:
    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self.latest: dict[tuple[str, str], LiveRun] = {}  # by workspace and channel

    async def show(
        self,
        workspace: str,
        channel: str | None,
        lab: str,
        preset: str | None,
        params: Mapping[str, Any],
        views: Mapping[str, Mapping[str, Any]],
    ) -> Preview:
        """Train flat out, to the end or for MAX_SECONDS, and draw the views."""
        if params.get("source"):
            raise Refused({"source": "A preview cannot start from another run."})
        await self.runs.library.require(workspace, params.get("dataset"))
        run = new_run(self.runs.lab(lab), preset, params, workspace, paused=False)
        key = workspace, channel or run.record.id
        for name, values in views.items():
            make_ask(run.lab, name, values, "view", "probe")
        if key in self.latest:
            self.runs.forget(self.latest[key])
        elif len(self.latest) >= MAX_AT_ONCE:
            raise OverQuota(f"{MAX_AT_ONCE} previews are under way already. Try again in a moment.")
        live = self.latest[key] = LiveRun(run, None, background=False)
        try:
            live.touch()
            self.runs.dispatcher.notice(live)
            await self.runs.rest(live, MAX_SECONDS)
            if run.active:
                async with self.runs.holding(live):
                    await live.commit(run.halted("stopped") if run.active else Change())
            asks = (self.runs.ask(live, run.lab.features[name].role, name, values) for name, values in views.items())
            return Preview(run, dict(zip(views, await asyncio.gather(*asks), strict=True)))
        except NotFound:
            raise WrongState("A newer preview on the same channel has taken this one's place.") from None
        finally:
            self.runs.forget(live)
            if self.latest.get(key) is live:
                del self.latest[key]
