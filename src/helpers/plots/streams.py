"""Figures of streams, their stars and their features."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from helpers.dynamics import galaxy
from helpers.dynamics.units import GYR, Array
from helpers.plots.stream_style import COLOURS, label
from helpers.stream.features.arc_bins import bin_along_track
from helpers.stream.features.offsets import Offsets
from helpers.stream.model.grid import progenitor_today
from helpers.stream.model.impact import Impact, subhalo
from helpers.stream.model.streams import Stream
from helpers.stream.scenarios import Survey
from helpers.survey import photometry
from helpers.survey.measuring import error_table
from helpers.survey.stars import COLUMNS, in_window

_STARS = "#0072B2"


def dots(axis: Axes, x: Array, y: Array, colour: str = _STARS) -> None:
    size = float(np.clip(60 / np.sqrt(len(x)), 0.9, 3))
    axis.plot(x, y, "o", color=colour, markersize=size, markeredgewidth=0, alpha=0.6, rasterized=True)


def draw_sky(axis: Axes, stars: Table, behind: Table, model: Stream, its_colour: str = "0.65") -> None:
    for table, colour in ((behind, its_colour), (stars, _STARS)):
        phi1, phi2 = in_window(np.array([table["phi1"], table["phi2"]]), model)
        dots(axis, phi1, phi2, colour)
    axis.set(xlabel=label("phi1"), ylabel=label("phi2"), xlim=model.window)


def sky(stars: Table, unperturbed: Table, model: Stream) -> Figure:
    figure, axis = plt.subplots(figsize=(7.4, 2.5))
    draw_sky(axis, stars, unperturbed, model)
    return figure


def orbits(impact: Impact, model: Stream) -> Figure:
    """Distances from the Galaxy's centre, for the unperturbed progenitor, the subhalo and the LMC."""
    times = np.linspace(0, -model.age * GYR, 801)
    body = subhalo(impact, model)
    subhalo_today = galaxy.orbit(body.state, body.time, 0.0)[-1]
    figure, axis = plt.subplots(figsize=(7.4, 2.7))
    for name, today in (("progenitor", progenitor_today(model)), ("subhalo", subhalo_today)):
        axis.plot(
            times / GYR,
            np.linalg.norm(galaxy.orbit(today, 0.0, times[-1], len(times) - 1)[:, :3], axis=1),
            label=name,
        )
    axis.plot(times / GYR, np.linalg.norm(galaxy.lmc_positions(times), axis=1), label="LMC")
    axis.axvline(-model.impact_time, color="0.35", linestyle="--", linewidth=0.8, label="impact")
    axis.set(
        xlabel="time from today [Gyr]",
        ylabel="Galactocentric distance [kpc]",
        yscale="log",
        xlim=(-model.age, 0),
    )
    axis.yaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def gallery(streams: Sequence[Array], impacts: Sequence[Impact], model: Stream) -> Figure:
    figure, axes = plt.subplots(len(streams) // 3, 3, figsize=(7.4, 5.4), sharex=True)
    for axis, stars, impact in zip(axes.flat, streams, impacts, strict=True):
        dots(axis, stars[0, :4000], stars[1, :4000])
        speed = np.hypot(impact.w_perp, impact.w_par)
        axis.set_title(
            rf"$10^{{{impact.theta[0]:.1f}}}\,M_\odot$, {speed:.0f} km/s, $b$ = {impact.b:.1f} kpc",
            fontsize=8,
        )
        axis.set_xlim(*model.window)
    figure.supxlabel(label("phi1"), fontsize="medium")
    figure.supylabel(label("phi2"), fontsize="medium")
    return figure


def binned(streams: Mapping[str, Array], unperturbed: Offsets) -> Figure:
    """The paper's Figure 2: stars (6, n) and their bins, a stream to a column."""
    figure, axes = plt.subplots(5, len(streams), figsize=(8.4, 7), sharex=True, squeeze=False)
    for column, (title, stars) in zip(axes.T, streams.items(), strict=True):
        shown = np.array(
            [
                *stars[:2],
                *(unperturbed.subtract_track(name, stars[0], stars[COLUMNS.index(name)]) for name in COLUMNS[2:]),
            ]
        )
        bins = bin_along_track(shown)
        means, deviations = bins.means[bins.filled].T, bins.deviations[bins.filled].T
        for row, axis in enumerate(column, 1):
            dots(axis, shown[0, :5000], shown[row, :5000], "#56B4E9")
            axis.errorbar(means[0], means[row], deviations[row], fmt="k.", markersize=2, linewidth=0.5)
        column[0].set_title(title)
        column[-1].set_xlabel(label("phi1"))
    for axis, name in zip(axes[:, 0], COLUMNS[1:], strict=True):
        axis.set_ylabel(label(name, offset=name != "phi2"))
    figure.align_ylabels()
    return figure


def samples(tables: Mapping[str, Table]) -> Figure:
    """Observed stars on the sky, a scenario to a row."""
    figure, axes = plt.subplots(
        len(tables), figsize=(7.4, 0.6 + 1.2 * len(tables)), sharex=True, sharey=True, squeeze=False
    )
    for axis, (name, table) in zip(axes.flat, tables.items(), strict=True):
        dots(axis, table["phi1"], table["phi2"], COLOURS[name])
        axis.text(0.99, 0.06, f"{name}: {len(table):,} stars", transform=axis.transAxes, ha="right")
        axis.set_ylabel(label("phi2"))
    axes[-1, 0].set_xlabel(label("phi1"))
    return figure


def varied(tables: Mapping[str, Sequence[Table]], model: Stream) -> Figure:
    """Samples on the sky, a scenario to a column."""
    figure, axes = plt.subplots(
        len(next(iter(tables.values()))), len(tables), figsize=(7.4, 4.2), sharex=True, sharey=True
    )
    for column, (name, samples) in zip(axes.T, tables.items(), strict=True):
        for axis, table in zip(column, samples, strict=True):
            dots(axis, table["phi1"], table["phi2"], COLOURS[name])
            axis.set_title(f"{len(table):,} stars, {table['vr'].count():,} velocities", loc="right", fontsize=8)
        column[0].set_title(name, loc="left")
        column[-1].set(xlabel=label("phi1"), xlim=model.window, ylim=(-2.5, 3.5))
    figure.supylabel(label("phi2"), fontsize="medium")
    return figure


def draw_colours(axis: Axes, stars: Table, model: Stream) -> None:
    """A colour-magnitude diagram, over the model's isochrone."""
    g, r = (np.ma.filled(stars[band], np.nan) for band in "gr")
    line = np.linspace(np.nanmin(r) - 0.5, np.nanmax(r) + 2, 200)
    axis.plot(photometry.colour(line, model.distance_modulus), line, color="0.35", linewidth=0.8, zorder=0)
    marks = axis.scatter(g - r, r, c=stars["phi1"], s=14, cmap="viridis")
    plt.colorbar(marks, ax=axis, label=label("phi1"), aspect=30)
    axis.set(xlabel="$g - r$ [mag]", ylabel="$r$ [mag]", ylim=(line[-1], line[0]))


def colours_and_errors(seen: Table, surveys: Sequence[Survey], model: Stream) -> Figure:
    """The paper's Figure 10 for mock stars, and the errors that magnitudes bring."""
    figure, axes = plt.subplot_mosaic("ab;ac", figsize=(7.4, 4))
    draw_colours(axes["a"], seen, model)
    for survey in surveys:
        _, r, pmra, _, vr = error_table(survey, model.distance_modulus)
        axes["b"].semilogy(r, pmra, color=COLOURS[survey.name], label=survey.name)
        axes["c"].plot(r, vr, color=COLOURS[survey.name])
    axes["b"].set(ylabel=r"error in $\mu_{\alpha*}$ [mas/yr]")
    axes["c"].set(xlabel="$r$ [mag]", ylabel="error in $v_r$ [km/s]", ylim=(0, None))
    axes["b"].legend()
    return figure


def offsets(features: Mapping[str, Array], nodes: Array) -> Figure:
    """`Offsets` features of surveys that measure everything."""
    figure, axes = plt.subplots(2, 5, figsize=(8.4, 3.6), sharex=True, sharey="row")
    for name, values in features.items():
        for axis, channel in zip(axes.flat, values.T, strict=True):
            axis.plot(nodes, channel, color=COLOURS[name], label=name, linewidth=1)
    for top, bottom, name in zip(*axes, COLUMNS[1:], strict=True):
        top.set_title(label(name).partition(" [")[0])
        bottom.set_xlabel(label("phi1"))
    axes[0, 0].set_ylabel("asinh(offset / width)")
    axes[1, 0].set_ylabel("log(spread / width)")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=len(features))
    return figure
