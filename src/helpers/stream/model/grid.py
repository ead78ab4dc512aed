"""The time grid and the fast force that all of a stream's stars share. Built once for each stream.

The stars take long, equal steps and still keep fourth-order accuracy, because the leapfrog is given
the force at x + a step^2 / 12 in place of the force at x. That is Numerov's method, with its implicit
part folded into the fit of the force, so it costs nothing. Its coordinates differ from the true ones
by a shift of the same order, which `unshift` measures.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from helpers.dynamics import integrator
from helpers.dynamics.fitted import Fit, design_matrix, fitted_accelerations, pack
from helpers.dynamics.units import GYR, Array, G
from helpers.stream.model.galaxy import Galaxy, gravity, orbit
from helpers.stream.model.streams import Stream
from helpers.survey import frames

_STEP = 0.25  # in units of r / v at pericentre
# The disc's half-thickness, in units of the height gained in a step. Near 1.66 the slab's kernel
# has no power at the stepping frequency, so it matters least where in the slab a step lands.
_SLAB = 1.7
_RESOLUTION = 1.1  # see swarm.Field
_CORE = 0.7  # of the pericentre
_FAR = 3.0  # apocentres: beyond this the LMC is only a weak, smooth tide
_SHELL_WEIGHT = 0.02  # of the force far from the orbit, against the force along it
_ORBIT_WEIGHT = 0.03  # of a kpc of error in the progenitor's orbit, against a relative error in the force


@dataclass(frozen=True)
class Grid:
    """What every spray of one stream shares: the time grid, the field, and where the progenitor ends."""

    stream: Stream
    times: Array
    field: integrator.Field
    progenitor: Array
    top_speed: float


def progenitor_today(stream: Stream) -> Array:
    return frames.from_sky(np.array(stream.progenitor)[:, None], stream)[:, 0]


def unshift(states: Array, fit: Fit, step: float) -> Array:
    """What to add to the integrator's states (6, n) to get true ones: (a, -da/dt) step^2 / 12."""
    move = states[3:] * (step / 2)
    before, after = fitted_accelerations(states[:3] - move, fit), fitted_accelerations(states[:3] + move, fit)
    return np.concatenate([(before + after) * (step**2 / 24), (before - after) * (step / 12)])


def _shifted(state: Array, field: integrator.Field) -> Array:
    return state - unshift(state[:, None], field.galaxy, field.step)[:, 0]


def _times(stream: Stream, end: float, step: float) -> Array:
    return end - step * np.arange(math.ceil((stream.age * GYR + end) / step), -1, -1)


def _lmc_table(galaxy: Galaxy, times: Array, apocentre: float) -> Array:
    """The LMC and the Milky Way's reflex at each node, as `swarm.Field` wants them."""
    lmc = gravity(galaxy)[1]
    position = lmc.positions(times)
    distance = np.linalg.norm(position, axis=1)
    # While it is far, give three steps' worth of its pull at the middle one of each three.
    n_far = int(np.argmax(np.append(distance, 0) < _FAR * apocentre)) // 3
    gm = G * lmc.mass * np.concatenate([np.tile([0, 3, 0], n_far), np.ones(len(times) - 3 * n_far)])
    reflex = -position * (gm / (distance * (distance + lmc.radius) ** 2))[:, None]
    return np.column_stack([position, gm, np.full_like(gm, lmc.radius), reflex]).astype(np.float32)


def _force_equations(galaxy: Galaxy, track: Array, step: float, core: float, slab: float) -> tuple[Array, Array]:
    """Least-squares equations for the relative error of Numerov's force, mostly along the orbit."""
    rng = np.random.default_rng(0)
    radii = np.linalg.norm(track[:, :3], axis=1, keepdims=True)
    tube = track[:, :3] + 0.05 * radii * rng.normal(size=(len(track), 3))
    # A thick shell keeps the force sound wherever a kick may send a star.
    shell = rng.normal(size=tube.shape)
    shell *= (np.geomspace(radii.min() / 3, radii.max() * 3, len(track)) / np.linalg.norm(shell, axis=1))[:, None]
    points = np.vstack([tube, shell])

    target = galaxy.acceleration(points + step**2 / 12 * galaxy.acceleration(points))
    weights = np.repeat([1, _SHELL_WEIGHT], len(track)) / np.linalg.norm(target, axis=1) / np.sqrt(len(track))
    matrix = design_matrix(points, core, slab) * weights[:, None, None]
    return matrix.reshape(target.size, -1), (target * weights[:, None]).ravel()


@lru_cache(maxsize=16)
@threadpool_limits.wrap(1)  # rounding depends on BLAS's threads, and the stars must not
def _fit(stream: Stream, refinement: float) -> tuple[Array, float, Fit]:
    """The progenitor's true orbit, the step, and the force that retraces that orbit with that step."""
    today = progenitor_today(stream)
    track = orbit(stream.galaxy, today, 0.0, -stream.age * GYR, n_rows=4000)
    radii, speeds = np.linalg.norm(track[:, :3], axis=1), np.linalg.norm(track[:, 3:], axis=1)
    crossings = np.diff(np.sign(track[:, 2])) != 0
    if not crossings.any():
        raise ValueError(f"the progenitor has not been round the Galaxy in its age of {stream.age:g} Gyr")
    step = float(_STEP * (radii / speeds).min() / refinement)
    core, slab = _CORE * radii.min(), _SLAB * step * np.abs(track[1:][crossings, 5]).max()

    times = _times(stream, 0.0, step)
    lmc, nobody = _lmc_table(stream.galaxy, times, radii.max()), integrator.no_body(len(times))
    true_orbit = orbit(stream.galaxy, today, 0.0, times[0], len(times) - 1)[::-1, :3]

    # Work in whitened coefficients, whose distance from `best` is the force's excess rms error.
    matrix, target = _force_equations(stream.galaxy, track, step, core, slab)
    orthogonal, triangular = np.linalg.qr(matrix)
    best = whitened = orthogonal.T @ target

    def force(whitened: Array) -> Fit:
        return pack(np.linalg.solve(triangular, whitened), core, slab)

    def orbit_error(whitened: Array) -> Array:
        field = integrator.Field(step, force(whitened), lmc, 1.0)
        rewound = integrator.rewind(_shifted(today, field), field, nobody)
        return (rewound[:, :3] + step**2 / 12 * rewound[:, 6:] - true_orbit).ravel() * _ORBIT_WEIGHT / len(times) ** 0.5

    # Errors in the force add up over many orbits. Two Gauss-Newton steps make them cancel instead.
    identity, nudge = np.eye(len(best)), 1e-6
    for _ in range(2):
        error = orbit_error(whitened)
        slopes = np.column_stack([orbit_error(whitened + nudge * row) - error for row in identity]) / nudge
        whitened = whitened + np.linalg.lstsq(np.vstack([identity, slopes]), np.r_[best - whitened, -error])[0]
    return track, step, force(whitened)


@lru_cache(maxsize=16)
def prepare(stream: Stream, end: float = 0.0, refinement: float = 1.0) -> Grid:
    """Set up sprays that stop at time ``end``. ``refinement=2`` halves every step."""
    track, step, fit = _fit(stream, refinement)
    radii, speeds = np.linalg.norm(track[:, :3], axis=1), np.linalg.norm(track[:, 3:], axis=1)
    times = _times(stream, end, step)
    field = integrator.Field(step, fit, _lmc_table(stream.galaxy, times, radii.max()), _RESOLUTION / refinement)
    return Grid(stream, times, field, _shifted(orbit(stream.galaxy, track[0], 0.0, end)[-1], field), speeds.max())
