"""Rules over measured values that say in plain words what is going wrong."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import median


@dataclass(frozen=True)
class Diagnosis:
    id: str
    message: str
    fix: str


@dataclass
class Series:
    step: list[int] = field(default_factory=list)
    value: list[float | None] = field(default_factory=list)


@dataclass(frozen=True)
class History:
    """What a run has measured so far."""

    series: Mapping[str, Series]
    step: int
    finished: bool

    def values(self, name: str, last: int = 0) -> list[float]:
        """The finite values of a metric: all, or those among the last few."""
        return [value for value in self.series.get(name, Series()).value[-last:] if value is not None]

    def recent(self, name: str) -> float | None:
        """The median of the last few values, which one noisy step does not sway."""
        values = self.values(name, 9)
        return median(values) if values else None

    def settled(self, name: str) -> bool:
        """Whether a loss has stopped falling: by less than 5% over the later half of its measurements."""
        values = self.values(name)
        half = len(values) // 2
        return half >= 40 and median(values[-9:]) > 0.95 * median(values[half - 9 : half])


def overfitting(history: History, fix: str, rise: float = 1.3) -> Diagnosis | None:
    """The validation loss is `rise` times its best, while the training loss is well below that best."""
    train, val = history.recent("train_loss"), history.recent("val_loss")
    if train is None or val is None:
        return None
    series, values = history.series["val_loss"], history.values("val_loss")
    best = min(values)
    if val < rise * best or val - best < (rise - 1) * values[0] / 3 or train > best / rise**2:
        return None
    since = series.step[series.value.index(best)]
    if values.index(best) >= len(values) - 9:  # the recent values are from before the best, not after it
        return None
    return Diagnosis(
        "overfitting",
        f"Overfitting since step {since:,}: the validation loss has risen from {best:.3g} to {val:.3g} "
        f"while the training loss fell to {train:.3g}.",
        fix,
    )


def unstable(history: History) -> Diagnosis | None:
    """The training loss is far above where it began."""
    now = history.recent("train_loss")
    if now is None or now <= 2 * (first := history.values("train_loss")[0]):
        return None
    return Diagnosis(
        "unstable",
        f"The training loss has risen from {first:.3g} to {now:.3g}: the updates overshoot.",
        "Lower the learning rate.",
    )


def divergence(learning_rate: float, decays: Mapping[str, float] | None = None) -> Diagnosis:
    """Why gradient descent blew up. `decays` names each λ for which an update multiplies weights by 1 - ηλ."""
    for name, decay in (decays or {}).items():
        if learning_rate * decay > 2:
            message = (
                f"The learning rate ({learning_rate:g}) times the {name} ({decay:g}) is above 2, so each update "
                f"multiplied the weights by {1 - learning_rate * decay:.3g} until they overflowed."
            )
            return Diagnosis("diverged", message, f"Lower the {name} or the learning rate.")
    message = (
        f"At a learning rate of {learning_rate:g} the updates overshot more and more, until the numbers overflowed."
    )
    return Diagnosis("diverged", message, "Lower the learning rate.")


def guessing(history: History, classes: int) -> Diagnosis | None:
    """Well into the run, a classifier does no better on its own training set than chance would."""
    accuracy = history.recent("train_accuracy")
    if accuracy is None or len(history.values("train_accuracy")) < 10 or accuracy > 1 / classes + 0.05:
        return None
    return Diagnosis(
        "guessing",
        f"It gets {accuracy:.0%} of its training set right, about what guessing would.",
        "If the learning rate is high, its units have probably died: start again with a lower one.",
    )
