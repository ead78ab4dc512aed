"""Scores: how each star's log density answers to each parameter. Their covariance is its Fisher information."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from helpers.dynamics.units import Array
from helpers.halo.model.galaxy import FIDUCIAL, Galaxy, fields_of
from helpers.halo.model.tracers import Tracers, tracers_of
from helpers.records import Recorded


class StarModel(Protocol):
    """A source of stars whose density is known: the restricted model, or a flow."""

    def draw(self, theta: Array, n: int, rng: np.random.Generator) -> Array: ...

    def log_f(self, stars: Array, theta: Array) -> Array: ...


@dataclass(frozen=True)
class Exact:
    """The book's model, on plain arrays. Stars are (6, n), in kpc and km/s, and ``theta`` is a `Galaxy.theta`."""

    #: Divides the time steps.
    refinement: int = 1
    #: Gives whatever ``theta`` leaves out: the anisotropy if it has four entries, and a subclass's own ways.
    like: Galaxy = FIDUCIAL

    def _tracers(self, theta: Array) -> Tracers:
        return tracers_of(replace(self.like, **fields_of(theta)), self.refinement)

    def draw(self, theta: Array, n: int, rng: np.random.Generator) -> Array:
        """``n`` stars of the galaxy ``theta``, drawn with ``rng``."""
        return self._tracers(theta).draw(n, rng)

    def log_f(self, stars: Array, theta: Array) -> Array:
        """`log_density` of the ``stars`` at ``theta``, up to a term that they share. It is quicker."""
        return self._tracers(theta).log_f(stars)

    def log_density(self, stars: Array, theta: Array) -> Array:
        """Of each of the ``stars`` in the galaxy ``theta``, per kpc^3 and (km/s)^3."""
        return self._tracers(theta).log_density(stars)


@dataclass(frozen=True)
class Scored(Recorded):
    """Stars of one galaxy, and the derivatives of their log densities by its parameters."""

    #: Shape (6, n), in kpc and km/s.
    stars: Array
    #: Shape (d, n), per unit of `Galaxy.theta`. Their mean is zero.
    scores: Array

    @classmethod
    def of(cls, model: StarModel, stars: Array, theta: Array, step: float = 3e-3) -> Self:
        """Score stars by central differences.

        Args:
            model: `Exact`, or a `FieldLikelihood`.
            stars: Shape (6, n), in kpc and km/s.
            theta: Their galaxy's parameters, none of them zero.
            step: As a share of each parameter. The default is long enough for float32 stars.
        """
        shifts = np.diag(step * theta)
        with np.errstate(invalid="ignore"):
            scores = [(model.log_f(stars, theta + h) - model.log_f(stars, theta - h)) / (2 * h.sum()) for h in shifts]
        # A step can unbind about one star in a million.
        return cls(stars, np.array(scores)).where(np.isfinite(np.sum(scores, axis=0)))

    @classmethod
    def draw(cls, model: StarModel, theta: Array, n: int, seed: int | Sequence[int]) -> Self:
        """Draw ``n`` stars from the ``model`` at ``theta`` with a ``seed``, and score them."""
        return cls.of(model, model.draw(theta, n, np.random.default_rng(seed)), theta)

    def fisher(self, n_stars: int) -> Array:
        """The Fisher matrix of a catalogue of ``n_stars``. No summary of it can hold more."""
        return n_stars * np.cov(self.scores)

    def where(self, keep: Array) -> Self:
        """As if only the stars of the mask ``keep`` were ever seen."""
        scores = self.scores[:, keep]
        return replace(self, stars=self.stars[:, keep], scores=scores - scores.mean(axis=1, keepdims=True))
