"""A galaxy's force as one polynomial, cheap enough to vectorise and smooth enough for long steps.

The potential is a polynomial in s = core / sqrt(r^2 + core^2) and mu = s |z| / core. Its odd powers
of |z| are the disc, as a sheet. A step that may or may not land inside a thin disc makes false
clumps, so |z| is rounded off over a slab that takes a few steps to cross.

Valid where it was fitted: a shell outside the bulge, crossed by orbits that are inclined to the disc.
"""

import numpy as np

from helpers.dynamics.compiler import inline, kernel
from helpers.dynamics.forces import inverse_root
from helpers.dynamics.units import Array, Vector, single

#: (core, core^2, slab, 1 / slab), then the coefficients of the potential's two derivatives.
Fit = tuple[float, ...]

_ROUND, _FLAT = 8, 4  # the number of powers of s that go with mu^0, and with each of mu, mu^2 and mu^3
_RADIAL = 4
_RADIAL_FLAT = _RADIAL + _ROUND
_VERTICAL = _RADIAL_FLAT + 3 * _FLAT
N_TERMS = _ROUND + 3 * _FLAT


@inline
def _horner(s: float, fit: Fit, first: int, count: int) -> float:
    total = fit[first + count - 1] * s + fit[first + count - 2]
    for i in range(count - 3, -1, -1):
        total = total * s + fit[first + i]
    return total


@inline
def _quadratic_in_mu(mu: float, s: float, fit: Fit, first: int) -> float:
    second, third = first + _FLAT, first + 2 * _FLAT
    return _horner(s, fit, first, _FLAT) + mu * (_horner(s, fit, second, _FLAT) + mu * _horner(s, fit, third, _FLAT))


@inline
def fitted_variables(x: float, y: float, z: float, fit: Fit) -> Vector:
    """s / core, mu and the rounded sign of z."""
    inverse = inverse_root(x * x + (y * y + (z * z + fit[1])))
    # sign(z) and |z|, averaged over the slab with a triweight kernel
    u = min(max(z * fit[3], single(-1)), single(1))
    u2 = u * u
    sign = u * (single(35 / 16) + u2 * (single(-35 / 16) + u2 * (single(21 / 16) + u2 * single(-5 / 16))))
    inside = (single(1) - u2) * (single(1) - u2)
    return inverse, (z * sign + single(35 / 128) * fit[2] * (inside * inside)) * inverse, sign


@inline
def fitted_acceleration(x: float, y: float, z: float, variables: Vector, fit: Fit) -> Vector:
    inverse, mu, sign = variables
    s = fit[0] * inverse
    radial = _horner(s, fit, _RADIAL, _ROUND) + mu * _quadratic_in_mu(mu, s, fit, _RADIAL_FLAT)
    falloff = s * inverse
    outward = radial * (falloff * inverse)
    return outward * x, outward * y, outward * z - _quadratic_in_mu(mu, s, fit, _VERTICAL) * (falloff * sign)


@kernel
def fitted_accelerations(positions: Array, fit: Fit) -> Array:
    """`fitted_acceleration` for positions of shape (3, n)."""
    result = np.empty_like(positions)
    for i in range(positions.shape[1]):
        x, y, z = positions[0, i], positions[1, i], positions[2, i]
        result[0, i], result[1, i], result[2, i] = fitted_acceleration(x, y, z, fitted_variables(x, y, z, fit), fit)
    return result


def pack(coefficients: Array, core: float, slab: float) -> Fit:
    """The force of Phi = sum of c s^(i+1) mu^j, given the `N_TERMS` values of c."""
    j = np.repeat([0, 1, 2, 3], [_ROUND, _FLAT, _FLAT, _FLAT])
    i = np.concatenate([np.arange(_ROUND), np.tile(np.arange(_FLAT), 3)])
    by_s, by_mu = (i + 1 + j) * coefficients, (j * coefficients)[_ROUND:]
    return tuple(np.array([core, core**2, slab, 1 / slab, *by_s, *by_mu]).tolist())


def design_matrix(points: Array, core: float, slab: float) -> Array:
    """Each term's acceleration at ``points`` (n, 3), shape (n, 3, `N_TERMS`)."""
    positions = np.ascontiguousarray(points.T)
    return np.array([fitted_accelerations(positions, pack(term, core, slab)) for term in np.eye(N_TERMS)]).T
