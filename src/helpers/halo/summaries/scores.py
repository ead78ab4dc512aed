"""Scores: how each star's log density answers to each parameter. Their covariance is its Fisher information."""

from typing import NamedTuple, Protocol

import numpy as np

from helpers.dynamics.units import Array
from helpers.halo.model.galaxy import Galaxy
from helpers.halo.model.tracers import tracers_of


class StarModel(Protocol):
    """A source of stars whose density is known: the restricted model, or a flow."""

    def draw(self, theta: Array, n: int, rng: np.random.Generator) -> Array: ...

    def log_f(self, stars: Array, theta: Array) -> Array:
        """Each star's log density, up to a term that is the same for all of them."""

    def log_density(self, stars: Array, theta: Array) -> Array: ...


class Exact(NamedTuple):
    """The restricted model. ``refinement`` divides its time steps."""

    refinement: int = 1

    def draw(self, theta: Array, n: int, rng: np.random.Generator) -> Array:
        return tracers_of(Galaxy.from_theta(theta), self.refinement).draw(n, rng)

    def log_f(self, stars: Array, theta: Array) -> Array:
        return tracers_of(Galaxy.from_theta(theta), self.refinement).log_f(stars)

    def log_density(self, stars: Array, theta: Array) -> Array:
        return tracers_of(Galaxy.from_theta(theta), self.refinement).log_density(stars)


class Scored(NamedTuple):
    """Stars (6, n) and their scores (d, n), whose mean is zero."""

    stars: Array
    scores: Array

    def fisher(self, n_stars: int) -> Array:
        """Of a catalogue of that size: no summary of it can hold more."""
        return n_stars * np.cov(self.scores)

    def where(self, keep: Array) -> Scored:
        """As if only these stars were ever seen."""
        return Scored(self.stars[:, keep], self.scores[:, keep] - self.scores[:, keep].mean(axis=1, keepdims=True))


def score(model: StarModel, stars: Array, theta: Array, step: float = 3e-3) -> Scored:
    """By central differences of ``step`` times each parameter. The default is long enough for float32 stars."""
    shifts = np.diag(step * theta)
    with np.errstate(invalid="ignore"):
        scores = [(model.log_f(stars, theta + h) - model.log_f(stars, theta - h)) / (2 * h.sum()) for h in shifts]
    # A step can unbind about one star in a million.
    return Scored(stars, np.array(scores)).where(np.isfinite(np.sum(scores, axis=0)))
