"""The evidence and the posterior of a likelihood that is flat but for narrow peaks, by adaptive importance sampling.

Every point that was ever drawn is kept, and weighted against all the proposals at once (Cornuet et al. 2012,
arXiv:0907.1254). The proposals are mixtures. At first they climb: each is fitted to the best points so far, in each of
several niches, so that one peak does not draw all from the others. Then they settle: each is fitted to the posterior,
with its greatest weights cut down, and gains a component at each of those (Raftery & Bao 2010, Biometrics 66, 1162).
Two runs climb apart. They then tell each other of their peaks, and must integrate them to the same answer.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import logsumexp, softmax

from helpers.inference.box import Box
from helpers.inference.importance import Weighted
from helpers.inference.mixture import Mixture
from helpers.inference.refinement.proposals import Proposal, resample

_PRIOR_ROUNDS, _POINTS, _FITTED, _COMPONENTS = 4, 2500, 2000, 10
_ELITE, _MOST_OF_ONE, _SUMMIT, _CUT_DOWN = 400, 120, 15, 200  # points
_FAIR_START, _MOST_CLIMBS = 6, 36  # rounds
_STRIDE, _NEGLIGIBLE = 1.1, 16.0
_HEAVIEST, _FOR_HEAVIEST, _LOOSE, _LOOSE_SCALE = 4, 0.4, 0.1, 0.5  # points; two shares of the draws; of the cube
_STEADY_ROUNDS, _MOST_DRIFT = 5, 0.4
_RISING, _OUTCLASSED, _BEHIND = 0.5, 8.0, 2.0  # nats: in a round, below the best niche, and below the best run
#: What each run must reach, and how far the two may differ: in log evidence, and in the share of any one niche.
ENOUGH_SAMPLES, MOST_DISCORD, MOST_SHARE = 100, 0.7, 0.25


class Problem(Protocol):
    """Points are (n, d), and the prior may be zero in parts of the box."""

    @property
    def box(self) -> Box: ...

    @property
    def jumps(self) -> Sequence[Sequence[int]]:
        """Groups of coordinates in which one peak may differ from another that is otherwise like it."""

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray: ...

    def log_prior(self, points: np.ndarray) -> np.ndarray: ...

    def niches(self, points: np.ndarray) -> np.ndarray: ...


class _Pool(NamedTuple):
    points: np.ndarray
    log_priors: np.ndarray
    log_likelihoods: np.ndarray
    #: Of the number of points that were drawn for each unit of volume.
    log_densities: np.ndarray


class Search:
    """One run. ``log_likelihood`` is asked only where the prior is not zero."""

    def __init__(
        self, problem: Problem, log_likelihood: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
    ) -> None:
        self.problem, self.log_likelihood, self.rng = problem, log_likelihood, rng
        self.proposals: list[Proposal] = []
        self._heights: dict[int, float] = {}
        #: The log evidence after each round.
        self.history: list[float] = []
        self.climbing, self.pool = True, self._scored(problem.draw(_PRIOR_ROUNDS * _POINTS, rng))

    def log_density(self, points: np.ndarray, log_priors: np.ndarray) -> np.ndarray:
        each = [np.log(_PRIOR_ROUNDS) + log_priors, *(proposal.log_prob(points) for proposal in self.proposals)]
        return np.log(_POINTS) + logsumexp(each, axis=0)

    def _scored(self, points: np.ndarray) -> _Pool:
        log_priors = self.problem.log_prior(points)
        points, log_priors = points[np.isfinite(log_priors)], log_priors[np.isfinite(log_priors)]
        return _Pool(points, log_priors, self.log_likelihood(points), self.log_density(points, log_priors))

    @property
    def posterior(self) -> Weighted:
        """Its ``log_target`` is the log likelihood."""
        points, log_priors, logs, log_densities = self.pool
        return Weighted(points, logs, log_priors + logs - log_densities + np.log(len(logs)))

    def _elite(self) -> np.ndarray:
        """Log weights that pick the best points of each niche that is still rising, each alike. There may be none."""
        points, log_priors, logs, log_densities = self.pool
        order, weights = logs.argsort()[::-1], np.full(len(logs), -np.inf)
        niches = self.problem.niches(points[order])
        groups = {int(each): order[niches == each] for each in np.unique(niches)}
        before, self._heights = self._heights, {key: logs[each[:_SUMMIT]].mean() for key, each in groups.items()}
        if (rounds := len(self.proposals)) >= _FAIR_START:
            # The farther behind a niche is, the faster it must rise.
            top, left = max(self._heights.values()), _MOST_CLIMBS - rounds
            needed = {key: max(_RISING, (top - _OUTCLASSED - height) / left) for key, height in self._heights.items()}
            groups = {
                key: each for key, each in groups.items() if self._heights[key] - before.get(key, 0) > needed[key]
            }
        for best in (each[: min(_ELITE // len(groups), _MOST_OF_ONE)] for each in groups.values()):
            volumes = log_priors[best] - log_densities[best]
            volumes = np.minimum(volumes, np.median(volumes))
            weights[best] = volumes - logsumexp(volumes)
        return weights

    def settled(self) -> np.ndarray:
        """Points of the posterior, with its greatest weights cut down."""
        weights = self.posterior.log_weights
        return self.pool.points[resample(np.minimum(weights, np.sort(weights)[-_CUT_DOWN]), _FITTED, self.rng)]

    def _loosened(self, mixture: Mixture) -> Mixture:
        """With a copy of some component for each of the problem's jumps, which is broad in those coordinates."""
        picks = self.rng.choice(len(mixture.shares), len(self.problem.jumps), p=mixture.shares)
        centres, scales = mixture.centres[picks], mixture.roots[picks] @ mixture.roots[picks].mT
        for centre, scale, jump in zip(centres, scales, map(list, self.problem.jumps), strict=True):
            centre[jump] = scale[jump] = scale[:, jump] = 0
            scale[jump, jump] = _LOOSE_SCALE**2
        return mixture.plus(np.full(len(picks), _LOOSE), centres, np.linalg.cholesky(scales))

    def _about_heaviest(self, proposal: Proposal) -> Mixture:
        """A lone heavy point is either a new peak or a thin tail, and draws about it tell which."""
        weights = softmax(self.posterior.log_weights)
        heaviest, mixture = weights.argsort()[-_HEAVIEST:], proposal.mixture
        centres = proposal.inner(self.pool.points[heaviest])
        shares = weights[heaviest] * min(_CUT_DOWN / 20, _FOR_HEAVIEST / weights[heaviest].sum()) + 1e-6
        return mixture.plus(shares, centres, mixture.roots[mixture.nearest(centres)] * 0.7)

    def advance(self, lead: np.ndarray | None = None) -> None:
        """One more round. It also follows the ``lead`` of another run's `settled` points, if it is given any."""
        weights = self._elite() if self.climbing and len(self.proposals) < _MOST_CLIMBS else np.zeros(0)
        self.climbing = bool(np.isfinite(weights).any())
        if self.climbing:
            picks = self.pool.points[resample(weights, _FITTED, self.rng)]
        else:
            picks = self.settled() if lead is None else np.vstack([self.settled(), lead])
        proposal = Proposal.fit(self.problem.box, picks, self.rng, _COMPONENTS)
        if self.climbing:  # one that keeps to its own best points stalls on a ridge
            mixture = replace(proposal.mixture, roots=proposal.mixture.roots * _STRIDE)
        else:
            mixture = self._about_heaviest(proposal)
        self.proposals.append(proposal := replace(proposal, mixture=self._loosened(mixture)))
        added = np.log(_POINTS) + proposal.log_prob(self.pool.points)
        old = self.pool._replace(log_densities=np.logaddexp(self.pool.log_densities, added))
        self.pool = _Pool(*map(np.concatenate, zip(old, self._scored(proposal.draw(_POINTS, self.rng)), strict=True)))
        self.history.append(self.posterior.log_normaliser)


