"""Fisher forecasts: from realisations of summaries, and from a likelihood itself."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from helpers.inference.polynomial import monomials


def widths(fisher: np.ndarray) -> np.ndarray:
    """Each parameter's marginal standard deviation; NaN where noise has left the matrix with none."""
    variances = np.linalg.inv(fisher).diagonal(axis1=-2, axis2=-1)
    return np.sqrt(np.where(variances > 0, variances, np.nan))


def _covariance(rows: np.ndarray) -> np.ndarray:
    centred = rows - rows.mean(axis=-2, keepdims=True)
    return centred.mT @ centred / (rows.shape[-2] - 1)


class Realisations(NamedTuple):
    """Independent summaries at a point (n, k), and a step below and above it in each parameter (d, 2, m, k)."""

    central: np.ndarray
    shifted: np.ndarray
    steps: np.ndarray

    def of(self, columns: slice | np.ndarray) -> Realisations:
        return Realisations(self.central[:, columns], self.shifted[..., columns], self.steps)

    def share(self, part: float) -> Realisations:
        """With only this share of the realisations."""
        n, m = (round(part * count) for count in (len(self.central), self.shifted.shape[2]))
        return Realisations(self.central[:n], self.shifted[:, :, :m], self.steps)

    @property
    def derivatives(self) -> np.ndarray:
        """Of the summaries' means, (d, k)."""
        below, above = self.shifted.mean(axis=2).swapaxes(0, 1)
        return (above - below) / (2 * self.steps[:, None])

    @property
    def _precision(self) -> np.ndarray:
        """With the factor that makes the inverse of a sample covariance unbiased (Hartlap et al. 2007)."""
        n, k = self.central.shape
        return (n - k - 2) / (n - 1) * np.linalg.inv(_covariance(self.central))

    def fisher(self, debias: bool = True) -> np.ndarray:
        """The mean-response term. Noise in the derivatives adds to its diagonal, and ``debias`` takes that off."""
        noise = _covariance(self.shifted).sum(axis=1) / (self.shifted.shape[2] * 4 * self.steps[:, None, None] ** 2)
        bias = np.diag((noise * self._precision).sum(axis=(1, 2)))
        return self.derivatives @ self._precision @ self.derivatives.T - debias * bias

    def covariance_term(self) -> np.ndarray:
        """tr(C^-1 C_a C^-1 C_b) / 2, with each factor from another half of the realisations: noise adds no bias."""
        halves = (_covariance(self.shifted[:, :, half::2]) for half in (0, 1))
        first, second = (self._precision @ (c[:, 1] - c[:, 0]) / (2 * self.steps[:, None, None]) for c in halves)
        term = np.einsum("aij,bji->ab", first, second) / 2
        return (term + term.T) / 2

    @property
    def whitened(self) -> np.ndarray:
        """The central realisations, with mean zero and unit covariance."""
        root = np.linalg.cholesky(_covariance(self.central))
        return np.linalg.solve(root, (self.central - self.central.mean(axis=0)).T).T


class Peaks(NamedTuple):
    """Gaussians that stand for likelihoods: centres (cases, d), and curvatures (cases, d, d)."""

    centres: np.ndarray
    curvatures: np.ndarray
    #: The rms by which each quadratic misses its log likelihood, per degree of freedom.
    misfits: np.ndarray

    def z_scores(self, truth: np.ndarray) -> np.ndarray:
        return (self.centres - truth) / widths(self.curvatures)


def stencil(d: int) -> np.ndarray:
    """Points that fix a quadratic and leave some over, 1.5 from the origin."""
    axes = np.eye(d)
    diagonals = [(axes[a] + axes[b]) / np.sqrt(2) for a, b in combinations(range(d), 2)]
    return 1.5 * np.array([np.zeros(d), *axes, *-axes, *diagonals, *-np.array(diagonals)])


def find_peaks(log_likelihoods: Callable[[np.ndarray], np.ndarray], near: np.ndarray, fisher: np.ndarray) -> Peaks:
    """Fit a quadratic to each case, from `stencil` about ``near``; ``fisher`` sets only the stencil's size and shape.

    ``log_likelihoods`` takes points (p, d), and gives (p, cases).
    """
    d, root = len(near), np.linalg.cholesky(np.linalg.inv(fisher))
    points = stencil(d)
    terms, values = monomials(points, 2), log_likelihoods(near + points @ root.T)
    fit, squares = np.linalg.lstsq(terms, values - values[0])[:2]
    curvatures = np.zeros((values.shape[1], d, d))
    curvatures[:, *np.triu_indices(d)] = -fit[1 + d :].T
    curvatures += curvatures.mT
    centres = near + np.linalg.solve(curvatures, fit[1 : 1 + d].T[..., None])[..., 0] @ root.T
    inverse = np.linalg.inv(root)
    return Peaks(centres, inverse.T @ curvatures @ inverse, np.sqrt(squares / (len(points) - terms.shape[1])))
