"""The Milky Way and the LMC in full, for the few orbits that need every detail.

The Milky Way is McMillan's (2017) model, at the draw of Shipp et al. (2021). It is rigid, and falls
freely towards the LMC; all coordinates are relative to its centre. Time is zero today.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from helpers.dynamics.compiler import inline, kernel
from helpers.dynamics.forces import chandrasekhar_drag, hernquist_pull, nfw_pull
from helpers.dynamics.leapfrog import leapfrog
from helpers.dynamics.poisson import Disc, force_table, tabulated_acceleration
from helpers.dynamics.units import GYR, MYR, Array, G, Vector

DISCS = (
    Disc(6.79343e8, length=2.82344, height=0.3),  # thin
    Disc(2.31801e8, length=2.95513, height=0.9),  # thick
    Disc(5.31319e7, length=7.0, height=0.085, hole=4.0, isothermal=True),  # HI
    Disc(2.17995e9, length=1.5, height=0.045, hole=12.0, isothermal=True),  # H2
)
HALO_DENSITY, HALO_RADIUS = 1.57622e7, 13.1445
LMC_MASS, LMC_RADIUS = 1.5e11, 17.134855
LMC_TODAY = (-0.606661, -41.263290, -27.133932, -43.04408, -227.77356, 229.96018)

#: How far back the LMC is followed, and so the oldest stream that can be sprayed.
HISTORY = 12 * GYR
_LMC_STEP = 1 * MYR


def bulge_density(radius: Array, z: Array) -> Array:
    m = np.hypot(radius, z / 0.5)
    return 1.04699e11 * (1 + m / 0.075) ** -1.8 * np.exp(-((m / 2.1) ** 2))


class Galaxy(NamedTuple):
    """The tables that the force functions read."""

    baryons: Array
    lmc: Array  # its state, a row per _LMC_STEP back from today


@cache
@threadpool_limits.wrap(1)  # rounding depends on BLAS's threads, and the stars must not
def galaxy() -> Galaxy:
    baryons = force_table(DISCS, bulge_density)
    return Galaxy(baryons, _lmc_orbit(baryons))


@inline
def _milky_way(position: Vector, baryons: Array) -> Vector:
    x, y, z = position
    ax, ay, az = tabulated_acceleration(x, y, z, baryons)
    halo = nfw_pull(x * x + y * y + z * z + 1e-6, HALO_DENSITY, HALO_RADIUS)
    return ax - halo * x, ay - halo * y, az - halo * z


@inline
def _lmc_drag(r: float, speed: float) -> float:
    """Friction from the dark halo, as the simulator of Nguyen et al. (2025) applies it."""
    impact_ratio = r / 23.70
    if impact_ratio <= 1 or r >= 250:
        return 0.0
    y, peak = r / HALO_RADIUS, 2.16258 * HALO_RADIUS
    peak_speed = peak * math.sqrt(nfw_pull(peak * peak, HALO_DENSITY, HALO_RADIUS))
    dispersion = peak_speed * 1.4393 * y**0.354 / (1 + 1.1756 * y**0.725)
    return chandrasekhar_drag(speed, LMC_MASS, HALO_DENSITY / (y * (1 + y) ** 2), dispersion, math.log(impact_ratio))


@inline
def _on_lmc(time: float, position: Vector, velocity: Vector, baryons: Array) -> Vector:
    (x, y, z), (vx, vy, vz) = position, velocity
    r2 = x * x + y * y + z * z
    ax, ay, az = _milky_way(position, baryons)
    reflex = hernquist_pull(r2, G * LMC_MASS, LMC_RADIUS)
    drag = _lmc_drag(math.sqrt(r2), math.sqrt(vx * vx + vy * vy + vz * vz))
    return ax - reflex * x - drag * vx, ay - reflex * y - drag * vy, az - reflex * z - drag * vz


@kernel
def _lmc_orbit(baryons: Array) -> Array:
    refinement = 4
    n_steps = refinement * (round(HISTORY / _LMC_STEP) + 100)
    return leapfrog(_on_lmc, baryons, np.array(LMC_TODAY), 0.0, -_LMC_STEP / refinement, n_steps, refinement)


@inline
def _lmc_position(time: float, track: Array) -> Vector:
    place = -time / _LMC_STEP
    row = min(max(int(place), 0), len(track) - 2)
    part = place - row
    return (
        track[row, 0] + part * (track[row + 1, 0] - track[row, 0]),
        track[row, 1] + part * (track[row + 1, 1] - track[row, 1]),
        track[row, 2] + part * (track[row + 1, 2] - track[row, 2]),
    )


@inline
def _on_test_particle(time: float, position: Vector, velocity: Vector, model: Galaxy) -> Vector:
    ax, ay, az = _milky_way(position, model.baryons)
    lx, ly, lz = _lmc_position(time, model.lmc)
    dx, dy, dz = position[0] - lx, position[1] - ly, position[2] - lz
    direct = hernquist_pull(dx * dx + dy * dy + dz * dz, G * LMC_MASS, LMC_RADIUS)
    reflex = hernquist_pull(lx * lx + ly * ly + lz * lz, G * LMC_MASS, LMC_RADIUS)
    return ax - direct * dx - reflex * lx, ay - direct * dy - reflex * ly, az - direct * dz - reflex * lz


@kernel
def _orbit(model: Galaxy, start: Array, time: float, step: float, n_steps: int, every: int) -> Array:
    return leapfrog(_on_test_particle, model, start, time, step, n_steps, every)


@kernel
def _milky_way_at(positions: Array, baryons: Array) -> Array:
    result = np.empty((len(positions), 3))
    for i in range(len(positions)):
        result[i] = _milky_way((positions[i, 0], positions[i, 1], positions[i, 2]), baryons)
    return result


def milky_way_acceleration(positions: Array) -> Array:
    """The Milky Way's own acceleration at positions of shape (n, 3), in (km/s)^2 / kpc."""
    return _milky_way_at(np.ascontiguousarray(positions, float), galaxy().baryons)


def lmc_positions(times: Array) -> Array:
    """Where the LMC was, shape (n, 3)."""
    track = galaxy().lmc
    return np.column_stack([np.interp(-times / _LMC_STEP, np.arange(len(track)), track[:, k]) for k in range(3)])


def orbit(start: Array, time: float, end: float, n_rows: int = 1, max_step: float = MYR / 4) -> Array:
    """A test particle's state at ``n_rows + 1`` evenly spaced times from ``time`` to ``end``."""
    every = max(math.ceil(abs(end - time) / max(n_rows, 1) / max_step - 1e-6), 1)
    n_steps = n_rows * every
    return _orbit(galaxy(), np.asarray(start, float), time, (end - time) / max(n_steps, 1), n_steps, every)