def _disagreements(runs: Sequence[Search]) -> list[str]:
    found, posteriors = [], [run.posterior for run in runs]
    if (discord := np.ptp([each.log_normaliser for each in posteriors])) > MOST_DISCORD:
        found.append(f"the runs' log evidences differ by {discord:.1f}")
    niches = [runs[0].problem.niches(each.theta) for each in posteriors]
    count = 1 + max(each.max() for each in niches)
    shares = [np.bincount(k, softmax(each.log_weights), count) for k, each in zip(niches, posteriors, strict=True)]
    if np.ptp(shares, axis=0).max() > MOST_SHARE:
        found.append("the runs found different peaks")
    return found


def leads(runs: Sequence[Search]) -> list[np.ndarray | None]:
    """If two runs have ended their climbs and disagree, each gets the other's points, unless that is far behind."""
    if any(run.climbing for run in runs) or not _disagreements(runs):
        return [None for _ in runs]
    pairs = zip(runs, runs[::-1], strict=True)
    return [other.settled() if other.history[-1] > run.history[-1] - _BEHIND else None for run, other in pairs]


def doubts(runs: Sequence[Search]) -> list[str]:
    """Each sign that the runs have not converged, in words."""
    if any(run.climbing for run in runs):
        return ["a run is still climbing"]
    found = _disagreements(runs)
    if (size := min(run.posterior.effective_size for run in runs)) < ENOUGH_SAMPLES:
        found.append(f"a run has only {size:.0f} effective samples")
    if (drift := max(np.ptp(run.history[-_STEADY_ROUNDS:]) for run in runs)) > _MOST_DRIFT:
        found.append(f"a run's log evidence has just moved by {drift:.1f}")
    return found


def pooled(runs: Sequence[Search]) -> Weighted:
    """All their points, each weighted against the proposals of all, so that a peak that one found is not diluted."""
    parts = []
    for run in runs:
        points, log_priors, logs, log_densities = run.pool
        log_densities, weights = log_densities.copy(), run.posterior.log_weights
        some = weights > weights.max() - _NEGLIGIBLE  # more proposals could only lighten the rest
        for other in (each for each in runs if each is not run):
            log_densities[some] = np.logaddexp(log_densities[some], other.log_density(points[some], log_priors[some]))
        parts.append((points, logs, log_priors + logs - log_densities))
    points, logs, weights = map(np.concatenate, zip(*parts, strict=True))
    return Weighted(points, logs, weights + np.log(len(logs)))
