"""Tests of posteriors against held-out truths.

No one test is enough. TARP with random reference points passes the prior itself, and can miss one
overconfident parameter among six. So each parameter's ranks are tested too, and the information gain.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import tarp
from scipy import stats

from helpers.files import read_arrays, write_arrays
from helpers.inference.box import Box
from helpers.inference.posterior import Density
from helpers.inference.ranks import coverage, ranks_of
from helpers.inference.threads import one_thread
from helpers.progress import progress
from helpers.records import Recorded, Saved

#: The credibility levels at which TARP curves are kept.
LEVELS = np.linspace(0, 1, 101)
#: A fault smaller than these does not matter, however many cases show it: in TARP, and in a share of the ranks.
TARP_TOLERANCE, COVERAGE_TOLERANCE = 0.045, 0.05
# How often an exact posterior may fail TARP by chance, and how often any test of its ranks.
_FALSE_ALARMS = 0.005


def _tarp_curve(samples: np.ndarray, truths: np.ndarray, references: np.ndarray) -> np.ndarray:
    state = np.random.get_state()  # noqa: NPY002 - tarp reseeds the global generator on every call
    try:
        expected, credibility = tarp.get_tarp_coverage(samples, truths, references, num_alpha_bins=len(LEVELS) - 1)
    finally:
        np.random.set_state(state)  # noqa: NPY002
    return np.interp(LEVELS, credibility, expected)


def tarp_curves(
    samples: np.ndarray, truths: np.ndarray, prior: Box, rng: np.random.Generator, n_bootstrap: int = 100
) -> np.ndarray:
    """Expected coverage at `LEVELS` (Lemos et al. 2023): the curve, then its bootstrap's 16th and 84th percentiles.

    ``samples`` is (cases, n, d) and ``truths`` is (cases, d). Distances are in units of the prior's
    sides; in their own units, one parameter would drown the rest.
    """
    samples, truths = (((values - prior.low) / prior.span).astype(np.float32) for values in (samples, truths))
    samples, references = samples.swapaxes(0, 1), rng.random(truths.shape, np.float32)
    curve = _tarp_curve(samples, truths, references)

    # tarp's own bootstrap overwrites its inputs, and has no width when seeded. Only distances matter to it.
    far, true_far = (np.linalg.norm(values - references, axis=-1, keepdims=True) for values in (samples, truths))
    picks = rng.integers(len(truths), size=(n_bootstrap, len(truths)))
    resampled = [_tarp_curve(far.take(pick, axis=1), true_far[pick], np.zeros_like(true_far)) for pick in picks]
    return np.array([curve, *np.percentile(resampled, [16, 84], axis=0)])


@dataclass(frozen=True)
class Report(Recorded, Saved):
    """What the posteriors of many test cases did. Arrays have a row per case."""

    FILE = "report.npz"

    #: The true parameters.
    truth: np.ndarray
    #: The sample of highest density (the MAP estimate).
    best: np.ndarray
    #: The share of samples below the truth; uniform if the posteriors are calibrated.
    ranks: np.ndarray
    #: Half the width of each central 68% interval.
    widths: np.ndarray
    #: log posterior - log prior at the truth, in nats.
    gains: np.ndarray
    #: How many independent samples each posterior gave.
    effective_sizes: np.ndarray
    #: TARP's expected coverage at 101 levels from 0 to 1; then the 16th and 84th percentiles of its bootstrap.
    tarp: np.ndarray
    #: Of each marginal. A report stored by release 0.1 has none.
    medians: np.ndarray = field(default_factory=lambda: np.empty(0))

    @property
    def gain(self) -> float:
        """The mean of `gains`, in nats."""
        return float(self.gains.mean())

    @property
    def gain_error(self) -> float:
        """The standard error of `gain`, in nats."""
        return float(self.gains.std() / np.sqrt(len(self.gains)))

    @property
    def tarp_error(self) -> float:
        """TARP's greatest distance from the diagonal."""
        return float(np.abs(self.tarp[0] - LEVELS).max())

    def coverage(self, level: float, cases: np.ndarray | slice = slice(None)) -> np.ndarray:
        """For each parameter, the share of truths inside the central interval.

        Args:
            level: The interval's probability, such as 0.68.
            cases: The rows to count; all by default.
        """
        return coverage(self.ranks[cases], level)

    def span(self, level: float, cases: np.ndarray | slice = slice(None)) -> str:
        """The least and the most `coverage` among the parameters, in per cent.

        Args:
            level: The interval's probability.
            cases: The rows to count; all by default.
        """
        shares = 100 * self.coverage(level, cases)
        return f"{shares.min():.1f}-{shares.max():.1f}"

    def narrowest(self, share: float) -> np.ndarray:
        """The rows whose widths have the least product.

        Args:
            share: How many, as a share of all.
        """
        return np.argsort(np.log(self.widths).sum(axis=1))[: math.ceil(share * len(self.widths))]

    def tarp_limit(self, tolerance: float = TARP_TOLERANCE) -> float:
        """How far TARP may stray.

        Args:
            tolerance: The limit, unless chance gives more with this many cases.
        """
        return max(tolerance, float(stats.kstwo.isf(_FALSE_ALARMS, len(self.ranks)) + LEVELS[1] / 2))  # it is binned

    def _strays(self, share: float, expected: float) -> bool:
        """Whether a share of the cases is off by more than both the tolerance and chance."""
        n_cases, n_parameters = self.ranks.shape
        chance = stats.binomtest(round(share * n_cases), n_cases, expected).pvalue
        return abs(share - expected) > COVERAGE_TOLERANCE and chance < _FALSE_ALARMS / (2 * n_parameters)

    def problems(self, names: Sequence[str]) -> list[str]:
        """Each test that the posteriors fail, in words. Exact ones pass 99 times in 100, on any number of cases.

        Args:
            names: The parameters'.
        """
        found = []
        if self.gain <= 3 * self.gain_error + 1e-6:
            found.append(f"they tell no more than the prior (gain {self.gain:.2f} nats)")
        if self.tarp_error > self.tarp_limit():
            found.append(f"TARP strays {self.tarp_error:.3f} from the diagonal")
        for name, covered, below in zip(names, self.coverage(0.68), (self.ranks < 0.5).mean(axis=0), strict=True):
            if self._strays(below, 0.5):
                found.append(f"{name} is biased (the truth is below the median {below:.0%} of the time)")
            if self._strays(covered, 0.68):
                found.append(
                    f"{name} is too {'narrow' if covered < 0.68 else 'wide'} (its 68% interval covers {covered:.0%})"
                )
        return found

    def save(self, path: Path) -> None:
        """Write its arrays at ``path``, as an ``.npz``."""
        write_arrays(path, **asdict(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        """What `save` wrote at ``path``."""
        return cls(**read_arrays(path))


def evaluate(posteriors: Iterable[Density], truths: np.ndarray, n_samples: int = 200, seed: int = 0) -> Report:
    """Set posteriors against the truths behind them.

    Args:
        posteriors: One for each test case. A generator keeps only one in memory.
        truths: Their true parameters, shape (cases, d).
        n_samples: How many to draw from each.
        seed: Sets those draws.
    """
    rng = np.random.default_rng(seed)
    samples, rows = np.empty((len(truths), n_samples, truths.shape[1]), np.float32), []
    with one_thread(), progress(len(truths), "tests") as report:
        for case, (posterior, truth) in enumerate(zip(posteriors, truths, strict=True)):
            prior, draws = posterior.prior, posterior.draw(n_samples, rng)
            samples[case], best = draws.theta, draws.theta[draws.log_prob.argmax()]
            rank = ranks_of(truth, draws.theta, prior, rng)
            low, median, high = np.percentile(prior.unwrap(draws.theta, prior.centre(draws.theta)), [16, 50, 84], 0)
            gain = posterior.log_prob(truth[None])[0] - prior.log_density
            rows.append((best, rank, (high - low) / 2, gain, draws.effective_size, median))
            if case % 50 == 0:
                report(case)
    best, ranks, widths, gains, sizes, medians = map(np.array, zip(*rows, strict=True))
    curves = tarp_curves(samples, truths, prior, rng)
    return Report(truths, best, ranks, widths, gains, sizes, curves, prior.wrap(medians))
