"""SOAP: Adam in the eigenbasis of each weight's gradient covariances (Vyas et al., 2024)."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MAX_SIDE = 512  # Beyond this, a convolution's inputs and kernel positions get separate bases.
STATISTICS_STEPS = 4
REFRESH_STEPS = 32
EARLY_STEPS = 200  # At first the gradients turn quickly, and the bases must keep up.


class Soap(torch.optim.Optimizer):
    """Weights of one shape are stacked and updated together."""

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float,
        betas: tuple[float, float] = (0.93, 0.98),
        weight_decay: float = 0.0,
    ) -> None:
        by_shape = defaultdict(list)
        for parameter in parameters:
            by_shape[parameter.shape].append(parameter)
        groups = [{"params": group} for group in by_shape.values()]
        super().__init__(groups, {"lr": lr, "betas": betas, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            weights, (fast, slow) = group["params"], group["betas"]
            gradient = torch.stack([weight.grad for weight in weights])
            if gradient.ndim == 4 and (gradient[0, 0].numel() <= MAX_SIDE or gradient.shape[3] == 1):
                gradient = gradient.flatten(2)
            state = self.state[weights[0]]
            if not state:
                state.update(_start(gradient))
            step = state["step"] = state["step"] + 1
            early = step <= EARLY_STEPS
            if early or step % STATISTICS_STEPS == 0:
                for axis, covariance in enumerate(state["covariances"], 1):
                    rows = gradient.movedim(axis, 1).reshape(*covariance.shape[:2], -1)
                    covariance.lerp_(rows @ rows.mT, 0.04)
            if step % (REFRESH_STEPS // 4 if early else REFRESH_STEPS) == 1:
                _refresh(state)
            rotated = _rotate(gradient, state["bases"])
            state["mean"].lerp_(rotated, 1 - fast)
            state["square"].lerp_(rotated.square_(), 1 - slow)
            update = _rotate(
                state["mean"] * (state["square"] + 1e-24).rsqrt_(), [b.mT for b in state["bases"]]
            )
            rate = group["lr"] * (1 - slow**step) ** 0.5 / (1 - fast**step)
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(weights, update.reshape(-1, *weights[0].shape).unbind(), alpha=-rate)


def _start(gradient: Tensor) -> dict[str, Any]:
    count, *sides = gradient.shape
    return {
        "step": 0,
        "mean": torch.zeros_like(gradient),
        "square": torch.zeros_like(gradient),
        "covariances": [gradient.new_zeros(count, side, side) for side in sides],
        "bases": [torch.eye(side).to(gradient).repeat(count, 1, 1) for side in sides],
    }


def _rotate(stack: Tensor, bases: list[Tensor]) -> Tensor:
    """Each product moves the first axis to the end, so after all of them the order is restored."""
    shape = stack.shape
    for basis in bases:
        stack = stack.reshape(*basis.shape[:2], -1).mT @ basis
    return stack.view(shape)


def _refresh(state: dict[str, Any]) -> None:
    """One power iteration on each basis. The moments move with it."""
    mean = _rotate(state["mean"], [basis.mT for basis in state["bases"]])
    for axis, (covariance, basis) in enumerate(zip(state["covariances"], state["bases"], strict=True), 1):
        scale = covariance.diagonal(dim1=1, dim2=2).mean(1)[:, None, None] + 1e-30
        product = (covariance / scale) @ basis + 1e-6 * basis
        order = (basis * product).sum(1).argsort(dim=1, descending=True, stable=True)
        basis.copy_(torch.linalg.qr(product.take_along_dim(order[:, None], 2)).Q)
        along_axis = [size if i in (0, axis) else 1 for i, size in enumerate(mean.shape)]
        state["square"] = state["square"].take_along_dim(order.view(along_axis), axis)
    state["mean"] = _rotate(mean, state["bases"])
