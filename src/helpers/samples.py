"""What both parts' posteriors share: samples as a table."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from astropy.table import Table

from helpers.inference.posterior import Density
from helpers.inputs import Seed, whole_number

MOST_SAMPLES = 10_000_000


class Limit(NamedTuple):
    """What is known of a parameter whose other side the prior's edge hides."""

    name: str
    #: "<" or ">".
    relation: str
    value: float
    unit: str

    def __str__(self) -> str:
        return f"{self.name} {self.relation} {self.value:.3g} {self.unit}".strip()


class Sampled(ABC):
    #: The posterior on plain arrays, with ``draw(n, rng)`` and ``log_prob(theta)``.
    density: Density

    def __init__(self, density: Density) -> None:
        self.density = density

    @abstractmethod
    def table(self, theta: np.ndarray) -> Table: ...

    def sample(self, n: int, seed: Seed = None) -> Table:
        """``n`` samples, as a table with a column for each parameter, and units. All lie inside the prior.

        ``meta["N_EFF"]`` is the effective number of independent samples behind them. It is at least ``n``,
        unless `stream.fit_known` made the posterior. The same ``seed`` gives the same samples.
        """
        draws = self.density.draw(whole_number("n", n, MOST_SAMPLES), np.random.default_rng(seed))
        table = self.table(draws.theta)
        table.meta["N_EFF"] = draws.effective_size
        return table
