"""Kinds of sample to test an estimator for any sample on. Other code makes them than makes its training samples."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from helpers.dynamics.units import Array
from helpers.stream.members import strays
from helpers.stream.scenarios import SURVEYS
from helpers.survey.models import RandomSurvey, Survey, measure_apart, merge
from helpers.survey.stars import COLUMNS, DISTANCE, PHI1, PM1, VR, Sample

_MEASUREMENTS = (slice(DISTANCE, PM1), slice(PM1, VR), slice(VR, None))
_TODAY, _FUTURE = SURVEYS["present_6d"], SURVEYS["future_6d"]


@dataclass(frozen=True, kw_only=True)
class SampleKind(RandomSurvey):
    """Random samples with given instruments and sharp-edged fields. Each range is drawn from uniformly.

    With ``nuisances``, any star that is too far out to be an interloper is left out, as `read_members` does.
    """

    #: The range of the number of stars that are followed up.
    n_stars: tuple[int, int]
    #: One of these gives their errors.
    instruments: tuple[Survey, ...] = (_TODAY, _FUTURE)
    #: The range of the number of further stars, which have positions alone.
    n_positions: tuple[int, int] | None = None
    #: The range of the number of fields, each 2 deg long; None covers the window.
    n_fields: tuple[int, int] | None = None
    #: The share of the stars that have a distance, a proper motion or a velocity: one number, or a range for each.
    measured: float | tuple[float, float] = 1.0

    def sample(self, stars: Array, patch: Any, rng: np.random.Generator) -> Sample:
        """One draw of ``stars``, from ``rng``. The ``patch`` must be a `Stream`."""

        def among(ends: tuple[int, int]) -> int:
            return int(rng.integers(ends[0], ends[1] + 1))

        stars = self.nuisances.spoil(stars, patch, rng) if self.nuisances else stars
        instrument = self.instruments[int(rng.random() * len(self.instruments))]
        if self.n_fields:
            centres = rng.uniform(patch.window[0] + 1, patch.window[1] - 1, (among(self.n_fields), 1))
            stars = stars.compress((np.abs(stars[PHI1] - centres) < 1).any(axis=0), axis=1)
        surveys = [replace(instrument, n_stars=among(self.n_stars))]
        if self.n_positions:
            surveys.append(Survey("positions", COLUMNS[:DISTANCE], among(self.n_positions)))
        shares = rng.uniform(*self.measured, 3) if isinstance(self.measured, tuple) else np.full(3, self.measured)
        sample = merge(measure_apart(stars, surveys, patch, rng), surveys)
        for rows, share in zip(_MEASUREMENTS, shares, strict=True):
            sample.values[rows, rng.random(sample.size) > share] = np.nan
        if not self.nuisances:
            return sample
        kept = ~strays(sample, patch, self.nuisances)
        return Sample(sample.values.compress(kept, axis=1), sample.uncertainties.compress(kept, axis=1))


#: The four that the shipped estimators are tested on: "small", "large", "sparse" and "patchy".
SAMPLE_KINDS = (
    SampleKind("small", n_stars=(30, 60), instruments=(_TODAY,)),
    SampleKind("large", n_stars=(300, 1000), instruments=(_FUTURE,), n_positions=(4000, 8000)),
    SampleKind("sparse", n_stars=(150, 600), measured=(0.05, 0.3)),
    SampleKind("patchy", n_stars=(100, 400), n_fields=(4, 8), measured=0.7),
)
