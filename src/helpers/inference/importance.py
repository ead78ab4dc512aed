"""A density that is known up to a constant, and is sampled by importance."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from helpers.inference.posterior import Density, Draws

_FEWEST_EFFECTIVE, _NORMALISING_SIZE = 100, 4000
_TRIAL_DRAWS = 100_000  # a proposal that yields fewer than _FEWEST_EFFECTIVE from this many has failed
_LARGEST_BATCH, _MOST_DRAWS = 1_000_000, 30_000_000
_UNTEMPERED_ROUNDS = 2


class Weighted(NamedTuple):
    theta: np.ndarray
    log_target: np.ndarray
    log_weights: np.ndarray

    @property
    def effective_size(self) -> float:
        weights = np.exp(self.log_weights - self.log_weights.max())
        return float(weights.sum() ** 2 / (weights**2).sum())

    @property
    def log_normaliser(self) -> float:
        return float(logsumexp(self.log_weights) - np.log(len(self.theta)))


def tempered_rounds(
    weigh: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    n_cases: int,
    fair_size: float,
    cooling: tuple[float, int],
    most: int,
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Lead proposals to their targets. Each round yields some cases, and the points and log weights to refit theirs to.

    ``weigh(cases)`` draws from their present proposals, and gives points (cases, n, d) and log weights (cases, n).
    Those are tempered until they leave a ``fair_size``, by ``cooling``'s factor and at most so many times. A case is
    done once it has twice needed no tempering, or after ``most`` rounds.
    """
    settled, (step, most_steps) = np.zeros(n_cases, int), cooling
    for _ in range(most):
        if not len(cases := np.flatnonzero(settled < _UNTEMPERED_ROUNDS)):
            return
        theta, log_weights = weigh(cases)
        shifted, power = log_weights - log_weights.max(axis=1, keepdims=True), np.ones((len(cases), 1))
        for _ in range(most_steps):
            if not (uneven := (softmax(power * shifted, axis=1) ** 2).sum(axis=1) > 1 / fair_size).any():
                break
            power[uneven] *= step
        settled[cases] += power[:, 0] == 1
        yield cases, theta, power * log_weights


class Importance(Density):
    """Draws go on until the effective sample size is at least the number of samples asked for.

    A proposal too poor to get there is refused. Diagnostics take thousands of densities, and must hear
    of the bad ones rather than stop at them: a ``rough`` one settles for a fraction of that size, or for
    whatever the trial draws give.
    """

    ROUGH_SHARE = 0.3
    #: What a poor proposal means, and what to ask about it.
    FAILURE: ClassVar[tuple[str, str]]
    rough: bool
    _log_normaliser: float | None = None

    @abstractmethod
    def log_target(self, theta: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def propose(self, n: int, rng: np.random.Generator) -> list[Weighted]: ...

    def _weigh(self, wanted: float, rng: np.random.Generator) -> Weighted:
        pool: list[Weighted] = []
        more = min(6 * wanted, _TRIAL_DRAWS)
        while True:
            batches = pool + self.propose(int(min(more, _LARGEST_BATCH)), rng)
            pool = [Weighted(*map(np.concatenate, zip(*batches, strict=True)))]
            total, size = len(pool[0].theta), pool[0].effective_size
            if size >= wanted or (self.rough and total >= _TRIAL_DRAWS):
                return pool[0]
            if total >= _TRIAL_DRAWS and size < _FEWEST_EFFECTIVE:
                raise ValueError(
                    f"{self.FAILURE[0]}: {total:,} draws gave an effective sample size of {size:.0f}. {self.FAILURE[1]}"
                )
            if total >= _TRIAL_DRAWS and total * wanted / size > _MOST_DRAWS:
                raise ValueError(
                    f"only one draw in {total / size:.0f} counts towards this posterior, so "
                    f"{wanted:,.0f} samples would take too long; ask for {_MOST_DRAWS * size / total / 2:,.0f} or fewer"
                )
            more = min(1.1 * wanted / size - 1, 4) * total

    def draw(self, n: int, rng: np.random.Generator) -> Draws:
        pool = self._weigh(max(self.ROUGH_SHARE * n if self.rough else n, _FEWEST_EFFECTIVE), rng)
        if self.rough and self._log_normaliser is None:
            self._log_normaliser = pool.log_normaliser  # good enough, and half the work
        # Systematic resampling repeats no point more than it must.
        shares = np.exp(pool.log_weights - logsumexp(pool.log_weights))
        picks = np.searchsorted(np.cumsum(shares), (rng.random() + np.arange(n)) / n)
        picks = rng.permutation(picks.clip(max=len(shares) - 1))
        return Draws(pool.theta[picks], pool.log_target[picks] - pool.log_normaliser, pool.effective_size)

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        if self._log_normaliser is None:
            wanted = _FEWEST_EFFECTIVE if self.rough else _NORMALISING_SIZE
            self._log_normaliser = self._weigh(wanted, np.random.default_rng(0)).log_normaliser
        return self.log_target(theta) - self._log_normaliser
