"""Training and the final evaluation."""

from neuroplay.kit.lab import AnyLab


def train(lab: AnyLab, start: int, stop: int) -> None:
    """Take these steps, and print the metrics ten times in a whole run."""
    every = max(1, lab.params.steps // 10)
    while start < stop:
        until = min(stop, (start // every + 1) * every)
        lab.advance(range(start, until))
        if (start := until) % every == 0:
            print(f"step {until}", *(f"{name} {value:.4g}" for name, value in lab.measure().items()), sep="  ")


def evaluate(lab: AnyLab) -> dict[str, float]:
    """The final metrics, with those on the test data."""
    shares = [lab.test(part) for part in range(lab.test_parts())]
    names = dict.fromkeys(name for share in shares for name in share)
    metrics = lab.measure() | {name: sum(share.get(name, 0) for share in shares) for name in names}
    return metrics | lab.derive(metrics)
