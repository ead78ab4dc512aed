"""Fisher forecasts, from realisations of summaries."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from helpers.records import Recorded


def widths(fisher: np.ndarray) -> np.ndarray:
    """Each parameter's marginal standard deviation, from ``fisher`` (..., d, d); NaN where noise has left none."""
    variances = np.linalg.inv(fisher).diagonal(axis1=-2, axis2=-1)
    return np.sqrt(np.where(variances > 0, variances, np.nan))


def _covariance(rows: np.ndarray) -> np.ndarray:
    centred = rows - rows.mean(axis=-2, keepdims=True)
    return centred.mT @ centred / (rows.shape[-2] - 1)


@dataclass(frozen=True)
class Realisations(Recorded):
    """Independent summaries at and about one point. Simulate at its `points`, and then `gather` them."""

    #: At the point, (n, k).
    central: np.ndarray
    #: A step below and a step above it in each parameter, (d, 2, m, k).
    shifted: np.ndarray
    #: Those steps, in the parameters' units.
    steps: np.ndarray

    @staticmethod
    def points(centre: np.ndarray, shares: np.ndarray, central: int, shifted: int) -> np.ndarray:
        """The parameters of each simulation to make, in order.

        Args:
            centre: The point, (d,).
            shares: The step in each parameter, as a share of its value.
            central: How many at the point.
            shifted: How many to each side, for each parameter.
        """
        sides = centre * (1 + np.diag(shares)[:, None] * [[-1], [1]]).reshape(-1, len(centre))
        return np.vstack([np.tile(centre, (central, 1)), np.repeat(sides, shifted, axis=0)])

    @classmethod
    def gather(cls, points: np.ndarray, summaries: np.ndarray) -> Self:
        """From a row of ``summaries`` for each of the ``points``."""
        n, d = (points == points[0]).all(axis=1).sum(), points.shape[1]
        steps = (points[n:].reshape(d, 2, -1, d)[:, 1, 0] - points[0]).diagonal()
        return cls(summaries[:n], summaries[n:].reshape(d, 2, -1, summaries.shape[1]), steps)

    def of(self, columns: slice | np.ndarray) -> Self:
        """With only these ``columns`` of the summaries."""
        return replace(self, central=self.central[:, columns], shifted=self.shifted[..., columns])

    def share(self, part: float) -> Self:
        """With only this ``part`` of the realisations, from 0 to 1."""
        n, m = (round(part * count) for count in (len(self.central), self.shifted.shape[2]))
        return replace(self, central=self.central[:n], shifted=self.shifted[:, :, :m])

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
