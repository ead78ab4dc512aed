"""The evidence for the stream with no impact, and the likelihood of any one impact, with the same freedom in both.

That freedom has a part that is sampled, since it has several peaks: the progenitor's place and weight, and the size
of the bends. The rest is integrated out for every impact in turn, by `freedom`.
"""

from contextlib import suppress
from itertools import groupby

import numpy as np
from scipy.special import logsumexp

from helpers.dynamics.units import Array
from helpers.inference.box import Box
from helpers.inference.refinement.proposals import resample
from helpers.stream.fitting import coordinates, response
from helpers.stream.fitting.candidates import Candidate, candidate_of, with_impacts
from helpers.stream.fitting.coordinates import HEAVY, PLACE, PROGENITOR, SCALE, TIME
from helpers.stream.fitting.fitted_stream import FittedStream
from helpers.stream.fitting.flybys import OLDEST, FlyBys
from helpers.stream.fitting.freedom import NODES
from helpers.stream.fitting.judge import Judge, Judgement
from helpers.stream.fitting.model_error import discounted, undiscounted
from helpers.stream.fitting.smooth import Smooth
from helpers.stream.fitting.templates import ElsewhereError, phi1_at, trial_grid
from helpers.survey.stars import PHI1

MOST_SCORED = 2500  # stars
_TRACERS_PER_STAR, _TRACERS, _MOST_RETRIED = 3, (1400, 4200), 5
_HARD, _NEAR, _LEAST_PROMISE = 4.0, 0.15, 0.001  # km/s, and kpc
_YOUNGEST, _ERAS = 0.02, (0.25, 0.55, 0.85, 1.3)  # Gyr ago


