"""A few linear summaries of the basis coefficients: the paper's MOPED, and two that heed their correlations."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.linalg import cholesky, solve, solve_triangular

from helpers.dynamics.units import Array
from helpers.halo.model import frame
from helpers.halo.summaries.basis import POWERS, Basis, channels
from helpers.halo.summaries.harmonics import degrees, harmonics
from helpers.halo.summaries.scores import Scored
from helpers.inference.box import Box
from helpers.inference.polynomial import affordable_degree, monomials, smooth_coordinates
from helpers.records import Recorded

#: The groups of channels, by the power of the velocity in them.
GROUPS = ("density", "momentum", "dispersion")
SHELLS = (1, 2, 3)

_SPEED = 100.0  # km/s; it makes the channels alike in size
_VARIANCE_BATCH, _GRAM_BATCH = 100, 4096
_MOST_SUMMARIES = 12


def in_shells(stars: Array, shells: Collection[int]) -> Array:
    return np.isin(frame.shell_of(stars) + 1, list(shells))


@dataclass(frozen=True)
class Compression(Recorded):
    """A few weighted sums of a catalogue's coefficients."""

    #: Gives the coefficients.
    basis: Basis
    #: Shape (summaries, channels, harmonics, radial orders).
    weights: Array
    #: Only stars in these count. The innermost is 1.
    shells: tuple[int, ...] = SHELLS

    @classmethod
    def joined(cls, parts: Sequence[Compression]) -> Self:
        """The summaries of all the ``parts``, from one set of coefficients."""
        basis, shells = parts[0].basis, parts[0].shells
        if any((type(part), part.basis, part.shells) != (cls, basis, shells) for part in parts):
            raise ValueError("only compressions of one class, one basis and the same shells can be joined")
        padded = [np.pad(part.weights, [(0, 0)] * 3 + [(0, basis.n_max - part.weights.shape[-1])]) for part in parts]
        return cls(basis, np.concatenate(padded), shells)

    def of_coefficients(self, coefficients: Array) -> Array:
        """The summaries, from the ``coefficients`` that the basis gave."""
        return self.weights.reshape(len(self.weights), -1) @ coefficients[..., : self.weights.shape[-1]].ravel()

    def __call__(self, stars: Array) -> Array:
        """The summaries of ``stars`` (6, n), in kpc and km/s."""
        seen = stars if self.shells == SHELLS else stars[:, in_shells(stars, self.shells)]
        return self.of_coefficients(self.basis.coefficients(seen))


