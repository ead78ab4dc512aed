"""The orbit of one body, in double precision."""

from collections.abc import Callable
from typing import Any

import numpy as np

from helpers.dynamics.compiler import template
from helpers.dynamics.units import Array, Vector


@template
def leapfrog(
    acceleration: Callable[..., Vector],
    model: Any,
    start: Array,
    time: float,
    step: float,
    n_steps: int,
    every: int,
) -> Array:
    """Kick, drift, kick from ``start`` at ``time``; a negative ``step`` runs backwards.

    ``acceleration(time, position, velocity, model)`` takes and returns tuples. It sees the velocity
    of half a step earlier, carried forward, which keeps a drag force second-order accurate.
    Returns the state at every ``every``-th step, shape (n_steps // every + 1, 6).
    """
    track = np.empty((n_steps // every + 1, 6))
    track[0] = start
    x, y, z, vx, vy, vz = start[0], start[1], start[2], start[3], start[4], start[5]
    ax, ay, az = acceleration(time, (x, y, z), (vx, vy, vz), model)
    half = step / 2
    for row in range(1, len(track)):
        for _ in range(every):
            vx, vy, vz = vx + half * ax, vy + half * ay, vz + half * az
            x, y, z = x + step * vx, y + step * vy, z + step * vz
            time += step
            ax, ay, az = acceleration(time, (x, y, z), (vx + half * ax, vy + half * ay, vz + half * az), model)
            vx, vy, vz = vx + half * ax, vy + half * ay, vz + half * az
        track[row] = x, y, z, vx, vy, vz
    return track