class Comparison:
    #: Another progenitor may do as well; and so may another time, from another side.
    jumps = (PROGENITOR, HEAVY, SCALE), (coordinates.ASIDE, coordinates.ANGLE, TIME)
    discrete, strides = jumps[0], (0.5, 0.5, 1.5, 40, 0.4, 0.4, 0.1, 4, 2, 0.6, 0.8)

    def __init__(self, smooth: Smooth, prior: FlyBys, seed: int, focus: Array | None = None) -> None:
        """With a ``focus``, a first and a last place, the rest of the prior counts for nothing."""
        self.prior, self._smooth, self._line, self._seed = prior, smooth, smooth.track.line, seed
        self._judge = Judge(smooth.stars, smooth.track, MOST_SCORED)
        n_tracers = int(np.clip(_TRACERS_PER_STAR * len(self._judge.rows), *_TRACERS))
        self._tracing = response.Tracing(n_tracers if focus is None else 2 * n_tracers, focus)
        self.candidates, rows = list[Candidate](), []
        for phi1, progenitors in groupby(smooth.progenitors, lambda each: each.phi1):
            grid, first = trial_grid(smooth.track, smooth.stars.patch, phi1), len(self.candidates)
            for model in map(smooth.model, progenitors):
                with suppress(ElsewhereError):  # on the line's last fit, it may just miss the window
                    self.candidates.append(candidate_of(model, grid, self._line, self._judge, self._tracing, seed))
            rows += [(first, len(self.candidates) - 1)] * (len(self.candidates) > first)
        #: For each place, its light and its heavy candidate. If it has only one, that is both.
        self._table = np.array(rows)
        self._responses = response.matrices(self._line, self.candidates[0].model)
        #: The log evidence with no impact, for each candidate and each size of the bends.
        self.quiet = np.array([[each.best.log_evidence for each in one.quiet] for one in self.candidates])
        self._shape = self.quiet[self._table].shape
        self.log_quiet = float(logsumexp(self.quiet[self._table]) - np.log(np.prod(self._shape)))
        self._oldest = np.minimum([each.history.oldest for each in self.candidates], prior.oldest)
        self._reach = np.array([np.resize(each.history.reach, (response.N_TIMES + 1, 2)) for each in self.candidates])
        likeliest = self.candidates[self.quiet.max(axis=1).argmax()].history
        #: The stream's mean speed since it could be hit, km/s.
        self.speed = float(np.linalg.norm(likeliest.sites[: len(likeliest.reach), :, 1], axis=-1).mean())
        low, high = coordinates.limits(prior)
        high += (prior.oldest, NODES - 1, *self._shape)
        self.box = Box((*low, _YOUNGEST, 0, 0, 0, 0), high, tuple(k == coordinates.ANGLE for k in range(len(high))))

    def choices(self, points: Array) -> tuple[Array, Array]:
        """Which candidate, and which size of the bends."""
        place, heavy, scale = np.minimum(points[:, PROGENITOR:].astype(int), np.subtract(self._shape, 1)).T
        return self._table[place, heavy], scale

    def _ranges(self, points: Array) -> tuple[Array, Array, Array]:
        """The oldest time that each one's candidate could be hit; and its first and last place, at the point's time."""
        which, step = self.choices(points)[0], np.ceil(points[:, TIME] * response.N_TIMES / OLDEST)
        first, last = self._reach[which, step.astype(int).clip(0, response.N_TIMES)].T
        return self._oldest[which], first, last

    def draw(self, n: int, rng: np.random.Generator, choices: Array | None = None) -> Array:
        """From the prior, given any ``choices`` (n, 3) of the last three coordinates."""
        points = self.box.sample(rng, (n,))
        if choices is not None:
            points[:, PROGENITOR:] = choices
        points[:, :TIME] = coordinates.of_subhaloes(self.prior.draw(n, self.speed, rng))
        points[:, TIME] = rng.uniform(_YOUNGEST, self._ranges(points)[0])
        points[:, PLACE] = rng.uniform(*self._ranges(points)[1:])
        return points

    def _in_focus(self, points: Array) -> Array:
        first, last = (-np.inf, np.inf) if self._tracing.focus is None else self._tracing.focus
        return (first <= points[:, PLACE]) & (points[:, PLACE] <= last)

    def log_prior(self, points: Array) -> Array:
        oldest, first, last = self._ranges(points)
        inside = (points[:, TIME] <= oldest) & (first < points[:, PLACE]) & (points[:, PLACE] < last)
        volume = np.where(
            inside & self._in_focus(points), (oldest - _YOUNGEST) * (last - first) * np.prod(self._shape), np.inf
        )
        density = self.prior.log_density(coordinates.subhaloes(points[:, :TIME]), self.speed)
        return density + coordinates.log_jacobian(points[:, :TIME]) - np.log(volume)

    def promise(self, points: Array) -> Array:
        """Most of the prior leaves no mark. A hard kick from near by does."""
        subhaloes = coordinates.subhaloes(points[:, :TIME])
        hard, near = self.prior.kicks(subhaloes) / _HARD, _NEAR / np.hypot(subhaloes[:, 1], subhaloes[:, 4])
        return np.maximum(self._in_focus(points) * hard.clip(max=1) ** 2 * near.clip(max=1), _LEAST_PROMISE)

    def niches(self, points: Array) -> Array:
        """By time, since an impact looks much the same half an orbit later; and by the progenitor's weight."""
        return 2 * np.searchsorted(_ERAS, points[:, TIME]) + (points[:, HEAVY] > 1)

    def hits(self, points: Array) -> Array:
        """(n, 8): `Impact`'s first six fields, the time in Gyr ago, and the place in nodes."""
        return np.column_stack([coordinates.subhaloes(points[:, :TIME]), points[:, TIME:PROGENITOR]])

    def impacts(self, points: Array) -> Array:
        """`hits` with `simulate`'s places: it slides the stream under the subhalo, to hold the progenitor still."""
        hits = self.hits(points)
        for hit, candidate in zip(hits, self.choices(points)[0], strict=True):
            history = self.candidates[candidate].history
            hit[PLACE] -= response.displacements(history, self._responses, hit[:TIME], hit[TIME], hit[PLACE])[-1, 0]
        return hits

    def _tried(self, candidate: Candidate, scale: int, hits: Array) -> tuple:
        stars, counts, quiet = self._judge.stars, self._judge.counts, candidate.quiet[scale]
        return with_impacts(stars, counts, candidate.history, self._responses, quiet, hits)

    def log_likelihoods(self, points: Array) -> Array:
        """Over the evidence with no impact, and `discounted`."""
        found, hits = np.empty(len(points)), self.hits(points)
        groups, which = np.unique([*self.choices(points), self.niches(points)], axis=1, return_inverse=True)
        for k, (candidate, scale, _) in enumerate(groups.T):
            found[which == k] = self._tried(self.candidates[candidate], scale, hits[which == k])[0]
        return discounted(found - self.log_quiet)

    def luck(self, points: Array) -> float:
        """The nats that a posterior's ``points`` lose, on average, when fresh tracers take the place of their own.

        That much of the evidence may be the tracers' noise. By Jensen's inequality, the fresh ones give the rest.
        """
        (candidates, scales), hits, losses = self.choices(points), self.hits(points), []
        tracing = self._tracing._replace(n=3 * self._tracing.n)
        distinct, counts = np.unique(candidates, return_counts=True)
        for k in distinct[counts.argsort()[-_MOST_RETRIED:]]:
            own = self.candidates[k]
            grid = trial_grid(self._smooth.track, self._smooth.stars.patch, own.model.progenitor[PHI1])
            fresh = candidate_of(own.model, grid, self._line, self._judge, tracing, self._seed + 1)
            # The points mean the same fly-bys only if they are aimed at the same sites.
            fresh = fresh._replace(history=fresh.history._replace(sites=own.history.sites, reach=own.history.reach))
            for scale in np.unique(scales[candidates == k]):
                these, base = hits[(candidates == k) & (scales == scale)], self.quiet[k, scale] - self.log_quiet
                before, after = (
                    discounted(self._tried(each, scale, these)[0] - each.quiet[scale].best.log_evidence + base)
                    for each in (own, fresh)
                )
                losses.append(before - after)
        return max(float(np.concatenate(losses).mean()), 0.0)

    def trials(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Impacts from the prior, on streams that fit with none; and what each does to its stream's log likelihood."""
        picks = resample(self.quiet[self._table].ravel(), n, rng)
        points = self.draw(n, rng, np.transpose(np.unravel_index(picks, self._shape)))
        return points, undiscounted(self.log_likelihoods(points)) + self.log_quiet - self.quiet[self.choices(points)]

    def fitted(self, point: Array) -> tuple[FittedStream, Array]:
        """The stream at one point, and its tracers' observables (6, n). Repeats let its fields settle."""
        (candidate,), (scale,) = self.choices(point[None])
        _, best, tracers, mean = self._tried(self.candidates[candidate], scale, self.hits(np.array([point] * 3)))
        model, template, _, quiet = self.candidates[candidate]
        fit = Judgement(quiet[scale].prior, best)
        stream = FittedStream.of(model, self._line, template._replace(mean=mean), fit, self._judge)
        phi1 = phi1_at(tracers[0], model)
        offsets = tracers[2:] + [np.interp(phi1, stream.nodes, row) for row in stream.offsets]
        return stream, np.vstack([phi1, self._line.at(phi1) + offsets])[:, tracers[1] > 0]
