"""Muon (Jordan et al. 2024), which teaches a small convolutional network more in a step than Adam does.

The one in torch takes only matrices, and always works in bfloat16, which is slow on a processor without it.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from shoalwatch_training.precision import low_precision

_MOMENTUM = 0.95
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # The coefficients of the iteration's polynomial.
_ITERATIONS = 5
_ADAM_SIZE = 0.2  # The usual size of Adam's update, so that the same learning rate suits both.


def _orthogonalised(matrix: Tensor) -> Tensor:
    """With all its singular values near one."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    with low_precision():
        for _ in range(_ITERATIONS):
            gram = matrix @ matrix.T
            polynomial = torch.addmm(gram, gram, gram, beta=b, alpha=c)
            matrix = torch.addmm(matrix, polynomial, matrix, beta=a)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(weights, {"lr": 0.0, "weight_decay": weight_decay, "pace": 1.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            average = self.state[weight].setdefault("average", torch.zeros_like(weight))
            average.lerp_(weight.grad, 1 - _MOMENTUM)
            update = _orthogonalised(weight.grad.lerp(average, _MOMENTUM).flatten(1))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * _ADAM_SIZE * max(update.shape) ** 0.5)
