"""The evidence for the stream with no impact, and the likelihood of any one impact, with the same freedom in both.

That freedom has a part that is sampled, since it has several peaks: the progenitor's place and weight, and the size
of the bends. The rest is integrated out for every impact in turn, by `freedom`.
"""

from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from helpers.dynamics.compiler import kernel
from helpers.dynamics.units import Array, single
from helpers.inference.box import Box
from helpers.stream.fitting import coordinates, freedom, response, selection
from helpers.stream.fitting.fitted_stream import FittedStream
from helpers.stream.fitting.flybys import FlyBys
from helpers.stream.fitting.freedom import NODES
from helpers.stream.fitting.judge import BEND_SCALES, Judge, Judgement
from helpers.stream.fitting.likelihood import BINS_PER_NODE, WIDTHS, Observed
from helpers.stream.fitting.response import History
from helpers.stream.fitting.smooth import Smooth
from helpers.stream.fitting.templates import ElsewhereError, Template, trial_grid, younger
from helpers.stream.fitting.track import Line
from helpers.stream.model.grid import Grid
from helpers.stream.model.streams import Stream

#: A point has the six `coordinates` of a subhalo, and then these. The last three are counted, and rounded down.
TIME, PLACE, PROGENITOR, HEAVY, SCALE = range(6, 11)
MOST_SCORED = 2500  # stars
_YOUNGEST, _ERAS = 0.02, (0.25, 0.55, 0.85, 1.3)  # Gyr ago
_ENOUGH, _MOST_PASSES = 0.5, 10  # nats, and passes over the stars
_HOPELESS, _FAR_BETTER = 6.0, 25.0  # nats below no impact, and above it
_WILDEST = 30.0  # widths


class _Quiet(NamedTuple):
    """One fit with no impact, from which those with an impact start."""

    prior: freedom.Prior
    best: freedom.Solution
    mean: Array
    absorption: Array


@kernel
def _moved(quiet: Array, moves: Array, widths: Array) -> tuple[Array, Array]:
    """The tracers that are near the window once they have moved, in order; and their mean track."""
    places, n_bins = quiet[0] + moves[:, 0], (NODES + 1) * BINS_PER_NODE
    starts, sums = np.zeros(n_bins + 1, np.int64), np.zeros((NODES, 11))
    kept = np.flatnonzero((places > -1) & (places < NODES))
    for j in kept:
        starts[min(int((places[j] + 1) * BINS_PER_NODE), n_bins - 1) + 1] += 1
        node = min(max(int(places[j] + 0.5), 0), NODES - 1)
        sums[node, 10] += quiet[1, j]
        for k in range(5):
            sums[node, k] += quiet[1, j] * min(max(moves[j, k + 1], -_WILDEST * widths[k]), _WILDEST * widths[k])
            sums[node, 5 + k] += quiet[1, j] * quiet[2 + k, j]
    mean = np.empty((5, NODES))
    for k in range(5):
        mean[k] = sums[:, k] / (sums[:, 10] + 0.02) + sums[:, 5 + k] / (sums[:, 10] + 1e-9)
    starts, tracers = np.cumsum(starts), np.empty((7, len(kept)), single)
    for j in kept:
        which = min(int((places[j] + 1) * BINS_PER_NODE), n_bins - 1)
        at, starts[which] = starts[which], starts[which] + 1
        tracers[0, at], tracers[1, at] = places[j], quiet[1, j]
        for k in range(5):
            tracers[2 + k, at] = quiet[2 + k, j] + moves[j, k + 1]
    return tracers, mean


