"""A Gaussian whose mean and full covariance are a small perceptron's outputs. It starts as the standard normal."""

import math

import torch
from torch import Tensor, nn

from helpers.inference.networks.conditional import Conditional, Network


class _Normal(Conditional):
    """The precision is R^T R, with R upper triangular."""

    def __init__(self, mean: Tensor, log_diagonal: Tensor, root: Tensor) -> None:
        self.mean, self.log_diagonal, self.root = mean, log_diagonal, root

    def log_prob(self, points: Tensor, weight: float = 1.0) -> Tensor:
        """A ``weight`` multiplies the precision; it leaves the normalisation out by a constant."""
        whitened = (self.root * (points - self.mean)[..., None, :]).sum(-1)
        return (self.log_diagonal - (weight * whitened**2 + math.log(2 * math.pi)) / 2).sum(-1)

    def sample(self, n: int) -> Tensor:
        noise = torch.randn(n, *self.mean.shape, 1, device=self.mean.device)
        return self.mean + torch.linalg.solve_triangular(self.root, noise, upper=True)[..., 0]


class Gaussian(Network):
    upper: Tensor

    def __init__(self, shape: tuple[int, int], periodic: tuple[bool, ...], width: int = 32) -> None:
        super().__init__(shape)
        d = len(periodic)
        self.body = nn.Sequential(
            nn.Flatten(), nn.Linear(shape[0] * shape[1], width), nn.SiLU(), nn.Linear(width, width), nn.SiLU()
        )
        self.out = nn.Linear(width, d * (d + 2))
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)
        self.register_buffer("upper", torch.ones(d, d).triu(1), persistent=False)

    def forward(self, features: Tensor) -> Conditional:
        d = len(self.upper)
        mean, log_diagonal, rest = self.out(self.body(self.scale(features))).split([d, d, d * d], -1)
        root = rest.view(-1, d, d) * self.upper
        root.diagonal(dim1=1, dim2=2).add_(log_diagonal.exp())
        return _Normal(mean, log_diagonal, root)

    def objective(self, features: Tensor, points: Tensor) -> Tensor:
        """The gain over the standard normal."""
        return self(features).log_prob(points) + (points**2 + math.log(2 * math.pi)).sum(-1) / 2
