"""Trained networks, with all that it takes to turn a table of stars into a posterior."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.inference.dataset import Dataset
from helpers.inference.diagnostics import Report, evaluate
from helpers.inference.posterior import Density, NetworkDensity
from helpers.inference.product import Product
from helpers.records import Saved
from helpers.stream import estimator_file
from helpers.stream.aimed_simulations import LookAlikes, Part
from helpers.stream.campaign import Observer
from helpers.stream.model.simulator import model_of
from helpers.stream.model.streams import Stream
from helpers.stream.posterior import Posterior, require_site
from helpers.stream.prior import Prior
from helpers.stream.scenarios import SCENARIOS
from helpers.stream.survey_network import SurveyNetwork
from helpers.survey.models import Survey


@dataclass(frozen=True)
class Estimator(Saved):
    """Turns one scenario's observations into posteriors. `load_estimator` opens one, and `train` makes one."""

    FILE = "estimator.safetensors"

    #: The stream that it was trained on, in its Galaxy.
    model: Stream
    #: What its impacts were drawn from.
    prior: Prior
    #: A `SurveyNetwork` for each of the scenario's surveys.
    members: tuple[SurveyNetwork, ...]
    #: What the product of several members' posteriors is tempered by; at 1 it is the paper's Eq. 5.1.
    power: float = 1.0
    #: That product's 68% coverage on validation streams at each power tried, as (power, coverage) pairs.
    tempering: tuple[tuple[float, float], ...] = ()

    def posterior(self, seen: Table) -> Posterior:
        """The posterior of the impact.

        Args:
            seen: A table like those of `observe`. ``flexible`` and ``real_stream`` also take those of `read_catalog`:
                any columns, with blanks and errors.

        Raises:
            ValueError: If its simulations could not have made the table: another survey or stream, far more or fewer
                stars, a track far from any of theirs, or more scatter than an impact gives. The message says which.
        """
        if not isinstance(seen, Table):
            raise TypeError(f"expected an astropy Table, not {type(seen).__name__}")
        self._check_origin(seen)
        parts = [
            Part(member.survey, member.features, *member.summarise(self._rows_for(member, seen), self.model))
            for member in self.members
        ]
        for member, part in zip(self.members, parts, strict=True):
            member.check_scatter(part.sample, part.features, self.model, self.prior)
        fixed = all(isinstance(member.survey, Survey) for member in self.members)
        look_alikes = LookAlikes(self.model, self.prior, parts, self.density) if fixed else None
        return Posterior(self.density(*(part.features for part in parts)), self.model, look_alikes)

    def _check_origin(self, seen: Table) -> None:
        """A simulated table says what made it."""
        made_by = model_of(seen, default=self.model)
        ours, theirs, inferred = self.model.as_fields(), made_by.as_fields(), ("impact_time", "impact_azimuth")
        hits = json.loads(seen.meta.get("HITS", "[]"))
        try:
            if different := [name for name in ours if ours[name] != theirs.get(name) and name not in inferred]:
                raise ValueError(
                    f"these stars were simulated from another stream: its {', '.join(different)} is not the estimator's"
                )
            if len(hits) > 1:
                raise ValueError(f"these stars had {len(hits)} impacts, and the estimator is for one")
            # A table from before release 0.4 lists no impacts.
            for hit in hits if "HITS" in seen.meta else [{}] * ("STREAM" in seen.meta):
                require_site(self.prior, self.model, made_by, **hit)
        except ValueError as error:
            raise ValueError(f"{error}. To see what a wrong model makes of them, clear their meta") from None

    def _rows_for(self, member: SurveyNetwork, seen: Table) -> Table:
        if not isinstance(member.survey, Survey):
            return seen
        labels, known = np.asarray(seen["survey"] if "survey" in seen.columns else [], str), [*SCENARIOS]
        if np.isin(labels, known + [each.survey.name for each in self.members]).any():  # else it is the user's own
            return seen[labels == member.survey.name]
        if len(self.members) > 1:
            names = " or ".join(repr(member.survey.name) for member in self.members)
            raise ValueError(f"the table has no column 'survey' that says whether each star is from {names}")
        return seen

    def density(self, *features: Array, rough: bool = False) -> Density:
        """The posterior on plain arrays, with none of `posterior`'s checks.

        Args:
            *features: Each member's, of shape (bins, channels).
            rough: Whether a product of several may give few independent samples, to save time.
        """
        factors = [
            NetworkDensity(member.network, each, self.prior)
            for member, each in zip(self.members, features, strict=True)
        ]
        return factors[0] if len(factors) == 1 else Product(factors, self.power, rough)

    def read(self, *datasets: Dataset, split: str = "test") -> tuple[Array, list[Array]]:
        """The truths (n, d) of a ``split`` of the ``datasets``, one for each member, and each member's features."""
        if len(datasets) != len(self.members):
            raise ValueError(f"give {len(self.members)} datasets, one for each of the estimator's surveys")
        truths = datasets[0].read(split, "theta")
        for member, dataset in zip(self.members, datasets, strict=True):
            if isinstance(maker := dataset.maker, Observer) and maker.features != member.features:
                raise ValueError(f"the dataset of {maker.survey.name} has other features than {member.survey.name}'s")
            if truths.shape[1] != len(self.prior.low) or not np.array_equal(dataset.read(split, "theta"), truths):
                raise ValueError("the datasets must be of the same streams, with the estimator's parameters")
        return truths, [dataset.read(split, "features")[:, 0] for dataset in datasets]

    def evaluate(self, *datasets: Dataset, split: str = "test", n_samples: int = 200, seed: int = 0) -> Report:
        """Set its posteriors against the truth, with `inference.evaluate`.

        Args:
            *datasets: One for each member, of the same streams.
            split: Which of their splits to test on.
            n_samples: How many to draw from each posterior.
            seed: Sets those draws.
        """
        truths, features = self.read(*datasets, split=split)
        posteriors = (self.density(*each, rough=True) for each in zip(*features, strict=True))
        return evaluate(posteriors, truths, n_samples, seed)

    def refuses(self, *datasets: Dataset, split: str = "test") -> Array:
        """For each stream in a ``split`` of the ``datasets``, whether its size or its features would be refused."""
        found = [
            [
                bool(member.problems(*each, self.model))
                for each in zip(features, dataset.read(split, "n_stars"), strict=True)
            ]
            for member, dataset, features in zip(
                self.members, datasets, self.read(*datasets, split=split)[1], strict=True
            )
        ]
        return np.asarray(np.any(found, axis=0))

    def save(self, path: str | Path) -> None:
        """Write one safetensors file at ``path``, which describes itself."""
        estimator_file.write(path, self.model, self.prior, self.members, self.power, self.tempering)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """What `save` wrote at ``path``, in this release or any earlier one."""
        return cls(*estimator_file.read(path))
