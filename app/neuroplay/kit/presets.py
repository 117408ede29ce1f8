"""Named params, with the claim that the lesson makes of them. The tests check every claim."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Claim:
    """How a run of the preset ends.

    `make test` checks quick claims, and `make claims` slow ones; those that need downloaded data run
    with `pytest -m download`. If `seeds` is (k, n), `make claims` also wants it on k of n other seeds.
    """

    status: Literal["finished", "diverged"] = "finished"
    at_least: Mapping[str, float] = field(default_factory=dict)
    at_most: Mapping[str, float] = field(default_factory=dict)
    below: Mapping[str, str] = field(default_factory=dict)  # a metric, and another that it ends below
    diagnosis: str | None = None  # None claims that nothing is diagnosed
    tier: Literal["quick", "slow", "download"] = "quick"
    seeds: tuple[int, int] | None = None


@dataclass(frozen=True)
class Preset:
    id: str
    title: str
    description: str
    params: Mapping[str, Any]
    claim: Claim
