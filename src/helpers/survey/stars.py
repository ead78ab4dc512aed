"""Stars as they are seen: six observables, their errors, and the patch of sky that they lie in."""

from typing import NamedTuple, Protocol

import astropy.units as u
import numpy as np

from helpers.dynamics.units import Array

#: The observables, in the order of every (6, n) array of stars. They are heliocentric, with no reflex correction,
#: and pm1 includes cos(phi2).
UNITS = {
    "phi1": u.deg,
    "phi2": u.deg,
    "distance": u.kpc,
    "pm1": u.mas / u.yr,
    "pm2": u.mas / u.yr,
    "vr": u.km / u.s,
}
#: The observables' names, in that order.
COLUMNS = tuple(UNITS)
PHI1, PHI2, DISTANCE, PM1, PM2, VR = range(6)


class Patch(Protocol):
    """What a survey needs to know of its target. A `Stream` is one."""

    @property
    def rotation(self) -> tuple[tuple[float, ...], ...]:
        """From ICRS to the frame of phi1 and phi2, by rows."""

    @property
    def window(self) -> tuple[float, ...]:
        """The range of phi1, deg."""

    @property
    def distance_modulus(self) -> float:
        """Sets the stars' apparent magnitudes."""


class SkyPatch(NamedTuple):
    """A `Patch` that stars themselves have set, before there is any model of them."""

    rotation: tuple[tuple[float, ...], ...]
    window: tuple[float, ...] = (-180.0, 180.0)
    distance_modulus: float = 0.0


class Sample(NamedTuple):
    """Observed stars, as plain arrays in the observables' units."""

    #: Shape (6, n). A `RandomSurvey` leaves NaN where it measured nothing; a `Survey`'s other rows mean nothing.
    values: Array
    #: Shape (6, n), or None if all the values are exact.
    errors: Array | None = None
    #: g and r, shape (2, n).
    magnitudes: Array | None = None
    #: Between the errors of pm1 and pm2.
    pm_correlation: Array | None = None
    #: How many samples of equal size are laid end to end in it.
    draws: int = 1

    @property
    def uncertainties(self) -> Array:
        """`errors`, or zeros if there are none."""
        return np.zeros_like(self.values) if self.errors is None else self.errors

    @property
    def size(self) -> int:
        """The number of stars in each draw."""
        return int(self.values.shape[1] // self.draws)


def inside_window(phi1: Array, patch: Patch) -> Array:
    return (patch.window[0] < phi1) & (phi1 < patch.window[1])


def in_window(stars: Array, patch: Patch) -> Array:
    """Those of ``stars`` (6, n) whose phi1 is within the window of ``patch``, such as a `Stream`."""
    return stars.compress(inside_window(stars[PHI1], patch), axis=1)
