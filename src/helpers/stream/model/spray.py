"""Lagrange-cloud stripping: rewind the progenitor, release its stars, and carry them to the present."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from helpers.dynamics import integrator
from helpers.dynamics.compiler import kernel
from helpers.dynamics.fitted import fitted_accelerations
from helpers.dynamics.units import GYR, Array, G
from helpers.stream.model.galaxy import orbit
from helpers.stream.model.grid import Grid, true_states
from helpers.stream.model.impact import Subhalo

_SUBHALO_STEPS = 10  # in each of the stars' steps; a subhalo may plunge through the bulge and the thin disc
_CUSP = 1 / 8  # of a Hernquist radius: the finest detail that the substeps follow


def pericentres(radii: Array) -> Array:
    """Where evenly sampled radii have their minima, in samples, to a fraction of one."""
    before, here, after = radii[:-2], radii[1:-1], radii[2:]
    at = np.flatnonzero((here < before) & (here <= after))
    return at + 1 + (before[at] - after[at]) / (2 * (before[at] - 2 * here[at] + after[at]))


def _fill_table(table: Array, subhalo: Subhalo, grid: Grid) -> None:
    """The subhalo at each node, as `integrator.advance` wants it."""
    times, step = grid.times, grid.field.step
    fine = step / _SUBHALO_STEPS if grid.field.fitted else step
    node = int(np.abs(times - subhalo.time).argmin())
    start = orbit(grid.stream.galaxy, subhalo.state, subhalo.time, times[node], max_step=fine)[-1]
    earlier = orbit(grid.stream.galaxy, start, times[node], times[0], node, fine)
    later = orbit(grid.stream.galaxy, start, times[node], times[-1], len(times) - 1 - node, fine)
    track = np.vstack([earlier[:0:-1], later])
    table[:, :3] = track[:, :3]
    if grid.field.fitted:  # shift it as the stars are shifted
        table[:, :3] = track[:, :3] - step**2 / 12 * grid.stream.galaxy.acceleration(track[:, :3])
    table[:, integrator.GM], table[:, integrator.RADIUS] = G * subhalo.mass, subhalo.radius
    if subhalo.profile == "hernquist":
        table[:, integrator.HERNQUIST], table[:, integrator.RADIUS] = subhalo.radius, _CUSP * subhalo.radius
    # Allow for a head-on pass, by a star that has fallen into the subhalo.
    speed = np.linalg.norm(track[:, 3:], axis=1) + math.sqrt(2 * G * subhalo.mass / subhalo.radius)
    table[:, integrator.REACH] = step * (speed + grid.top_speed)


def _cluster_table(track: Array, grid: Grid) -> Array:
    stream, table = grid.stream, integrator.no_bodies(1, len(track))[0]
    left = np.clip((-grid.times - stream.dissolved * GYR) / ((stream.age - stream.dissolved) * GYR), 0, 1)
    table[:, :3] = track[:, :3]
    table[:, integrator.GM] = G * stream.final_mass + G * (stream.mass - stream.final_mass) * left
    table[:, integrator.RADIUS] = stream.radius
    table[:, integrator.REACH] = grid.field.step * np.sqrt(2 * table[:, integrator.GM] / stream.radius)
    return table


def _release_nodes(radii: Array, grid: Grid, n_stars: int, rng: np.random.Generator | None) -> Array:
    """Ascending nodes, Gaussian about each pericentre in equal shares. With no generator they are its quantiles."""
    # The end nodes are left out: one is before the stream's birth, and at the other no mass may be left.
    n_nodes = np.count_nonzero(grid.times[:-1] < -grid.stream.dissolved * GYR)
    passages = pericentres(radii[: n_nodes + 1])
    if len(passages) == 0:
        raise ValueError(
            f"the progenitor sheds no stars, since it passes no pericentre between its birth and "
            f"{-grid.times[n_nodes] / GYR + 0:.2f} Gyr ago, when it dissolves, is hit or is seen"
        )
    spread = grid.stream.release_spread * GYR / grid.field.step
    shares = np.diff(ndtr((np.arange(0.5, n_nodes) - passages[:, None]) / spread))
    shares = (shares / shares.sum(axis=1, keepdims=True)).mean(axis=0)
    if rng is None:
        return 1 + np.searchsorted(shares.cumsum(), (np.arange(n_stars) + 0.5) / n_stars)
    return np.repeat(np.arange(1, n_nodes), rng.multinomial(n_stars, shares))


def _tide(track: Array, grid: Grid) -> Array:
    """How the Milky Way's acceleration changes along the progenitor's radius vector, (3, nodes)."""
    stretch, n = 1e-3, len(track)
    points = np.vstack([track[:, :3], track[:, :3] * (1 + stretch)])
    if grid.field.fitted:
        accelerations = fitted_accelerations(np.ascontiguousarray(points.T), grid.field.galaxy)
    else:
        accelerations = np.ascontiguousarray(grid.stream.galaxy.acceleration(points).T)
    return (accelerations[:, n:] - accelerations[:, :n]) / stretch


@kernel
def _release(track: Array, tide: Array, cluster: Array, born: Array, step: float, rng: np.random.Generator) -> Array:
    """Stars (6, n) at the Lagrange points, with the velocities of the drift before their node."""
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
            half_kick = step / 2 * (track[n, 6 + k] + side * tide[k, n])
            stars[3 + k, i] = track[n, 3 + k] * (1 + side / 2) + dispersion * rng.standard_normal() - half_kick
    return stars


class Release(NamedTuple):
    """A stream's stars as they leave the progenitor, in the integrator's coordinates."""

    track: Array  # the progenitor's, from `integrator.rewind`
    bodies: list[Array]  # the progenitor's table, then each subhalo's
    born: Array
    stars: Array
    tide: Array

    def offsets(self, step: float) -> Array:
        """Each star's state less the progenitor's, at its own node; shape (n, 6)."""
        track = self.track[self.born]
        offsets = self.stars.T - track[:, :6]
        side = np.vecdot(offsets[:, :3], track[:, :3]) / np.vecdot(track[:, :3], track[:, :3])
        offsets[:, 3:] += step / 2 * (track[:, 6:] + side[:, None] * self.tide.T[self.born])
        return offsets


def release(
    grid: Grid, subhaloes: Sequence[Subhalo], n_stars: int, rng: np.random.Generator, even: bool = False
) -> Release:
    """Rewind the progenitor past the subhaloes, and draw its stars, oldest first.

    If their times are ``even`` and not drawn, one seed gives like stars for like subhaloes.
    """
    intruders = integrator.no_bodies(max(len(subhaloes), 1), len(grid.times))
    for table, subhalo in zip(intruders, subhaloes, strict=False):
        _fill_table(table, subhalo, grid)
    track = integrator.rewind(grid.progenitor, grid.field, intruders)
    cluster, tide = _cluster_table(track, grid), _tide(track, grid)
    born = _release_nodes(np.linalg.norm(track[:, :3], axis=1), grid, n_stars, None if even else rng)
    return Release(track, [cluster, *intruders], born, _release(track, tide, cluster, born, grid.field.step, rng), tide)


def finish(grid: Grid, stars: Array, born: Array, bodies: Sequence[Array]) -> Array:
    """Carry released stars, in place, to the grid's last time, and return their true states (6, n)."""
    integrator.advance(stars, born, grid.field, bodies)
    return true_states(stars, grid.field)


def spray(
    grid: Grid, subhaloes: Sequence[Subhalo], n_stars: int, rng: np.random.Generator, even: bool = False
) -> Array:
    """Galactocentric states (6, n_stars) at the grid's last time, oldest star first."""
    _, bodies, born, stars, _ = release(grid, subhaloes, n_stars, rng, even)
    return finish(grid, stars, born, bodies)
