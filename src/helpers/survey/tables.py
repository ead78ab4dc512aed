"""Reading numbers out of a user's table, for streams and haloes alike."""

from collections.abc import Collection, Mapping

import astropy.units as u
import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.survey.stars import COLUMNS, PHI1, UNITS


def _read(table: Table, name: str, unit: u.UnitBase, blanks: bool) -> Array:
    if name not in table.columns:
        raise ValueError(f"the table has no column {name!r}; it has {', '.join(table.colnames) or 'none'}")
    column = table[name]
    if column.dtype.kind not in "fiu" or column.ndim != 1:
        raise ValueError(f"column {name!r} must hold one number in each row")
    values = np.asarray(column, float)
    if column.unit is not None and column.unit != unit:
        if not column.unit.is_equivalent(unit):
            raise ValueError(f"column {name!r} is in {column.unit}, which is not a unit like {unit}")
        values = column.unit.to(unit, values)
    bad = ~np.isfinite(values) | getattr(column, "mask", False)
    if blanks:
        return np.where(bad, np.nan, values)
    if bad.any():
        raise ValueError(
            f"column {name!r} is NaN, infinite or blank in {bad.sum()} of its rows, first in row {bad.argmax()}"
        )
    return values


def read_columns(table: Table, units: Mapping[str, u.UnitBase], blanks: bool = False) -> Array:
    """A row of finite numbers for each of ``units``, or NaN if ``blanks`` are allowed.

    A column with no unit is taken to be in the one that is asked for.
    """
    if not isinstance(table, Table):
        raise TypeError(f"expected an astropy Table, not {type(table).__name__}")
    return np.array([_read(table, name, unit, blanks) for name, unit in units.items()])


def read_observables(table: Table, names: Collection[str], suffix: str = "") -> Array:
    """The named observables as rows of a (6, n) array; the other rows are zero."""
    rows = read_columns(table, {name + suffix: UNITS[name] for name in COLUMNS if name in names})
    stars = np.zeros((6, len(table)))
    stars[[name in names for name in COLUMNS]] = rows
    stars[PHI1, stars[PHI1] > 180] -= 360  # astropy's longitudes run from 0 to 360
    return stars
