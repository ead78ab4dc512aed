"""The sampler's points as tables of impacts, with what follows from each."""

import astropy.coordinates as coord
import astropy.units as u
import numpy as np
from astropy.table import Table
from scipy import ndimage

from helpers.dynamics.units import GYR, MYR, Array
from helpers.stream.fitting.comparison import Comparison
from helpers.stream.fitting.coordinates import PLACE, TIME
from helpers.stream.fitting.flybys import OLDEST
from helpers.stream.fitting.freedom import NODES
from helpers.stream.fitting.templates import phi1_at
from helpers.stream.model.galaxy import carry
from helpers.stream.model.impact import UNITS, Impact, encounter
from helpers.stream.model.sites import azimuths_of, encounter_axes
from helpers.survey.frames import SUN

_CELLS, _VALLEY = (80, 24), 0.02  # in time and in place; and the share of the highest peak that parts two modes


def impacts(comparison: Comparison, points: Array, log_ratios: Array) -> Table:
    hits = comparison.impacts(points)
    units = UNITS | {"impact_time": u.Gyr, "impact_phi1": u.deg, "kick": u.km / u.s, "log_ratio": None}
    phi1 = phi1_at(hits[:, PLACE], comparison.candidates[0].model)
    return Table([*hits.T[:PLACE], phi1, comparison.prior.kicks(hits), log_ratios], names=list(units), units=units)


def _azimuths_and_places(comparison: Comparison, points: Array) -> Array:
    """(n, 4): each one's azimuth from the progenitor, and where its subhalo is today."""
    found, candidates = np.empty((len(points), 4)), comparison.choices(points)[0]
    for k in np.unique(candidates):
        (model, _, history, _), hits = comparison.candidates[k], comparison.hits(points[candidates == k])
        sites, progenitors = history.states(model.galaxy, hits[:, TIME], hits[:, PLACE])
        met = zip(hits, sites, encounter_axes(sites[:, :3], progenitors), strict=True)
        starts = np.array([encounter(Impact(*hit[:TIME]), site, axes, hit[TIME]).state for hit, site, axes in met])
        today = carry(model.galaxy, starts, -hits[:, TIME] * GYR, 0.0, MYR)
        found[candidates == k] = np.c_[azimuths_of(sites, progenitors), today[:, :3]]
    return found


def modes(times: Array, places: Array) -> Array:
    """Which island in time and in place each sample is on, counted from the one that has the most."""
    cells = tuple(
        (each * count).astype(int).clip(0, count - 1)
        for each, count in zip((times / OLDEST, places / (NODES - 1)), _CELLS, strict=True)
    )
    counts = np.zeros(_CELLS)
    np.add.at(counts, cells, 1)
    density = ndimage.gaussian_filter(counts, 0.7)
    islands = ndimage.label(density > _VALLEY * density.max())[0]
    nearest = ndimage.distance_transform_edt(islands == 0, return_distances=False, return_indices=True)
    labels = islands[*nearest][cells]
    return (-np.bincount(labels)).argsort(kind="stable").argsort()[labels] + 1


def samples(comparison: Comparison, points: Array, log_ratios: Array, mode: Array) -> Table:
    table, (azimuths, *position) = impacts(comparison, points, log_ratios), _azimuths_and_places(comparison, points).T
    today = SUN.frame().realize_frame(coord.CartesianRepresentation(position * u.kpc)).transform_to(coord.ICRS())
    table["impact_azimuth"], table["mode"] = azimuths * u.deg, mode
    table["subhalo_ra"], table["subhalo_dec"] = today.ra.deg * u.deg, today.dec.deg * u.deg
    table["subhalo_distance"] = today.distance.kpc * u.kpc
    return table