@dataclass(frozen=True)
class Moped:
    """What MOPED needs at one galaxy (Heavens et al. 2000). `measure` makes it."""

    #: Gives the coefficients.
    basis: Basis
    #: Each coefficient's scatter, for one star.
    spreads: Array
    #: Of their means, by each parameter.
    derivatives: Array
    #: Those whose stars count.
    shells: tuple[int, ...] = SHELLS

    @classmethod
    def measure(cls, basis: Basis, scored: Scored, shells: Collection[int] = SHELLS) -> Self:
        """A mean's derivative is its covariance with the score, which is far less noisy than a finite difference.

        Args:
            basis: Gives the coefficients.
            scored: Stars of the galaxy.
            shells: Those to keep, of 1, 2 and 3 from the inside out.
        """
        if not shells or not set(shells) <= set(SHELLS):
            raise ValueError(f"shells must be among 1, 2 and 3, not {shells!r}")
        seen = scored.where(in_shells(scored.stars, shells))
        stars, scores = seen.stars, seen.scores
        batches = np.array_split(stars, min(stars.shape[1] // _VARIANCE_BATCH, 1000), axis=1)
        spreads = np.std([basis.coefficients(batch) for batch in batches], axis=0) * np.sqrt(batches[0].shape[1])
        return cls(basis, spreads, np.array([basis.coefficients(stars, each) for each in scores]), tuple(shells))

    def directions(self, n_max: int, groups: Collection[str] = GROUPS) -> Array:
        """The weights of `compression` (``n_max``, ``groups``) on coefficients of unit scatter; orthonormal."""
        if not groups or not set(groups) <= set(GROUPS):
            raise ValueError(f"channels must be among {', '.join(GROUPS)}, not {groups!r}")
        if not 1 <= n_max <= self.basis.n_max:
            raise ValueError(f"n_max must be from 1 to {self.basis.n_max}, not {n_max}")
        used = np.isin(np.array(GROUPS)[POWERS], list(groups))[:, None, None]
        responses = (used * self.derivatives / self.spreads)[..., :n_max]
        q, r = np.linalg.qr(responses.reshape(len(responses), -1).T)
        return (q * np.sign(r.diagonal())).T.reshape(responses.shape)

    def compression(self, n_max: int, groups: Collection[str] = GROUPS) -> Compression:
        """One summary for each parameter, by Gram-Schmidt on each one's derivative in turn.

        Args:
            n_max: The radial orders to keep.
            groups: The channels to keep, of "density", "momentum" and "dispersion".
        """
        return Compression(self.basis, self.directions(n_max, groups) / self.spreads[..., :n_max], self.shells)


class SmoothModes:
    """The combinations of radial orders that are low polynomials in ln r across the shell.

    The radial functions are nearly dependent there, so the coefficients' covariance is singular.
    That of these few combinations is not, and they hold nearly all the signal.

    Args:
        basis: Gives the coefficients.
        n_max: The radial orders to combine.
        count: The combinations for each channel and harmonic.
    """

    def __init__(self, basis: Basis, n_max: int = 30, count: int = 4) -> None:
        self.basis, x = basis, np.linspace(-1, 1, 200)
        functions = -basis.at(basis.potentials[..., :n_max], frame.INNER * (frame.OUTER / frame.INNER) ** ((x + 1) / 2))
        mixes = np.array([np.linalg.lstsq(each, legvander(x, count - 1), rcond=1e-4)[0] for each in functions])
        self._radial = (-basis.potentials[..., :n_max] @ mixes).astype(np.float32)
        self._degrees = degrees(basis.l_max)
        # (channels, harmonics, n, modes)
        self._mixes = mixes[self._degrees] / _SPEED ** POWERS[:, None, None, None]

    def amplitudes(self, stars: Array, weights: Array | None = None) -> Array:
        """Each mode's mean over ``stars`` (6, n), with a further factor of ``weights`` for each star."""
        return (self.basis.coefficients(stars, weights)[..., None, : self._mixes.shape[2]] @ self._mixes).ravel()

    def _of_each_star(self, stars: Array) -> Iterator[Array]:
        for start in range(0, stars.shape[1], _GRAM_BATCH):
            some = stars[:, start : start + _GRAM_BATCH]
            radial = self.basis.at(self._radial, frame.radii(some))[self._degrees].swapaxes(1, 2)
            spatial = (harmonics(some[:3], self.basis.l_max)[:, None] * radial).astype(np.float32)
            weights = (channels(some) / _SPEED ** POWERS[:, None]).astype(np.float32)
            yield (weights[:, None, None] * spatial).reshape(-1, some.shape[1])

    def _covariance(self, stars: Array) -> Array:
        """Of one star's modes."""
        mean = self.amplitudes(stars)
        products = np.zeros((len(mean), len(mean)))
        for modes in self._of_each_star(stars):
            modes -= mean[:, None].astype(np.float32)
            products += modes @ modes.T
        # A ridge, which matters only when the stars are few.
        return (products + np.diag(products.diagonal()) * len(mean) / stars.shape[1] / 10) / stars.shape[1]

    def regress(self, scored: Scored) -> Array:
        """For each parameter, the sum of modes that best predicts the ``scored`` stars' scores: (d, modes)."""
        covariance = self._covariance(scored.stars)
        slopes = np.array([self.amplitudes(scored.stars, each) for each in scored.scores])
        return solve(covariance, slopes.T, assume_a="pos").T

    def responsive(self, prior: Box, theta: Array, amplitudes: Array, pooled: Array, n_stars: int) -> Array:
        """The sums of modes whose means vary most over the prior, for their scatter: (k, modes).

        These are canonical correlates of the modes with a cubic in the parameters.

        Args:
            prior: From which the galaxies were drawn.
            theta: Their parameters, (cases, d).
            amplitudes: Of a catalogue of each, (cases, modes).
            pooled: Some stars from all those catalogues, (6, n).
            n_stars: The size of each catalogue.
        """
        x, root = smooth_coordinates(theta, prior), cholesky(self._covariance(pooled), lower=True)
        terms = np.linalg.qr(monomials(x, affordable_degree(len(x), x.shape[1], 3))).Q[:, 1:]
        vectors, strengths, _ = np.linalg.svd(solve_triangular(root, amplitudes.T @ terms, lower=True), False)
        # Shot noise alone would give strengths of about this.
        noise = np.sqrt(len(root) / n_stars)
        count = np.clip((strengths > 4 * noise).sum(), x.shape[1], _MOST_SUMMARIES)
        return solve_triangular(root.T, vectors[:, :count]).T

    def compression(self, weights: Array) -> Compression:
        """``weights`` (k, modes), as weights on the coefficients themselves."""
        shaped = weights.reshape(len(weights), *self._mixes.shape[:2], -1, 1)
        return Compression(self.basis, (self._mixes @ shaped)[..., 0])
