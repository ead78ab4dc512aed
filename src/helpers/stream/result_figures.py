"""Figures of what the posteriors say."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure

from helpers.dynamics.units import Array
from helpers.inference.diagnostics import Report
from helpers.plots import posteriors
from helpers.plots.stream_style import COLOURS, PARAMETERS
from helpers.plots.streams import draw_sky
from helpers.stream.model.impact import Impact
from helpers.stream.model.streams import AAU, Stream
from helpers.stream.paper import PAPER, TABLE_2, as_theta, kick, like_twins, table_2_columns
from helpers.stream.prior import ALPHA, MASS, PRIOR, W_PAR, W_PERP


def _with_total_speed(theta: Array) -> Array:
    theta = theta.copy()
    theta[..., W_PAR] = np.hypot(theta[..., W_PERP], theta[..., W_PAR])
    return theta


def corners(samples: Mapping[str, Table], truth: Impact) -> Figure:
    """The paper's Figures 6 and 9, which show w_tot in place of w_par."""
    labels = [r"$w_\mathrm{tot}$ [km/s]" if k == W_PAR else text for k, text in enumerate(PARAMETERS)]
    thetas = {name: _with_total_speed(PRIOR.unwrap(as_theta(table), truth.theta)) for name, table in samples.items()}
    return posteriors.corners(thetas, [COLOURS[name] for name in samples], _with_total_speed(truth.theta), labels)


def by_strength(reports: Mapping[str, Report], n_bins: int = 8) -> Figure:
    """The information gain and the error in mass, against the true mass and against the kick."""
    figure, axes = plt.subplots(2, 2, figsize=(7.4, 5), sharex="col", sharey="row")
    for name, report in reports.items():
        miss = np.abs(report.best - report.truth)[:, MASS]
        for (top, bottom), strength in zip(axes.T, (report.truth[:, MASS], kick(report.truth)), strict=True):
            groups = np.array_split(np.argsort(strength), n_bins)
            x = [np.median(strength[group]) for group in groups]
            top.plot(x, [report.gains[group].mean() for group in groups], ".-", color=COLOURS[name], label=name)
            bottom.plot(x, [np.median(miss[group]) for group in groups], ".-", color=COLOURS[name])
    axes[0, 0].set(ylabel="information gain [nats]", ylim=(0, None))
    axes[1, 0].set(xlabel=f"true {PARAMETERS[MASS]}", ylabel="median error of MAP mass [dex]", ylim=(0, None))
    axes[1, 1].set(xlabel=r"kick $\Delta v$ [km/s]", xscale="log")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def headline(stars: Table, unperturbed: Table, model: Stream, samples: Mapping[str, Table], truth: Impact) -> Figure:
    """The kink, and the mass that each scenario infers from it."""
    figure, (top, bottom) = plt.subplots(
        2, figsize=(7.4, 3.2 + 0.26 * len(samples)), height_ratios=(2, 0.5 + 0.26 * len(samples))
    )
    draw_sky(top, stars, unperturbed, model)
    for row, (name, table) in enumerate(samples.items()):
        ends = np.percentile(table["mass"], [2.5, 16, 50, 84, 97.5])
        bottom.hlines([row, row], ends[:2], ends[:2:-1], color=COLOURS[name], linewidth=[1.2, 5])
        bottom.plot(ends[2], row, "w|", markersize=5)
    bottom.axvline(truth.mass, color="0.35", linestyle="--", linewidth=0.8)
    bottom.set_yticks(range(len(samples)), list(samples))
    bottom.set(
        xscale="log",
        xlabel=r"subhalo mass [$M_\odot$]",
        xlim=(10 ** PRIOR.low[MASS], 10 ** PRIOR.high[MASS]),
        ylim=(len(samples) - 0.4, -0.6),
    )
    return figure


def over_noise(intervals: Mapping[str, Array], truth: Impact) -> Figure:
    """The mass and b, from each scenario's `summaries.intervals` of many draws."""
    figure, axes = plt.subplots(1, 2, figsize=(7.4, 0.9 + 0.33 * len(intervals)), sharey=True)
    for axis, k in zip(axes, (0, 5), strict=True):
        for row, (name, draws) in enumerate(intervals.items()):
            median, above, below = np.median(draws[:, k], axis=0)
            axis.hlines(row + 0.15, median - below, median + above, color=COLOURS[name], linewidth=4)
            axis.plot(
                draws[:, k, 0], np.full(len(draws), row - 0.15), ".", color=COLOURS[name], markersize=3, alpha=0.5
            )
            axis.plot(PAPER["table_2"][name][k][0], row + 0.15, "kx", markersize=5)
        axis.axvline(table_2_columns(truth.theta)[k], **posteriors.GUIDE)
        axis.set(xlabel=list(TABLE_2)[k], xlim=(0, None))
    axes[0].set_yticks(range(len(intervals)), list(intervals))
    axes[0].invert_yaxis()
    return figure


def bimodality(samples: Table, truth: Impact, stars: Table, twins: Mapping[str, Table]) -> Figure:
    """One posterior by the kind of fly-by, and the stars of the truth over those of its `summaries.twins`."""
    figure, axes = plt.subplot_mosaic("ab;cc;dd", figsize=(7.4, 6.2), height_ratios=(2, 1, 1))
    theta, kinds = PRIOR.wrap(as_theta(samples)), like_twins(samples, truth)
    colours = ("#E69F00", "#CC79A7")
    for panel, k in (("a", ALPHA), ("b", W_PAR)):
        for chosen, colour in zip((~kinds.any(axis=0), *kinds), ("#0072B2", *colours), strict=True):
            axes[panel].plot(*theta[chosen][:, [W_PERP, k]].T, ".", color=colour, markersize=2, rasterized=True)
        axes[panel].plot(truth.w_perp, truth.theta[k], "k+", markersize=9)
        axes[panel].set(xlabel=PARAMETERS[W_PERP], ylabel=PARAMETERS[k])
    for panel, (name, twin), colour in zip("cd", twins.items(), colours, strict=True):
        draw_sky(axes[panel], stars, twin, AAU, colour)
        axes[panel].text(0.99, 0.06, name, transform=axes[panel].transAxes, ha="right")
    axes["c"].set_xlabel("")
    return figure
