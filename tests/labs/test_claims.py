"""What each preset is said to show."""

import pytest

from driving import Driver
from neuroplay.labs import catalogue

PRESETS = [(lab, preset) for lab in catalogue().values() for preset in lab.presets]


def cases(presets, tier):
    marks = {"quick": [], "slow": [pytest.mark.slow], "download": [pytest.mark.download]}
    return [pytest.param(lab, p, id=f"{lab.id}-{p.id}", marks=marks[tier(p.claim)]) for lab, p in presets]


def misses(claim, record):
    found = [diagnosis.id for diagnosis in record.diagnoses]
    checks = {
        f"status {record.status}": record.status == claim.status,
        f"diagnoses {found}": claim.diagnosis in found if claim.diagnosis else not found,
        **{f"{name} {record.metrics[name]}": record.metrics[name] >= low for name, low in claim.at_least.items()},
        **{f"{name} {record.metrics[name]} ": record.metrics[name] <= high for name, high in claim.at_most.items()},
        **{f"{a} not below {b}": record.metrics[a] < record.metrics[b] for a, b in claim.below.items()},
    }
    return [words for words, holds in checks.items() if not holds]


@pytest.mark.timeout(1200)
@pytest.mark.parametrize(("lab", "preset"), cases(PRESETS, lambda claim: claim.tier))
def test_a_preset_meets_its_claim_and_can_then_be_drawn(lab, preset):
    run = Driver(lab, preset.id).finish()
    print(f"{lab.id} {preset.id}: {run.record.seconds:.1f} s, {run.record.metrics}")
    assert not misses(preset.claim, run.record)
    for feature in lab.features.values():
        assert feature.role in ("action", "batch") or feature.place == "over" or run.ask(feature.id)["description"]


@pytest.mark.timeout(1200)
@pytest.mark.parametrize(("lab", "preset"), cases([c for c in PRESETS if c[1].claim.seeds], lambda claim: "slow"))
def test_a_claim_is_not_the_luck_of_one_seed(lab, preset):
    needed, count = preset.claim.seeds
    seeds = range(101, 101 + count)  # none that a preset was chosen on
    failures = {
        s: miss for s in seeds if (miss := misses(preset.claim, Driver(lab, preset.id, seed=s).finish().record))
    }
    assert count - len(failures) >= needed, failures
