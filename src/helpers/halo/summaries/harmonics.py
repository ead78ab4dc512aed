"""Real spherical harmonics with a mean square of one. The index of (l, m) is l^2 + l + m; m < 0 are the sines."""

import math

import numpy as np

from helpers.dynamics.compiler import kernel
from helpers.dynamics.units import Array


def degrees(l_max: int) -> Array:
    """The l of each harmonic."""
    return np.sqrt(np.arange((l_max + 1) ** 2)).astype(int)


def of_degree(ell: int) -> slice:
    return slice(ell * ell, (ell + 1) ** 2)


@kernel
def _fill(x: Array, y: Array, z: Array, l_max: int) -> Array:
    out = np.empty(((l_max + 1) ** 2, len(x)))
    cos, sin, seed = np.ones(len(x)), np.zeros(len(x)), 1.0
    for m in range(l_max + 1):
        if m:
            cos, sin = cos * x - sin * y, sin * x + cos * y  # these carry the factor sin^m(theta)
            seed *= math.sqrt((2 * m + 1) / (2 * m) * (2 if m == 1 else 1))
        before, legendre = np.zeros(len(x)), np.full(len(x), seed)
        for ell in range(m, l_max + 1):
            if ell > m:
                rise = math.sqrt((4 * ell * ell - 1) / (ell * ell - m * m))
                fall = math.sqrt(((ell - 1) ** 2 - m * m) / abs(4 * (ell - 1) ** 2 - 1))
                before, legendre = legendre, rise * (z * legendre - fall * before)
            for i in range(len(x)):
                out[ell * ell + ell - m, i] = legendre[i] * sin[i]
                out[ell * ell + ell + m, i] = legendre[i] * cos[i]
    return out


def harmonics(positions: Array, l_max: int) -> Array:
    """Positions (3, n) give (harmonics, n)."""
    positions = np.ascontiguousarray(positions, float)
    return _fill(*(positions / np.sqrt((positions * positions).sum(axis=0))), l_max)
