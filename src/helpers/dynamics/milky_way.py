"""McMillan's (2017) model of the Milky Way, at the draw of Shipp et al. (2021)."""

from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from helpers.dynamics.orbits import Host
from helpers.dynamics.poisson import Disc, force_table
from helpers.dynamics.units import Array

DISCS = (
    Disc(6.79343e8, length=2.82344, height=0.3),  # thin
    Disc(2.31801e8, length=2.95513, height=0.9),  # thick
    Disc(5.31319e7, length=7.0, height=0.085, hole=4.0, isothermal=True),  # HI
    Disc(2.17995e9, length=1.5, height=0.045, hole=12.0, isothermal=True),  # H2
)
HALO_DENSITY, HALO_RADIUS = 1.57622e7, 13.1445


def bulge_density(radius: Array, z: Array) -> Array:
    m = np.hypot(radius, z / 0.5)
    return 1.04699e11 * (1 + m / 0.075) ** -1.8 * np.exp(-((m / 2.1) ** 2))


@cache
@threadpool_limits.wrap(1)  # rounding depends on BLAS's threads, and the stars must not
def milky_way() -> Host:
    return Host(force_table(DISCS, bulge_density), HALO_DENSITY, HALO_RADIUS)
