"""Stars that a catalogue lists more than once, which would count double."""

import re
from collections.abc import Mapping

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from helpers.dynamics.units import Array
from helpers.survey.catalog.rotations import axes

_ARCSEC = np.radians(1 / 3600)
_SAME_ID_WITHIN = 60 * _ARCSEC
# With no ID, one star's rows are within 2 arcsec. The more stars, the less, so that few pairs are so close by chance.
_SAME_PLACE_WITHIN, _CROWDED = 2 * _ARCSEC, 500
_NEIGHBOURS = 6
_ROUNDED = re.compile(r"[\d.,]+[eE]\+?\d+|\d{15}0{3,4}")  # as spreadsheets and floats leave Gaia's IDs
#: What is taken from one row together, each with the errors that rank the rows.
_MEASUREMENTS = (("distance",), ("pm1", "pm2"), ("vr",), ("g",), ("r",))


def _first_alike(keys: Array) -> Array:
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return first[which]


def first_listing(position: Array, ids: list[str]) -> Array:
    """For each row, the first row of the same star. ``position`` is phi1 and phi2."""
    rows, directions, firsts = np.arange(len(ids)), axes(*position)[0].T, dict[str, int]()
    by_id = np.array([firsts.setdefault(each, row) for row, each in enumerate(ids)], int)
    # An ID that rows far apart share, such as 0 or a survey's name, is none.
    shared = by_id[np.linalg.norm(directions - directions[by_id], axis=1) > _SAME_ID_WITHIN]
    identified = np.array([bool(each) and not _ROUNDED.fullmatch(each) for each in ids], bool) & ~np.isin(by_id, shared)
    by_place = _first_alike(position[0] + 1j * position[1])
    links = [(rows, np.where(identified, by_id, by_place))]
    places = np.unique(by_place)
    if len(unnamed := np.unique(by_place[~identified])):
        reach = _SAME_PLACE_WITHIN * min(1, _CROWDED / len(places))
        near = KDTree(directions[places]).query(directions[unnamed], _NEIGHBOURS, distance_upper_bound=reach)[1]
        found = near < len(places)
        links.append((unnamed[np.nonzero(found)[0]], places[near[found]]))
    ends = np.hstack(links)
    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(len(ids), len(ids)))
    return _first_alike(connected_components(graph, directed=False)[1])


def with_best_measurements(found: Mapping[str, Array], first: Array) -> dict[str, Array]:
    """Each star's first row takes each measurement from whichever of its rows has the smallest error."""
    merged, n_rows = dict(found), len(first)
    for names in (names for names in _MEASUREMENTS if names[0] in found):
        variance = sum(found.get(f"{name}_error", np.zeros(n_rows)) ** 2 for name in names)
        order = np.lexsort([np.nan_to_num(variance, nan=np.inf), np.isnan(sum(found[name] for name in names)), first])
        stars, at = np.unique(first[order], return_index=True)
        source = np.arange(n_rows)
        source[stars] = order[at]
        together = (*names, *(f"{name}_error" for name in names), "_".join([*names, "corr"]))
        merged |= {name: found[name][source] for name in together if name in found}
    return merged
