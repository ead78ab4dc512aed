"""From true stars to what a survey measures: a selection, any nuisances, and errors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, ClassVar

import astropy.units as u
import numpy as np
from astropy.table import MaskedColumn, Table

from helpers.dynamics.units import Array
from helpers.records import Recorded
from helpers.survey import photometry, random_samples
from helpers.survey.nuisances import Nuisances
from helpers.survey.stars import COLUMNS, DISTANCE, PHI1, PHI2, PM1, PM2, UNITS, VR, Patch, Sample

_QUANTILES = 4096


@dataclass(frozen=True)
class SurveyModel(Recorded, ABC):
    """What every kind of survey does. Its methods take true stars (6, n), in the window and in random order.

    A subclass also has ``columns``, the observables that it may measure.
    """

    if TYPE_CHECKING:

        @property
        def columns(self) -> tuple[str, ...]: ...

    #: Labels its tables and its estimator, and seeds its noise in a `Campaign`.
    name: str
    _: KW_ONLY
    #: What is added to the true stars before they are measured; None takes the model for exact.
    nuisances: Nuisances | None = None

    @abstractmethod
    def samples(self, stars: Array, patch: Patch, rng: np.random.Generator, draws: int = 1) -> list[Sample]:
        """Observe ``stars`` in a ``patch``, such as a `Stream`, ``draws`` times, with noise from ``rng``."""

    @abstractmethod
    def table(self, sample: Sample) -> Table:
        """A ``sample`` of one draw, as a catalogue with units."""


def _north(stars: Array, patch: Patch) -> Array:
    """The unit vector towards the ICRS pole at each star, along phi1 and phi2."""
    phi1, phi2 = np.radians(stars[[PHI1, PHI2]])
    x, y, z = (row[2] for row in patch.rotation)
    cos, sin = np.cos(phi1), np.sin(phi1)
    north = np.array([y * cos - x * sin, z * np.cos(phi2) - (x * cos + y * sin) * np.sin(phi2)])
    return north / np.sqrt(north[0] ** 2 + north[1] ** 2)


@lru_cache(maxsize=32)
def _error_table(r_limit: float, gaia_scale: float, spectrograph: str | None, distance_modulus: float) -> Array:
    g, r = photometry.magnitudes((np.arange(_QUANTILES) + 0.5) / _QUANTILES, r_limit, distance_modulus)
    vr = photometry.SPECTROGRAPHS[spectrograph](g, r) if spectrograph else np.zeros_like(r)
    return np.array([g, r, *gaia_scale * photometry.gaia_dr3_errors(g, r), vr], np.float32)


@dataclass(frozen=True)
class Survey(SurveyModel):
    """One sample of stars, and its errors. For a footprint or a completeness, subclass it and override `select`."""

    #: What is measured.
    columns: tuple[str, ...] = COLUMNS
    #: The sample's size; None keeps every star in the window.
    n_stars: int | None = None
    #: The faintest r magnitude; None gives the stars no magnitudes and no errors.
    r_limit: float | None = None
    #: As a share of the distance.
    distance_error: float = 0.0
    #: Proper-motion errors, as a multiple of Gaia DR3's.
    gaia_scale: float = 0.0
    #: "S5", "4MOST", or None for exact velocities.
    spectrograph: str | None = None

    def __post_init__(self) -> None:
        if not {"phi1", "phi2"} <= set(self.columns) <= set(COLUMNS):
            raise ValueError(f"{self.name}: columns must have phi1 and phi2, and be among {', '.join(COLUMNS)}")
        object.__setattr__(self, "columns", tuple(name for name in COLUMNS if name in self.columns))
        if self.n_stars is not None and self.n_stars < 1:
            raise ValueError(f"{self.name}: n_stars must be positive, not {self.n_stars}")
        if self.spectrograph not in (None, *photometry.SPECTROGRAPHS):
            raise ValueError(f"{self.name}: spectrograph must be one of {', '.join(photometry.SPECTROGRAPHS)}")
        if self.noisy_columns and self.r_limit is None:
            raise ValueError(f"{self.name}: a survey with errors needs an r_limit")

    @property
    def noisy_columns(self) -> tuple[str, ...]:
        """Those that have errors."""
        noise = {"distance": self.distance_error, "pm1": self.gaia_scale, "pm2": self.gaia_scale}
        return tuple(name for name in self.columns if noise.get(name) or (name == "vr" and self.spectrograph))

    def errors(self, distance_modulus: float) -> Array:
        """Rows of g, r, and the errors in pmra, pmdec (mas/yr) and vr (km/s), at even quantiles of its stars.

        Args:
            distance_modulus: The stars', mag.
        """
        if self.r_limit is None:
            raise ValueError(f"{self.name} has no r_limit, and so no magnitudes")
        return _error_table(self.r_limit, self.gaia_scale, self.spectrograph, distance_modulus)

    def select(self, stars: Array, patch: Patch, rng: np.random.Generator) -> Array:
        """Those of the true ``stars`` (6, n) in the ``patch`` that can be seen, in their order: here, all.

        A subclass takes any randomness from ``rng``. The sample is the first `n_stars` of them.
        """
        return stars

    def measure(self, stars: Array, patch: Patch, rng: np.random.Generator) -> Sample:
        """Give true ``stars`` (6, n) in the ``patch`` magnitudes, from ``rng``, and the errors that follow."""
        if self.r_limit is None:
            return Sample(stars)
        n = stars.shape[1]
        drawn = self.errors(patch.distance_modulus).take(rng.integers(_QUANTILES, size=n), axis=1)
        if not self.noisy_columns:
            return Sample(stars, magnitudes=drawn[:2])
        _, _, ra_error, dec_error, vr_error = drawn
        values, errors, noise = stars.copy(), np.zeros_like(stars), rng.standard_normal((4, n), np.float32)

        values[DISTANCE] *= 1 + self.distance_error * noise[0]
        # From the measured distance: an error quoted from the true one would give it away.
        errors[DISTANCE] = self.distance_error * np.abs(values[DISTANCE])
        values[VR] += vr_error * noise[1]
        errors[VR] = vr_error

        # Gaia's errors are independent along RA and Dec, and so correlated in the stream's frame.
        north = _north(stars, patch)
        by_dec, by_ra = north * dec_error, np.array([north[1], -north[0]]) * ra_error
        values[[PM1, PM2]] += by_dec * noise[2] + by_ra * noise[3]
        errors[[PM1, PM2]] = np.sqrt(by_dec**2 + by_ra**2)
        correlation = (by_dec[0] * by_dec[1] + by_ra[0] * by_ra[1]) / np.maximum(errors[PM1] * errors[PM2], 1e-30)
        return Sample(values, errors, drawn[:2], correlation)

    def samples(self, stars: Array, patch: Patch, rng: np.random.Generator, draws: int = 1) -> list[Sample]:
        """One `Sample` of ``stars`` in the ``patch``, from ``rng``. Its ``draws`` share no star while any are left."""
        stars = self.select(stars, patch, rng)
        if not (available := stars.shape[1]):
            raise ValueError(f"{self.name} sees no star with phi1 from {patch.window[0]:g} to {patch.window[1]:g} deg")
        if self.n_stars is not None or draws > 1:
            order = np.arange(draws * min(self.n_stars or available, available)) % available
            # Spectra are taken from the other end, so that a spectroscopic and a photometric sample are independent.
            stars = stars.take(available - 1 - order if self.spectrograph else order, axis=1)
        if self.nuisances:
            stars = np.hstack([self.nuisances.spoil(each, patch, rng) for each in np.split(stars, draws, axis=1)])
        return [self.measure(stars, patch, rng)._replace(draws=draws)]

    def table(self, sample: Sample) -> Table:
        """A ``sample``'s `columns`, an ``<name>_error`` for each noisy one, and g and r if there is an `r_limit`."""
        columns = {name: sample.values[COLUMNS.index(name)] << UNITS[name] for name in self.columns}
        for name in self.noisy_columns:
            columns[f"{name}_error"] = sample.uncertainties[COLUMNS.index(name)] << UNITS[name]
        if {"pm1", "pm2"} <= set(self.noisy_columns):
            columns["pm1_pm2_corr"] = sample.pm_correlation
        if sample.magnitudes is not None:
            columns["g"], columns["r"] = sample.magnitudes.astype(float) << u.mag
        return Table(columns, copy=False)


