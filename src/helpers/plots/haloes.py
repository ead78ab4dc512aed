"""Part II's figures that several notebooks draw."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import stats
from scipy.ndimage import gaussian_filter

from helpers.dynamics.units import GYR, Array
from helpers.halo.model import frame, orbit
from helpers.halo.model.galaxy import Galaxy
from helpers.halo.sky import MAPPED, Pixels, star_maps
from helpers.plots.halo_style import HALO_COLOURS, HALO_LABELS, MAP_LABELS
from helpers.plots.posteriors import GUIDE


def _draw_map(axis: Any, values: Array, limit: float) -> Any:
    """Longitude rises to the left, as on the sky."""
    rows, columns = values.shape
    fine = values.repeat(4, axis=0).repeat(2, axis=1)  # so that the pixels' edges curve
    longitudes, latitudes = np.linspace(np.pi, -np.pi, 2 * columns + 1), np.arcsin(np.linspace(-1, 1, 4 * rows + 1))
    axis.set(xticks=[], yticks=[])
    return axis.pcolormesh(longitudes, latitudes, fine, cmap="RdBu_r", vmin=-limit, vmax=limit, rasterized=True)


def smoothed(maps: Array, width: float = 0.8) -> Array:
    """Sky ``maps`` (..., rows, columns), blurred by a Gaussian whose ``width`` is in pixels."""
    return gaussian_filter(maps, width, mode=["nearest", "wrap"], axes=(-2, -1))


def wake(stars: Array, galaxy: Galaxy, blur: float = 0.8) -> Figure:
    """The four `helpers.halo.star_maps`, under the LMC's track.

    Args:
        stars: Shape (6, n), in kpc and km/s. It takes some 100,000 to show the wake.
        galaxy: The one that they come from.
        blur: The width of the smoothing, in pixels.
    """
    track = galaxy.lmc_orbit(orbit.DURATION / GYR, 200)
    longitude, latitude = -np.arctan2(track[1], track[0]), np.arcsin(track[2] / frame.radii(track))
    maps = smoothed(star_maps(stars, Pixels(14, 28)), blur)
    figure, axes = plt.subplots(2, 2, figsize=(7.4, 3.9), subplot_kw={"projection": "mollweide"})
    for axis, values, label in zip(axes.flat, maps, MAP_LABELS, strict=True):
        figure.colorbar(_draw_map(axis, values, np.abs(values).max()), ax=axis, shrink=0.7, aspect=12)
        axis.set_title(label)
        axis.plot(np.where(np.abs(np.gradient(longitude)) < 1, longitude, np.nan), latitude, "k", linewidth=0.8)
        axis.plot(longitude[0], latitude[0], "k*", markersize=9)
    figure.supxlabel(f"{MAPPED[0]:g} to {MAPPED[1]:g} kpc, seen from the Galactic centre", fontsize="medium")
    return figure


def sky_grid(maps: Array, rows: Sequence[str], columns: Sequence[str], by_row: bool = True) -> Figure:
    """A grid of sky maps.

    Args:
        maps: Shape (rows, columns, pixel rows, pixel columns).
        rows: Their labels.
        columns: Their titles.
        by_row: Whether each row has one colour scale; otherwise each column does.
    """
    size = 7.4, 0.5 + len(rows) * 3.9 / len(columns) + 0.5 * (not by_row)
    figure, axes = plt.subplots(*maps.shape[:2], figsize=size, subplot_kw={"projection": "mollweide"}, squeeze=False)
    side = "right" if by_row else "bottom"
    for line, group in zip(axes if by_row else axes.T, maps if by_row else maps.swapaxes(0, 1), strict=True):
        images = [_draw_map(axis, values, np.abs(group).max()) for axis, values in zip(line, group, strict=True)]
        figure.colorbar(images[0], ax=line, shrink=0.7, aspect=12, location=side, ticks=MaxNLocator(3, symmetric=True))
    for axis, title in zip(axes[0], columns, strict=True):
        axis.set_title(title)
    for axis, label in zip(axes[:, 0], rows, strict=True):
        axis.set_ylabel(label.replace(" [", "\n["))
    return figure


def ellipses(centres_and_fishers: Mapping[str, tuple[Array, Array]], truth: Array) -> Figure:
    """The 68% and 95% contours of Gaussians, and each parameter's marginal.

    Args:
        centres_and_fishers: For some keys of `HALO_COLOURS`, a centre (d,) and a Fisher matrix (d, d).
        truth: The parameters to mark, as `helpers.halo.Galaxy.theta`.
    """
    d = len(truth)
    figure, axes = plt.subplots(d, d, figsize=(7.2, 7.2), sharex="col")
    turn = np.linspace(0, 2 * np.pi, 120)
    for name, (centre, fisher) in centres_and_fishers.items():
        if np.linalg.eigvalsh(fisher).min() <= 0:
            continue  # token training can leave a parameter with no constraint
        covariance, colour = np.linalg.inv(fisher), HALO_COLOURS[name]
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
            axis.set(ylabel="" if j else HALO_LABELS[i], ylim=axes[i, i].get_xlim())
            axis.tick_params(labelleft=not j)
        axis.set_xlabel(HALO_LABELS[j] if i == d - 1 else "")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), bbox_to_anchor=(0.92, 0.95), fontsize="large")
    return figure
