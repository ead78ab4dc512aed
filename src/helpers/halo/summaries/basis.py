"""A biorthogonal basis of densities and potentials, as EXP builds it (Petersen & Weinberg 2025).

With G = 1 and an input pair (rho0, Phi0), its radial functions solve

    -(r^2 phi')' + l (l + 1) phi = lambda w phi,    w = -4 pi rho0 r^2 / Phi0.

Linear elements in ln r make that tridiagonal. Each potential is phi / sqrt(lambda), and its density is
sqrt(lambda) rho0 phi / Phi0. With `harmonics`, the integral of a density times its own potential is -1.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.linalg import eigh_tridiagonal

from helpers.dynamics.compiler import kernel
from helpers.dynamics.units import Array
from helpers.halo.model import frame
from helpers.halo.summaries.harmonics import harmonics, of_degree

#: What each channel weighs a star by.
CHANNELS = ("1", "vx", "vy", "vz", "vx vx", "vx vy", "vx vz", "vy vy", "vy vz", "vz vz")
#: The power of the velocity in each.
POWERS = np.array([0, 1, 1, 1, 2, 2, 2, 2, 2, 2])
PAIRS = np.triu_indices(3)

_CHUNK = 8192


def channels(stars: Array) -> Array:
    """Shape (10, n)."""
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


class Basis:
    """``pair(r)`` gives rho0 and Phi0. Coefficients have the shape (channels, harmonics, radial orders)."""

    def __init__(
        self,
        pair: Callable[[Array], tuple[Array, Array]],
        inner: float,
        outer: float,
        l_max: int,
        n_max: int,
        n_nodes: int = 2000,
    ) -> None:
        self.l_max, self.n_max = l_max, n_max
        self.radii = r = np.geomspace(inner, outer, n_nodes)
        self._spacing = h = np.log(outer / inner) / (n_nodes - 1)
        rho0, phi0 = pair(r)
        lengths = r * h * np.concatenate([[0.5], np.ones(n_nodes - 2), [0.5]])
        mass, stiffness = -4 * np.pi * rho0 * r * r / phi0 * lengths, np.sqrt(r[1:] * r[:-1]) / h
        self.eigenvalues = np.empty((l_max + 1, n_max))
        #: Both are (l, nodes, n).
        self.potentials, self.densities = np.zeros((2, l_max + 1, n_nodes, n_max))
        for ell in range(l_max + 1):
            diagonal = np.append(stiffness, (ell + 1) * outer) + np.append(0, stiffness) + ell * (ell + 1) * lengths
            free = slice(1 if ell else 0, None)  # beyond l = 0, phi vanishes at the inner edge
            root = np.sqrt(mass[free])
            values, vectors = eigh_tridiagonal(
                diagonal[free] / mass[free],
                -stiffness[free] / (root[1:] * root[:-1]),
                select="i",
                select_range=(0, n_max - 1),
                tol=1e-12,
            )
            phi = -vectors * np.sign(vectors[-1]) / root[:, None]
            self.eigenvalues[ell] = values
            self.potentials[ell, free] = phi / np.sqrt(values)
            self.densities[ell, free] = phi * np.sqrt(values) * (rho0 / phi0)[free, None]

    def _places(self, r: Array) -> Array:
        """Radii, counted in nodes."""
        places = np.log(r / self.radii[0], dtype=float) / self._spacing
        if not ((places >= 0) & (places < len(self.radii) - 1)).all():
            raise ValueError(f"the basis reaches only from {self.radii[0]:g} to {self.radii[-1]:g} kpc")
        return places

    def at(self, functions: Array, r: Array) -> Array:
        """Tabulated ``functions`` (l, nodes, ...) at radii, as (l, radii, ...)."""
        part, node = np.modf(self._places(r))
        part, node = part.reshape(-1, *[1] * (functions.ndim - 2)), node.astype(int)
        return (1 - part) * functions[:, node] + part * functions[:, node + 1]

    def coefficients(self, stars: Array, weights: Array | None = None) -> Array:
        """The mean over stars of minus each potential function, times each channel and any ``weights``."""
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
        """Sum ``coefficients`` (..., harmonics, n) with ``radial`` functions (l, points, n), as (l, ..., points)."""
        angular, n = harmonics(positions, self.l_max), coefficients.shape[-1]
        parts = []
        for ell in range(self.l_max + 1):
            terms = (angular[of_degree(ell), None] * radial[ell, :, :n].T).reshape(-1, positions.shape[1])
            parts.append(coefficients[..., of_degree(ell), :].reshape(*coefficients.shape[:-2], -1) @ terms)
        return np.array(parts)


class NfwBasis(Basis):
    """Its first function is an NFW profile that is cut off at ``outer``."""

    def __init__(self, l_max: int, n_max: int, radius: float, inner: float, outer: float) -> None:
        def pair(r: Array) -> tuple[Array, Array]:
            y = r / radius
            return 1 / (y * (1 + y) ** 2), -4 * np.pi * radius**2 * (np.log1p(y) / y - 1 / (1 + outer / radius))

        super().__init__(pair, inner, outer, l_max, n_max)
        #: The arguments that build it again.
        self.recipe = (l_max, n_max, radius, inner, outer)


@cache
def nfw_basis(l_max: int = 5, n_max: int = 40, radius: float = 16, inner: float = 0.5, outer: float = 300) -> NfwBasis:
    """By default the paper's."""
    return NfwBasis(l_max, n_max, radius, inner, outer)