@kernel
def _with_impacts(
    stars: Observed, counts: Array, history: History, responses: Array, quiet: _Quiet, hits: Array
) -> tuple[Array, freedom.Solution, Array]:
    """For rows of `Impact`'s six fields, the time and the place: each one's evidence; the last one's fields and track.

    Each starts from the fields of no impact, or from those of the best so far if that was far better.
    """
    found, widths = np.empty(len(hits)), np.exp(quiet.best.fields[WIDTHS : WIDTHS + 5, NODES // 2])
    start, its_mean, to_beat = quiet.best.terms, quiet.mean, quiet.best.log_evidence + _FAR_BETTER
    for row, hit in enumerate(hits):
        moves = response.displacements(history, responses, hit[:6], hit[6], hit[7])
        tracers, mean = _moved(history.tracers, moves, widths)
        counted = selection.log_counts(counts, tracers, NODES)
        # The offsets need no longer do what the impact now does.
        terms = start.copy()
        terms[:WIDTHS] -= (quiet.absorption @ (mean - its_mean).ravel().astype(single)).reshape(WIDTHS, -1)
        hopeless = quiet.best.log_evidence - _HOPELESS - counted
        best = freedom.solve(stars, tracers, mean, quiet.prior, terms, _ENOUGH, hopeless, _MOST_PASSES)
        found[row] = best.log_evidence + counted
        if found[row] > to_beat:
            start, its_mean, to_beat = best.terms, mean, found[row]
    return found, best, mean


class Candidate(NamedTuple):
    """One progenitor, and its fit with no impact for each size of the bends."""

    model: Stream
    template: Template
    history: History
    quiet: list[_Quiet]


def _candidate(model: Stream, grid: Grid, line: Line, judge: Judge, seed: int) -> Candidate:
    template, history = response.history_of(younger(grid, model), line, seed)
    still = np.zeros((history.tracers.shape[1], 6), single)
    tracers, mean = _moved(history.tracers, still, np.ones(5))
    fits = [judge(template, scale, (tracers, mean)) for scale in BEND_SCALES]
    quiet = [_Quiet(*each, mean, freedom.absorption(each.prior, each.best.information)) for each in fits]
    return Candidate(model, template, history, quiet)


class Comparison:
    #: Another progenitor may do as well; and so may another time, from another side.
    jumps = (PROGENITOR, HEAVY, SCALE), (coordinates.ASIDE, coordinates.ANGLE, TIME)

    def __init__(self, smooth: Smooth, prior: FlyBys, seed: int) -> None:
        self.prior, self._line, self._judge = (
            prior,
            smooth.track.line,
            Judge(smooth.stars, smooth.track, MOST_SCORED),
        )
        self.candidates, rows = list[Candidate](), []
        for phi1, progenitors in groupby(smooth.progenitors, lambda each: each.phi1):
            grid, first = trial_grid(smooth.track, smooth.stars.patch, phi1), len(self.candidates)
            for model in map(smooth.model, progenitors):
                with suppress(ElsewhereError):  # on the line's last fit, it may just miss the window
                    self.candidates.append(_candidate(model, grid, self._line, self._judge, seed))
            rows += [(first, len(self.candidates) - 1)] * (len(self.candidates) > first)
        #: For each place, its light and its heavy candidate. If it has only one, that is both.
        self._table = np.array(rows)
        self._responses = response.matrices(self._line, self.candidates[0].model)
        #: The log evidence with no impact, for each candidate and each size of the bends.
        self.quiet = np.array([[each.best.log_evidence for each in one.quiet] for one in self.candidates])
        self._shape = self.quiet[self._table].shape
        self.log_quiet = float(logsumexp(self.quiet[self._table]) - np.log(np.prod(self._shape)))
        self._oldest = np.array([each.history.oldest for each in self.candidates])
        self._reach = np.array([np.resize(each.history.reach, (response.N_TIMES + 1, 2)) for each in self.candidates])
        likeliest = self.candidates[self.quiet.max(axis=1).argmax()].history
        #: The stream's mean speed since it could be hit, km/s.
        self.speed = float(np.linalg.norm(likeliest.sites[: len(likeliest.reach), :, 1], axis=-1).mean())
        low, high = coordinates.limits(prior)
        high += (response.OLDEST, NODES - 1, *self._shape)
        self.box = Box((*low, _YOUNGEST, 0, 0, 0, 0), high, tuple(k == coordinates.ANGLE for k in range(len(high))))

    def choices(self, points: Array) -> tuple[Array, Array]:
        """Which candidate, and which size of the bends."""
        place, heavy, scale = np.minimum(points[:, PROGENITOR:].astype(int), np.subtract(self._shape, 1)).T
        return self._table[place, heavy], scale

    def _ranges(self, points: Array) -> tuple[Array, Array, Array]:
        """The oldest time that each one's candidate could be hit; and its first and last place, at the point's time."""
        which, step = self.choices(points)[0], np.ceil(points[:, TIME] * response.N_TIMES / response.OLDEST)
        first, last = self._reach[which, step.astype(int).clip(0, response.N_TIMES)].T
        return self._oldest[which], first, last

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        """From the prior."""
        points = self.box.sample(rng, (n,))
        points[:, :TIME] = coordinates.of_subhaloes(self.prior.draw(n, self.speed, rng))
        points[:, TIME] = rng.uniform(_YOUNGEST, self._ranges(points)[0])
        points[:, PLACE] = rng.uniform(*self._ranges(points)[1:])
        return points

    def log_prior(self, points: Array) -> Array:
        oldest, first, last = self._ranges(points)
        inside = (points[:, TIME] <= oldest) & (first < points[:, PLACE]) & (points[:, PLACE] < last)
        volume = np.where(inside, (oldest - _YOUNGEST) * (last - first) * np.prod(self._shape), np.inf)
        density = self.prior.log_density(coordinates.subhaloes(points[:, :TIME]), self.speed)
        return density + coordinates.log_jacobian(points[:, :TIME]) - np.log(volume)

    def niches(self, points: Array) -> Array:
        """By time, since an impact looks much the same half an orbit later; and by the progenitor's weight."""
        return 2 * np.searchsorted(_ERAS, points[:, TIME]) + (points[:, HEAVY] > 1)

    def hits(self, points: Array) -> Array:
        """(n, 8): `Impact`'s first six fields, the time in Gyr ago, and the place in nodes."""
        return np.column_stack([coordinates.subhaloes(points[:, :TIME]), points[:, TIME:PROGENITOR]])

    def impacts(self, points: Array) -> Array:
        """`hits` with `simulate`'s places: it slides the stream under the subhalo, to hold the progenitor still."""
        distinct, which = np.unique(points, axis=0, return_inverse=True)
        hits = self.hits(distinct)
        for hit, candidate in zip(hits, self.choices(distinct)[0], strict=True):
            history = self.candidates[candidate].history
            hit[PLACE] -= response.displacements(history, self._responses, hit[:TIME], hit[TIME], hit[PLACE])[-1, 0]
        return hits[which]

    def _arguments(self, candidate: int, scale: int) -> tuple:
        _, _, history, quiet = self.candidates[candidate]
        return self._judge.stars, self._judge.counts, history, self._responses, quiet[scale]

    def log_likelihoods(self, points: Array) -> Array:
        """Over the evidence with no impact."""
        hits, found = self.hits(points), np.empty(len(points))
        groups, which = np.unique([*self.choices(points), self.niches(points)], axis=1, return_inverse=True)
        for k, (candidate, scale, _) in enumerate(groups.T):
            found[which == k] = _with_impacts(*self._arguments(candidate, scale), hits[which == k])[0]
        return found - self.log_quiet

    def fitted(self, point: Array) -> FittedStream:
        """The stream at one point, set against the stars that are scored. Repeats let its fields settle."""
        (candidate,), (scale,) = self.choices(point[None])
        _, best, mean = _with_impacts(*self._arguments(candidate, scale), self.hits(np.array([point] * 3)))
        model, template, _, quiet = self.candidates[candidate]
        fit = Judgement(quiet[scale].prior, best)
        return FittedStream.of(model, self._line, template._replace(mean=mean), fit, self._judge)
