"""What every network is: a map from features to a density. A posterior's is on the cube [-1, 1]^d."""

import math
from abc import ABC, abstractmethod
from typing import Any, Self

import torch
from torch import Tensor, nn

from helpers.records import Named


class Conditional(ABC):
    """A density for each of a batch of observations."""

    @abstractmethod
    def log_prob(self, points: Tensor, /) -> Tensor:
        """Points (..., batch, d) give (..., batch)."""

    @abstractmethod
    def sample(self, n: int) -> Tensor:
        """Shape (n, batch, d), from torch's global generator."""

    def gain(self, cube: Tensor) -> Tensor:
        """`log_prob` less that of the uniform prior, which is the same in the cube as in the parameters."""
        return self.log_prob(cube) + cube.shape[-1] * math.log(2)


class Learner(nn.Module, ABC):
    """What `training.train` can fit to features (batch, bins, channels). Their scaling is saved with the weights."""

    offset: Tensor
    spread: Tensor

    def __init__(self, shape: tuple[int, int]) -> None:
        super().__init__()
        self.register_buffer("offset", torch.zeros(shape))
        self.register_buffer("spread", torch.ones(shape))

    @classmethod
    def seeded(cls, seed: int, *arguments: Any, **options: Any) -> Self:
        """One made with these ``arguments`` and ``options``, whose first weights follow from ``seed`` alone."""
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(seed)
            return cls(*arguments, **options)

    @abstractmethod
    def objective(self, features: Tensor, points: Tensor) -> Tensor:
        """What training maximises, for each example."""

    def fit_scaler(self, features: Tensor) -> None:
        """Learn the scaling, from training features alone."""
        self.set_scaler(features.float().mean(0), features.float().std(0))

    def set_scaler(self, offset: Tensor, spread: Tensor) -> None:
        """Set the ``offset`` and the ``spread`` that `scale` takes out."""
        self.offset.copy_(offset)
        self.spread.copy_(torch.where(spread > 1e-6, spread, 1))  # a constant feature is left alone

    def scale(self, features: Tensor) -> Tensor:
        """The ``features``, standardised."""
        return (features.float() - self.offset) / self.spread


class Network(Learner, Named):
    """Features to a `Conditional`. A subclass's first arguments are an `Architecture`'s shape and periodic."""

    #: The logs of factors that stretch the density, if it has any. Its `Conditional` reads them on each use.
    widening: Tensor | None

    def __init__(self, shape: tuple[int, int]) -> None:
        super().__init__(shape)
        self.register_buffer("widening", None)

    @abstractmethod
    def forward(self, features: Tensor) -> Conditional:
        """For ``features`` (batch, bins, channels), densities on the cube [-1, 1]^d that can be sampled."""

    def objective(self, features: Tensor, points: Tensor) -> Tensor:
        """The gain in nats of each posterior, from its ``features``, at its true ``points`` in the cube."""
        return self(features).gain(points)
