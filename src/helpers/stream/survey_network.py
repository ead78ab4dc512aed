"""One survey's share of an estimator: reading its stars, and refusing those that it cannot take."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.inference.networks.architecture import Architecture
from helpers.inference.networks.conditional import Network
from helpers.inference.posterior import NetworkDensity
from helpers.inference.training.loop import History
from helpers.records import to_record
from helpers.stream.checks import scatter
from helpers.stream.checks.guard import Guard
from helpers.stream.features.offsets import Features, Offsets
from helpers.stream.members import read_members
from helpers.stream.model.streams import AAU, Stream
from helpers.stream.observing import read_sample, surveys_in
from helpers.stream.prior import Prior
from helpers.survey.models import Survey, merge
from helpers.survey.stars import Sample

_SIZE_TOLERANCE = 1.25
# Nats of validation gain. A network that has learnt less claims little, and its streams would miss any sample.
_TRAINED = 3.0


def _for_real_stars(model: Stream) -> str:
    return 'use make infer, or load_estimator("real_stream")' if model == AAU else "train on a survey with Nuisances"


@dataclass(frozen=True)
class SurveyNetwork:
    """One survey's network."""

    #: What it was trained to read.
    survey: Any
    #: What it makes of a sample.
    features: Features
    #: The network's design.
    architecture: Architecture
    #: The trained torch module.
    network: Network
    #: The smallest and the largest sample that it was trained on.
    sample_sizes: tuple[int, int]
    #: Lists with an entry for each check: ``step``, ``seconds``, and the ``training`` and ``validation`` gains.
    history: History
    #: The recipe and the cost of its training, for the record.
    provenance: dict[str, Any]
    #: What refuses features that are unlike the simulations'. Only `Offsets` have one.
    guard: Guard | None = None

    @property
    def _fixed(self) -> bool:
        return isinstance(self.survey, Survey)

    def problems(self, features: Array, size: int, model: Stream) -> list[str]:
        """Each sign that its simulations of ``model`` could not have made these ``features``, or this ``size``."""
        fewest, most = self.sample_sizes
        if not fewest / _SIZE_TOLERANCE <= size <= most * _SIZE_TOLERANCE:
            trained = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
            advice = "; keep the best measured, and a random share of the rest" * (size > most and not self._fixed)
            return [f"{size:,} stars are in its window, but it was trained on {trained}{advice}"]
        if not (self.guard and isinstance(self.features, Offsets)):
            return []
        anchored = self.features.anchored(features, self.survey, model)
        return self.guard.problems(self.features.guarded(features), self.survey.columns[1:], anchored)

    def check_scatter(self, sample: Sample, features: Array, model: Stream, prior: Prior) -> None:
        """Refuse a ``sample`` with these ``features`` if no impact of the ``prior`` heats the ``model`` so."""
        if self.survey.nuisances or max(self.history["validation"]) < _TRAINED:
            return
        sample = merge([sample], [self.survey]) if self._fixed else sample
        if names := scatter.unexplained(sample, NetworkDensity(self.network, features, prior), model, prior):
            raise ValueError(
                f"these stars are unlike the simulations of the {self.survey.name} estimator, which takes the model's "
                f"stream for exact: they stray from it in {', '.join(names)}, and not as any simulated impact makes "
                "them. For a stream that is wider, hotter or differently bent, as real ones are, "
                + _for_real_stars(model)
            )

    def _read(self, seen: Table, model: Stream) -> Sample:
        if not self._fixed:
            return read_members(seen, model, self.survey.nuisances).sample
        sample = read_sample(seen, self.survey, model)
        # Fewer columns of the same survey will do, but other errors would make the posterior's width wrong.
        makers, own = surveys_in(seen), to_record(self.survey)
        if makers and not any(maker | {"name": own["name"], "columns": own["columns"]} == own for maker in makers):
            names = " and ".join(maker["name"] for maker in makers)
            raise ValueError(f"these stars were observed as {names}, but the estimator is for {self.survey.name}")
        return sample

    def summarise(self, seen: Table, model: Stream) -> tuple[Sample, Array]:
        """The stars of the table ``seen`` that are in the ``model``'s window, and their features."""
        sample = self._read(seen, model)
        size = sample.values.shape[1]
        features = self.features(sample, self.survey)[0] if size else np.empty(0)
        if problems := self.problems(features, size, model):
            advice = "" if self.survey.nuisances else f"\nFor real stars, {_for_real_stars(model)}."
            raise ValueError(
                f"these stars are unlike the simulations of the {self.survey.name} estimator, whose window is phi1 "
                f"from {model.window[0]:g} to {model.window[1]:g} deg:"
                + "".join(f"\n- {each}" for each in problems)
                + advice
            )
        return sample, features
