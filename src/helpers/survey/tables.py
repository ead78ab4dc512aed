"""Reading the observables out of a user's table."""

from collections.abc import Collection

import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.inputs import read_column
from helpers.survey.stars import COLUMNS, PHI1, UNITS


def read_columns(table: Table, names: Collection[str], suffix: str = "") -> Array:
    """The named observables as rows of a (6, n) array; the other rows are zero."""
    rows = {row: read_column(table, name + suffix, UNITS[name]) for row, name in enumerate(COLUMNS) if name in names}
    stars = np.zeros((6, len(table)))
    for row, values in rows.items():
        stars[row] = values
    stars[PHI1, stars[PHI1] > 180] -= 360  # astropy's longitudes run from 0 to 360
    return stars
