"""Impacts at any time and place on the stream.

An azimuth will not do as the place: the stream spans ten times as much of it at pericentre as at apocentre. So the
place is the phi1 at which the stretch that was hit lies today, and the azimuth follows from it.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.interpolate import RectBivariateSpline

from helpers.dynamics.galaxy import orbit
from helpers.dynamics.units import GYR, Array
from helpers.stream.model import spray
from helpers.stream.model.grid import prepare
from helpers.stream.model.impact import Impact, anchor, encounter, orbital_axes, subhalo
from helpers.stream.model.streams import Stream
from helpers.stream.prior import PLACE, TIME, Prior
from helpers.survey import frames
from helpers.survey.stars import PHI1

_TIME_STEP, _PLACES = 0.02, 57  # the first is in Gyr
_STRETCHES, _STARS_EACH = 100, 1000
_ORBIT_STEP = 0.001 * GYR


def _today(state: Array, time: float) -> Array:
    return orbit(state, -time * GYR, 0.0, max_step=_ORBIT_STEP)[-1]


def place_of(model: Stream) -> float:
    """The phi1 today of the stretch that the model's impact hits."""
    return float(frames.to_sky(_today(anchor(model)[0], model.impact_time)[:, None], model)[PHI1, 0])


def _sites_at(model: Stream, time: float, places: Array) -> Array:
    """For each place, its mean state, the orbit's pole and its azimuth, ``time`` Gyr ago; shape (places, 10)."""
    axes = orbital_axes(model, time)
    stars = spray.spray(prepare(model, -time * GYR), None, _STRETCHES * _STARS_EACH, np.random.default_rng(0))
    x, y, z, u, v, w = (axes @ stars.reshape(2, 3, -1)).reshape(6, -1)
    # Averaged in cylindrical coordinates, which a stretch's curvature does not bias.
    azimuth, radius = np.arctan2(y, x), np.hypot(x, y)
    cylindrical = np.array([azimuth, radius, z, (x * u + y * v) / radius, (x * v - y * u) / radius, w])
    azimuth, radius, z, outward, along, w = cylindrical[:, azimuth.argsort()].reshape(6, _STRETCHES, -1).mean(axis=2)
    cos, sin = np.cos(azimuth), np.sin(azimuth)
    local = [radius * cos, radius * sin, z, outward * cos - along * sin, outward * sin + along * cos, w]
    states = (axes.T @ np.reshape(local, (2, 3, -1))).reshape(6, -1)
    phi1 = frames.to_sky(np.array([_today(state, time) for state in states.T]).T, model)[PHI1]
    if not phi1.min() < places[0] < places[-1] < phi1.max():
        raise ValueError(f"the stream does not reach from phi1 = {places[0]:g} to {places[-1]:g} deg")
    rows, order = [*states, *np.outer(axes[2], np.ones(_STRETCHES)), np.degrees(azimuth)], phi1.argsort()
    return np.column_stack([np.interp(places, phi1[order], row[order]) for row in rows])


@lru_cache(maxsize=4)
def _splines(model: Stream, prior: Prior) -> list[RectBivariateSpline]:
    times = np.linspace(prior.low[TIME], prior.high[TIME], 4 + int(prior.span[TIME] / _TIME_STEP))
    places = np.linspace(prior.low[PLACE], prior.high[PLACE], _PLACES)
    table = np.array([_sites_at(model, time, places) for time in times])
    return [RectBivariateSpline(times, places, column) for column in np.moveaxis(table, -1, 0)]


@dataclass(frozen=True)
class Sites:
    """The subhaloes of a prior's points. Where the prior has no time and place, they are the model's."""

    model: Stream
    prior: Prior

    def azimuths(self, theta: Array) -> Array:
        """phi_a in deg, for points (n, 8)."""
        return _splines(self.model, self.prior)[-1].ev(theta[:, TIME], theta[:, PLACE])

    def subhalo(self, theta: Array) -> spray.Subhalo:
        impact = Impact.from_theta(theta[:TIME])
        if not self.prior.timed:
            return subhalo(impact, self.model)
        site = np.array([spline.ev(theta[TIME], theta[PLACE]) for spline in _splines(self.model, self.prior)[:9]])
        state, pole = site[:6], site[6:] / np.linalg.norm(site[6:])
        x = state[:3] - (state[:3] @ pole) * pole
        x /= np.linalg.norm(x)
        return encounter(impact, state, np.array([x, np.cross(pole, x), pole]), theta[TIME])

    def subhaloes_today(self, theta: Array) -> Array:
        """The Galactocentric states (6, n) of the subhaloes of points (n, d)."""
        return np.array([_today(each.state, -each.time / GYR) for each in map(self.subhalo, theta)]).T
