"""Figures of the halo itself: the LMC's orbit, the prior, and maps of the sky."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from scipy.ndimage import gaussian_filter

from helpers.dynamics.units import GYR, Array
from helpers.halo.model import frame, orbit
from helpers.halo.sky import MAPPED
from helpers.plots import halo_style
from helpers.plots.posteriors import GUIDE


def _draw_map(axis: Any, values: Array, limit: float) -> Any:
    """Longitude rises to the left, as on the sky."""
    rows, columns = values.shape
    fine = values.repeat(4, axis=0).repeat(2, axis=1)  # so that the pixels' edges curve
    longitudes, latitudes = np.linspace(np.pi, -np.pi, 2 * columns + 1), np.arcsin(np.linspace(-1, 1, 4 * rows + 1))
    axis.set(xticks=[], yticks=[])
    return axis.pcolormesh(longitudes, latitudes, fine, cmap="RdBu_r", vmin=-limit, vmax=limit, rasterized=True)


def _draw_track(axis: Any, theta: Array) -> None:
    track = orbit.follow(theta, orbit.LMC_TODAY, -orbit.DURATION, 200).T
    longitude, latitude = -np.arctan2(track[1], track[0]), np.arcsin(track[2] / frame.radii(track))
    axis.plot(np.where(np.abs(np.gradient(longitude)) < 1, longitude, np.nan), latitude, "k", linewidth=0.8)
    axis.plot(longitude[0], latitude[0], "k*", markersize=9)


def wake(maps: Array, theta: Array) -> Figure:
    """`sky.star_maps` in four panels, under the LMC's track."""
    figure, axes = plt.subplots(2, 2, figsize=(7.4, 3.9), subplot_kw={"projection": "mollweide"})
    for axis, values, label in zip(axes.flat, maps, halo_style.FIELDS, strict=True):
        figure.colorbar(_draw_map(axis, values, np.abs(values).max()), ax=axis, shrink=0.7, aspect=12)
        axis.set_title(label)
        _draw_track(axis, theta)
    figure.supxlabel(f"{MAPPED[0]:g} to {MAPPED[1]:g} kpc, seen from the Galactic centre", fontsize="medium")
    return figure


def grid(maps: Array, rows: Sequence[str], columns: Sequence[str], by_row: bool = True) -> Figure:
    """Maps (rows, columns, ...). Each row has one colour scale, or else each column does."""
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


def smoothed(maps: Array, pixels: float = 0.8) -> Array:
    return gaussian_filter(maps, pixels, mode=["nearest", "wrap"], axes=(-2, -1))


def infall(theta: Array, heavy: Array, points: Array) -> Figure:
    """Two galaxies' LMC distances, and the catalogues' parameters."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(7.4, 3.0))
    for each, name in ((theta, "first infall"), (heavy, "a second passage")):
        distance = orbit.history(each)
        label = rf"{name}, ${each[0] / 10:.2g} \times 10^{{12}} M_\odot$"
        left.plot(np.linspace(0, -5, len(distance)), distance, label=label)
    left.axvline(-orbit.DURATION / GYR, ymax=0.75, **GUIDE)
    left.set(xlabel="time [Gyr]", ylabel="the LMC's distance [kpc]", ylim=(0, 1.35 * left.get_ylim()[1]))
    left.legend(loc="upper right")
    dots = right.scatter(points[:, 0], points[:, 2], c=points[:, 3], s=4, cmap="viridis", linewidths=0)
    right.set(xlabel=halo_style.PARAMETERS[0], ylabel=halo_style.PARAMETERS[2], xlim=(5, 20))
    figure.colorbar(dots, label=halo_style.PARAMETERS[3])
    return figure


def density_profile(stars: Array, r: Array, reconstructed: Array) -> Figure:
    edges = np.geomspace(r[0], r[-1], 41)
    counted = np.histogram(frame.radii(stars), edges)[0] / stars.shape[1] / np.diff(4 / 3 * np.pi * edges**3)
    figure, axis = plt.subplots(figsize=(5.6, 3.2))
    axis.loglog(np.sqrt(edges[1:] * edges[:-1]), counted, "o", color="0.45", markersize=3, label="stars, counted")
    axis.loglog(r, reconstructed, label="basis")
    ticks = [30, 40, 60, 90, 120]
    axis.set(xlabel="$r$ [kpc]", ylabel="share of the stars per kpc$^3$")
    axis.set_xticks(ticks, map(str, ticks))
    axis.set_xticks([], minor=True)
    axis.legend()
    return figure


def residuals(sizes: Array, by_size: Array, degrees: Array, by_degree: Array) -> Figure:
    """The rms residual of each mean velocity, against the number of stars and against l_max."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(7.4, 3.0))
    left.loglog(sizes, by_size, "o-", markersize=3, label=["$v_r$", "$v_b$", "$v_l$"])
    left.loglog(sizes, 0.8 * by_size[0].min() * np.sqrt(sizes[0] / sizes), **GUIDE, label="$N^{-1/2}$")
    right.plot(degrees, by_degree, "o-", markersize=3)
    left.set(xlabel="number of stars, $N$", ylabel="rms residual [km/s]")
    right.set(xlabel=r"$\ell_\mathrm{max}$", ylim=(0, None))
    for axis in (left.xaxis, left.yaxis):
        axis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:,.0f}", minor_locator=NullLocator())
    left.legend()
    return figure
