"""Numbers that describe impacts and their posteriors, and the paper's own for comparison."""

import tomllib
from dataclasses import replace
from importlib.resources import files

import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array, G
from helpers.stream.model.impact import Impact
from helpers.stream.prior import NAMES, PRIOR, SITE_NAMES

#: Results of Nguyen et al. (2025): ``gain`` by scenario, and ``table_2`` by scenario.
PAPER = tomllib.loads((files(__package__) / "paper.toml").read_text())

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


def kick(theta: Array) -> Array:
    """The size of the impulse, in km/s (the paper's Eq. 5.7)."""
    log_mass, log_radius, w_perp, w_par, b = theta.T[:5]
    return G * 10**log_mass * np.abs(w_perp) / ((w_perp**2 + w_par**2) * np.hypot(b, 10**log_radius))


def twins(impact: Impact) -> dict[str, Impact]:
    """The two fly-bys that give much the same kick with the opposite w_perp."""
    return {
        "reversed": replace(impact, w_perp=-impact.w_perp, w_par=-impact.w_par),
        "other side": replace(impact, w_perp=-impact.w_perp, alpha=impact.alpha + 180),
    }


def like_twins(samples: Table, truth: Impact) -> Array:
    """For each of the truth's `twins`, which samples are of its kind."""
    opposite = np.asarray(samples["w_perp"]) * truth.w_perp < 0
    same_side = np.cos(np.radians(np.asarray(samples["alpha"]) - truth.alpha)) > 0
    return np.array([opposite & same_side, opposite & ~same_side])


def as_theta(samples: Table) -> Array:
    """A table of samples as an array (n, 6). Alpha is unwrapped about its mean, so that no mode is cut at 0."""
    theta = np.column_stack([np.asarray(samples[name], float) for name in NAMES])
    theta[:, :2] = np.log10(theta[:, :2])
    return PRIOR.unwrap(theta, PRIOR.centre(theta))


def as_timed_theta(samples: Table) -> Array:
    """`as_theta` of ``real_stream``'s samples, with their time and place; shape (n, 8)."""
    return np.column_stack([as_theta(samples), *(samples[name] for name in SITE_NAMES)])


def column(samples: Table, name: str) -> Array:
    """One of a table's parameters, as `as_theta` has it if it is there."""
    return as_theta(samples)[:, NAMES.index(name)] if name in NAMES else np.asarray(samples[name])


def table_2_columns(theta: Array) -> Array:
    """Parameters (..., 6) as the quantities of `TABLE_2`."""
    log_mass, log_radius, w_perp, w_par, b, alpha = theta.T
    return np.array([10 ** (log_mass - 7), 10**log_radius, w_par, w_perp, np.hypot(w_par, w_perp), b, alpha]).T


def spread(values: Array) -> Array:
    """For each column: its median, and how far its central 68% reaches above and below."""
    low, median, high = np.percentile(values, [16, 50, 84], axis=0)
    return np.column_stack([median, high - median, median - low])


def intervals(samples: Table) -> Array:
    """The `spread` of each quantity of `TABLE_2`."""
    rows = spread(table_2_columns(as_theta(samples)))
    rows[-1, 0] %= 360
    return rows


def mass_precision(rows: Array) -> float:
    """Half the mass's 68% interval over its median, from `intervals`; the median of that, for a stack of them."""
    median, above, below = rows[..., 0, :].T
    return float(np.median((above + below) / (2 * median)))


def mass_errors(rows: Array, truth: Impact) -> tuple[float, float, float]:
    """From a stack of `intervals`: the medians' rms and mean error as shares of the mass, and how many hold it."""
    median, above, below = rows[:, 0].T / table_2_columns(truth.theta)[0]
    held = (median - below < 1) & (median + above > 1)
    return float(np.sqrt(np.mean((median - 1) ** 2))), float(np.mean(median - 1)), float(held.mean())


def typeset(rows: Array, more_digits: int = 0) -> list[str]:
    return [
        f"${median:.{digits}f}^{{+{above:.{digits}f}}}_{{-{below:.{digits}f}}}$"
        for (median, above, below), digits in zip(rows, np.add([*TABLE_2.values()], more_digits), strict=True)
    ]
