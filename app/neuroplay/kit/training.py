"""Settings, metrics and advice that labs trained by gradient descent have in common."""

from typing import Any, Literal

from neuroplay.kit.lab import Metric
from neuroplay.kit.params import setting

Optimizer = Literal["sgd", "momentum", "nesterov", "adagrad", "rmsprop", "adam", "adamw"]
Schedule = Literal["constant", "step", "linear", "cosine", "one-cycle"]

LOSSES = (
    Metric("train_loss", "Training", "The loss on the training set, without penalties or dropout.", "Loss"),
    Metric("val_loss", "Validation", "The loss on examples that are held out from training.", "Loss"),
    Metric("test_loss", "Test", "The loss on data that the run never saw.", "Loss", final=True),
)
ACCURACIES = (
    Metric("train_accuracy", "Training", "The share of training examples it gets right.", "Accuracy", share=True),
    Metric("val_accuracy", "Validation", "The share of held-out examples it gets right.", "Accuracy", share=True),
    Metric("test_accuracy", "Test", "The accuracy on data that the run never saw.", "Accuracy", True, True),
)


def learning_rate(default: float) -> Any:
    description = "The size of each update. Too small crawls; too large overshoots."
    return setting(
        default, "Learning rate", description, group="Training", main=True, live=True, log_from=1e-5, ge=0, le=10
    )


def batch_size(default: int, most: int) -> Any:
    description = "The examples behind each update. More than the training set holds means all of it."
    return setting(
        default, "Batch size", description, group="Training", main=True, live=True, log_from=1, ge=1, le=most
    )


def optimizer(default: Optimizer) -> Any:
    labels = {"sgd": "SGD", "rmsprop": "RMSprop", "adamw": "AdamW"}
    description = "The rule that turns gradients into updates."
    return setting(default, "Optimiser", description, group="Training", main=True, labels=labels)


def schedule(default: Schedule) -> Any:
    description = "How the learning rate changes between the first step and the last."
    labels = {"step": "A tenth at each third", "linear": "Linear decay", "cosine": "Cosine decay"}
    return setting(default, "Schedule", description, group="Training", labels=labels)
