"""The time grid and the force that all of a stream's stars share. Built once for each stream.

On a fitted grid the stars take long steps and keep fourth-order accuracy, because the leapfrog is given
the force at x + a step^2 / 12 in place of the force at x. That is Numerov's method, with its implicit
part folded into the fit of the force, so it costs nothing. Its coordinates differ from the true ones
by a shift of the same order, which `unshift` measures.

A direct grid is a plain leapfrog with short steps in the Galaxy's own force. It suits any orbit.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from helpers.dynamics import integrator, orbits
from helpers.dynamics.fitted import N_TERMS, Fit, design_matrix, fitted_accelerations, pack
from helpers.dynamics.units import GYR, MYR, Array, G
from helpers.stream.model.galaxy import Galaxy, gravity, orbit
from helpers.stream.model.streams import Stream
from helpers.survey import frames

_STEP = 0.25  # in units of r / v at pericentre
# The disc's half-thickness, in units of the height gained in a step. Near 1.66 the slab's kernel
# has no power at the stepping frequency, so it matters least where in the slab a step lands.
_SLAB = 1.7
_FELT = 0.8  # of the slab: further out than this, a star's path is that of a thin disc
_MOST_RETRACED = 8  # steps
_RESOLUTION = 1.1  # see integrator.Field
_CORE = 0.7  # of the pericentre
_FAR = 3.0  # apocentres: beyond this the LMC is only a weak, smooth tide
_SHELL_WEIGHT = 0.02  # of the force far from the orbit, against the force along it
_ORBIT_WEIGHT = 0.03  # of a kpc of error in the progenitor's orbit, against a relative error in the force
# A direct step, in units of r / v at pericentre; and its longest, which resolves a crossing of the gas disc.
_DIRECT_STEP, _LONGEST_DIRECT_STEP, _MOST_DIRECT_STEPS = 0.04, 0.5 * MYR, 200_000
_NO_FIT = pack(np.zeros(N_TERMS), 1.0, 1.0)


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


def unshift(states: Array, field: integrator.Field) -> Array:
    """What to add to the integrator's states (6, n) to get true ones: (a, -da/dt) step^2 / 12."""
    fit, step = field.galaxy, field.step  # a direct field's fit is zero, and so is its shift
    move = states[3:] * (step / 2)
    before, after = fitted_accelerations(states[:3] - move, fit), fitted_accelerations(states[:3] + move, fit)
    return np.concatenate([(before + after) * (step**2 / 24), (before - after) * (step / 12)])


def _thin_the_disc(states: Array, field: integrator.Field) -> Array:
    """States (6, n) inside the slab, taken back out of it by the fitted force and brought in again by the true one."""
    step, slab = field.step, field.galaxy[2]
    back, elapsed = states.astype(float, order="C"), np.zeros(states.shape[1])
    for _ in range(_MOST_RETRACED):
        time = np.where(np.abs(back[2]) < _FELT * slab, step, 0)
        if not time.any():
            break
        back[3:] -= time / 2 * fitted_accelerations(back[:3], field.galaxy)
        back[:3] -= time * back[3:]
        back[3:] -= time / 2 * fitted_accelerations(back[:3], field.galaxy)
        elapsed += time
    starts = np.ascontiguousarray((back + unshift(back, field)).T)
    return orbits.carry(field.host, orbits.NO_SATELLITE, starts, -elapsed, 0 * elapsed, step / 8).T


def true_states(states: Array, field: integrator.Field) -> Array:
    """The integrator's states (6, n) as true ones."""
    result = states + unshift(states, field)
    if field.fitted and len(inside := np.flatnonzero(np.abs(states[2]) < _FELT * field.galaxy[2])):
        result[:, inside] = _thin_the_disc(states[:, inside], field)
    return result


def _shifted(state: Array, field: integrator.Field) -> Array:
    """The inverse of `true_states`, for one."""
    shifted = state - unshift(state[:, None], field)[:, 0]
    if abs(shifted[2]) < _FELT * field.galaxy[2]:
        for _ in range(2):
            shifted += state - true_states(shifted[:, None], field)[:, 0]
    return shifted


def _times(stream: Stream, end: float, step: float) -> Array:
    return end - step * np.arange(math.ceil((stream.age * GYR + end) / step), -1, -1)


