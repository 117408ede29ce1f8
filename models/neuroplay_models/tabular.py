"""From a table's cells to a network's inputs. Everything is fitted on the training rows alone."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

OUTLIER = 10  # deviations; a wilder value is cut back, so that one typing error cannot swamp a network


def spread_of(values: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and deviation of each column, without its NaNs. A constant or empty column gets a deviation of 1."""
    mean = values.nanmean(dim=0).nan_to_num()
    deviation = (values - mean).square().nanmean(dim=0).sqrt().nan_to_num()
    return mean, torch.where(deviation > 1e-12 * mean.abs(), deviation, 1)


class Encoder:
    """A number is standardised; a gap in it becomes the mean, and a flag. A category becomes one-hot.

    Cells are (rows, columns), with NaN for a gap and a category's index for its value.
    """

    def __init__(self, train: Tensor, categorical: Sequence[bool]) -> None:
        self.numbers = [i for i, is_category in enumerate(categorical) if not is_category]
        self.mean, self.deviation = spread_of(train[:, self.numbers])
        self.gappy = [i for i in self.numbers if train[:, i].isnan().any()]
        seen = {i: train[:, i].nan_to_num(-1).unique() for i, is_category in enumerate(categorical) if is_category}
        self.sources = [i for i, values in seen.items() for _ in values]  # a gap is a category like any other
        self.values = torch.cat([train.new_zeros(0), *seen.values()])
        self.origins = torch.tensor([*self.numbers, *self.gappy, *self.sources])  # the column behind each input
        self.width = len(self.origins)

    def __call__(self, cells: Tensor) -> Tensor:
        scaled = ((cells[:, self.numbers] - self.mean) / self.deviation).nan_to_num().clamp(-OUTLIER, OUTLIER)
        one_hot = cells[:, self.sources].nan_to_num(-1) == self.values
        return torch.cat([scaled.float(), cells[:, self.gappy].isnan(), one_hot], dim=1)


def fit_linear(x: Tensor, y: Tensor, loss: Callable[[Tensor, Tensor], Tensor]) -> tuple[Tensor, Tensor]:
    """The weights and bias of ridge or logistic regression, with a penalty of ‖w‖²/2 on the summed loss.

    Either loss curves no more than squared error does,
    so Newton's steps for that never overshoot. Momentum does the rest.
    """
    design = torch.cat([x, torch.ones(len(x), 1)], dim=1)
    penalised = torch.diag(torch.cat([torch.ones(x.shape[1]), torch.zeros(1)])) / len(x)
    inverse = torch.linalg.inv((design.T @ design / len(x) + penalised).double()).float()
    w = ahead = torch.zeros(design.shape[1], y.shape[1])
    for step in range(200):
        z = (design @ ahead).requires_grad_()
        new = ahead - inverse @ (design.T @ torch.autograd.grad(loss(z, y), z)[0] + penalised @ ahead)
        if (new - w).abs().max() < 1e-4:
            break
        w, ahead = new, new + step / (step + 3) * (new - w)
    return new[:-1].T.contiguous(), new[-1]
