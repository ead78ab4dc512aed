"""A file of a stream's members, as a table of the book's observables."""

import csv
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from astropy.table import MaskedColumn, Table

from helpers.dynamics.units import Array
from helpers.stream.checks import slips
from helpers.stream.model.streams import AAU, STREAMS, Stream
from helpers.survey.catalog import choice, names
from helpers.survey.catalog.choice import Given
from helpers.survey.catalog.columns import Column, Sheet
from helpers.survey.catalog.files import open_sheet
from helpers.survey.catalog.repeats import first_listing, with_best_measurements
from helpers.survey.catalog.rotations import in_stream_frame, patch_around
from helpers.survey.catalog.values import Rows, read_values
from helpers.survey.stars import COLUMNS, DISTANCE, PHI1, Patch, SkyPatch, inside_window

_RETURNED = (*COLUMNS, *(f"{each}_error" for each in COLUMNS), "pm1_pm2_corr", "membership", "g", "r")
_LEAST_MEMBERSHIP, _ALONG = 0.5, 3.0  # and deg of phi2


def _load(sheet: Sheet, given: Given) -> Rows:
    """Fill the columns that may be used."""
    labels = [column.label for column in sheet.columns]
    unnamed = [place for place, label in enumerate(labels) if not label]
    # astropy can save a column's mask beside it.
    masks = {
        k: labels.index(label[:-5])
        for k, label in enumerate(labels)
        if label.endswith(".mask") and label[:-5] in labels
    }
    places = sorted({*choice.worth_loading(sheet.columns, given), *unnamed, *masks})
    lines, cells = sheet.load(places)
    if not len(cells[0]):
        raise ValueError("it has no rows")
    for place, each in zip(places, cells, strict=True):
        sheet.columns[place].cells = each
    for place in sorted(masks, reverse=True):
        if masks[place] in places:
            column = sheet.columns[masks[place]]
            column.cells = np.ma.masked_where(sheet.columns[place].text == "True", column.cells)
    return Rows(np.arange(len(cells[0])) + 1, "row") if lines is None else Rows(lines, "line")


def _unused(sheet: Sheet, chosen: Mapping[str, Column]) -> list[str]:
    used = [*chosen.values()]
    masks = {f"{column.label}.mask" for column in used}
    return [
        column.label or f"unnamed column {place}"
        for place, column in enumerate(sheet.columns, 1)
        if column not in used and column.label not in masks and (column.label or column.count)
    ]


def _left_out(stars: Array, membership: Array, patch: Patch) -> dict[str, Array]:
    """For each reason, the rows that it is the first to exclude."""
    placed, foreign = np.isfinite(stars[0] + stars[1]), membership < _LEAST_MEMBERSHIP
    if not placed.any():
        raise ValueError("none of its rows has a position")
    if foreign[placed].all():
        raise ValueError('it marks none of its stars as a member; to use them all, give "membership=" in columns=')
    outside = placed & ~foreign & ~inside_window(stars[PHI1], patch)
    return {"no position": ~placed, "not a member": placed & foreign, "outside the window in phi1": outside}


def _recognised(sheet: Sheet, given: Given, rows: Rows) -> Stream | None:
    """The one of `STREAMS` that most of the members lie along. A file that has only phi1 and phi2 is AAU's."""
    unread = {name: "" for name in ("distance", "pmra", "vr", *names.EXTRAS) if not given.get(name)}
    chosen = choice.choose(sheet.columns, {**given, **unread}, None)
    wanted = chosen.keys() & {"membership", *(name for form in names.FORMS["position"] for name in form)}
    places = read_values({name: chosen[name] for name in wanted}, rows)[0]
    if "phi1" in places:
        return AAU
    for each in STREAMS.values():
        found = in_stream_frame(places, 2000, each)
        members = np.isfinite(found["phi2"]) & np.logical_not(places.get("membership", 1) < _LEAST_MEMBERSHIP)
        along = inside_window(found["phi1"], each) & (np.abs(found["phi2"]) < _ALONG)
        if 2 * (along & members).sum() > members.sum():
            return each
    return None