def _lmc_table(galaxy: Galaxy, times: Array, apocentre: float) -> Array:
    """The LMC and the Milky Way's reflex at each node, as `integrator.Field` wants them."""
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
def _true_orbit(stream: Stream) -> tuple[Array, Array, Array]:
    """The progenitor's states, from today back to its birth, and its radii and speeds."""
    track = orbit(stream.galaxy, progenitor_today(stream), 0.0, -stream.age * GYR, n_rows=4000)
    radii, speeds = np.linalg.norm(track[:, :3], axis=1), np.linalg.norm(track[:, 3:], axis=1)
    if not ((radii[1:-1] < radii[:-2]) & (radii[1:-1] <= radii[2:])).any():
        raise ValueError(f"the progenitor has not been round the Galaxy in its age of {stream.age:g} Gyr")
    return track, radii, speeds


def _field(stream: Stream, times: Array, step: float, refinement: float, fit: Fit = _NO_FIT) -> integrator.Field:
    lmc = _lmc_table(stream.galaxy, times, _true_orbit(stream)[1].max())
    return integrator.Field(step, fit, lmc, _RESOLUTION / refinement, gravity(stream.galaxy)[0], fit is not _NO_FIT)


@lru_cache(maxsize=16)
@threadpool_limits.wrap(1)  # rounding depends on BLAS's threads, and the stars must not
def _fit(stream: Stream, refinement: float) -> tuple[float, Fit]:
    """The step, and the force that retraces the progenitor's true orbit with that step."""
    track, radii, speeds = _true_orbit(stream)
    today, crossings = track[0], np.diff(np.sign(track[:, 2])) != 0
    step = float(_STEP * (radii / speeds).min() / refinement)
    core, slab = _CORE * radii.min(), _SLAB * step * np.abs(track[1:][crossings, 5]).max(initial=1.0)

    times = _times(stream, 0.0, step)
    blank, nobody = _field(stream, times, step, refinement), integrator.no_bodies(1, len(times))
    true_orbit = orbit(stream.galaxy, today, 0.0, times[0], len(times) - 1)[::-1, :3]

    # Work in whitened coefficients, whose distance from `best` is the force's excess rms error.
    matrix, target = _force_equations(stream.galaxy, track, step, core, slab)
    orthogonal, triangular = np.linalg.qr(matrix)
    best = whitened = orthogonal.T @ target

    def force(whitened: Array) -> Fit:
        return pack(np.linalg.solve(triangular, whitened), core, slab)

    def orbit_error(whitened: Array) -> Array:
        field = blank._replace(galaxy=force(whitened), fitted=True)
        rewound = integrator.rewind(_shifted(today, field), field, nobody)
        return (rewound[:, :3] + step**2 / 12 * rewound[:, 6:] - true_orbit).ravel() * _ORBIT_WEIGHT / len(times) ** 0.5

    # Errors in the force add up over many orbits. Two Gauss-Newton steps make them cancel instead.
    identity, nudge = np.eye(len(best)), 1e-6
    for _ in range(2):
        error = orbit_error(whitened)
        slopes = np.column_stack([orbit_error(whitened + nudge * row) - error for row in identity]) / nudge
        whitened = whitened + np.linalg.lstsq(np.vstack([identity, slopes]), np.r_[best - whitened, -error])[0]
    return step, force(whitened)


@lru_cache(maxsize=16)
def direct_step(stream: Stream) -> float:
    """A step with which a plain leapfrog follows the stream's orbit."""
    _, radii, speeds = _true_orbit(stream)
    step = float(min(_DIRECT_STEP * (radii / speeds).min(), _LONGEST_DIRECT_STEP))
    if stream.age * GYR > _MOST_DIRECT_STEPS * step:
        raise ValueError(f"the progenitor's pericentre of {radii.min():.2f} kpc is too small to integrate")
    return step


def make_grid(stream: Stream, end: float, refinement: float, fitted: bool) -> Grid:
    """Set up sprays that stop at time ``end``. ``refinement=2`` halves every step."""
    track, _, speeds = _true_orbit(stream)
    short = direct_step(stream)
    step, fit = _fit(stream, refinement) if fitted else (short / refinement, _NO_FIT)
    times = _times(stream, end, step)
    field = _field(stream, times, step, refinement, fit)
    progenitor = orbit(stream.galaxy, track[0], 0.0, end, max_step=short / 2)[-1]
    return Grid(stream, times, field, _shifted(progenitor, field), speeds.max())
