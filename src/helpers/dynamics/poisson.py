"""The gravity of discs and spheroids, from their densities (Dehnen & Binney 1998).

A thin disc defeats a multipole expansion. So each disc gets the closed-form potential
4 pi G Sigma(r) H(z), where H'' is its vertical profile, and the smooth density that this
leaves over is expanded in multipoles along with the spheroids.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import RectBivariateSpline
from scipy.special import legendre_p_all

from helpers.dynamics.compiler import inline
from helpers.dynamics.units import Array, G, Vector

_MULTIPOLES = np.arange(0, 81, 2)
_LOG_RADII = np.linspace(np.log(1e-3), np.log(3e3), 700)

# The table is uniform in R / (R + scale) and in |z| / (|z| + scale), which crowds it about the plane.
_CELLS, _R_SCALE, _Z_SCALE = 300, 8.0, 2.0


@dataclass(frozen=True)
class Disc:
    """Surface density ``sigma0 exp(-hole/R - R/length)``; exponential in z, or sech^2 if isothermal."""

    sigma0: float
    length: float
    height: float
    hole: float = 0.0
    isothermal: bool = False

    def radial(self, r: Array) -> tuple[Array, Array, Array]:
        """The surface density and its first two derivatives."""
        sigma = self.sigma0 * np.exp(-self.hole / r - r / self.length)
        slope = self.hole / r**2 - 1 / self.length
        return sigma, sigma * slope, sigma * (slope**2 - 2 * self.hole / r**3)

    def vertical(self, z: Array) -> tuple[Array, Array, Array]:
        """H and its first two derivatives, for z >= 0."""
        x, h = z / self.height, self.height
        decay = np.exp(-x)
        if self.isothermal:
            return h * (x / 2 + np.log((1 + decay) / 2)), np.tanh(x / 2) / 2, decay / (1 + decay) ** 2 / h
        return h * (decay - 1 + x) / 2, (1 - decay) / 2, decay / (2 * h)

    def leftover_density(self, radius: Array, z: Array) -> Array:
        r = np.hypot(radius, z)
        sigma, d_sigma, dd_sigma = self.radial(r)
        h, d_h, dd_h = self.vertical(z)
        return (self.radial(radius)[0] - sigma) * dd_h - dd_sigma * h - 2 / r * d_sigma * (h + z * d_h)

    def closed_form_gradient(self, radius: Array, z: Array) -> Array:
        r = np.hypot(radius, z)
        sigma, d_sigma, _ = self.radial(r)
        h, d_h, _ = self.vertical(z)
        return 4 * np.pi * G * np.array([d_sigma * h * radius / r, d_sigma * h * z / r + sigma * d_h])


def _multipole_gradient(density: Callable[[Array, Array], Array], radius: Array, z: Array) -> Array:
    """dPhi/dR and dPhi/dz of a density that is symmetric about the plane."""
    r, ell = np.exp(_LOG_RADII)[:, None], _MULTIPOLES
    nodes, weights = np.polynomial.legendre.leggauss(120)
    mu, weights = (nodes + 1) / 2, weights / 2
    source = r**2 * (density(r * np.sqrt(1 - mu**2), r * mu) * weights) @ legendre_p_all(ell[-1], mu)[0, ell].T

    def shell_sum(shells: Array, power: Array) -> Array:
        # Simpson's rule would ring at high l, so integrate (r'/r)^power exactly against a linear source.
        step = _LOG_RADII[1] - _LOG_RADII[0]
        x = np.maximum(power * step, 1e-5)
        mean = -np.expm1(-x) / x
        near, far = step * (1 - mean) / x, step * (mean - np.exp(-x)) / x
        shells = shells - np.pad(np.diff(shells, 2, axis=0), ((1, 1), (0, 0))) / 12  # the curvature's share
        total = np.zeros_like(shells)
        for i in range(1, len(shells)):
            total[i] = total[i - 1] * np.exp(-x) + near * shells[i] + far * shells[i - 1]
        return total

    inner, outer = shell_sum(source, ell + 1), shell_sum(source[::-1], ell)[::-1]
    grid = np.linspace(0, 1, 129)
    legendre, d_legendre = legendre_p_all(ell[-1], grid, diff_n=1)[:, ell]
    by_log_r = -4 * np.pi * G * (ell * outer - (ell + 1) * inner) @ legendre
    by_mu = -4 * np.pi * G * (inner + outer) @ d_legendre

    distance = np.hypot(radius, z)
    cos, sin = z / distance, radius / distance
    by_log_r, by_mu = (
        RectBivariateSpline(_LOG_RADII, grid, values).ev(np.log(distance), cos) for values in (by_log_r, by_mu)
    )
    return np.array([sin * (by_log_r - cos * by_mu), cos * by_log_r + sin**2 * by_mu]) / distance


def table_nodes() -> list[Array]:
    """R and z at each entry of a table."""
    mapped = np.clip(np.linspace(0, 1, _CELLS + 1), 1e-3, 0.997)
    return list(np.meshgrid(*(scale * mapped / (1 - mapped) for scale in (_R_SCALE, _Z_SCALE)), indexing="ij"))


def table_of(gradient: Array) -> Array:
    """The table for `tabulated_acceleration`, from dPhi/dR and dPhi/dz at the `table_nodes`."""
    radius, z = table_nodes()
    # Dividing out a point mass's fall-off leaves little for the interpolation to get wrong.
    falloff = (radius**2 + z**2 + 1) ** -1.5
    return np.stack([gradient[0] / (radius * falloff), gradient[1] / (z * falloff)], axis=-1)


def force_table(discs: Sequence[Disc], spheroids: Callable[[Array, Array], Array]) -> Array:
    """Tabulate the force of discs and of a spheroidal density(R, z)."""
    radius, z = table_nodes()
    gradient = _multipole_gradient(
        lambda radius, z: spheroids(radius, z) + sum(disc.leftover_density(radius, z) for disc in discs),
        radius,
        z,
    )
    return table_of(gradient + sum(disc.closed_form_gradient(radius, z) for disc in discs))


@inline
def tabulated_acceleration(x: float, y: float, z: float, table: Array) -> Vector:
    radius, height = math.sqrt(x * x + y * y), abs(z)
    u, v = _CELLS * radius / (radius + _R_SCALE), _CELLS * height / (height + _Z_SCALE)
    i, j = min(max(int(u), 0), _CELLS - 1), min(max(int(v), 0), _CELLS - 1)
    u, v = u - i, v - j
    softened = x * x + y * y + z * z + 1
    falloff = 1 / (softened * math.sqrt(softened))
    w00, w01, w10, w11 = (1 - u) * (1 - v), (1 - u) * v, u * (1 - v), u * v
    inward = w00 * table[i, j, 0] + w01 * table[i, j + 1, 0] + w10 * table[i + 1, j, 0] + w11 * table[i + 1, j + 1, 0]
    down = w00 * table[i, j, 1] + w01 * table[i, j + 1, 1] + w10 * table[i + 1, j, 1] + w11 * table[i + 1, j + 1, 1]
    return -inward * falloff * x, -inward * falloff * y, -down * falloff * z
