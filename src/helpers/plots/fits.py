"""Figures and tables of a fit star by star, which a report and the real streams' chapters share."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure

from helpers.dynamics.units import Array
from helpers.plots.posteriors import corners
from helpers.plots.stream_style import label
from helpers.plots.streams import dots
from helpers.stream.fitting.fitted_stream import FittedStream
from helpers.stream.fitting.flybys import FlyBys
from helpers.survey.stars import COLUMNS

_QUIET, _HIT = "#E69F00", "#56B4E9"
_DEGREES = (2, 3, 5, 5, 5)  # of the curve that each observable is shown about
#: For each column of the samples: its title, and the size of the unit that it is printed in.
_SHOWN = {
    "mass": ("Mass [million M☉]", 1e6),
    "kick": ("Kick [km/s]", 1),
    "radius": ("Radius [pc]", 1e-3),
    "b": ("Impact parameter [pc]", 1e-3),
    "w_perp": ("Speed across the stream [km/s]", 1),
    "impact_time": ("Time [Gyr ago]", 1),
    "impact_phi1": ("Place today, φ₁ [deg]", 1),
}
type Samples = Table | Mapping[str, Array]


def two_fits(stars: Table, quiet: FittedStream, tracers: Array) -> Figure:
    """A row for each measured observable, about a smooth curve.

    Args:
        stars: The members, in the fit's frame.
        quiet: Its stream with no impact, whose track and width are drawn on the left.
        tracers: Those of its stream with one, which are drawn on the right.
    """
    rows = [k for k, name in enumerate(COLUMNS[1:]) if name in stars.columns and np.ma.count(stars[name])]
    figure, axes = plt.subplots(
        len(rows), 2, figsize=(8.6, 1.6 + 1.3 * len(rows)), sharex=True, sharey="row", squeeze=False,
        height_ratios=[1.7] + [1] * (len(rows) - 1),
    )  # fmt: skip
    for k, (left, right) in zip(rows, axes, strict=True):
        name, curve = COLUMNS[k + 1], np.polynomial.Polynomial.fit(quiet.nodes, quiet.track[k], _DEGREES[k])
        x, y = (np.ma.filled(np.ma.asarray(stars[each], float), np.nan) for each in ("phi1", name))
        x, y = x[np.isfinite(y)], (y - curve(x))[np.isfinite(y)]
        track, width = quiet.track[k] - curve(quiet.nodes), quiet.widths[k]
        left.fill_between(quiet.nodes, track - width, track + width, color=_QUIET, alpha=0.6, linewidth=0)
        right.plot(tracers[0], tracers[k + 1] - curve(tracers[0]), "o", c=_HIT, ms=4, mew=0, alpha=0.4)
        for axis in (left, right):
            dots(axis, x, y, "black")
        low, high = np.percentile(np.r_[y, track - width, track + width], [1, 99] if k else [0.1, 99.9])
        left.set(ylabel=label(name, offset=True), ylim=(1.2 * low - 0.2 * high, 1.2 * high - 0.2 * low))
    for top, bottom, title in zip(axes[0], axes[-1], ("no impact", "the best impact"), strict=True):
        top.set_title(title)
        bottom.set(xlabel=label("phi1"), xlim=quiet.model.window)
    figure.align_ylabels()
    return figure


def impact_corner(samples: Samples) -> Figure:
    """The 68% and 95% regions of the mass, the kick, the reach, the time and the place of some ``samples``."""
    logs = np.log10([samples["mass"], samples["kick"], np.hypot(samples["b"], samples["radius"])])
    labels = [r"$\log_{10} M/M_\odot$", r"$\log_{10}$ kick/(km/s)", r"$\log_{10} \sqrt{b^2 + r^2}$/kpc"]
    points = np.column_stack([*logs, samples["impact_time"], samples["impact_phi1"]])
    figure = corners({"": points}, ["#0072B2"], None, [*labels, "Gyr ago", label("phi1")])
    figure.legends.clear()
    return figure


def interval(samples: Samples, name: str, weights: Array | None = None) -> str:
    """The median and the central 68% of the column of that ``name``, for ``samples`` with any ``weights``.

    A mass is in millions of Msun, and a length in pc.
    """
    values = np.asarray(samples[name]) / _SHOWN.get(name, ("", 1))[1]
    ends = np.percentile(
        abs(values) if name == "w_perp" else values, [16, 50, 84], weights=weights, method="inverted_cdf"
    )
    low, median, high = (f"{end:.1f}" if name == "impact_phi1" else f"{float(f'{end:.2g}'):g}" for end in ends)
    return f"{median} ({low} to {high})"


def impact_table(samples: Samples) -> tuple[list[str], list[list[str]]]:
    """A header and rows: each `interval` of the ``samples``, as they are and weighted by `FlyBys.weights`."""
    both = None, FlyBys().weights(samples["mass"])
    rows = [[title, *(interval(samples, name, each) for each in both)] for name, (title, _) in _SHOWN.items()]
    return ["Median (68%)", "Flat in log mass", "Cold dark matter's masses"], rows


def mode_table(samples: Samples, least: float = 0.03) -> tuple[list[str], list[list[str]]]:
    """A header and rows: each mode that has at ``least`` such a share of the ``samples``."""
    names, modes = ("impact_time", "impact_phi1", "mass", "kick"), np.asarray(samples["mode"])
    rows = [
        [f"{share:.0%}", *(interval(samples, name, 1.0 * (modes == mode)) for name in names)]
        for mode in np.unique(modes)
        if (share := np.mean(modes == mode)) >= least
    ]
    return ["Share", *(_SHOWN[name][0] for name in names)], rows
