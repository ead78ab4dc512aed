"""SOAP (Vyas et al. 2024, arXiv:2409.11321): Adam, in the eigenbasis of each weight matrix's gradient covariances.

Neighbouring features are nearly the same number, and what tells parameters apart lies in their small
differences. Adam learns those slowly; in this basis every direction is learnt at one pace.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _VARIANCE_MEMORY, _COVARIANCE_MEMORY = 0.95, 0.99, 0.95
_EARLY_REFRESHES, _REFRESH_EVERY = (3, 6, 10, 20), 40
# Adam's own never exceeds this. A new basis can turn momentum into a direction that has no variance yet.
_LARGEST_UPDATE = 1.7


def _refresh(state: dict[str, Any], side: str, dim: int) -> None:
    """One step of orthogonal iteration. Adam's momentum turns with the basis, and its variances follow the order."""
    product = state[f"{side}_covariance"] @ state[side]
    order = (product * state[side]).sum(-2, keepdim=True).argsort(descending=True)
    old, state[side] = state[side], torch.linalg.qr(product.take_along_dim(order, -1)).Q
    state["momentum"] = (state["momentum"].transpose(dim, -1) @ old.mT @ state[side]).transpose(dim, -1).contiguous()
    state["variance"] = state["variance"].take_along_dim(order.transpose(dim, -1), dim)


def _track_basis(state: dict[str, Any], gradient: Tensor) -> None:
    step = state["step"]
    for side, dim, matrix in (("left", -2, gradient), ("right", -1, gradient.mT)):
        if step == 1:
            state[f"{side}_covariance"] = matrix @ matrix.mT
            state[side] = torch.linalg.eigh(state[f"{side}_covariance"].cpu().double()).eigenvectors.flip(-1).to(matrix)
        elif step % 2 or step < _EARLY_REFRESHES[-1]:
            state[f"{side}_covariance"].mul_(_COVARIANCE_MEMORY).add_(matrix @ matrix.mT)
        if step in _EARLY_REFRESHES or step % _REFRESH_EVERY == 0:
            _refresh(state, side, dim)


class Soap(torch.optim.Optimizer):
    """Matrices, and stacks of them, get SOAP and decoupled weight decay; other parameters get plain Adam."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                self._update(parameter, group["lr"], group["weight_decay"])

    def _update(self, parameter: Tensor, lr: float, weight_decay: float) -> None:
        state, gradient = self.state[parameter], parameter.grad
        if gradient is None:
            return
        if not state:
            state.update(step=0, momentum=torch.zeros_like(parameter), variance=torch.zeros_like(parameter))
        state["step"] += 1
        rotate = parameter.ndim >= 2 and min(parameter.shape[-2:]) > 1
        if rotate:
            _track_basis(state, gradient)
            if state["step"] == 1:
                return  # in its own eigenbasis a gradient is diagonal, and Adam would magnify the rounding errors
            gradient = state["left"].mT @ gradient @ state["right"]
        momentum = state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
        state["variance"].mul_(_VARIANCE_MEMORY).addcmul_(gradient, gradient, value=1 - _VARIANCE_MEMORY)
        update = momentum / state["variance"].sqrt().add_(1e-8)
        if rotate:
            update = state["left"] @ update.clamp_(-_LARGEST_UPDATE, _LARGEST_UPDATE) @ state["right"].mT
            parameter.mul_(1 - lr * weight_decay)
        debias = (1 - _VARIANCE_MEMORY ** state["step"]) ** 0.5 / (1 - _MOMENTUM ** state["step"])
        parameter.add_(update, alpha=-lr * debias)