@dataclass(frozen=True)
class RandomSurvey(SurveyModel):
    """A new size, footprint, errors and missing values for each sample. An estimator trained on it takes any."""

    #: It may measure any of them.
    columns: ClassVar[tuple[str, ...]] = COLUMNS
    #: The smallest and the largest sample that its estimator takes.
    SIZES: ClassVar[tuple[int, int]] = (30, 10_000)

    #: Sizes are log-uniform from about this up to all the stars.
    fewest: int = SIZES[0]

    def sample(self, stars: Array, patch: Patch, rng: np.random.Generator) -> Sample:
        """One draw of ``stars`` in the ``patch``, from ``rng``. A value that was not measured is NaN."""
        chosen = random_samples.choose(stars, *patch.window, self.fewest, rng)
        chosen = self.nuisances.spoil(chosen, patch, rng) if self.nuisances else chosen
        return Sample(*random_samples.degrade(chosen, *patch.window, rng))

    def samples(self, stars: Array, patch: Patch, rng: np.random.Generator, draws: int = 1) -> list[Sample]:
        """A `sample` of ``stars`` in the ``patch``, from ``rng``, for each of the ``draws``."""
        return [self.sample(stars, patch, rng) for _ in range(draws)]

    def table(self, sample: Sample) -> Table:
        """A ``sample``'s observables and errors, masked where they were not measured."""
        table, missing = Table(list(sample.values[:DISTANCE]), names=COLUMNS[:DISTANCE]), np.isnan(sample.values)
        for suffix, rows in (("", sample.values), ("_error", sample.uncertainties)):
            for row, name in list(enumerate(COLUMNS))[DISTANCE:]:
                table[name + suffix] = MaskedColumn(rows[row], mask=missing[row])
        for column in table.itercols():
            column.unit = UNITS[column.name.removesuffix("_error")]
        return table


