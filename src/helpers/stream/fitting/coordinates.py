"""The coordinates that a subhalo is sampled in. What the stars measure and what they cannot tell lie along the axes.

With s^2 = b^2 + radius^2 and the whole relative speed w, they are: ln(mass / (w s)), which is the kick; ln s;
asinh(b / radius); alpha; ln w; and the velocity's angle from the stream. A fly-by on the far side has a negative b,
which puts it beside the one that it most resembles.
"""

import numpy as np

from helpers.dynamics.units import Array
from helpers.stream.fitting.flybys import FlyBys, cold_radius
from helpers.stream.model.impact import LEAST_RADIUS

ASIDE, ANGLE = 2, 3
#: The sampler's points have these after the subhalo's six. The last three are counted, and rounded down.
TIME, PLACE, PROGENITOR, HEAVY, SCALE = range(6, 11)
_SPEEDS = 0.5, 5000.0  # km/s; no fly-by is outside these


def limits(prior: FlyBys) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """A box about all that the prior holds."""
    (slowest, fastest), cold = np.log(_SPEEDS), float(cold_radius(np.array(prior.mass[1])))
    least, most = np.log([LEAST_RADIUS, cold * np.hypot(prior.widest, prior.farthest)])
    aside, (lightest, heaviest) = np.arcsinh(prior.farthest * cold / LEAST_RADIUS), np.log(prior.mass)
    low = lightest - fastest - most, least, -aside, 0, slowest, 0
    return tuple(map(float, low)), tuple(map(float, (heaviest - slowest - least, most, aside, 360, fastest, np.pi)))


def of_subhaloes(rows: Array) -> Array:
    """From rows of `Impact`'s first six fields."""
    mass, radius, w_perp, w_par, b, alpha = rows.T
    size, speed, side = np.hypot(b, radius), np.hypot(w_perp, w_par), np.sign(w_perp)
    sizes = np.log(mass / (speed * size)), np.log(size), np.arcsinh(side * b / radius)
    return np.column_stack([*sizes, (alpha + 90 * (1 - side)) % 360, np.log(speed), np.arctan2(side * w_perp, w_par)])


def subhaloes(points: Array) -> Array:
    """The inverse of `of_subhaloes`."""
    kick, log_size, aside, alpha, log_speed, angle = points.T
    size, speed, side = np.exp(log_size), np.exp(log_speed), np.where(aside < 0, -1, 1)
    velocity, b = (side * speed * np.sin(angle), speed * np.cos(angle)), size * np.tanh(np.abs(aside))
    return np.column_stack(
        [np.exp(kick) * speed * size, size / np.cosh(aside), *velocity, b, (alpha + 90 * (1 - side)) % 360]
    )


def log_jacobian(points: Array) -> Array:
    """Add it to a density per ln mass, ln radius and unit of the other fields, to have one in these coordinates."""
    return points[:, 1] + 2 * points[:, 4]
