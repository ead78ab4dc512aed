"""Importance sampling of one awkward density, from mixtures that are fitted to it step by step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from helpers.inference.box import Box
from helpers.inference.importance import Weighted, tempered_rounds
from helpers.inference.mixture import Mixture

LogTarget = Callable[[np.ndarray], np.ndarray]

_COMPONENTS, _ITERATIONS = 32, 8
_POINTS, _FITTED, _FAIR_SIZE, _MOST_ROUNDS = 12_000, 4000, 700, 12
_DEFENCE = 0.25  # the most that earlier proposals take of the draws


def resample(log_weights: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(len(log_weights), n, p=softmax(log_weights))


def _turned(cube: np.ndarray, by: np.ndarray, prior: Box) -> np.ndarray:
    return np.where(prior.cube_periodic, (cube + by + 1) % 2 - 1, cube)


@dataclass(frozen=True)
class Proposal:
    """A `Mixture` on a prior's cube, whose periodic sides are cut open half a turn from ``middle``."""

    prior: Box
    middle: np.ndarray
    mixture: Mixture

    @classmethod
    def fit(cls, prior: Box, theta: np.ndarray, rng: np.random.Generator, components: int = _COMPONENTS) -> Proposal:
        cube = prior.to_cube(theta)
        middle = np.angle(np.exp(1j * np.pi * cube).mean(axis=0)) / np.pi
        return cls(prior, middle, Mixture.fit(_turned(cube, -middle, prior), components, _ITERATIONS, rng))

    def inner(self, theta: np.ndarray) -> np.ndarray:
        """In the mixture's coordinates."""
        return _turned(self.prior.to_cube(theta), -self.middle, self.prior)

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        """It integrates over the prior's box to the share of `draw`'s points that are kept."""
        return self.mixture.log_prob(self.inner(theta)) + len(self.middle) * np.log(2) + self.prior.log_density

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Those of ``n`` points that fall inside the prior."""
        points = self.mixture.draw(n, rng)
        return self.prior.from_cube(_turned(points[(np.abs(points) < 1).all(axis=1)], self.middle, self.prior))


def weigh(log_target: LogTarget, proposals: Sequence[Proposal], n: int, rng: np.random.Generator) -> Weighted:
    """Importance samples, mostly from the last of ``proposals``. The others cover the tails that it misses."""
    shares = np.full(len(proposals) - 1, _DEFENCE / len(proposals))
    sources = list(zip(proposals, np.ceil(n * np.append(shares, 1 - shares.sum())).astype(int), strict=True))
    theta = np.concatenate([each.draw(count, rng) for each, count in sources])
    # The points that fell outside the prior are gone, and so the rest are denser.
    log_proposal = np.logaddexp.reduce([each.log_prob(theta) + np.log(count / len(theta)) for each, count in sources])
    values = log_target(theta)
    return Weighted(theta, values, values - log_proposal)


def adapt(log_target: LogTarget, proposals: Sequence[Proposal], rng: np.random.Generator) -> Proposal:
    """One that fits the target, by steps from the last of ``proposals``. Uneven weights are tempered on the way."""
    fitted = proposals[-1]

    def weighed(_: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pool = weigh(log_target, [*proposals, fitted], _POINTS, rng)
        return pool.theta[None], pool.log_weights[None]

    for _, (theta,), (log_weights,) in tempered_rounds(weighed, 1, _FAIR_SIZE, (0.8, 40), _MOST_ROUNDS):
        fitted = Proposal.fit(fitted.prior, theta[resample(log_weights, _FITTED, rng)], rng)
    return fitted
