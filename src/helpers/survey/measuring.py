"""From a stream's true stars to what a survey measures: a window, a sample, magnitudes and errors."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from helpers.dynamics.units import Array
from helpers.stream.model.streams import Stream
from helpers.stream.scenarios import Survey
from helpers.survey import nuisances, photometry, random_samples
from helpers.survey.stars import COLUMNS, DISTANCE, PHI1, PHI2, PM1, PM2, VR, Sample

_QUANTILES = 4096


@lru_cache(maxsize=32)
def error_table(survey: Survey, distance_modulus: float) -> Array:
    """Rows of g, r, and the errors in pmra, pmdec and vr, at even quantiles of the survey's stars."""
    assert survey.r_limit is not None
    g, r = photometry.magnitudes((np.arange(_QUANTILES) + 0.5) / _QUANTILES, survey.r_limit, distance_modulus)
    vr = photometry.SPECTROGRAPHS[survey.spectrograph](g, r) if survey.spectrograph else np.zeros_like(r)
    return np.array([g, r, *survey.gaia_scale * photometry.gaia_dr3_errors(g, r), vr], np.float32)


def _north(stars: Array, model: Stream) -> Array:
    """The unit vector towards the ICRS pole at each star, along phi1 and phi2."""
    phi1, phi2 = np.radians(stars[[PHI1, PHI2]])
    x, y, z = (row[2] for row in model.rotation)
    cos, sin = np.cos(phi1), np.sin(phi1)
    north = np.array([y * cos - x * sin, z * np.cos(phi2) - (x * cos + y * sin) * np.sin(phi2)])
    return north / np.sqrt(north[0] ** 2 + north[1] ** 2)


def measure(stars: Array, survey: Survey, model: Stream, rng: np.random.Generator) -> Sample:
    """Give true ``stars`` (6, n) magnitudes, at random, and the errors that follow from them."""
    if survey.r_limit is None:
        return Sample(stars)
    n = stars.shape[1]
    drawn = error_table(survey, model.distance_modulus).take(rng.integers(_QUANTILES, size=n), axis=1)
    if not survey.noisy_columns:
        return Sample(stars, magnitudes=drawn[:2])
    _, _, ra_error, dec_error, vr_error = drawn
    values, errors, noise = stars.copy(), np.zeros_like(stars), rng.standard_normal((4, n), np.float32)

    values[DISTANCE] *= 1 + survey.distance_error * noise[0]
    # From the measured distance: an error quoted from the true one would give it away.
    errors[DISTANCE] = survey.distance_error * np.abs(values[DISTANCE])
    values[VR] += vr_error * noise[1]
    errors[VR] = vr_error

    # Gaia's errors are independent along RA and Dec, and so correlated in the stream's frame.
    north = _north(stars, model)
    by_dec, by_ra = north * dec_error, np.array([north[1], -north[0]]) * ra_error
    values[[PM1, PM2]] += by_dec * noise[2] + by_ra * noise[3]
    errors[[PM1, PM2]] = np.sqrt(by_dec**2 + by_ra**2)
    correlation = (by_dec[0] * by_dec[1] + by_ra[0] * by_ra[1]) / np.maximum(errors[PM1] * errors[PM2], 1e-30)
    return Sample(values, errors, drawn[:2], correlation)


def select(shuffled: Array, survey: Survey, draws: int = 1) -> Array:
    """``draws`` samples end to end, from stars in random order. They share no star while there are enough."""
    available = shuffled.shape[1]
    if survey.n_stars is None and draws == 1:
        return shuffled
    order = np.arange(draws * min(survey.n_stars or available, available)) % available
    # Spectra are taken from the other end, so that a spectroscopic and a photometric sample are independent.
    return shuffled.take(available - 1 - order if survey.spectrograph else order, axis=1)


def measure_apart(shuffled: Array, surveys: Sequence[Survey], model: Stream, rng: np.random.Generator) -> list[Sample]:
    """A sample for each survey, with no star in common. The last go short if the stars run out."""
    ends = np.cumsum([survey.n_stars or shuffled.shape[1] for survey in surveys])
    parts = np.split(shuffled, ends, axis=1)
    return [measure(np.ascontiguousarray(part), each, model, rng) for part, each in zip(parts, surveys, strict=False)]


def merge(samples: Sequence[Sample], surveys: Sequence[Survey]) -> Sample:
    """Several surveys' samples as one varied sample."""
    values, errors = [], []
    for sample, survey in zip(samples, surveys, strict=True):
        values.append(np.where(np.isin(COLUMNS, survey.columns)[:, None], sample.values, np.nan))
        errors.append(np.zeros_like(sample.values) if sample.errors is None else sample.errors)
        if survey.gaia_scale and sample.magnitudes is not None:
            values[-1][PM1 : PM2 + 1, sample.magnitudes[1] > photometry.GAIA_LIMIT] = np.nan
    return Sample(np.hstack(values), np.hstack(errors))


def draw_varied(
    stars: Array, survey: Survey, model: Stream, rng: np.random.Generator, fewest: int = random_samples.FEWEST
) -> Sample:
    """One of a varied survey's samples, of about ``fewest`` or more of the true ``stars`` in the window."""
    chosen = random_samples.choose(stars, *model.window, fewest, rng)
    if survey.realistic:
        chosen = nuisances.spoil(chosen, *model.window, rng)
    return Sample(*random_samples.degrade(chosen, *model.window, rng))
