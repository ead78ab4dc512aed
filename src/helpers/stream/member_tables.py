"""The tables of a catalogue's report, as rows of Markdown."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from astropy.table import Table
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from helpers.dynamics.units import Array
from helpers.pipeline.markdown import text
from helpers.samples import Limit
from helpers.stream import paper
from helpers.stream.checks.predictive import Check
from helpers.stream.members import Members
from helpers.survey import nuisances
from helpers.survey.stars import COLUMNS, UNITS

Rows = list[tuple[object, ...]]

_MOST_LISTED, _PLACE_BINS, _PROMINENCE = 40, 28, 0.25
_LOGARITHMIC = {"mass": 1e6, "radius": 1.0}  # each with the size of its printed unit
# Each with its unit, and the format of its values.
_PARAMETERS = {
    "mass": ("Mass [million M☉]", ".1f"),
    "radius": ("Radius [kpc]", ".2f"),
    "w_perp": ("Velocity across the stream [km/s]", ".0f"),
    "w_par": ("Velocity along it [km/s]", ".0f"),
    "b": ("Impact parameter [kpc]", ".2f"),
    "alpha": ("Direction of the pass [deg]", ".0f"),
    "impact_time": ("Time of impact [Gyr ago]", ".2f"),
    "impact_azimuth": ("Its azimuth from the progenitor [deg]", ".1f"),
    "impact_phi1": ("Its φ₁ today [deg]", ".1f"),
}


def columns(stars: Table) -> Rows:
    rows: Rows = [(f"`{quantity}`", text(how)) for quantity, how in stars.meta["READ_AS"].items()]
    return rows + [("not used", ", ".join(map(text, stars.meta["UNUSED"])))] * bool(stars.meta["UNUSED"])


def counts(members: Members) -> Rows:
    values, errors = members.sample[:2]
    assert errors is not None
    return [
        (f"`{name}`", f"{has.sum():,}", f"{np.median(error[has]):.2g} {UNITS[name]}" if error[has].any() else "")
        for name, has, error in zip(COLUMNS[1:], np.isfinite(values[1:]), errors[1:], strict=True)
    ]


def changes(stars: Table, members: Members) -> Rows:
    """What was done to which of the file's rows."""
    found = {f"left out: {why}": rows for why, rows in stars.meta["LEFT_OUT"].items()}
    found |= {what: stars["row"][rows].tolist() for what, rows in members.changes.items()}
    return [
        (text(what), f"{len(rows):,}", ", ".join(map(str, rows[:_MOST_LISTED])) + ", …" * (len(rows) > _MOST_LISTED))
        for what, rows in found.items()
    ]


def _limit(name: str, limits: Sequence[Limit], digits: str) -> str:
    """The parameter's limit in words, if it has one."""
    for limit in limits:
        if limit.name.strip("|") == name:
            side = "under" if limit.relation == "<" else "over"
            return f"{side} {limit.value / _LOGARITHMIC.get(name, 1):{digits}}" + " in size" * (limit.name != name)
    return ""


def parameters(samples: Table, of_prior: Table, limits: Sequence[Limit]) -> Rows:
    """Each one's median, its 68% and 95% intervals, and the first's width as a share of the prior's; or its limit."""
    rows: Rows = []
    for name, (title, digits) in _PARAMETERS.items():
        if limit := _limit(name, limits, digits):
            rows.append((title, "a limit", "", limit, ""))
            continue
        ours, prior = (paper.column(each, name) for each in (samples, of_prior))
        ends = np.percentile(ours, [2.5, 16, 50, 84, 97.5])
        narrowing = (ends[3] - ends[1]) / np.ptp(np.percentile(prior, [16, 84]))
        if name in _LOGARITHMIC:
            ends = 10**ends / _LOGARITHMIC[name]
        far_low, low, median, high, far_high = (format(end, digits) for end in ends)
        rows.append((title, median, f"{low} to {high}", f"{far_low} to {far_high}", f"{narrowing:.0%}"))
    return rows


def interval(values: Array) -> str:
    """The median and the central 68%."""
    low, median, high = (float(f"{end:.2g}") for end in np.percentile(values, [16, 50, 84]))
    return f"{median:g} ({low:g} to {high:g})"


def summary(name: str, samples: Table, limits: Sequence[Limit]) -> str:
    """A parameter's `interval`, or else its limit."""
    return _limit(name, limits, ".2g") or interval(samples[name] / _LOGARITHMIC.get(name, 1))


def places(samples: Table) -> Rows:
    """For each separate peak in where the stream was hit: that place, its probability, the mass and the time."""
    counts, edges = np.histogram(samples["impact_phi1"], _PLACE_BINS)
    smooth = gaussian_filter1d(np.pad(counts, 1).astype(float), 1, mode="constant")
    peaks = find_peaks(smooth, prominence=_PROMINENCE * smooth.max())[0]
    groups = np.digitize(samples["impact_phi1"], [edges[a + smooth[a:b].argmin()] for a, b in pairwise(peaks)])
    return [
        (
            interval(part["impact_phi1"]),
            f"{len(part) / len(samples):.0%}",
            interval(part["mass"] / 1e6),
            interval(part["impact_time"]),
        )
        for part in samples.group_by(groups).groups
    ]


def fits(check: Check) -> Rows:
    """For each measured observable: its extra dispersion, the most allowed for, and the p-value."""
    measured = zip(COLUMNS[1:], check.dispersions, nuisances.MOST_DISPERSION, check.p_values, strict=True)
    return [
        (
            f"`{name}`",
            f"{extra:.2g} {UNITS[name]}",
            f"{most:g} {UNITS[name]}",
            f"{p:.2g}",
        )
        for name, extra, most, p in measured
        if np.isfinite(p)
    ]
