"""Polynomials in a few variables, for means that vary smoothly with the parameters."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from helpers.inference.box import Box


def smooth_coordinates(theta: np.ndarray, prior: Box) -> np.ndarray:
    """Parameters in [-1, 1], through their logarithms where they are positive, since means go as power laws."""
    positive = np.array(prior.low) > 0
    low, high, x = (
        np.where(positive, np.log(np.where(positive, each, 1)), each)
        for each in (prior.low, prior.high, theta.clip(prior.low, prior.high))
    )
    return 2 * (x - low) / (high - low) - 1


@cache
def _recipe(d: int, degree: int) -> list[np.ndarray]:
    """For each degree, which monomial of the degree before to multiply by which variable."""
    steps, last = [], [0]
    for _ in range(degree):
        steps.append(np.array([(parent, k) for parent, first in enumerate(last) for k in range(first, d)]).T)
        last = steps[-1][1].tolist()
    return steps


def monomials(x: np.ndarray, degree: int) -> np.ndarray:
    """Points (..., d) give (..., terms), lowest degree first."""
    x = np.moveaxis(x, -1, 0)
    blocks = [np.ones_like(x[:1])]
    for parents, variables in _recipe(len(x), degree):
        blocks.append(blocks[-1][parents] * x[variables])
    return np.moveaxis(np.concatenate(blocks), 0, -1)


def affordable_degree(n_points: int, d: int, highest: int = 4) -> int:
    """The highest degree that leaves twenty points for each term, and at least one."""
    return max([1, *(k for k in range(highest + 1) if 20 * monomials(np.zeros(d), k).size <= n_points)])


@dataclass(frozen=True)
class Emulator:
    """A polynomial mean for some summaries, and the matrix that whitens their scatter about it."""

    degree: int
    coefficients: np.ndarray
    whitener: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, summaries: np.ndarray) -> Emulator:
        degree = affordable_degree(*x.shape)
        terms = monomials(x, degree)
        if len(x) <= terms.shape[1] + summaries.shape[1]:
            raise ValueError(f"{len(x)} simulations are too few for {summaries.shape[1]} summaries")
        coefficients = np.linalg.lstsq(terms, summaries)[0]
        residuals = summaries - terms @ coefficients
        covariance = residuals.T @ residuals / (len(x) - terms.shape[1])
        return cls(degree, coefficients, np.linalg.inv(np.linalg.cholesky(covariance)).T)

    def residuals(self, x: np.ndarray, summaries: np.ndarray) -> np.ndarray:
        """Whitened. The leading axes of the two broadcast."""
        means = monomials(x.reshape(-1, x.shape[-1]), self.degree) @ (self.coefficients @ self.whitener)
        return summaries @ self.whitener - means.reshape(*x.shape[:-1], -1)
