"""The evidence and the posterior of a likelihood that is flat but for narrow peaks, by adaptive importance sampling.

A run first climbs to the `peaks`. Every point that it then draws is kept, and weighted against all its proposals at
once (Cornuet et al. 2012, arXiv:0907.1254). Each proposal is a mixture that is fitted to the posterior, with its
greatest weights cut down, and that gains a component at each of those (Raftery & Bao 2010, Biometrics 66, 1162). Two
runs climb apart. They then tell each other of their peaks, and must integrate them to the same answer.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import logsumexp, softmax

from helpers.inference import peaks
from helpers.inference.importance import Weighted
from helpers.inference.mixture import Mixture
from helpers.inference.refinement.proposals import Proposal, resample

_POINTS, _FITTED, _COMPONENTS, _CUT_DOWN = 2500, 2000, 14, 200
_SIFTED_ROUNDS, _LED_ROUNDS, _STEADY_ROUNDS = 2, 3, 5
_HEAVIEST, _FOR_HEAVIEST, _LOOSE, _LOOSE_SCALE = 4, 0.4, 0.08, 0.5  # points; two shares of the draws; of the cube
_DEPTHS = (8.0, 16.0, np.inf)  # nats below the highest likelihood
_FIRST_WIDENING = 1.4  # a climber has seen only a part of its peak
_NEGLIGIBLE, _BEHIND = 16.0, 2.0  # nats below the heaviest point, and below the other run
_MOST_DRIFT = 0.6, 2.5  # nats, in each number of a run's history
#: What each run must reach, and how far the two may differ: in log evidence, and in the share of any one niche.
ENOUGH_SAMPLES, MOST_DISCORD, MOST_SHARE = 100, 0.7, 0.25


class Problem(peaks.Landscape, Protocol):
    @property
    def jumps(self) -> Sequence[Sequence[int]]:
        """Groups of coordinates in which one peak may differ from another that is otherwise like it."""

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray: ...

    def promise(self, points: np.ndarray) -> np.ndarray:
        """From 0 to 1: how well worth trying each is, at the start."""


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
        #: The log evidence after each round, and the highest log likelihood.
        self.history: list[tuple[float, float]] = []
        plain = problem.draw(_POINTS, rng)
        self._sifted = round(_SIFTED_ROUNDS / problem.promise(plain).mean())  # rounds of the prior
        more = problem.draw(self._sifted * _POINTS, rng)
        self.pool = self._scored(np.r_[plain, more[rng.random(len(more)) < problem.promise(more)]])
        self._climb = peaks.climb(problem, log_likelihood, self.pool.points, self.pool.log_likelihoods, rng)
        self._peaks: np.ndarray | None = None

    @property
    def climbing(self) -> bool:
        return len(self.history) < _STEADY_ROUNDS

    @property
    def steady(self) -> bool:
        """Whether its `history` has stood still. A high peak may lead on to a higher, and so must for longer."""
        rounds = _STEADY_ROUNDS + int(np.clip(self.history[-1][1] / 2 - _STEADY_ROUNDS, 0, _STEADY_ROUNDS))
        return len(self.history) >= rounds and bool((np.ptp(self.history[-rounds:], axis=0) < _MOST_DRIFT).all())

    def log_density(self, points: np.ndarray, log_priors: np.ndarray) -> np.ndarray:
        first = np.log1p(self._sifted * self.problem.promise(points)) + log_priors
        each = [first, *(proposal.log_prob(points) for proposal in self.proposals)]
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

    def settled(self) -> np.ndarray:
        """Points of the posterior, with its greatest weights cut down.

        Some are of its highest parts alone, or a peak that is not yet mapped would starve beside a broad, low one.
        """
        logs, picks = self.pool.log_likelihoods, []
        for depth in _DEPTHS:
            weights = np.where(logs > logs.max() - depth, self.posterior.log_weights, -np.inf)
            cut = np.sort(weights[np.isfinite(weights)])[-_CUT_DOWN:][0]
            picks.append(resample(np.minimum(weights, cut), _FITTED // len(_DEPTHS), self.rng))
        return self.pool.points[np.concatenate(picks)]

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
        if self._peaks is None:
            self._peaks = next(self._climb)
            return
        if led := len(self.proposals) < _LED_ROUNDS:
            lead = self.rng.choice(self._peaks, _FITTED)
        picks = self.settled() if lead is None else np.vstack([self.settled(), lead])
        proposal = Proposal.fit(self.problem.box, picks, self.rng, _COMPONENTS)
        if led:
            mixture = replace(proposal.mixture, roots=proposal.mixture.roots * _FIRST_WIDENING)
        else:
            mixture = self._about_heaviest(proposal)
        self.proposals.append(proposal := replace(proposal, mixture=self._loosened(mixture)))
        added = np.log(_POINTS) + proposal.log_prob(self.pool.points)
        old = self.pool._replace(log_densities=np.logaddexp(self.pool.log_densities, added))
        self.pool = _Pool(*map(np.concatenate, zip(old, self._scored(proposal.draw(_POINTS, self.rng)), strict=True)))
        self.history.append((self.posterior.log_normaliser, self.pool.log_likelihoods.max()))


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
    return [other.settled() if other.history[-1][0] > run.history[-1][0] - _BEHIND else None for run, other in pairs]


def doubts(runs: Sequence[Search]) -> list[str]:
    """Each sign that the runs have not converged, in words."""
    if any(run.climbing for run in runs):
        return ["a run is still climbing"]
    found = _disagreements(runs)
    if (size := min(run.posterior.effective_size for run in runs)) < ENOUGH_SAMPLES:
        found.append(f"a run has only {size:.0f} effective samples")
    if not all(run.steady for run in runs):
        found.append("a run's evidence or its best fit is still moving")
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
