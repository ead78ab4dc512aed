"""The line that a stream's stars follow, and the Galaxy that it follows it in, fitted to their places and motions.

In a static Galaxy that line is an orbit. The LMC has since pulled each stretch its own way, so the orbit is laid out
before it came, and its points are carried to the present one by one.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import least_squares
from scipy.stats import theilslopes

from helpers.dynamics.units import GYR, MAS_PER_YEAR, MYR, Array
from helpers.stream.fitting.stars import Stars
from helpers.stream.model.galaxy import LMC, Galaxy, carry, orbit
from helpers.stream.model.streams import Stream
from helpers.survey import frames
from helpers.survey.stars import DISTANCE, PHI1, PM1, VR, SkyPatch

_BEFORE_THE_LMC, _STEP, _POINTS = 0.8 * GYR, 2 * MYR, 16
_BEYOND = 0.35  # of the window's length: how far past each end the line is drawn
# The Galaxy's freedom is three standard normals, cut off at two: the halo's mass, its flattening and the LMC's mass.
_HALO_MASS, _LOG_HALO_SCATTER, _LOG_FLATTENING_SCATTER, _LOG_LMC_SCATTER = 5.54e11, 0.25, 0.08, 0.4
_MOST_SIGMAS, _NUDGE = 2.0, 0.5
_DISTANCES, _VELOCITIES = np.geomspace(2.5, 60, 7), (-200.0, 0.0, 200.0)  # starts, if the stars do not give them
_FASTEST, _TOO_FAST = 400.0, 30.0  # km/s; and the excess that costs one sigma
#: How far a stream may stray from the line: kpc, a share of the distance, and km/s.
_TOLERANCES = (0.06, 0.025, 2.0, 2.0, 3.0)
_ORBIT_FREEDOM, _SMALL = (1.0, 0.15, 20.0, 20.0, 20.0), 0.02  # in the same units; and a share of them
_INDEPENDENT, _MOST_FITTED = 12, 400  # stretches that stray apart; and stars, in each observable


def in_observables(sizes: tuple[float, ...], distance: Array | float) -> Array:
    """Sizes across the stream (kpc), in distance (a share of it) and in velocity (km/s), as seen from so far."""
    to_motion = 1 / (MAS_PER_YEAR * np.asarray(distance))
    factors = np.degrees(1 / np.asarray(distance)), distance, to_motion, to_motion, np.ones_like(to_motion)
    return np.array([size * factor for size, factor in zip(sizes, factors, strict=True)])


@lru_cache(maxsize=16)
def galaxy_at(freedom: tuple[float, ...]) -> Galaxy:
    """gala's Milky Way of 2022 and the paper's LMC, so many sigmas away in each of the three."""
    import gala.potential as gp

    halo, flattening, lmc = np.exp(np.multiply(freedom, (_LOG_HALO_SCATTER, _LOG_FLATTENING_SCATTER, _LOG_LMC_SCATTER)))
    potential = gp.MilkyWayPotential(version="v2", halo={"m": _HALO_MASS * halo, "c": flattening})
    mass = LMC.mass * lmc
    return Galaxy(potential, LMC(mass, 8.7 * (np.sqrt(mass / 1.7e10) - 1)))  # 1.7e10 Msun are within 8.7 kpc


class Line(NamedTuple):
    """Points of the six observables, with phi1 rising."""

    points: Array

    def at(self, phi1: Array) -> Array:
        """The other five, (5, n). Beyond its ends they stay as they are there."""
        return CubicSpline(self.points[PHI1], self.points[1:], axis=1)(np.clip(phi1, *self.points[PHI1, [0, -1]]))


def _arc(galaxy: Galaxy, state: Array, time: float, durations: Array, n: int) -> Array:
    back, ahead = (orbit(galaxy, state, time, time + each, n, _STEP) for each in durations)
    return np.vstack([back[:0:-1], ahead])


def _rising(stars: Array) -> Array:
    """The stretch about the middle one of some points, for as long as phi1 keeps its direction."""
    middle = stars.shape[1] // 2
    unwrapped = np.unwrap(stars[PHI1], period=360)
    stars[PHI1] = unwrapped + stars[PHI1, middle] - unwrapped[middle]
    stars = stars if stars[PHI1, middle + 1] > stars[PHI1, middle] else stars[:, ::-1]
    turns = np.r_[-1, np.flatnonzero(~(np.diff(stars[PHI1]) > 0)), stars.shape[1] - 1]
    return stars[:, turns[turns < middle].max() + 1 : max(turns[turns >= middle].min(), middle + 1) + 1]


def line_through(star: Array, patch: SkyPatch, galaxy: Galaxy, laid: float = _BEFORE_THE_LMC) -> Line:
    """Through one point's six observables, and past both ends of the window. It is an orbit ``laid`` so long ago."""
    state = frames.from_sky(star[:, None], patch)[:, 0]
    ends = np.add(patch.window, _BEYOND * np.ptp(patch.window) * np.array([-1, 1]))
    longest = min(3 * np.radians(np.ptp(ends)) * star[DISTANCE] / np.linalg.norm(state[3:]), 1.5 * GYR)
    times = np.linspace(-longest, longest, 8 * _POINTS + 1)
    seen = frames.to_sky(_arc(galaxy, state, 0.0, times[[0, -1]], 4 * _POINTS).T, patch)
    seen, (times,) = np.split(_rising(np.vstack([seen, times])), [6])
    if not laid:
        return Line(seen)
    durations = np.sort(np.interp(ends, seen[PHI1], times))
    then = orbit(galaxy, state, 0.0, -laid, max_step=_STEP)[-1]
    points = carry(galaxy, _arc(galaxy, then, -laid, durations, _POINTS), -laid, 0.0, _STEP)
    return Line(_rising(frames.to_sky(points.T, patch)))


