"""Figures of training and of diagnostics."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import corner
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from helpers.inference.box import Box
from helpers.inference.diagnostics import LEVELS, TARP_TOLERANCE, Report

#: The style of a line that marks a truth or an ideal.
GUIDE: dict[str, Any] = {"color": "0.35", "linestyle": "--", "linewidth": 0.8}


class Series(NamedTuple):
    """The test cases of one report to draw, and in what colour."""

    #: The tests.
    report: Report
    #: Any of matplotlib's.
    colour: str
    #: Which rows; all by default.
    cases: np.ndarray | slice = slice(None)


def panels(n: int, height: float) -> tuple[Figure, Sequence[Axes]]:
    """A figure of a ``height`` in inches, and its ``n`` panels in two rows."""
    figure, axes = plt.subplots(2, (n + 1) // 2, figsize=(7.4, height))
    for spare in axes.flat[n:]:
        spare.remove()
    return figure, axes.ravel()[:n]


def recovery(series: Mapping[str, Series], prior: Box, labels: Sequence[str], n_bins: int = 8) -> Figure:
    """The mean and the central 68% of the MAP estimates, in bins of each true parameter.

    Args:
        series: By their names in the legend.
        prior: Sets the bins.
        labels: Of the parameters.
        n_bins: Across the prior.
    """
    figure, axes = panels(len(labels), 5.0)
    for index, (name, (report, colour, cases)) in enumerate(series.items()):
        truth = report.truth[cases]
        best = prior.unwrap(report.best[cases], truth)
        bins = ((truth - prior.low) / prior.span * n_bins).astype(int)
        nudge = (index - (len(series) - 1) / 2) / (n_bins * 7) * prior.span  # so that the bars do not overlap
        for k, axis in enumerate(axes):
            groups = [inside for b in range(n_bins) if (inside := bins[:, k] == b).sum() >= 3]
            x = [truth[inside, k].mean() + nudge[k] for inside in groups]
            low, high = np.reshape([np.percentile(best[inside, k], [16, 84]) for inside in groups], (-1, 2)).T
            axis.vlines(x, low, high, color=colour, linewidth=1)
            axis.plot(
                x,
                [best[inside, k].mean() for inside in groups],
                "osD^"[index % 4],
                color=colour,
                markersize=3,
                label=name,
            )
    for axis, label, *ends in zip(axes, labels, prior.low, prior.high, strict=True):
        axis.plot(ends, ends, **GUIDE, zorder=0)
        axis.set(xlabel=f"true {label}", ylabel="MAP estimate")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(series))
    return figure


def pulls(series: Mapping[str, Series], labels: Sequence[str]) -> Figure:
    """The medians' errors, in the posteriors' own widths, for some ``series`` and their parameters' ``labels``."""
    figure, axes = panels(len(labels), 4.2)
    z = {name: ((each.medians - each.truth) / each.widths)[cases] for name, (each, _, cases) in series.items()}
    for k, axis in enumerate(axes):
        low, high = np.percentile(np.concatenate([each[:, k] for each in z.values()]), [0.5, 99.5])
        edges = np.linspace(min(low, -4), max(high, 4), 41)
        for name, (_, colour, _) in series.items():
            axis.hist(z[name][:, k], edges.tolist(), density=True, histtype="step", color=colour, label=name)
        axis.plot(fine := np.linspace(-4, 4, 81), np.exp(-(fine**2) / 2) / np.sqrt(2 * np.pi), **GUIDE)
        axis.set(title=labels[k], xlabel="(median - truth) / width", yticks=[])
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(series))
    return figure


def tarp(series: Mapping[str, Series], tolerance: float = TARP_TOLERANCE) -> Figure:
    """The TARP curves of some ``series``, with dotted limits at ``tolerance``, or wider if chance gives more."""
    limit = max(each.report.tarp_limit(tolerance) for each in series.values())
    figure, (curves, residuals) = plt.subplots(1, 2, figsize=(7.4, 3.3))
    for axis, baseline in ((curves, 0 * LEVELS), (residuals, LEVELS)):
        axis.plot(LEVELS, LEVELS - baseline, **GUIDE)
        for name, (report, colour, _) in series.items():
            curve, low, high = report.tarp - baseline
            axis.plot(LEVELS, curve, color=colour, label=name)
            axis.fill_between(LEVELS, low, high, color=colour, alpha=0.2, linewidth=0)
    residuals.hlines([-limit, limit], 0, 1, color="0.6", linestyle=":", linewidth=1)
    curves.set(xlabel="credibility level", ylabel="expected coverage")
    residuals.set(xlabel="credibility level", ylabel="coverage less credibility")
    curves.legend(fontsize="small" if len(series) > 4 else None)
    return figure


def ranks(report: Report, labels: Sequence[str], colour: str, n_bins: int = 15) -> Figure:
    """A ``report``'s ranks in ``n_bins`` and in a ``colour``, with a panel for each of the ``labels``."""
    figure, axes = panels(len(labels), 3.7)
    scatter = 2 * np.sqrt((n_bins - 1) / len(report.ranks))
    for axis, label, column in zip(axes, labels, report.ranks.T, strict=True):
        axis.axhspan(1 - scatter, 1 + scatter, color="0.88")
        axis.hist(
            column,
            np.linspace(0, 1, n_bins + 1).tolist(),
            density=True,
            histtype="step",
            color=colour,
            linewidth=1.4,
        )
        axis.set(xlabel=f"rank of {label}", xlim=(0, 1), ylim=(0, max(1.8, axis.get_ylim()[1])))
    figure.supylabel("density of ranks", fontsize="medium")
    return figure


def corners(
    samples: Mapping[str, np.ndarray], colours: Sequence[str], truth: np.ndarray | None, labels: Sequence[str]
) -> Figure:
    """68% and 95% contours. All the sets share their ranges and bins, and each histogram has unit area.

    Args:
        samples: Arrays (n, d), by their names in the legend.
        colours: One for each.
        truth: The point to mark, or None.
        labels: Of the parameters.
    """
    ends = np.vstack([np.percentile(each, [1.5, 98.5], axis=0) for each in samples.values()])
    ends = ends if truth is None else np.vstack([truth, ends])
    margin = 0.06 * np.ptp(ends, axis=0)
    ranges = np.column_stack([ends.min(axis=0) - margin, ends.max(axis=0) + margin])
    bins = int(np.clip(min(map(len, samples.values())) ** 0.5 / 5, 12, 60))  # few samples give ragged contours
    figure, _ = plt.subplots(len(labels), len(labels), figsize=(max(8, 1.25 * len(labels)),) * 2, layout="none")
    for each, colour in zip(samples.values(), colours, strict=True):
        corner.corner(
            each, bins=bins, range=ranges, color=colour, labels=labels, fig=figure, smooth=0.8, levels=(0.68, 0.95),
            plot_datapoints=False, plot_density=False, no_fill_contours=True, quiet=True, labelpad=0.1, max_n_ticks=4,
            hist_kwargs={"density": True, "color": colour, "linewidth": 1.2},
            contour_kwargs={"linewidths": (0.6, 1.3), "colors": colour},
        )  # fmt: skip
    if truth is not None:
        corner.overplot_lines(figure, truth, **GUIDE)
    for axis in figure.axes[:: len(labels) + 1]:
        axis.relim()
        axis.autoscale(axis="y")
    handles = [Line2D([], [], color=colour, label=name) for name, colour in zip(samples, colours, strict=True)]
    figure.legend(handles=handles, loc="upper right", bbox_to_anchor=(0.9, 0.9), fontsize="large")
    return figure
