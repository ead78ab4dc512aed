"""Arrays of stars, (6, n) in kpc and km/s from the Milky Way's centre, and the shell that is analysed."""

import numpy as np

from helpers.dynamics.units import Array

#: The edges of the three shells, in kpc.
EDGES = (30.0, 60.0, 90.0, 120.0)
INNER, OUTER = EDGES[0], EDGES[-1]


def radii(stars: Array) -> Array:
    """How far each of the ``stars`` (6, n) is from the centre, in kpc."""
    return np.sqrt(stars[0] * stars[0] + stars[1] * stars[1] + stars[2] * stars[2])


def within(stars: Array, inner: float = INNER, outer: float = OUTER) -> Array:
    """Those of the ``stars`` (6, n) between the radii ``inner`` and ``outer``, in kpc."""
    r = radii(stars[:3].astype(float))
    return stars[:, (inner <= r) & (r <= outer)]


def shell_of(stars: Array) -> Array:
    """0, 1 or 2, for stars that are `within` the shells."""
    return np.searchsorted(EDGES[1:-1], radii(stars))


def spherical_axes(stars: Array) -> Array:
    """The unit vectors outwards, north and east at each of the ``stars`` (6, n), as (3, 3, n)."""
    longitude = np.arctan2(stars[1], stars[0])
    cos, sin, r = np.cos(longitude), np.sin(longitude), radii(stars)
    up, flat = stars[2] / r, np.hypot(stars[0], stars[1]) / r
    return np.array([[flat * cos, flat * sin, up], [-up * cos, -up * sin, flat], [-sin, cos, 0 * r]])


def spherical_velocities(stars: Array) -> Array:
    """v_r, v_b and v_l of the ``stars`` (6, n), as (3, n) in km/s."""
    return (spherical_axes(stars) * stars[3:]).sum(axis=1)


def from_spherical(r: Array, sin_b: Array, longitude: Array, velocities: Array) -> Array:
    flat = r * np.sqrt(1 - sin_b * sin_b)
    positions = np.array([flat * np.cos(longitude), flat * np.sin(longitude), r * sin_b])
    return np.concatenate([positions, (spherical_axes(positions) * velocities[:, None]).sum(axis=0)])