class Track(NamedTuple):
    """A fitted line: one point on it, and its Galaxy's three sigmas."""

    star: Array
    freedom: tuple[float, ...]
    line: Line

    @property
    def galaxy(self) -> Galaxy:
        return galaxy_at(self.freedom)

    def slopes(self, patch: SkyPatch, phi1: Array) -> Array:
        """(5, n, 8): how the line moves at ``phi1``, for a sigma of its point's observables and of its Galaxy's."""
        nudges = np.c_[np.zeros(5), np.diag(_SMALL * in_observables(_ORBIT_FREEDOM, self.star[DISTANCE]))]
        moved = [line_through(self.star + each, patch, self.galaxy).at(phi1) for each in nudges]
        by_orbit = (np.array(moved) - self.line.at(phi1)) / _SMALL
        return np.ascontiguousarray(np.vstack([by_orbit, _by_galaxy(self.star, patch, phi1)]).transpose(1, 2, 0))


def _by_galaxy(star: Array, patch: SkyPatch, phi1: Array) -> Array:
    """(3, 5, n): how the line through a point moves, for a sigma of each of the Galaxy's three."""
    others = [galaxy_at(tuple(each)) for each in _NUDGE * np.vstack([np.zeros(3), np.eye(3)])]
    lines = np.array([line_through(star, patch, each).at(phi1) for each in others])
    return (lines[1:] - lines[0]) / _NUDGE


