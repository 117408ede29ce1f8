"""Who is looking at a run, and which pictures they are ready for."""

import asyncio
from dataclasses import dataclass, field
from typing import NamedTuple

from neuroplay.runtime.slices import Answer, Ask

UNACKNOWLEDGED = 2  # frames of one view that may be on their way; more would only queue up and go stale


class Frame(NamedTuple):
    step: int
    epoch: float | None
    edits: int
    answer: Answer


@dataclass(eq=False)
class Subscription:
    ask: Ask
    minor: bool  # it stands below the stage
    credit: int = UNACKNOWLEDGED
    shown: tuple[int, int] | None = None  # the version of the run that the last frame showed
    shown_at: float = 0.0
    cost: float = 0.0  # seconds that a frame takes to draw
    frame: Frame | None = None  # waiting to be sent; a newer one replaces it


@dataclass(eq=False)
class Watcher:
    """One listener. Whatever happens to the run sets `stirred`; the listener then reads what is new."""

    stirred: asyncio.Event = field(default_factory=asyncio.Event)
    subscriptions: dict[str, Subscription] = field(default_factory=dict)

    def subscribe(self, wanted: list[Subscription]) -> None:
        """Replace the subscriptions. One that stays keeps its credit, and any frame that is on its way."""
        old, self.subscriptions = self.subscriptions, {}
        for new in wanted:
            kept = self.subscriptions[new.ask.feature] = old.get(new.ask.feature, new)
            if kept.ask != new.ask:
                kept.ask, kept.shown, kept.shown_at = new.ask, None, 0.0

    def acknowledge(self, feature: str) -> None:
        if subscription := self.subscriptions.get(feature):
            subscription.credit = min(UNACKNOWLEDGED, subscription.credit + 1)

    def take_frames(self) -> dict[str, Frame]:
        frames = {}
        for feature, subscription in self.subscriptions.items():
            if subscription.frame and subscription.credit:
                frames[feature], subscription.frame = subscription.frame, None
                subscription.credit -= 1
        return frames
