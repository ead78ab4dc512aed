"""Figures of what the posteriors say."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure

from helpers.dynamics.units import Array
from helpers.inference import figures
from helpers.inference.diagnostics import Report
from helpers.stream.impact import Impact
from helpers.stream.model import Stream
from helpers.stream.prior import MASS, PRIOR, W_PAR, W_PERP
from helpers.stream.star_figures import draw_sky
from helpers.stream.style import COLOURS, PARAMETERS
from helpers.stream.summaries import as_theta, kick


def _with_total_speed(theta: Array) -> Array:
    theta = theta.copy()
    theta[..., W_PAR] = np.hypot(theta[..., W_PERP], theta[..., W_PAR])
    return theta


def corners(samples: Mapping[str, Table], truth: Impact) -> Figure:
    """The paper's Figures 6 and 9, which show w_tot in place of w_par."""
    labels = [r"$w_\mathrm{tot}$ [km/s]" if k == W_PAR else text for k, text in enumerate(PARAMETERS)]
    thetas = {name: _with_total_speed(PRIOR.unwrap(as_theta(table), truth.theta)) for name, table in samples.items()}
    return figures.corners(thetas, [COLOURS[name] for name in samples], _with_total_speed(truth.theta), labels)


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
