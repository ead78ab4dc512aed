"""Figures of a catalogue's members, and of what they say about the subhalo."""

import matplotlib.pyplot as plt
import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from helpers.dynamics.units import Array
from helpers.plots import posteriors
from helpers.plots.stream_style import COLOURS, TIMED_PARAMETERS, label
from helpers.plots.streams import dots, draw_colours
from helpers.stream import subhaloes
from helpers.stream.checks.detection import Verdict
from helpers.stream.checks.predictive import Check
from helpers.stream.members import offsets_from_track
from helpers.stream.model.streams import Stream
from helpers.stream.paper import as_timed_theta
from helpers.stream.prior import MASS, PRIOR, RADIUS, TIME
from helpers.survey import frames
from helpers.survey.stars import COLUMNS, Sample

_COLOUR = COLOURS["real_stream"]
_MOST_BARS = 400


def _over(sample: Sample, behind: Array | None, model: Stream, colour: str) -> tuple[Figure, dict[int, Axes]]:
    """A panel for each measured observable: the sample's offsets, over those (6, n) of any simulated stars."""
    assert sample.errors is not None
    offsets = offsets_from_track(sample.values, model)
    rows = np.flatnonzero(np.isfinite(offsets).any(axis=1)).tolist()
    figure, axes = plt.subplots(len(rows), figsize=(7.4, 0.9 + 1.4 * len(rows)), sharex=True, squeeze=False)
    for k, axis in zip(rows, axes.flat, strict=True):
        has = np.isfinite(offsets[k])
        phi1, seen, errors = sample.values[0, has], offsets[k, has], sample.errors[k + 1, has]
        # The best-measured stars set the scale, or the worst would hide the signal.
        best = seen[errors <= np.median(errors)]
        if behind is not None:
            dots(axis, behind[0], behind[k + 1], colour)
            best = np.append(best, np.percentile(behind[k + 1], [2, 98]))
        if len(seen) <= _MOST_BARS:
            axis.errorbar(phi1, seen, errors, fmt="ko", markersize=2.5, linewidth=0.6, ecolor="0.45", zorder=3)
        else:
            dots(axis, phi1, seen, "black")
        low, high = np.percentile(best, [0.5, 99.5])
        axis.set(ylabel=label(COLUMNS[k + 1], offset=True), ylim=(1.3 * low - 0.3 * high, 1.3 * high - 0.3 * low))
    axes[-1, 0].set(xlabel=label("phi1"), xlim=model.window)
    figure.align_ylabels()
    return figure, dict(zip(rows, axes.flat, strict=True))


def over_model(sample: Sample, unperturbed: Array, model: Stream) -> Figure:
    return _over(sample, np.vstack([unperturbed[0], offsets_from_track(unperturbed, model)]), model, "0.7")[0]


def predictive(sample: Sample, check: Check, model: Stream, n_lines: int = 30) -> Figure:
    figure, axes = _over(sample, check.example, model, "#56B4E9")
    for k, axis in axes.items():
        axis.plot(check.nodes, check.tracks[:n_lines, k].T, color=_COLOUR, linewidth=0.5, alpha=0.45)
    return figure


def colour_magnitude(stars: Table, model: Stream) -> Figure:
    figure, axis = plt.subplots(figsize=(4.6, 4))
    draw_colours(axis, stars, model)
    return figure


def corner(samples: Table, truth: Array | None) -> Figure:
    theta = as_timed_theta(samples)
    if truth is not None:
        truth = np.append(PRIOR.unwrap(truth[:TIME], PRIOR.centre(theta[:, :TIME])), truth[TIME:])
    figure = posteriors.corners({"real_stream": theta}, [_COLOUR], truth, TIMED_PARAMETERS)
    figure.legends.clear()
    return figure


def rivals(sample: Sample, verdict: Verdict, model: Stream) -> Figure:
    figure, axes = _over(sample, None, model, "")
    styles = {"no impact": ("#D55E00", "--"), "the impact that fits best": (_COLOUR, "-")}
    for k, axis in axes.items():
        for track, (name, (colour, style)) in zip(verdict.tracks[:, k], styles.items(), strict=True):
            axis.plot(verdict.check.nodes, track, style, color=colour, label=name, zorder=4)
    figure.legend(*axis.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def against_cdm(samples: Table) -> Figure:
    figure, axis = plt.subplots(figsize=(5.2, 3.8))
    dots(axis, samples["mass"][:4000], samples["radius"][:4000], _COLOUR)
    masses, radii = (10 ** np.array([PRIOR.low[k], PRIOR.high[k]]) for k in (MASS, RADIUS))
    axis.plot(masses, line := subhaloes.cdm_radius(masses), "k-", label="cold dark matter")
    axis.fill_between(masses, line / 2, line * 2, color="0.88", zorder=0, label="within a factor of two")
    axis.set(xscale="log", yscale="log", xlim=masses, ylim=radii)
    axis.set(xlabel=r"mass [$M_\odot$]", ylabel="Plummer radius [kpc]")
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def sky_map(places: Table, unperturbed: Array, model: Stream) -> Figure:
    """RA runs from right to left, as on the sky."""
    figure, axis = plt.subplots(figsize=(7.4, 4), subplot_kw={"projection": "mollweide"})

    def projected(table: Table) -> Array:
        return np.radians([180 - (np.asarray(table["ra"]) + 180) % 360, np.asarray(table["dec"])])

    shown = places[:4000]
    low, high = np.percentile(shown["distance"], [2, 98])
    x, y = projected(shown)
    marks = axis.scatter(x, y, c=shown["distance"], s=3, linewidths=0, vmin=low, vmax=high, rasterized=True)
    stream = subhaloes.on_sky(frames.from_sky(unperturbed[:, ::10], model))
    axis.plot(*projected(stream), ".", color="#D55E00", markersize=1.5)
    ticks = np.arange(-120, 121, 60)
    axis.set_xticks(np.radians(ticks), [f"{-tick % 360}°" for tick in ticks])
    axis.set_yticks(np.radians([-60, -30, 0, 30, 60]))
    axis.set(xlabel="right ascension", ylabel="declination")
    axis.grid(color="0.85", linewidth=0.5)
    figure.colorbar(marks, label="distance from the Sun [kpc]", shrink=0.7)
    return figure
