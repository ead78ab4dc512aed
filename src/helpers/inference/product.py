"""Posteriors from independent data, combined: q1 q2 / prior, normalised (Nguyen et al. 2025, Eq. 5.1)."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from helpers.inference.posterior import Density, Draws

_FEWEST_EFFECTIVE, _NORMALISING_SIZE = 100, 4000
_TRIAL_DRAWS = 100_000  # factors that yield fewer than _FEWEST_EFFECTIVE from this many contradict each other
_LARGEST_BATCH, _MOST_DRAWS = 1_000_000, 30_000_000


class _Weighted(NamedTuple):
    theta: np.ndarray
    log_product: np.ndarray
    log_weights: np.ndarray

    @property
    def effective_size(self) -> float:
        weights = np.exp(self.log_weights - self.log_weights.max())
        return float(weights.sum() ** 2 / (weights**2).sum())

    @property
    def log_normaliser(self) -> float:
        return float(logsumexp(self.log_weights) - np.log(len(self.theta)))


class Product(Density):
    """Sampled by importance, from an even mix of its factors. A ``power`` under one tempers each q / prior.

    Draws go on until the effective sample size is at least the number of samples asked for, and factors
    that overlap too little to get there are refused. Diagnostics take thousands of products, and must hear
    of the bad ones rather than stop at them: a ``rough`` product settles for a fraction of that size, or for
    whatever the trial draws give.
    """

    ROUGH_SHARE = 0.3

    def __init__(self, factors: Sequence[Density], power: float = 1.0, rough: bool = False) -> None:
        self.factors, self.power, self.rough, self.prior = factors, power, rough, factors[0].prior

    def _log_product(self, log_factors: np.ndarray) -> np.ndarray:
        return self.prior.log_density + self.power * (log_factors - self.prior.log_density).sum(axis=0)

    def _propose(self, n: int, rng: np.random.Generator) -> list[_Weighted]:
        batches = []
        for source in self.factors:
            theta, own, _ = source.draw(n // len(self.factors) + 1, rng)
            log_factors = np.array([own if factor is source else factor.log_prob(theta) for factor in self.factors])
            log_product = self._log_product(log_factors)
            log_proposal = np.logaddexp.reduce(log_factors) - np.log(len(self.factors))
            batches.append(_Weighted(theta, log_product, log_product - log_proposal))
        return batches

    def _weigh(self, wanted: float, rng: np.random.Generator) -> _Weighted:
        pool: list[_Weighted] = []
        more = min(6 * wanted, _TRIAL_DRAWS)
        while True:
            batches = pool + self._propose(int(min(more, _LARGEST_BATCH)), rng)
            pool = [_Weighted(*map(np.concatenate, zip(*batches, strict=True)))]
            total, size = len(pool[0].theta), pool[0].effective_size
            if size >= wanted or (self.rough and total >= _TRIAL_DRAWS):
                return pool[0]
            if total >= _TRIAL_DRAWS and size < _FEWEST_EFFECTIVE:
                raise ValueError(
                    f"the posteriors being combined barely overlap: {total:,} draws gave an effective sample size "
                    f"of {size:.0f}. Are both samples of one and the same stream?"
                )
            if total >= _TRIAL_DRAWS and total * wanted / size > _MOST_DRAWS:
                raise ValueError(
                    f"only one draw in {total / size:.0f} counts towards this combined posterior, so "
                    f"{wanted:,.0f} samples would take too long; ask for {_MOST_DRAWS * size / total / 2:,.0f} or fewer"
                )
            more = min(1.1 * wanted / size - 1, 4) * total

    def draw(self, n: int, rng: np.random.Generator) -> Draws:
        pool = self._weigh(max(self.ROUGH_SHARE * n if self.rough else n, _FEWEST_EFFECTIVE), rng)
        # Systematic resampling repeats no point more than it must.
        shares = np.exp(pool.log_weights - logsumexp(pool.log_weights))
        picks = np.searchsorted(np.cumsum(shares), (rng.random() + np.arange(n)) / n)
        picks = rng.permutation(picks.clip(max=len(shares) - 1))
        return Draws(pool.theta[picks], pool.log_product[picks] - pool.log_normaliser, pool.effective_size)

    @cached_property
    def _log_normaliser(self) -> float:
        wanted = _FEWEST_EFFECTIVE if self.rough else _NORMALISING_SIZE
        return self._weigh(wanted, np.random.default_rng(0)).log_normaliser

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        return self._log_product(np.array([factor.log_prob(theta) for factor in self.factors])) - self._log_normaliser