def measure_apart(stars: Array, surveys: Sequence[Survey], patch: Patch, rng: np.random.Generator) -> list[Sample]:
    """A sample for each survey, with no star in common. The last go short if the stars run out.

    Args:
        stars: True ones (6, n), in the window and in random order.
        surveys: Each takes its `n_stars` of those that the earlier ones left.
        patch: Where they are, such as a `Stream`.
        rng: For the noise.
    """
    samples = []
    for survey in surveys:
        visible = survey.select(stars, patch, rng)
        chosen = np.ascontiguousarray(visible[:, : survey.n_stars])
        stars = stars[:, chosen.shape[1] :] if visible is stars else stars[:, ~np.isin(stars[PHI1], chosen[PHI1])]
        chosen = survey.nuisances.spoil(chosen, patch, rng) if survey.nuisances else chosen
        samples.append(survey.measure(chosen, patch, rng))
    return samples


def merge(samples: Sequence[Sample], surveys: Sequence[Survey]) -> Sample:
    """The ``samples`` of several ``surveys`` as one, with NaN for what each did not measure."""
    values = []
    for sample, survey in zip(samples, surveys, strict=True):
        values.append(np.where(np.isin(COLUMNS, survey.columns)[:, None], sample.values, np.nan))
        if survey.gaia_scale and sample.magnitudes is not None:
            values[-1][PM1 : PM2 + 1, sample.magnitudes[1] > photometry.GAIA_LIMIT] = np.nan
    return Sample(np.hstack(values), np.hstack([sample.uncertainties for sample in samples]))
