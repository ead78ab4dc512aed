"""A posterior over impacts, as the paper's Table 2 gives it."""

import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.stream.model.impact import Impact
from helpers.stream.prior import PRIOR

#: The columns of the paper's Table 2, with the digits to print.
TABLE_2 = {
    r"$M$ [$10^7 M_\odot$]": 2,
    r"$r$ [kpc]": 2,
    r"$w_\parallel$ [km/s]": 0,
    r"$w_\perp$ [km/s]": 0,
    r"$w_\mathrm{tot}$ [km/s]": 0,
    r"$b$ [kpc]": 2,
    r"$\alpha$ [deg]": 0,
}


def table_2_columns(theta: Array) -> Array:
    """Points ``theta`` (..., 6) as the quantities of `TABLE_2`."""
    log_mass, log_radius, w_perp, w_par, b, alpha = theta.T
    return np.array([10 ** (log_mass - 7), 10**log_radius, w_par, w_perp, np.hypot(w_par, w_perp), b, alpha]).T


def spread(values: Array) -> Array:
    """For each column of ``values``: its median, and how far its central 68% reaches above and below."""
    low, median, high = np.percentile(values, [16, 50, 84], axis=0)
    return np.column_stack([median, high - median, median - low])


def intervals(samples: Table) -> Array:
    """The `spread` of each quantity of `TABLE_2`, from a posterior's ``samples``."""
    rows = spread(table_2_columns(PRIOR.thetas(samples)))
    rows[-1, 0] %= 360
    return rows


def mass_precision(rows: Array) -> float:
    """Half the mass's 68% interval over its median, from ``rows`` of `intervals`; for a stack, the median of that."""
    median, above, below = rows[..., 0, :].T
    return float(np.median((above + below) / (2 * median)))


def mass_errors(rows: Array, truth: Impact) -> tuple[float, float, float]:
    """From ``rows``, a stack of `intervals`: the medians' rms and mean error as shares of the ``truth``'s mass.

    The third number is the share of the intervals that hold it.
    """
    median, above, below = rows[:, 0].T / table_2_columns(truth.theta)[0]
    held = (median - below < 1) & (median + above > 1)
    return float(np.sqrt(np.mean((median - 1) ** 2))), float(np.mean(median - 1)), float(held.mean())


def typeset(rows: Array, more_digits: int = 0) -> list[str]:
    """``rows`` of `intervals` as LaTeX, with ``more_digits`` than the paper prints."""
    return [
        f"${median:.{digits}f}^{{+{above:.{digits}f}}}_{{-{below:.{digits}f}}}$"
        for (median, above, below), digits in zip(rows, np.add([*TABLE_2.values()], more_digits), strict=True)
    ]
