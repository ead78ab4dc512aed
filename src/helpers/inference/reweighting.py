"""A posterior from a likelihood that is simulated, and so dear and noisy, by importance sampling from a rough one."""

from collections.abc import Callable
from itertools import count

import numpy as np
from scipy.special import logsumexp

from helpers.inference.importance import Weighted
from helpers.inference.posterior import Density, Draws
from helpers.inference.refinement.proposals import Proposal, resample
from helpers.progress import progress

_ROUND, _MOST_ROUNDS, _ROUGH_SHARE = 320, 24, 0.25  # points; and the share of a later round's that stay rough
_SEEDS = 8
_FITTED, _COMPONENTS, _CUT_DOWN = 1000, 3, 50
#: Effective samples: those at which it stops, and the fewest that it gives a result from.
ENOUGH, FEWEST = 80, 15


class Reweighted(Density):
    """Its prior is uniform. ``log_likelihood(point, seed)`` should be smooth in the point, for any one seed.

    The points take a few seeds in turn, which averages each seed's ripples. Its level, which is most of the noise and
    says nothing of the point, is taken off.
    """

    def __init__(
        self, rough: Density, log_likelihood: Callable[[np.ndarray, int], float], rng: np.random.Generator
    ) -> None:
        self.prior, self._log_likelihood = rough.prior, log_likelihood
        self._seeds = rng.integers(2**63, size=_SEEDS).tolist()
        theta, logs, proposals = np.empty((0, len(self.prior.low))), np.empty(0), list[Proposal]()
        n_rough = round(_ROUGH_SHARE * _ROUND)
        with progress(_MOST_ROUNDS, "rounds") as report:
            for done in count(1):
                new = rough.draw(n_rough if proposals else _ROUND, rng).theta
                new = np.vstack([new, *(each.draw(_ROUND - n_rough, rng) for each in proposals[-1:])])
                new = rng.permutation(new)
                logs = np.r_[logs, [log_likelihood(x, self._seeds[k % _SEEDS]) for k, x in enumerate(new, len(logs))]]
                theta = np.vstack([theta, new])
                sources = [np.log(_ROUND - n_rough) + each.log_prob(theta) for each in proposals]
                sources.append(np.log(_ROUND + n_rough * len(proposals)) + rough.log_prob(theta))
                weights = logs + np.log(len(logs)) - logsumexp(sources, axis=0)
                self._levels = np.array([np.median(weights[k::_SEEDS]) for k in range(_SEEDS)])
                levels = np.resize(self._levels, len(logs))
                self._pool = Weighted(theta, logs - levels, weights - levels)
                report(done)
                if self._pool.effective_size >= ENOUGH or done == _MOST_ROUNDS:
                    break
                proposals.append(self._proposal(rng))
        if not (size := self._pool.effective_size) >= FEWEST:
            raise ValueError(f"{len(logs):,} simulations gave only {size:.0f} effective samples, which is too few")

    def _proposal(self, rng: np.random.Generator) -> Proposal:
        theta, _, weights = self._pool
        picks = resample(np.minimum(weights, np.sort(weights)[-_CUT_DOWN]), _FITTED, rng)
        return Proposal.fit(self.prior, theta[picks], rng, _COMPONENTS)

    def draw(self, n: int, rng: np.random.Generator) -> Draws:
        pool = self._pool
        picks = resample(pool.log_weights, n, rng)
        return Draws(pool.theta[picks], pool.log_target[picks] - pool.log_normaliser, pool.effective_size)

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        """Each point takes a simulation for each seed."""
        logs, inside = np.full((len(theta), _SEEDS), -np.inf), self.prior.contains(theta)
        for k in np.flatnonzero(inside):
            logs[k] = [self._log_likelihood(theta[k], seed) for seed in self._seeds]
        return logsumexp(logs - self._levels, axis=1) - np.log(_SEEDS) - self._pool.log_normaliser
