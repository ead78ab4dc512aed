"""One survey's share of an estimator: reading its stars, and refusing those that it cannot take."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.inference.networks.architecture import Architecture
from helpers.inference.networks.conditional import Network
from helpers.inference.posterior import NetworkDensity
from helpers.inference.training.loop import History
from helpers.stream.checks import scatter
from helpers.stream.checks.guard import Guard
from helpers.stream.features.offsets import Features, Offsets
from helpers.stream.members import read_members
from helpers.stream.model.sites import Sites
from helpers.stream.model.streams import Stream
from helpers.stream.observing import read_sample, surveys_in
from helpers.stream.scenarios import Survey
from helpers.survey.measuring import merge
from helpers.survey.stars import Sample

_SIZE_TOLERANCE = 1.25
# Nats of validation gain. A network that has learnt less claims little, and its streams would miss any sample.
_TRAINED = 3.0


@dataclass(frozen=True)
class SurveyNetwork:
    """One survey's network."""

    survey: Survey
    features: Features
    architecture: Architecture
    network: Network
    #: The smallest and the largest sample that it was trained on.
    sample_sizes: tuple[int, int]
    history: History
    #: The recipe and the cost of its training, for the record.
    provenance: dict[str, Any]
    #: The paper's features have none.
    guard: Guard | None = None

    def problems(self, features: Array, size: int, model: Stream) -> list[str]:
        """Each sign that its simulations could not have made a sample of this size, with these features."""
        fewest, most = self.sample_sizes
        if not fewest / _SIZE_TOLERANCE <= size <= most * _SIZE_TOLERANCE:
            trained = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
            advice = "; keep the best measured, and a random share of the rest" * (self.survey.varied and size > most)
            return [f"{size:,} stars are in its window, but it was trained on {trained}{advice}"]
        if not (self.guard and isinstance(self.features, Offsets)):
            return []
        anchored = self.features.anchored(features, self.survey, model)
        return self.guard.problems(self.features.guarded(features), self.survey.columns[1:], anchored)

    def check_scatter(self, sample: Sample, features: Array, sites: Sites) -> None:
        """Refuse a sample that is hotter or farther from the model than an impact can make it."""
        if self.survey.realistic or max(self.history["validation"]) < _TRAINED:
            return
        sample = sample if self.survey.varied else merge([sample], [self.survey])
        if names := scatter.unexplained(sample, NetworkDensity(self.network, features, sites.prior), sites):
            raise ValueError(
                f"these stars are unlike the simulations of the {self.survey.name} estimator, which takes the model's "
                f"stream for exact: they stray from it in {', '.join(names)}, and not as any simulated impact makes "
                "them. For a stream that is wider, hotter or differently bent, as real ones are, use make infer, or "
                'load_estimator("real_stream")'
            )

    def _read(self, seen: Table, model: Stream) -> Sample:
        if self.survey.varied:
            return read_members(seen, model, drop_strays=self.survey.realistic).sample
        sample = read_sample(seen, self.survey, model)
        # Fewer columns of the same survey will do, but other errors would make the posterior's width wrong.
        makers = surveys_in(seen)
        if makers and not any(
            replace(maker, name=self.survey.name, columns=self.survey.columns) == self.survey for maker in makers
        ):
            names = " and ".join(maker.name for maker in makers)
            raise ValueError(f"these stars were observed as {names}, but the estimator is for {self.survey.name}")
        return sample

    def summarise(self, seen: Table, model: Stream) -> tuple[Sample, Array]:
        """The stars in the window, and their features."""
        sample = self._read(seen, model)
        size = sample.values.shape[1]
        features = self.features(sample, self.survey)[0] if size else np.empty(0)
        if problems := self.problems(features, size, model):
            advice = (
                "" if self.survey.realistic else '\nFor real stars, use make infer, or load_estimator("real_stream").'
            )
            raise ValueError(
                f"these stars are unlike the simulations of the {self.survey.name} estimator, whose window is phi1 "
                f"from {model.window[0]:g} to {model.window[1]:g} deg:"
                + "".join(f"\n- {each}" for each in problems)
                + advice
            )
        return sample, features
