"""From a table of any members, with any holes, to the sample that a `RandomSurvey`'s estimator reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from astropy.table import Table
from scipy.ndimage import median_filter
from scipy.special import ndtri

from helpers.dynamics.units import Array
from helpers.stream.features.offsets import Offsets
from helpers.stream.model.streams import Stream
from helpers.survey.nuisances import Nuisances
from helpers.survey.stars import COLUMNS, DISTANCE, PHI1, PM1, PM2, UNITS, Sample, inside_window
from helpers.survey.tables import read_columns, read_observables

_NEIGHBOURS = 9  # in a running median
_FEWEST_FOR_SCATTER = 5
# A stray is so many times farther from its neighbours than an interloper, and than its error and their scatter.
_STRAY_INTERLOPERS, _STRAY_SIGMAS = 4.0, 10.0


class Members(NamedTuple):
    """What `read_members` made of a table."""

    #: The stars that are used, with NaN for what was not measured.
    sample: Sample
    #: Where each star of the sample is in the table.
    rows: Array
    #: For each thing that was done to some of the table's stars, in words, where they are in it.
    changes: dict[str, Array]


def offsets_from_track(values: Array, model: Stream) -> Array:
    """The observables but phi1, less the unperturbed stream's at each star's phi1; shape (5, n).

    Args:
        values: The observables (6, n), in the units of `survey.UNITS`.
        model: The stream.
    """
    track = Offsets.of(model)
    return np.array([track.subtract_track(name, values[PHI1], values[k]) for k, name in enumerate(COLUMNS) if k])


def _in_order(phi1: Array, offsets: Array) -> Array:
    """Which stars are measured, along the stream."""
    return np.flatnonzero(np.isfinite(offsets))[phi1[np.isfinite(offsets)].argsort()]


def _scatter(offsets: Array) -> float:
    """A robust deviation, from the differences between neighbours, which a kink hardly touches."""
    return float(np.median(np.abs(np.diff(offsets))) / (np.sqrt(2) * ndtri(0.75)))


def strays(sample: Sample, model: Stream, nuisances: Nuisances) -> Array:
    """Which stars are too far from the rest to be even interlopers."""
    found = np.zeros(sample.values.shape[1], bool)
    phi1, offsets = sample.values[PHI1], offsets_from_track(sample.values, model)
    for offset, error, reach in zip(offsets, sample.uncertainties[1:], nuisances.interloper_scatter, strict=True):
        # A value with a large error, such as 0 +- 300 km/s, says nothing of where its neighbours should be.
        sharp = _in_order(phi1, np.where(error < _STRAY_INTERLOPERS * reach, offset, np.nan))
        if len(sharp) >= _FEWEST_FOR_SCATTER:
            middle = median_filter(offset[sharp], min(_NEIGHBOURS, len(sharp)), mode="mirror")
            expected = np.interp(phi1, phi1[sharp], middle)
            expected[sharp] = middle  # which differs where two stars share a longitude
            usual = np.hypot(_scatter(offset[sharp]), error)
            found |= np.abs(offset - expected) > np.maximum(_STRAY_INTERLOPERS * reach, _STRAY_SIGMAS * usual)
    return found


def _optional(table: Table, name: str, suffix: str = "") -> Array:
    if name + suffix not in table.columns:
        return np.full(len(table), np.nan)
    (values,) = read_columns(table, {name + suffix: UNITS[name]}, blanks=True)
    if suffix and (values < 0).any():
        raise ValueError(f"column {name + suffix!r} has negative values")
    return values


def read_measurements(table: Table) -> tuple[Array, Array]:
    """The observables (6, n) and their errors, with NaN for each that the table lacks."""
    values, errors = read_observables(table, COLUMNS[:DISTANCE]), np.zeros((6, len(table)))
    for row, name in list(enumerate(COLUMNS))[DISTANCE:]:
        values[row], errors[row] = _optional(table, name), _optional(table, name, "_error")
    return values, errors


def settle_errors(
    values: Array, errors: Array, offsets: Array, widths: Sequence[float], exact: bool
) -> dict[str, Array]:
    """Give every value an error or make it NaN, in place. Returns, for each thing that was done, to which stars.

    ``offsets`` (5, n) are from the stream's track, and ``widths`` are its own.
    """
    changes = {}
    for row, name in list(enumerate(COLUMNS))[DISTANCE:]:
        measured, order = np.isfinite(values[row]), _in_order(values[PHI1], offsets[row - 1])
        if np.isnan(errors[row, measured]).all() and exact:
            errors[row] = 0
        elif np.isnan(errors[row, measured]).all() and len(order) >= _FEWEST_FOR_SCATTER:
            errors[row] = error = np.sqrt(max(_scatter(offsets[row - 1, order]) ** 2 - widths[row - 1] ** 2, 0))
            changes[f"{name} has no errors, so its scatter of {error:.2g} {UNITS[name]} stands for them"] = measured
        changes[f"{name} not used: it has no error"] = measured & np.isnan(errors[row])
    missing = np.isnan(values + errors)
    changes["proper motion not used: it has one component"] = missing[PM1] != missing[PM2]
    missing[[PM1, PM2]] = missing[PM1] | missing[PM2]
    values[missing], errors[missing] = np.nan, 0
    return changes


def read_members(table: Table, model: Stream, nuisances: Nuisances | None) -> Members:
    """A table's stars as an estimator for any sample reads them. Blank, masked and NaN cells are missing values.

    A simulated table's column with no errors is exact. Any other's scatter is taken for its error, since to call it
    exact would turn its noise into signal.

    Args:
        table: Such as `read_catalog` gives.
        model: The stream, which has the window.
        nuisances: Those of the estimator's survey. Stars too far out to be their interlopers are left out.
    """
    values, errors = read_measurements(table)
    kept = inside_window(values[PHI1], model)
    changes = {"left out: outside the window in phi1": ~kept}
    values[DISTANCE:, ~kept] = np.nan

    offsets, widths = offsets_from_track(values, model), Offsets.of(model).widths
    changes |= settle_errors(values, errors, offsets, widths, exact="STREAM" in table.meta)
    if nuisances:
        far = np.zeros_like(kept)
        far[kept] = strays(Sample(values[:, kept], errors[:, kept]), model, nuisances)
        changes["left out: far from all the other stars"], kept = far, kept & ~far
    sample = Sample(values.compress(kept, axis=1), errors.compress(kept, axis=1))
    return Members(sample, np.flatnonzero(kept), {why: np.flatnonzero(at) for why, at in changes.items() if at.any()})
