"""Between Galactocentric states and what is seen from the Sun, in a patch's own frame."""

import math
from dataclasses import dataclass
from functools import cache

import astropy.coordinates as coord
import astropy.units as u
import numpy as np
from gala.coordinates import GreatCircleICRSFrame

from helpers.dynamics.compiler import inline, kernel
from helpers.dynamics.units import MAS_PER_YEAR, Array, single
from helpers.records import Recorded
from helpers.survey.stars import DISTANCE, PM1, PM2, VR, Patch


@dataclass(frozen=True)
class Sun(Recorded):
    """The observer: in the plane, ``distance`` kpc from the centre, moving at ``velocity`` km/s."""

    distance: float = 8.22844
    velocity: tuple[float, float, float] = (8.40569, 245.6849, 7.28025)

    def frame(self) -> coord.Galactocentric:
        """astropy's Galactocentric frame for this observer."""
        return coord.Galactocentric(
            galcen_distance=self.distance * u.kpc,
            galcen_v_sun=coord.CartesianRepresentation(self.velocity * u.km / u.s),
            z_sun=0 * u.pc,
        )

    @property
    def state(self) -> Array:
        """Its Galactocentric position (kpc) and velocity (km/s)."""
        return np.array([-self.distance, 0, 0, *self.velocity])


SUN = Sun()


@cache
def _rotation(from_icrs: tuple[tuple[float, ...], ...], sun: Sun) -> Array:
    """From Galactocentric axes to the patch's, read off gala's frame once."""
    # gala's frames are right-handed, and would reverse phi1 in one that is not: mirror it there and back.
    mirror = np.diag([1, np.sign(np.linalg.det(from_icrs)), 1])
    left, _, right = np.linalg.svd(mirror @ from_icrs)  # published matrices are rounded; gala wants an exact one
    frame = GreatCircleICRSFrame.from_R(left @ right)
    unit_steps = coord.CartesianRepresentation((sun.state[:3, None] + np.eye(3)) * u.kpc)
    return mirror @ sun.frame().realize_frame(unit_steps).transform_to(frame).cartesian.xyz.value


@inline
def arctan2(y: float, x: float) -> float:
    """In degrees, to float32's precision. The library's own would keep a loop from being vectorised."""
    low, high = min(abs(x), abs(y)), max(abs(x), abs(y))
    # tan(a - 22.5 deg) is within 0.42 of zero, where the series converges fast.
    t = (low - single(math.sqrt(2) - 1) * high) / (high + single(math.sqrt(2) - 1) * low)
    series = single(0)
    for k in range(8, -1, -1):
        series = single(180 / math.pi) / single(2 * k + 1) - t * t * series
    angle = single(22.5) + t * series
    angle = single(90) - angle if abs(y) > abs(x) else angle
    angle = single(180) - angle if x < 0 else angle
    return -angle if y < 0 else angle


@kernel
def _turn(states: Array, origin: Array, rotation: Array) -> Array:
    """Not a matrix product, since BLAS's threads would go on spinning while the next stream needs the cores."""
    turned = np.empty_like(states)
    for row in range(6):
        first = row - row % 3
        a, b, c = rotation[row % 3]
        x, y, z = origin[first : first + 3]
        xs, ys, zs, out = states[first], states[first + 1], states[first + 2], turned[row]
        for i in range(len(out)):
            out[i] = a * (xs[i] - x) + b * (ys[i] - y) + c * (zs[i] - z)
    return turned


@kernel
def _to_sky(turned: Array) -> None:
    xs, ys, zs, us, vs, ws = turned[0], turned[1], turned[2], turned[3], turned[4], turned[5]
    for i in range(len(xs)):
        x, y, z, vx, vy, vz = xs[i], ys[i], zs[i], us[i], vs[i], ws[i]
        flat = math.sqrt(x * x + y * y)
        distance = math.sqrt(x * x + y * y + z * z)
        outward = (x * vx + y * vy) / flat
        xs[i], ys[i], zs[i] = arctan2(y, x), arctan2(z, flat), distance
        us[i] = (x * vy - y * vx) / (flat * distance * single(MAS_PER_YEAR))
        vs[i] = (flat * vz - z * outward) / (distance * distance * single(MAS_PER_YEAR))
        ws[i] = (flat * outward + z * vz) / distance


def _six_rows(name: str, values: Array) -> Array:
    values = np.asarray(values)
    if values.ndim != 2 or len(values) != 6:
        raise ValueError(f"{name} must have the shape (6, n), not {values.shape}")
    return np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else float)


def to_sky(states: Array, patch: Patch, sun: Sun = SUN) -> Array:
    """What is seen of Galactocentric states.

    Args:
        states: Positions (kpc) and velocities (km/s), shape (6, n).
        patch: Whose frame to use, such as a `stream.Stream`.
        sun: Where they are seen from.

    Returns:
        The observables (6, n), in the order and the units of `UNITS`, and in the precision of ``states``.
    """
    states = _six_rows("states", states)
    turned = _turn(
        states,
        sun.state.astype(states.dtype),
        _rotation(patch.rotation, sun).astype(states.dtype),
    )
    _to_sky(turned)
    return turned


def from_sky(stars: Array, patch: Patch, sun: Sun = SUN) -> Array:
    """The inverse of `to_sky`.

    Args:
        stars: The observables (6, n), in the order and the units of `UNITS`.
        patch: Whose frame they are in, such as a `stream.Stream`.
        sun: Where they are seen from.

    Returns:
        Galactocentric positions (kpc) and velocities (km/s), shape (6, n).
    """
    stars = _six_rows("stars", stars)
    phi1, phi2 = np.radians(stars[:2])
    outward = np.array([np.cos(phi1) * np.cos(phi2), np.sin(phi1) * np.cos(phi2), np.sin(phi2)])
    along = np.array([-np.sin(phi1), np.cos(phi1), np.zeros_like(phi1)])
    across = np.cross(outward, along, axis=0)
    velocity = stars[VR] * outward + MAS_PER_YEAR * stars[DISTANCE] * (stars[PM1] * along + stars[PM2] * across)
    turned = np.stack([stars[DISTANCE] * outward, velocity])
    return (_rotation(patch.rotation, sun).T @ turned).reshape(6, -1) + sun.state[:, None]
