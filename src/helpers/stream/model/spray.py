"""Lagrange-cloud stripping: rewind the progenitor, release its stars, and carry them to the present."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from helpers.dynamics import integrator
from helpers.dynamics.compiler import kernel
from helpers.dynamics.fitted import fitted_accelerations
from helpers.dynamics.units import GYR, Array, G
from helpers.stream.model.galaxy import orbit
from helpers.stream.model.grid import Grid, unshift
from helpers.stream.model.impact import Subhalo

_SUBHALO_STEPS = 10  # in each of the stars' steps; a subhalo may plunge through the bulge and the thin disc


def pericentres(radii: Array) -> Array:
    """Where evenly sampled radii have their minima, in samples, to a fraction of one."""
    before, here, after = radii[:-2], radii[1:-1], radii[2:]
    at = np.flatnonzero((here < before) & (here <= after))
    return at + 1 + (before[at] - after[at]) / (2 * (before[at] - 2 * here[at] + after[at]))


def _subhalo_table(subhalo: Subhalo | None, grid: Grid) -> Array:
    """The subhalo at each node, as `swarm.advance` wants it."""
    table = integrator.no_body(len(grid.times))
    if subhalo is None:
        return table
    times, step = grid.times, grid.field.step
    fine = step / _SUBHALO_STEPS
    node = int(np.abs(times - subhalo.time).argmin())
    start = orbit(grid.stream.galaxy, subhalo.state, subhalo.time, times[node], max_step=fine)[-1]
    earlier = orbit(grid.stream.galaxy, start, times[node], times[0], node, fine)
    later = orbit(grid.stream.galaxy, start, times[node], times[-1], len(times) - 1 - node, fine)
    track = np.vstack([earlier[:0:-1], later])
    # Shift it as the stars are shifted.
    table[:, :3] = track[:, :3] - step**2 / 12 * grid.stream.galaxy.acceleration(track[:, :3])
    table[:, integrator.GM], table[:, integrator.RADIUS] = G * subhalo.mass, subhalo.radius
    # Allow for a head-on pass, by a star that has fallen into the subhalo.
    speed = np.linalg.norm(track[:, 3:], axis=1) + math.sqrt(2 * G * subhalo.mass / subhalo.radius)
    table[:, integrator.REACH] = step * (speed + grid.top_speed)
    return table


def _release_nodes(radii: Array, grid: Grid, n_stars: int, rng: np.random.Generator) -> Array:
    """Ascending nodes, Gaussian about each pericentre in equal shares."""
    passages = pericentres(radii)
    if len(passages) == 0:
        raise ValueError("the progenitor passes no pericentre before the stream is seen, so it sheds no stars")
    spread = grid.stream.release_spread * GYR / grid.field.step
    # The end nodes are left out: one is before the stream's birth, and at the other no mass may be left.
    shares = np.diff(ndtr((np.arange(0.5, len(radii) - 1) - passages[:, None]) / spread))
    shares = (shares / shares.sum(axis=1, keepdims=True)).mean(axis=0)
    return np.repeat(np.arange(1, len(radii) - 1), rng.multinomial(n_stars, shares))


@kernel
def _release(track: Array, cluster: Array, born: Array, field: integrator.Field, rng: np.random.Generator) -> Array:
    """Stars (6, n) at the Lagrange points, with the velocities of the drift before their node."""
    positions = np.ascontiguousarray(track[:, :3].T)
    here = fitted_accelerations(positions, field.galaxy)
    stretch = 1e-3
    tide = (fitted_accelerations(positions * (1 + stretch), field.galaxy) - here) / stretch

    stars = np.empty((6, len(born)), np.float32)
    node, offset, dispersion, parity = -1, 0.0, 0.0, int(rng.random() < 0.5)
    for i, n in enumerate(born):
        if n != node:
            x, y, z, u, v, w = track[n, 0], track[n, 1], track[n, 2], track[n, 3], track[n, 4], track[n, 5]
            r2 = x * x + y * y + z * z
            omega2 = ((y * w - z * v) ** 2 + (z * u - x * w) ** 2 + (x * v - y * u) ** 2) / r2**2
            curvature = -(tide[0, n] * x + tide[1, n] * y + tide[2, n] * z) / r2
            tidal_radius = (cluster[n, integrator.GM] / max(omega2 - curvature, omega2)) ** (1 / 3)
            dispersion = math.sqrt(
                cluster[n, integrator.GM] / (3 * math.hypot(tidal_radius, cluster[n, integrator.RADIUS]))
            )
            node, offset = n, tidal_radius / math.sqrt(r2)
        side = offset if (i + parity) % 2 else -offset
        for k in range(3):
            stars[k, i] = track[n, k] * (1 + side)
            half_kick = field.step / 2 * (track[n, 6 + k] + side * tide[k, n])
            stars[3 + k, i] = track[n, 3 + k] * (1 + side / 2) + dispersion * rng.standard_normal() - half_kick
    return stars


def spray(grid: Grid, subhaloes: Sequence[Subhalo], n_stars: int, rng: np.random.Generator) -> Array:
    """Galactocentric states (6, n_stars) at the grid's last time, oldest star first."""
    stream, field = grid.stream, grid.field
    if len(subhaloes) > 1 or any(each.profile != "plummer" for each in subhaloes):
        raise NotImplementedError("one Plummer subhalo at most")
    intruder = _subhalo_table(subhaloes[0] if subhaloes else None, grid)
    track = integrator.rewind(grid.progenitor, field, intruder)

    cluster = np.empty_like(intruder)
    cluster[:, :3] = track[:, :3]
    cluster[:, integrator.GM] = G * stream.mass * np.minimum(-grid.times / (stream.age * GYR), 1)
    cluster[:, integrator.RADIUS] = stream.radius
    cluster[:, integrator.REACH] = field.step * np.sqrt(2 * cluster[:, integrator.GM] / stream.radius)

    born = _release_nodes(np.linalg.norm(track[:, :3], axis=1), grid, n_stars, rng)
    stars = _release(track, cluster, born, field, rng)
    integrator.advance(stars, born, field, cluster, intruder)
    return stars + unshift(stars, field.galaxy, field.step)
