"""Any stream's members as plain arrays, in the frame and the window that they themselves set."""

from typing import NamedTuple

import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.stream.members import read_measurements
from helpers.stream.model.simulator import model_of
from helpers.stream.model.streams import STREAMS, Stream
from helpers.survey.catalog import names
from helpers.survey.catalog.rotations import in_stream_frame, patch_around
from helpers.survey.stars import COLUMNS, DISTANCE, PHI1, PM1, UNITS, VR, SkyPatch, inside_window
from helpers.survey.tables import read_columns

FEWEST_STARS, MOST_STARS, _FEWEST_MOTIONS = 20, 100_000, 10
_SHORTEST, _MARGIN = 2.0, 0.01  # deg; and the share of the members' length that the window adds at each end
_PLAUSIBLE = {DISTANCE: (0.5, 300.0), PM1: (0.0, 150.0), VR: (0.0, 800.0)}


class Stars(NamedTuple):
    patch: SkyPatch
    #: (6, n), with NaN for what the table does not give.
    values: Array
    errors: Array
    pm_correlation: Array
    membership: Array
    #: Whether a column with no errors is exact, as in a simulated table.
    exact: bool
    #: A stream in whose frame they are, if they have too few proper motions to give an orbit themselves.
    known: Stream | None


def _from_icrs(table: Table) -> tuple[Table, SkyPatch]:
    unused = (*names.EXTRAS, "phi1", "phi2")  # and all else that is in some other frame
    known = [name for name in names.QUANTITIES if name in table.columns and name not in unused]
    known = [name for name in known if not name.startswith(("pm1", "pm2"))]
    rows = read_columns(table, {name: names.UNITS[name.removesuffix("_error")] for name in known}, blanks=True)
    given = dict(zip(known, rows, strict=True))
    given["ra"], given["dec"] = read_columns(table, {name: names.UNITS[name] for name in ("ra", "dec")})
    for pair in (("pmra", "pmdec"), ("pmra_error", "pmdec_error")):
        if len(given.keys() & pair) == 1:
            raise ValueError(f"the table has only one of {' and '.join(pair)}")
    if negative := [name for name in known if name.endswith("_error") and (given[name] < 0).any()]:
        raise ValueError(f"column {negative[0]!r} has negative values")
    patch = patch_around(given, 2000)
    return Table(in_stream_frame(given, 2000, patch)), patch


def _with_frame(table: Table) -> tuple[Table, tuple[tuple[float, ...], ...]]:
    if "ROTATION" in table.meta:
        return table, tuple(map(tuple, table.meta["ROTATION"]))
    if "STREAM" in table.meta:
        return table, model_of(table).rotation
    if "ra" not in table.columns:
        raise ValueError("the table must have ra and dec, unless read_catalog or observe made it and gave its frame")
    turned, patch = _from_icrs(table)
    return turned, patch.rotation


def _column(table: Table, name: str, default: float, low: float) -> Array:
    if name not in table.columns:
        return np.full(len(table), default)
    values = np.nan_to_num(read_columns(table, {name: names.UNITS[name]}, blanks=True)[0], nan=default)
    if ((values < low) | (values > 1)).any():
        raise ValueError(f"column {name!r} must be from {low:g} to 1")
    return values


def _require_galactic(values: Array) -> None:
    """A slip of unit puts them far beyond any stream."""
    for row, (least, most) in _PLAUSIBLE.items():
        sizes, name = np.abs(values[row, np.isfinite(values[row])]), COLUMNS[row]
        if len(sizes) and not least <= (size := np.median(sizes)) <= most:
            raise ValueError(f"their {name} is typically {size:.3g} {UNITS[name]}, as no stream's is; check its unit")


def _stars(table: Table, patch: SkyPatch, known: Stream | None) -> Stars:
    correlation, membership = _column(table, "pm1_pm2_corr", 0, -1), _column(table, "membership", 1, 0)
    return Stars(patch, *read_measurements(table), correlation, membership, "STREAM" in table.meta, known)


def read_stars(table: Table) -> Stars:
    if not isinstance(table, Table):
        raise TypeError(f"expected an astropy Table, such as read_catalog gives, not {type(table).__name__}")
    if not FEWEST_STARS <= len(table) <= MOST_STARS:
        raise ValueError(f"a fit takes {FEWEST_STARS} to {MOST_STARS:,} stars, not {len(table):,}")
    turned, rotation = _with_frame(table)
    values = read_measurements(turned)[0]
    few = (moving := np.isfinite(values[PM1] + values[PM1 + 1]).sum()) < _FEWEST_MOTIONS
    known = next((each for each in STREAMS.values() if few and each.rotation == rotation), None)
    if few and not known:
        raise ValueError(f"an orbit needs proper motions for {_FEWEST_MOTIONS} stars, and {moving} have them")
    _require_galactic(values)
    if (length := float(np.ptp(values[PHI1]))) < _SHORTEST:
        raise ValueError(f"the stars span {length:.2g} deg, and a stream must span {_SHORTEST:g}")
    low, high = np.clip(np.percentile(values[PHI1], [0, 100]) + _MARGIN * length * np.array([-1, 1]), -180, 180)
    return _stars(turned, SkyPatch(rotation, (float(low), float(high))), known)


def stars_of(table: Table, model: Stream) -> Stars:
    """Those in a known stream's window, from a table in its frame."""
    inside = inside_window(read_measurements(table)[0][PHI1], model)
    return _stars(table[inside], SkyPatch(model.rotation, model.window), model)
