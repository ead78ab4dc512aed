"""From the cells of a catalogue's chosen columns to numbers in the usual units."""

from collections.abc import Mapping
from typing import NamedTuple

import astropy.units as u
import numpy as np

from helpers.dynamics.units import Array
from helpers.survey.catalog.columns import Column
from helpers.survey.catalog.names import FORMS, MEASURED, UNITS

_LONGITUDES, _LATITUDES = zip(*FORMS["position"], strict=True)
_ROUND = np.array([0, 1, -1, *(sign * nines for sign in (1, -1) for nines in (99, 99.9, 99.99, 99.999))])
_NINES = _ROUND[3:]
#: An error so large, and larger than its value, says that nothing was measured.
_NO_MEASUREMENT = {u.km / u.s: 99.0, u.mas / u.yr: 20.0, u.kpc: 99.0, u.mag: 20.0}
_REPEATS = 3  # a placeholder is at least so many times commoner than any true value
_YES, _NO = ("true", "t", "yes", "y", "m", "mem", "member"), ("false", "f", "no", "n", "nm", "nonmember", "non-member")


class Rows(NamedTuple):
    """Where each is in the file, counting from one."""

    numbers: Array
    #: "line" or "row".
    word: str

    def at(self, which: Array) -> str:
        return f"{self.word} {self.numbers[which.argmax()]}"


def _among(values: Array, marks: Array) -> Array:
    return np.isin(values.astype(np.float32), marks.astype(np.float32))


def _check_decimal_marks(columns: Mapping[str, Column], rows: Rows) -> None:
    """With both in one file, a comma might mean thousands."""
    found: dict[str, str] = {}
    for column in (each for each in columns.values() if each.cells.dtype.kind not in "fiub"):
        for mark in {".", ","} - found.keys():
            if (has := (np.strings.find(column.text, mark) >= 0) & ~column.unreadable).any():
                found[mark] = f"{rows.at(has)} has {column.text[has.argmax()]!r}"
    if len(found) == 2:
        raise ValueError(f"{found[',']} and {found['.']}; use one decimal mark throughout, and no mark for thousands")


def _advice(quantity: str) -> str:
    positional = quantity in (*_LONGITUDES, *_LATITUDES)
    return "" if positional else f'. To do without that column, give "{quantity}=" in columns='


def _membership(column: Column, rows: Rows) -> Array:
    """A probability, from one, a percentage or a flag."""
    words = np.strings.lower(column.text) if column.unreadable.any() else np.full(len(column.cells), "")
    yes, no = (np.isin(words, each) for each in (_YES, _NO))
    values = np.select([yes, no, _among(-column.numbers, _NINES[_NINES > 0])], [1, 0, np.nan], column.numbers)
    if column.unit == u.percent or 50 < np.nanmax(values, initial=0) <= 100:
        values = values / 100
    if (odd := (column.unreadable & ~yes & ~no) | (values < 0) | (values > 1)).any():
        raise ValueError(
            f"{rows.at(odd)} has {column.text[odd.argmax()]!r} in column {column.name!r}, which is neither a "
            f"probability of membership nor a yes or a no{_advice('membership')}"
        )
    # Where only the members are marked, a blank means no.
    return np.nan_to_num(values) if yes.any() and not no.any() else values


def _is_inverse_variance(column: Column) -> bool:
    return column.key.endswith("ivar")