def _read(path: Path, given: Given, index: int | None, model: Stream | None) -> Table:
    with open_sheet(path, partial(choice.has_positions, given=given), index) as sheet:
        rows = _load(sheet, given)
    known = model or _recognised(sheet, given, rows)
    model = AAU if known is AAU else model
    chosen = choice.choose(sheet.columns, given, model.progenitor[DISTANCE] if model else None)
    unused, id_column = _unused(sheet, chosen), chosen.pop("source_id", None)
    quantities, notes = read_values(chosen, rows)
    equinox = 1950 if "ra_b1950" in chosen else chosen["ra"].equinox if "ra" in chosen else 2000
    if equinox not in (None, 2000):
        notes["ra" if "ra" in chosen else "ra_b1950"] += f", precessed from the equinox of {equinox}"
    blank = np.full(len(rows.numbers), np.nan)
    membership = quantities.get("membership", blank)
    if not model and "pm1" in quantities:
        raise ValueError("it has pm1, whose frame is unknown; give ICRS proper motions, or the stream's model")
    patch: Patch = model or (
        SkyPatch(known.rotation)
        if known
        else patch_around(quantities, equinox or 2000, ~(membership < _LEAST_MEMBERSHIP))
    )
    found = in_stream_frame(quantities, equinox or 2000, patch)

    stars, errors = (np.array([found.get(name + suffix, blank) for name in COLUMNS]) for suffix in ("", "_error"))
    reasons = _left_out(stars, membership, patch)
    members = ~reasons["no position"] & ~reasons["not a member"]
    called = {quantity: column.name for quantity, column in chosen.items()}
    if model:
        slips.check(stars[:, members], errors[:, members], model, called, equinox is None and "ra" not in given)

    kept = np.flatnonzero(~np.any(list(reasons.values()), axis=0))
    ids = [each.removesuffix(".0") for each in id_column.text[kept].tolist()] if id_column else [""] * len(kept)
    first = first_listing(stars[:2, kept], ids)
    found = with_best_measurements({name: found[name][kept] for name in _RETURNED if name in found}, first)
    table = Table({"row": rows.numbers[kept]} | ({"source_id": ids} if id_column else {}))
    for name, values in found.items():
        unit = names.UNITS[name.removesuffix("_error")]
        table[name] = MaskedColumn(values, mask=np.isnan(values), unit=str(unit) or None)
    repeated = first != np.arange(len(kept))
    left_out = {why: rows.numbers[at] for why, at in reasons.items()} | {"listed before": rows.numbers[kept[repeated]]}
    table.meta["READ_AS"] = notes | ({"source_id": f"column {id_column.name!r}"} if id_column else {})
    table.meta["UNUSED"], table.meta["ROTATION"] = unused, [list(row) for row in patch.rotation]
    table.meta["LEFT_OUT"] = {why: numbers.tolist() for why, numbers in left_out.items() if len(numbers)}
    return table[~repeated]


def read_catalog(
    path: str | Path,
    columns: Mapping[str, str | None] | None = None,
    *,
    index: int | None = None,
    model: Stream | None = AAU,
) -> Table:
    """Read a stream's members from delimited text, ECSV, FITS, VOTable, IPAC, a journal's MRT, or the paper's HDF5.

    Args:
        path: A file of up to a million rows, which may be compressed.
        columns: For any quantity whose name is not recognised, the file's name for it, as in ``{"vr": "v_best"}``.
            An empty name, or None, switches the quantity off.
        index: Which to take, from a file of several streams or of several tables of stars.
        model: The stream, which sets the frame and the window. None takes any stream's members, all of them, for
            `fit`. They are in the frame of the one of `STREAMS` that they lie along, or else of the great circle
            through them. AAU's are read as if it had been named, and so is a file that has only phi1 and phi2.

    Returns:
        The members in the window, each once, with those of `observe`'s columns that the file can fill, masked where a
        value is missing. ``row`` says where each was in the file, and ``source_id`` is text. ``meta["READ_AS"]`` says
        how each quantity was read, ``meta["UNUSED"]`` which columns were not, and ``meta["LEFT_OUT"]`` which rows were
        dropped and why. ``meta["ROTATION"]`` is the frame, as in `Stream.rotation`.

    Raises:
        ValueError: If the file is ambiguous, damaged or too large, or its stars cannot be the stream's. The message
            gives the likely cause.
    """
    if unknown := set(columns or ()) - set(names.QUANTITIES):
        raise ValueError(f"unknown quantity {min(unknown)!r}; choose from {', '.join(names.QUANTITIES)}")
    try:
        return _read(Path(path), columns or {}, index, model)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from error
