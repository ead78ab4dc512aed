"""A biorthogonal basis of densities and potentials, as EXP builds it (Petersen & Weinberg 2025).

With G = 1 and an input pair (rho0, Phi0), its radial functions solve

    -(r^2 phi')' + l (l + 1) phi = lambda w phi,    w = -4 pi rho0 r^2 / Phi0.

Linear elements in ln r make that tridiagonal. Each potential is phi / sqrt(lambda), and its density is
sqrt(lambda) rho0 phi / Phi0. With `harmonics`, the integral of a density times its own potential is -1.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import eigh_tridiagonal

from helpers.dynamics.compiler import kernel
from helpers.dynamics.units import Array
from helpers.halo.model import frame
from helpers.halo.summaries.harmonics import harmonics, of_degree
from helpers.records import Recorded

#: The power of the velocity in each channel.
POWERS = np.array([0, 1, 1, 1, 2, 2, 2, 2, 2, 2])
PAIRS = np.triu_indices(3)

_CHUNK = 8192


def channels(stars: Array) -> Array:
    """What each star weighs, (10, n): 1, vx, vy, vz, and then the `PAIRS` of those three."""
    v = stars[3:].astype(float)
    return np.concatenate([np.ones_like(v[:1]), v, v[PAIRS[0]] * v[PAIRS[1]]])


@kernel
def _deposit(grid: Array, places: Array, angular: Array, weights: Array) -> None:
    """Share each star's harmonics times channels between the two radial nodes about it."""
    products = np.empty(grid.shape[1])
    for i in range(len(places)):
        for h in range(len(angular)):
            for c in range(10):
                products[10 * h + c] = angular[h, i] * weights[c, i]
        node = int(places[i])
        part, below, above = places[i] - node, grid[node], grid[node + 1]
        for k in range(len(products)):
            below[k] += (1 - part) * products[k]
        for k in range(len(products)):
            above[k] += part * products[k]


@lru_cache(maxsize=8)
def _solve(basis: Basis) -> tuple[Array, Array, Array]:
    """Its eigenvalues, potentials and densities."""
    r, h = np.geomspace(basis.inner, basis.outer, basis.n_nodes), basis._spacing
    rho0, phi0 = basis.pair(r)
    lengths = r * h * np.concatenate([[0.5], np.ones(len(r) - 2), [0.5]])
    mass, stiffness = -4 * np.pi * rho0 * r * r / phi0 * lengths, np.sqrt(r[1:] * r[:-1]) / h
    eigenvalues = np.empty((basis.l_max + 1, basis.n_max))
    potentials, densities = np.zeros((2, basis.l_max + 1, len(r), basis.n_max))
    for ell in range(basis.l_max + 1):
        diagonal = np.append(stiffness, (ell + 1) * basis.outer) + np.append(0, stiffness) + ell * (ell + 1) * lengths
        free = slice(1 if ell else 0, None)  # beyond l = 0, phi vanishes at the inner edge
        root = np.sqrt(mass[free])
        eigenvalues[ell], vectors = eigh_tridiagonal(
            diagonal[free] / mass[free],
            -stiffness[free] / (root[1:] * root[:-1]),
            select="i",
            select_range=(0, basis.n_max - 1),
            tol=1e-12,
        )
        phi = -vectors * np.sign(vectors[-1]) / root[:, None]
        potentials[ell, free] = phi / np.sqrt(eigenvalues[ell])
        densities[ell, free] = phi * np.sqrt(eigenvalues[ell]) * (rho0 / phi0)[free, None]
    return eigenvalues, potentials, densities


@dataclass(frozen=True)
class Basis(Recorded):
    """Pairs of a density and its potential, in which to expand a catalogue. By default they are the paper's."""

    #: The highest degree of the spherical harmonics.
    l_max: int = 5
    #: The number of radial orders.
    n_max: int = 40
    #: The scale radius of the first function, in kpc.
    radius: float = 16
    #: Where the functions begin, in kpc.
    inner: float = 0.5
    #: Where they end, in kpc.
    outer: float = 300
    #: The radii at which they are tabulated, evenly in ln r.
    n_nodes: int = 2000

    def pair(self, r: Array) -> tuple[Array, Array]:
        """The first density and its potential at radii ``r`` in kpc: an NFW halo. A subclass may give another."""
        y, a = r / self.radius, self.radius
        return 1 / (y * (1 + y) ** 2), -4 * np.pi * a**2 * (np.log1p(y) / y - 1 / (1 + self.outer / a))

    @cached_property
    def potentials(self) -> Array:
        """The radial functions, (l, nodes, n)."""
        return _solve(self)[1]

    @cached_property
    def densities(self) -> Array:
        """Likewise, for the densities that make those potentials."""
        return _solve(self)[2]

    @property
    def _spacing(self) -> float:
        return float(np.log(self.outer / self.inner) / (self.n_nodes - 1))

    def _places(self, r: Array) -> Array:
        """Radii, counted in nodes."""
        places = np.log(r / self.inner, dtype=float) / self._spacing
        if not ((places >= 0) & (places < self.n_nodes - 1)).all():
            raise ValueError(f"the basis reaches only from {self.inner:g} to {self.outer:g} kpc")
        return places

    def at(self, functions: Array, r: Array) -> Array:
        """Tabulated ``functions`` (l, nodes, ...) at radii ``r`` in kpc, as (l, radii, ...)."""
        part, node = np.modf(self._places(r))
        part, node = part.reshape(-1, *[1] * (functions.ndim - 2)), node.astype(int)
        return (1 - part) * functions[:, node] + part * functions[:, node + 1]

    def coefficients(self, stars: Array, weights: Array | None = None) -> Array:
        """The mean over stars of minus each potential function, times each channel: (10, harmonics, n_max).

        The channels weigh a star by 1, vx, vy, vz, vx vx, vx vy, vx vz, vy vy, vy vz and vz vz.

        Args:
            stars: Shape (6, n), in kpc and km/s.
            weights: A further factor for each star.
        """
        places = self._places(frame.radii(stars))
        first, last = int(places.min()), int(places.max()) + 2
        grid = np.zeros((last - first, 10 * (self.l_max + 1) ** 2))
        for start in range(0, len(places), _CHUNK):
            some = slice(start, start + _CHUNK)
            weighed = channels(stars[:, some]) * (1 if weights is None else weights[some])
            _deposit(grid, places[some] - first, harmonics(stars[:3, some], self.l_max), weighed)
        cells = grid.reshape(len(grid), -1, 10)
        blocks = [
            cells[:, of_degree(ell)].reshape(len(grid), -1).T @ potentials[first:last]
            for ell, potentials in enumerate(self.potentials)
        ]
        return np.concatenate(blocks).reshape(-1, 10, self.n_max).swapaxes(0, 1) / -len(places)

    def fields(self, coefficients: Array, radial: Array, positions: Array) -> Array:
        """The expansion's part of each degree, as (l, ..., points).

        Args:
            coefficients: Shape (..., harmonics, n).
            radial: The radial functions at each point, (l, points, n), as from `at`.
            positions: Shape (3, points). Only their directions count.
        """
        angular, n = harmonics(positions, self.l_max), coefficients.shape[-1]
        parts = []
        for ell in range(self.l_max + 1):
            terms = (angular[of_degree(ell), None] * radial[ell, :, :n].T).reshape(-1, positions.shape[1])
            parts.append(coefficients[..., of_degree(ell), :].reshape(*coefficients.shape[:-2], -1) @ terms)
        return np.array(parts)
