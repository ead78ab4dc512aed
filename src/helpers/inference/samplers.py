"""Posteriors from a likelihood, many at once, by adaptive importance sampling.

The sampler moves a Student's t proposal for each case from the prior to the posterior. In each round the
weights are tempered just enough to leave a fair effective size, and the proposal is fitted to them.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from helpers.inference.box import Box
from helpers.inference.importance import Importance, Weighted, tempered_rounds

#: Takes data (..., k) and parameters (..., d), whose leading axes broadcast.
LogLikelihood = Callable[[np.ndarray, np.ndarray], np.ndarray]

_FREEDOM = 7
_POINTS, _FAIR_SIZE, _MOST_ROUNDS = 300, 45, 40
_CASES_PER_BATCH = 50


class _Student(NamedTuple):
    """Centres (cases, d), and lower triangular roots (cases, d, d) of the scale matrices."""

    centres: np.ndarray
    roots: np.ndarray

    def draw(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Points (cases, n, d), and the log density at each."""
        cases, d = self.centres.shape
        z = rng.standard_normal((cases, n, d)) / np.sqrt(rng.chisquare(_FREEDOM, (cases, n, 1)) / _FREEDOM)
        log_scale = np.log(self.roots.diagonal(axis1=1, axis2=2)).sum(axis=1, keepdims=True)
        constant = gammaln((_FREEDOM + d) / 2) - gammaln(_FREEDOM / 2) - d / 2 * np.log(_FREEDOM * np.pi)
        log_density = constant - log_scale - (_FREEDOM + d) / 2 * np.log1p((z * z).sum(axis=2) / _FREEDOM)
        return self.centres[:, None] + z @ self.roots.mT, log_density


def _adapt(log_target: LogLikelihood, data: np.ndarray, prior: Box, rng: np.random.Generator) -> _Student:
    d = len(prior.low)
    centres, roots = np.empty((len(data), d)), np.zeros((len(data), d, d))
    floor = np.diag((1e-5 * prior.span) ** 2)  # keeps a scale matrix positive definite in a corner of the prior

    def weigh(cases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if roots.any():
            theta, log_proposal = _Student(centres[cases], roots[cases]).draw(_POINTS, rng)
        else:
            theta, log_proposal = prior.sample(rng, (len(data), _POINTS)), np.zeros(())
        return theta, log_target(data[cases, None], theta) - log_proposal

    for cases, theta, log_weights in tempered_rounds(weigh, len(data), _FAIR_SIZE, (0.7, 50), _MOST_ROUNDS):
        weights = softmax(log_weights, axis=1)
        centres[cases] = (weights[:, None] @ theta)[:, 0]
        offsets = theta - centres[cases, None]
        roots[cases] = np.linalg.cholesky((weights[..., None] * offsets).mT @ offsets + floor)
    return _Student(centres, roots)


class Adapted(Importance):
    """One posterior, and the proposal that was fitted to it."""

    FAILURE = ("the posterior could not be sampled", "Do the data look like the simulations?")

    def __init__(self, target: LogLikelihood, datum: np.ndarray, prior: Box, proposal: _Student, rough: bool) -> None:
        self.target, self.datum, self.prior, self.proposal, self.rough = target, datum, prior, proposal, rough

    @property
    def centre(self) -> np.ndarray:
        """About the posterior's mean."""
        return self.proposal.centres[0]

    def log_target(self, theta: np.ndarray) -> np.ndarray:
        return self.target(self.datum, theta)

    def propose(self, n: int, rng: np.random.Generator) -> list[Weighted]:
        (theta,), (log_proposal,) = self.proposal.draw(n, rng)
        log_target = self.log_target(theta)
        return [Weighted(theta, log_target, log_target - log_proposal)]


def batched_posteriors(
    log_likelihood: LogLikelihood, data: np.ndarray, prior: Box, seed: int = 0, rough: bool = False
) -> Iterator[Adapted]:
    """The posterior of each row of ``data``, under a uniform prior. Each should have one peak."""

    def target(datum: np.ndarray, theta: np.ndarray) -> np.ndarray:
        return np.where(prior.contains(theta), log_likelihood(datum, theta), -np.inf)

    rng = np.random.default_rng(seed)
    for start in range(0, len(data), _CASES_PER_BATCH):
        batch = data[start : start + _CASES_PER_BATCH]
        for datum, centre, root in zip(batch, *_adapt(target, batch, prior, rng), strict=True):
            yield Adapted(target, datum, prior, _Student(centre[None], root[None]), rough)
