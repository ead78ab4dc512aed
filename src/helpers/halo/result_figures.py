"""Figures of the summaries and of what they constrain."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from scipy import stats

from helpers.dynamics.units import Array
from helpers.inference.diagnostics import Report
from helpers.inference.fisher import Realisations, widths
from helpers.plots import halo_style, posteriors
from helpers.plots.posteriors import GUIDE


def gaussians(centres_and_fishers: Mapping[str, tuple[Array, Array]], truth: Array) -> Figure:
    """68% and 95% ellipses, and each parameter's marginal."""
    d = len(truth)
    figure, axes = plt.subplots(d, d, figsize=(7.2, 7.2), sharex="col")
    turn = np.linspace(0, 2 * np.pi, 120)
    for name, (centre, fisher) in centres_and_fishers.items():
        if np.linalg.eigvalsh(fisher).min() <= 0:
            continue  # token training can leave a parameter with no constraint
        covariance, colour = np.linalg.inv(fisher), halo_style.COLOURS[name]
        for i, j in zip(*np.tril_indices(d), strict=True):
            if i == j:
                z = np.linspace(-3.2, 3.2, 100)
                axes[i, j].plot(centre[i] + z * covariance[i, i] ** 0.5, np.exp(-z * z / 2), color=colour, label=name)
                continue
            ring = np.linalg.cholesky(covariance[np.ix_([j, i], [j, i])]) @ [np.cos(turn), np.sin(turn)]
            for level, weight in ((0.68, 1.3), (0.95, 0.6)):
                points = centre[[j, i], None] + np.sqrt(stats.chi2.ppf(level, 2)) * ring
                axes[i, j].plot(*points, color=colour, linewidth=weight)
    for i, j in np.ndindex(d, d):
        axis = axes[i, j]
        axis.set_visible(j <= i)
        axis.axvline(truth[j], **GUIDE)
        if i == j:
            axis.set(yticks=[], ylim=(0, 1.05))
        else:
            axis.axhline(truth[i], **GUIDE)
            axis.set(ylabel="" if j else halo_style.PARAMETERS[i], ylim=axes[i, i].get_xlim())
            axis.tick_params(labelleft=not j)
        axis.set_xlabel(halo_style.PARAMETERS[j] if i == d - 1 else "")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), bbox_to_anchor=(0.92, 0.95), fontsize="large")
    return figure


def response(matrix: Array) -> Figure:
    figure, axis = plt.subplots(figsize=(4.2, 3.4))
    limit = np.abs(matrix).max()
    axis.imshow(matrix, cmap="RdBu_r", vmin=-1.6 * limit, vmax=1.6 * limit)
    for (i, j), value in np.ndenumerate(matrix):
        axis.text(j, i, f"{value:z.2f}", ha="center", va="center")
    axis.set_xticks(range(4), halo_style.SYMBOLS)
    axis.set_yticks(range(4), halo_style.SYMBOLS)
    axis.set(xlabel="parameter shifted", ylabel="MOPED summary")
    return figure


def sweep(orders: Array, fishers: Array) -> Figure:
    """Widths and the volume against n_max, each over its mean for n_max of 30 and more."""
    figure, axis = plt.subplots(figsize=(5.8, 3.2))
    curves = np.column_stack([widths(fishers), np.abs(np.linalg.det(fishers)) ** -0.5])
    curves /= curves[orders >= 30].mean(axis=0)
    axis.plot(orders, curves[:, :4], "o-", markersize=3, label=halo_style.SYMBOLS)
    axis.plot(orders, curves[:, 4], "ks--", markersize=3, label="volume")
    axis.set(xlabel=r"$n_\mathrm{max}$", ylabel="width or volume, over its plateau")
    axis.legend()
    return figure


def convergence(realisations: Mapping[str, Realisations]) -> Figure:
    """Widths from growing shares of the realisations, with and without the derivatives' noise taken off."""
    figure, axes = posteriors.panels(4, 4.8)
    for name, whole in realisations.items():
        # A covariance of the summaries needs more realisations than there are summaries.
        fewest = max(2 * whole.central.shape[1] / len(whole.central), 3 / whole.shifted.shape[2])
        parts = [whole.share(share) for share in np.geomspace(min(fewest, 0.5), 1, 9)]
        counts = [part.shifted.shape[2] for part in parts]
        for debias, line in ((True, "-"), (False, ":")):
            for axis, curve in zip(axes, widths(np.array([part.fisher(debias) for part in parts])).T, strict=True):
                axis.semilogx(counts, curve, line, color=halo_style.COLOURS[name], label=name if debias else None)
    for axis, label in zip(axes, halo_style.PARAMETERS, strict=True):
        axis.set(title=label, xlabel="realisations at each step", ylabel="forecast width", ylim=(0, None))
        axis.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.xaxis.set_major_formatter("{x:g}")
        axis.tick_params(which="minor", labelbottom=False)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(realisations))
    return figure


def gaussianity(whitened: Array) -> Figure:
    figure, (left, right) = plt.subplots(1, 2, figsize=(7.4, 3.1))
    n, k = whitened.shape
    levels = (np.arange(n) + 0.5) / n
    left.plot(stats.norm.ppf(levels), np.sort(whitened, axis=0), color=halo_style.COLOURS["joint"], linewidth=0.5)
    right.plot(stats.chi2.ppf(levels, k), np.sort((whitened**2).sum(axis=1)), ".", color=halo_style.COLOURS["joint"])
    for axis in (left, right):
        axis.axline((0, 0), slope=1, **GUIDE)
    left.set(xlabel="quantile of a standard normal", ylabel="quantile of a whitened summary")
    right.set(xlabel=rf"quantile of $\chi^2_{{{k}}}$", ylabel="quantile of the squared distance")
    return figure


def posterior_widths(reports: Mapping[str, Report]) -> Figure:
    """The middle 68% of the widths over the test haloes, and their median."""
    figure, axes = plt.subplots(1, 4, figsize=(7.4, 2.2), sharey=True)
    for row, (name, report) in enumerate(reports.items()):
        for axis, (low, middle, high) in zip(axes, np.percentile(report.widths, [16, 50, 84], axis=0).T, strict=True):
            axis.plot([low, high], [row, row], color=halo_style.COLOURS[name])
            axis.plot(middle, row, "o", color=halo_style.COLOURS[name])
    for axis, label in zip(axes, halo_style.PARAMETERS, strict=True):
        axis.set(xlabel=f"width in\n{label}", xlim=(0, None), ylim=(len(reports) - 0.5, -0.5))
    axes[0].set_yticks(range(len(reports)), list(reports))
    return figure
