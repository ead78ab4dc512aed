"""Choose how a stream is integrated, by measuring whether the fitted force serves it.

A few stars are followed twice: on the fitted grid, and one by one in the Galaxy's own force. If they part, the step
is halved, which also thins the slab that stands for the disc. If that fails too, the stream gets a direct grid.
"""

from functools import lru_cache

import numpy as np

from helpers.dynamics.units import MYR, Array
from helpers.stream.model import spray
from helpers.stream.model.galaxy import carry, orbit
from helpers.stream.model.grid import Grid, make_grid, progenitor_today
from helpers.stream.model.streams import Stream

_PROBES, _HALVINGS = 128, (1, 2, 4)
# A share of the probes must be within so much of the stream's thickness, in both position and velocity.
_SHARES, _TOLERANCES = (0.5, 0.9, 0.97), (0.1, 0.25, 0.5)
_SLIDE = 0.05  # of the stream's length: an error along the orbit, which only moves a star along the stream


def _sizes(states: Array) -> Array:
    """The lengths of the positions and of the velocities, (n, 2)."""
    return np.linalg.norm(states.reshape(-1, 2, 3), axis=2)


def _serves(grid: Grid) -> bool:
    """Whether a fitted grid that ends today takes stars where the Galaxy's own force does."""
    galaxy, times, step = grid.stream.galaxy, grid.times, grid.field.step
    released = spray.release(grid, (), _PROBES, np.random.default_rng(0))
    offsets, fine = released.offsets(step), min(step / 8, MYR)
    progenitor = orbit(galaxy, progenitor_today(grid.stream), 0.0, times[0], len(times) - 1, fine)[::-1]
    true = carry(galaxy, progenitor[released.born] + offsets, times[released.born], 0.0, fine)
    # Neither feels the progenitor's pull, since a close encounter would magnify any difference.
    ours = spray.finish(grid, released.stars, released.born, ()).T

    speeds = _sizes(true)[:, 1]
    slide = np.vecdot(ours[:, :3] - true[:, :3], true[:, 3:]) / speeds
    if not np.quantile(np.abs(slide), 0.9) < _SLIDE * np.quantile(_sizes(true - progenitor[-1])[:, 0], 0.9):
        return False
    across = _sizes(ours - carry(galaxy, true, 0.0, slide / speeds, fine))
    thickness = np.sqrt(np.mean(_sizes(offsets) ** 2, axis=0))  # the tidal radius, and the speed of release
    return bool((np.quantile(across / thickness, _SHARES, axis=0).max(axis=1) < _TOLERANCES).all())


@lru_cache(maxsize=64)
def _route(stream: Stream, refinement: float) -> tuple[float, bool]:
    """The refinement to use, and whether the force is the fitted one."""
    for factor in _HALVINGS:
        if _serves(make_grid(stream, 0.0, factor * refinement, fitted=True)):
            return factor * refinement, True
    return refinement, False


@lru_cache(maxsize=16)
def prepare(stream: Stream, end: float = 0.0, refinement: float = 1.0) -> Grid:
    """The quickest grid that is right for sprays that stop at time ``end``."""
    return make_grid(stream, end, *_route(stream, refinement))
