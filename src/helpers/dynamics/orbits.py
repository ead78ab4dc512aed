"""Orbits in an axisymmetric galaxy with one heavy satellite, in every detail and in double precision.

The galaxy is rigid, and falls freely towards the satellite; all coordinates are relative to its centre.
Time is zero today.
"""

import math
from typing import NamedTuple

import numpy as np

from helpers.dynamics.compiler import inline, kernel
from helpers.dynamics.forces import chandrasekhar_drag, hernquist_pull, nfw_pull
from helpers.dynamics.leapfrog import leapfrog
from helpers.dynamics.poisson import tabulated_acceleration
from helpers.dynamics.units import GYR, MYR, Array, G, Vector

#: How far back the satellite is followed, and so the oldest stream that can be sprayed.
HISTORY = 12 * GYR
_SATELLITE_STEP = 1 * MYR


class Host(NamedTuple):
    """A galaxy's gravity: a spherical NFW halo, and a `poisson.force_table` of all the rest."""

    table: Array
    halo_density: float
    halo_radius: float


class Satellite(NamedTuple):
    """A Hernquist sphere. One with no mass is absent."""

    mass: float
    radius: float
    track: Array  # its state, a row per _SATELLITE_STEP back from today

    def positions(self, times: Array) -> Array:
        """Where it was, shape (n, 3)."""
        rows = np.arange(len(self.track))
        return np.column_stack([np.interp(-times / _SATELLITE_STEP, rows, self.track[:, k]) for k in range(3)])


NO_SATELLITE = Satellite(0.0, 1.0, np.full((2, 6), 1e4))


@inline
def host_acceleration(x: float, y: float, z: float, host: Host) -> Vector:
    ax, ay, az = tabulated_acceleration(x, y, z, host.table)
    halo = nfw_pull(x * x + y * y + z * z + 1e-6, host.halo_density, host.halo_radius)
    return ax - halo * x, ay - halo * y, az - halo * z


@kernel
def host_accelerations(positions: Array, host: Host) -> Array:
    """`host_acceleration` for positions of shape (n, 3)."""
    result = np.empty((len(positions), 3))
    for i in range(len(positions)):
        result[i] = host_acceleration(positions[i, 0], positions[i, 1], positions[i, 2], host)
    return result


@inline
def _drag(r: float, speed: float, mass: float, softening: float, host: Host) -> float:
    """Friction from the dark halo, as the simulator of Nguyen et al. (2025) applies it."""
    if r <= softening or r >= 250:
        return 0.0
    y, peak = r / host.halo_radius, 2.16258 * host.halo_radius
    peak_speed = peak * math.sqrt(nfw_pull(peak * peak, host.halo_density, host.halo_radius))
    dispersion = peak_speed * 1.4393 * y**0.354 / (1 + 1.1756 * y**0.725)
    return chandrasekhar_drag(speed, mass, host.halo_density / (y * (1 + y) ** 2), dispersion, math.log(r / softening))


@inline
def _on_satellite(time: float, position: Vector, velocity: Vector, model: tuple[Host, float, float, float]) -> Vector:
    (x, y, z), (vx, vy, vz), (host, mass, radius, softening) = position, velocity, model
    r2 = x * x + y * y + z * z
    ax, ay, az = host_acceleration(x, y, z, host)
    reflex = hernquist_pull(r2, G * mass, radius)
    drag = _drag(math.sqrt(r2), math.sqrt(vx * vx + vy * vy + vz * vz), mass, softening, host)
    return ax - reflex * x - drag * vx, ay - reflex * y - drag * vy, az - reflex * z - drag * vz


@kernel
def satellite_track(host: Host, today: Array, mass: float, radius: float, softening: float) -> Array:
    """A `Satellite`'s track. Its friction has the Coulomb logarithm ln(r / softening)."""
    refinement = 4
    n_steps = refinement * (round(HISTORY / _SATELLITE_STEP) + 100)
    model = host, mass, radius, softening
    return leapfrog(_on_satellite, model, today, 0.0, -_SATELLITE_STEP / refinement, n_steps, refinement)


@inline
def _satellite_position(time: float, track: Array) -> Vector:
    place = -time / _SATELLITE_STEP
    row = min(max(int(place), 0), len(track) - 2)
    part = place - row
    return (
        track[row, 0] + part * (track[row + 1, 0] - track[row, 0]),
        track[row, 1] + part * (track[row + 1, 1] - track[row, 1]),
        track[row, 2] + part * (track[row + 1, 2] - track[row, 2]),
    )


@inline
def _on_test_particle(time: float, position: Vector, velocity: Vector, model: tuple[Host, Satellite]) -> Vector:
    (x, y, z), (host, satellite) = position, model
    ax, ay, az = host_acceleration(x, y, z, host)
    lx, ly, lz = _satellite_position(time, satellite.track)
    dx, dy, dz = x - lx, y - ly, z - lz
    direct = hernquist_pull(dx * dx + dy * dy + dz * dz, G * satellite.mass, satellite.radius)
    reflex = hernquist_pull(lx * lx + ly * ly + lz * lz, G * satellite.mass, satellite.radius)
    return ax - direct * dx - reflex * lx, ay - direct * dy - reflex * ly, az - direct * dz - reflex * lz


@kernel
def orbit(host: Host, satellite: Satellite, start: Array, time: float, end: float, rows: int, step: float) -> Array:
    """A test particle's state at ``rows + 1`` evenly spaced times, by steps no longer than ``step``."""
    every = max(math.ceil(abs(end - time) / max(rows, 1) / step - 1e-6), 1)
    n_steps = rows * every
    return leapfrog(_on_test_particle, (host, satellite), start, time, (end - time) / max(n_steps, 1), n_steps, every)


@kernel
def carry(host: Host, satellite: Satellite, states: Array, times: Array, ends: Array, step: float) -> Array:
    """Take each of ``states`` (n, 6) from its own time to its own end."""
    result = np.empty_like(states)
    for i in range(len(states)):
        result[i] = orbit(host, satellite, states[i], times[i], ends[i], 1, step)[1]
    return result
