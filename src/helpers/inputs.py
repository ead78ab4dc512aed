"""Checked numbers out of what a user passes in."""

import math
from typing import Any

import astropy.units as u
import numpy as np

Seed = int | np.random.Generator | np.random.SeedSequence | None


def plain_number(name: str, value: Any, unit: u.UnitBase) -> float:
    """A finite number in ``unit``, from a bare number or a Quantity; the error names the argument."""
    try:
        number = float(value.to_value(unit) if isinstance(value, u.Quantity) else value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be one number, in {unit} or with a like unit, not {value!r}") from error
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, not {number}")
    return number


def whole_number(name: str, value: Any, most: int, least: int = 1) -> int:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise ValueError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}")
    return int(value)