def _local(phi1: Array, values: Array, at: float) -> float:
    """A robust straight line's value, through the measured stars that are nearest."""
    phi1, values = phi1[np.isfinite(values)] - at, values[np.isfinite(values)]
    near = np.abs(phi1).argsort()[: np.clip(len(phi1) // 3, 6, 200)]
    slope = theilslopes(values[near], phi1[near]).slope if len(near) > 4 and np.ptp(phi1[near]) else 0
    return float(np.median(values[near] - slope * phi1[near])) if len(near) else np.nan


def _with_motions(stars: Stars, known: Stream) -> Stars:
    """Each missing distance and velocity is that of a known stream's line."""
    line = line_through(np.array(known.progenitor), stars.patch, known.galaxy).at(stars.values[PHI1])
    return stars._replace(values=np.where(np.isnan(stars.values), np.vstack([stars.values[PHI1], line]), stars.values))


class TrackFitter:
    """Least squares with a robust loss. A stretch's many stars count for little more than its few would."""

    def __init__(self, stars: Stars) -> None:
        stars = _with_motions(stars, stars.known) if stars.known else stars
        self.patch, self.middle = stars.patch, float(np.median(stars.values[PHI1]))
        order = stars.values[PHI1].argsort()
        measured = [order[np.isfinite(row[order]) & (stars.membership[order] > 0)] for row in stars.values[1:]]
        picks = [each[:: 1 + len(each) // _MOST_FITTED] for each in measured]
        self.rows, columns = np.repeat(np.arange(5), [*map(len, picks)]), np.concatenate(picks)
        self.phi1, self.values = stars.values[PHI1, columns], stars.values[self.rows + 1, columns]
        self.errors = np.nan_to_num(stars.errors[self.rows + 1, columns])
        self.crowding = np.sqrt(np.maximum(np.bincount(self.rows)[self.rows] / _INDEPENDENT, 1))
        self.guess = np.r_[self.middle, [_local(stars.values[PHI1], row, self.middle) for row in stars.values[1:]]]

    def _pick(self, observables: Array) -> Array:
        return observables[self.rows, np.arange(len(self.rows))]

    def _solve(self, star: Array, galaxy: Galaxy, laid: float, wanted: Array, freedom: Array, slopes: Array) -> tuple:
        """The cost, the point and the sigmas. ``slopes`` say how those move the line, about ``freedom``."""
        scales = in_observables(_TOLERANCES, star[DISTANCE])
        sigmas = np.hypot(self.errors, scales[self.rows] * self.crowding)

        def point(x: Array) -> Array:
            moved = star + np.r_[0, scales * x[:5]]
            moved[DISTANCE] = star[DISTANCE] * np.exp(np.clip(_TOLERANCES[1] * x[1], -2, 2))
            return moved

        @lru_cache(maxsize=8)
        def seen(*x: float) -> Array:
            return self._pick(line_through(point(np.array(x)), self.patch, galaxy, laid).at(self.phi1))

        def misfits(x: Array) -> Array:
            speed = np.linalg.norm(frames.from_sky(point(x)[:, None], self.patch)[3:])
            z = (seen(*x[:5]) + (x[5:] - freedom) @ slopes - wanted) / sigmas
            return np.r_[z * np.sqrt(2 / (1 + np.sqrt(1 + z * z))), x[5:], max(speed - _FASTEST, 0) / _TOO_FAST]

        most = np.r_[np.full(5, np.inf), np.full(len(freedom), _MOST_SIGMAS + 1e-6)]
        found = least_squares(misfits, np.r_[np.zeros(5), freedom], bounds=(-most, most), ftol=1e-4, max_nfev=30)
        return found.cost, point(found.x), found.x[5:]

    def _starts(self) -> list[Array]:
        distances = _DISTANCES if np.isnan(self.guess[DISTANCE]) else [max(self.guess[DISTANCE], 0.1)]
        at_rest = (
            frames.from_sky(np.r_[self.guess[:DISTANCE], 1, 0, 0, 0][:, None], self.patch) * np.c_[[1] * 3 + [0] * 3]
        )
        reflex = frames.to_sky(at_rest, self.patch)[VR, 0]
        velocities = np.add(_VELOCITIES, reflex) if np.isnan(self.guess[VR]) else [self.guess[VR]]
        return [np.r_[self.guess[:DISTANCE], d, self.guess[PM1:VR], v] for d, v in product(distances, velocities)]

    def first(self) -> Track:
        """From each start, as a plain orbit in the usual Galaxy; and then the best in earnest."""
        galaxy, fixed = galaxy_at((0.0, 0.0, 0.0)), (np.zeros(0), np.zeros((0, len(self.values))))
        tried = [self._solve(star, galaxy, 0.0, self.values, *fixed) for star in self._starts()]
        star = min(tried, key=lambda each: each[0])[1]
        return self.refit(Track(star, (0.0, 0.0, 0.0), line_through(star, self.patch, galaxy)))

    def refit(self, track: Track, nodes: Array | None = None, offsets: Array | None = None) -> Track:
        """So that the line passes through the stars once a stream's own ``offsets`` (5, nodes) from it are added."""
        wanted, star, freedom = self.values, track.star, np.array(track.freedom)
        if nodes is not None and offsets is not None:
            wanted = wanted - self._pick(np.array([np.interp(self.phi1, nodes, row) for row in offsets]))
        slopes = np.array([self._pick(each) for each in _by_galaxy(star, self.patch, self.phi1)])
        _, star, freedom = self._solve(star, track.galaxy, _BEFORE_THE_LMC, wanted, freedom, slopes)
        sigmas = tuple(freedom.round(2).tolist())
        return Track(star, sigmas, line_through(star, self.patch, galaxy_at(sigmas)))
