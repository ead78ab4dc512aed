"""The posterior of one observation, on plain arrays."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch

from helpers.inference.box import Box
from helpers.inference.networks.conditional import Network

_CHUNK = 8192
_GLOBAL_GENERATOR = threading.Lock()


@contextmanager
def seeded_torch(rng: np.random.Generator) -> Iterator[None]:
    """zuko samples only from torch's global generator: borrow it, and put it back as it was."""
    with _GLOBAL_GENERATOR, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield


class Draws(NamedTuple):
    """Samples (n, d), the log density at each, and how many independent samples they were picked from."""

    theta: np.ndarray
    log_prob: np.ndarray
    effective_size: float


class Density(ABC):
    """A normalised density within a prior's box."""

    prior: Box

    @abstractmethod
    def draw(self, n: int, rng: np.random.Generator) -> Draws: ...

    @abstractmethod
    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        """At points (n, d); minus infinity outside the prior."""

    def log_target(self, theta: np.ndarray) -> np.ndarray:
        """`log_prob` up to a constant, which may be quicker."""
        return self.log_prob(theta)


class NetworkDensity(Density):
    """A trained network's answer to one set of features, on the CPU."""

    def __init__(self, network: Network, features: np.ndarray, prior: Box) -> None:
        if not np.isfinite(features).all():
            raise ValueError("the features are not finite")
        self.prior = prior
        with torch.no_grad():
            self.conditional = network(torch.tensor(features)[None])

    @torch.no_grad()
    def draw(self, n: int, rng: np.random.Generator) -> Draws:
        with seeded_torch(rng):
            cube = torch.cat([self.conditional.sample(min(_CHUNK, n - done))[:, 0] for done in range(0, n, _CHUNK)])
        theta = self.prior.wrap(self.prior.from_cube(cube.numpy().astype(float)))
        theta = theta.clip(self.prior.low, self.prior.high)  # against rounding at the faces
        return Draws(theta, self.log_prob(theta), n)

    @torch.no_grad()
    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        inside = self.prior.contains(theta)
        cube = self.prior.to_cube(np.where(inside[:, None], theta, self.prior.high))
        chunks = torch.as_tensor(cube, dtype=torch.float32).split(_CHUNK)
        gains = torch.cat([self.conditional.gain(chunk[:, None])[:, 0] for chunk in chunks])
        return np.where(inside, gains.numpy().astype(float) + self.prior.log_density, -np.inf)