def _in_usual_unit(quantity: str, column: Column, stated: Column, rows: Rows) -> Array:
    unit = UNITS[quantity.removesuffix("_error")]
    theirs, numbers = stated.unit or unit, column.numbers
    if _is_inverse_variance(column):
        numbers = np.where(numbers > 0, numbers, np.nan) ** -0.5
    if not theirs.is_equivalent(unit):
        raise ValueError(
            f"column {column.name!r} is in {stated.stated_unit!r}, which is not a unit like {str(unit) or 'none'}"
            + _advice(quantity)
        )
    values, unreadable = theirs.to(unit, numbers), column.unreadable
    if quantity != "vr" and quantity not in _LONGITUDES:  # which can truly be 99
        values = np.where(_among(column.numbers, _NINES), np.nan, values)
    if unreadable.any() and quantity in (*_LONGITUDES, *_LATITUDES):
        angles = column.sexagesimal(hours=quantity.startswith("ra") and "d:m" not in column.stated_unit)
        values, unreadable = np.where(unreadable, angles, values), unreadable & np.isnan(angles)
    if unreadable.any():
        raise ValueError(
            f"{rows.at(unreadable)} has {column.text[unreadable.argmax()]!r} in column {column.name!r}, "
            f"where a plain number or a blank should be{_advice(quantity)}"
        )
    return values


def _placeholders(quantity: str, raw: Array, values: Array, errors: Array) -> Array:
    """Which stand for no measurement: those with a huge error, and round ones with no error or far too common."""
    is_round, unsupported = _among(raw, _ROUND), ~(errors > 0) & (errors > 0).any()
    found = (errors >= np.maximum(_NO_MEASUREMENT[UNITS[quantity]], np.abs(values))) | (is_round & unsupported)
    usual = np.unique_counts(raw[np.isfinite(raw) & ~is_round]).counts.max(initial=1)
    for value, count in zip(*np.unique_counts(raw[is_round]), strict=True):
        found |= (raw == value) & (count >= _REPEATS * usual)
    return np.isfinite(values) & (found | (values <= 0) & quantity.startswith("distance"))


def _check_range(quantity: str, column: Column, values: Array, rows: Rows) -> None:
    ranges: dict[str, tuple[float, float]] = {"error": (0, np.inf), "corr": (-1, 1)} | dict.fromkeys(
        _LATITUDES, (-90, 90)
    )
    low, high = ranges.get(quantity) or ranges.get(quantity.rpartition("_")[2], (-np.inf, np.inf))
    if (wrong := (values < low) | (values > high)).any():
        raise ValueError(
            f"{rows.at(wrong)} has an impossible {column.name!r}, {values[wrong.argmax()]:g}{_advice(quantity)}"
        )


def read_values(columns: Mapping[str, Column], rows: Rows) -> tuple[dict[str, Array], dict[str, str]]:
    """Each quantity in its usual unit, and NaN where it is missing; and how each was read, in words."""
    _check_decimal_marks(columns, rows)
    found, notes = {}, {}
    for quantity, column in columns.items():
        stated = (
            column if column.unit and not _is_inverse_variance(column) else columns[quantity.removesuffix("_error")]
        )
        unit = UNITS[quantity.removesuffix("_error")]
        found[quantity] = (
            _membership(column, rows) if quantity == "membership" else _in_usual_unit(quantity, column, stated, rows)
        )
        notes[quantity] = f"column {column.name!r}" + ", an inverse variance" * _is_inverse_variance(column)
        if unit != u.one and column.unreadable.any():
            notes[quantity] += ", sexagesimal"
        elif stated.unit or unit != u.one:
            notes[quantity] += f", in {stated.stated_unit}" if stated.unit else f", taken as {unit}"
    for quantity in (each for each in MEASURED if each in found):
        values = found[quantity]
        errors = found.get(f"{quantity}_error", np.full(len(values), np.nan))
        if f"{quantity}_error" in found:
            errors = np.where(_among(columns[f"{quantity}_error"].numbers, _NINES[_NINES > 0]), np.inf, errors)
        if (empty := _placeholders(quantity, columns[quantity].numbers, values, errors)).any():
            found[quantity] = np.where(empty, np.nan, values)
            notes[quantity] += f"; placeholders taken as missing: {empty.sum():,}"
        if f"{quantity}_error" in found:
            # Beside true errors, a zero is a blank, and not a perfect measurement.
            blank = np.isnan(found[quantity]) | ((errors == 0) & (errors > 0).any())
            found[f"{quantity}_error"] = np.where(blank, np.nan, errors)
    for quantity, values in found.items():
        _check_range(quantity, columns[quantity], values, rows)
    return found, notes
