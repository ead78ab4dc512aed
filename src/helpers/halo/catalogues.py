"""Catalogues of halo stars, as the rows of a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from helpers.dynamics.units import Array
from helpers.halo.halodance import HaloDance
from helpers.halo.summaries.scores import StarModel


@dataclass(frozen=True)
class Catalogues:
    """A maker for `Run.dataset`. Each row is one galaxy's ``theta``, and its ``stars`` (6, n) in kpc and km/s."""

    #: `Exact`, a `FieldLikelihood`, `HaloDance`, or anything else with their ``draw``.
    source: StarModel | HaloDance
    #: A `Galaxy.theta` for each catalogue.
    theta: Array
    #: In each catalogue.
    n_stars: int
    #: With its index, these whole numbers set each catalogue's stars.
    seed: Sequence[int]

    def __call__(self, _split: str, index: int) -> dict[str, Array]:
        """The row at an ``index``, whatever its split is called."""
        theta, rng = self.theta[index], np.random.default_rng([*self.seed, index])
        return {"theta": theta, "stars": self.source.draw(theta, self.n_stars, rng)}
