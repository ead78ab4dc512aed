"""The posterior of one observation, on plain arrays."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import logsumexp

from helpers.inference.box import Box
from helpers.inference.conditional import Network

_CHUNK = 8192
_GLOBAL_GENERATOR = threading.Lock()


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


class NetworkDensity(Density):
    """A trained network's answer to one set of features."""

    def __init__(self, network: Network, features: np.ndarray, prior: Box) -> None:
        if not np.isfinite(features).all():
            raise ValueError("the features are not finite")
        self.prior, self.device = prior, network.offset.device
        with torch.no_grad():
            self.conditional = network(torch.as_tensor(features, device=self.device)[None])

    @torch.no_grad()
    def draw(self, n: int, rng: np.random.Generator) -> Draws:
        # zuko samples only from the global generator: borrow it, and put it back as it was.
        with _GLOBAL_GENERATOR, torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            generator = (
                torch.cuda.default_generators[self.device.index]
                if self.device.type == "cuda"
                else torch.default_generator
            )
            generator.manual_seed(int(rng.integers(2**63)))
            cube = torch.cat([self.conditional.sample(min(_CHUNK, n - done))[:, 0] for done in range(0, n, _CHUNK)])
        theta = self.prior.wrap(self.prior.from_cube(cube.cpu().numpy().astype(float))).clip(
            self.prior.low, self.prior.high
        )
        return Draws(theta, self.log_prob(theta), n)

    @torch.no_grad()
    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        inside = self.prior.contains(theta)
        cube = self.prior.to_cube(np.where(inside[:, None], theta, self.prior.high))
        chunks = torch.as_tensor(cube, dtype=torch.float32, device=self.device).split(_CHUNK)
        gains = torch.cat([self.conditional.gain(chunk[:, None])[:, 0] for chunk in chunks])
        return np.where(inside, gains.cpu().numpy().astype(float) + self.prior.log_density, -np.inf)


class Product(Density):
    """Posteriors from independent data, combined: q1 q2 / prior, normalised (Nguyen et al. 2025, Eq. 5.1).

    It is sampled by importance, from an even mix of its factors. Draws go on until the effective
    sample size reaches ``effective_share`` of the samples asked for. Factors that overlap too little
    to get there are refused, since they contradict each other.
    """

    #: Give up once fewer than one draw in this many counts.
    WORST_YIELD = 2000
    _FEWEST_EFFECTIVE, _NORMALISING_SIZE = 100, 4000

    def __init__(self, factors: Sequence[Density], effective_share: float = 1.0) -> None:
        self.factors, self.effective_share, self.prior = factors, effective_share, factors[0].prior

    def _unnormalised(self, log_factors: np.ndarray) -> np.ndarray:
        return log_factors.sum(axis=0) - (len(self.factors) - 1) * self.prior.log_density

    def _propose(self, each: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Points, and every factor's log density at them."""
        drawn = [factor.draw(each, rng) for factor in self.factors]
        log_factors = [
            np.concatenate(
                [
                    draws.log_prob if source is factor else factor.log_prob(draws.theta)
                    for source, draws in zip(self.factors, drawn, strict=True)
                ]
            )
            for factor in self.factors
        ]
        return np.concatenate([draws.theta for draws in drawn]), np.array(log_factors)

    def _weigh(self, wanted: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Points, the product there, their log weights, and the effective sample size, which is at least ``wanted``."""
        points, products, weights = [], [], []
        total, batch = 0, 2 * wanted
        while True:
            theta, log_factors = self._propose(int(min(batch, 1e6)) // len(self.factors) + 1, rng)
            points.append(theta)
            products.append(self._unnormalised(log_factors))
            weights.append(products[-1] - np.logaddexp.reduce(log_factors, axis=0) + np.log(len(self.factors)))
            log_weights, total = np.concatenate(weights), total + len(theta)
            relative = np.exp(log_weights - log_weights.max())
            size = float(relative.sum() ** 2 / (relative**2).sum())
            if size >= wanted:
                return np.concatenate(points), np.concatenate(products), log_weights, size
            if total > self.WORST_YIELD * max(size, self._FEWEST_EFFECTIVE):
                raise ValueError(
                    f"the posteriors being combined barely overlap: {total:,} draws gave an effective sample size "
                    f"of {size:.0f}. Are the samples of one and the same stream?"
                )
            batch = min(1.1 * wanted / size - 1, 4) * total

    def draw(self, n: int, rng: np.random.Generator) -> Draws:
        theta, product, log_weights, size = self._weigh(max(self.effective_share * n, self._FEWEST_EFFECTIVE), rng)
        total = logsumexp(log_weights)
        # Systematic resampling repeats no point more than it must.
        picks = np.searchsorted(np.cumsum(np.exp(log_weights - total)), (rng.random() + np.arange(n)) / n)
        picks = rng.permutation(picks.clip(max=len(theta) - 1))
        return Draws(theta[picks], product[picks] - total + np.log(len(theta)), size)

    @cached_property
    def _log_normaliser(self) -> float:
        log_weights = self._weigh(self._NORMALISING_SIZE * self.effective_share**2, np.random.default_rng(0))[2]
        return float(logsumexp(log_weights) - np.log(len(log_weights)))

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        return self._unnormalised(np.array([factor.log_prob(theta) for factor in self.factors])) - self._log_normaliser
