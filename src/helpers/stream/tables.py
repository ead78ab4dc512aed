"""Reading the observables out of a user's table."""

from collections.abc import Collection

import astropy.units as u
import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.stream.scenarios import COLUMNS
from helpers.stream.sky import PHI1, UNITS


def read_column(table: Table, name: str, unit: u.UnitBase) -> Array:
    """Finite numbers in ``unit``. A column with no unit is taken to be in it already."""
    if not isinstance(table, Table):
        raise TypeError(f"expected an astropy Table, not {type(table).__name__}")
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
    if bad.any():
        raise ValueError(
            f"column {name!r} is NaN, infinite or blank in {bad.sum()} of its rows, first in row {bad.argmax()}"
        )
    return values


def read_columns(table: Table, names: Collection[str], suffix: str = "") -> Array:
    """The named observables as rows of a (6, n) array; the other rows are zero."""
    rows = {row: read_column(table, name + suffix, UNITS[name]) for row, name in enumerate(COLUMNS) if name in names}
    stars = np.zeros((6, len(table)))
    for row, values in rows.items():
        stars[row] = values
    stars[PHI1, stars[PHI1] > 180] -= 360  # astropy's longitudes run from 0 to 360
    return stars
