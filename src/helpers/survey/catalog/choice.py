"""Which of a catalogue's columns is read for each quantity. Where a guess could be wrong, the user is asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import astropy.units as u
import numpy as np

from helpers.dynamics.units import Array
from helpers.survey.catalog import names as names
from helpers.survey.catalog.columns import Column, read_label
from helpers.survey.catalog.names import FORMS
from helpers.survey.catalog.rotations import axes

type Given = Mapping[str, str | None]

_DISTANCE_FACTOR, _LEAST_SHARE = 1.5, 0.1  # some share of true distances is within a factor of the progenitor's
_ANY_DISTANCE = 1.0, 200.0  # kpc
_PLAIN_DISTANCES = ("distance", "distancemodulus")  # the other names have other uses too
_CONE_STARS, _CONE_TOLERANCE = (10, 1000), 1e-3  # the fewest and most to fit; a share of their spread
_FAINTEST = 30  # mag
_ALIKE = 1e-3  # two columns of one name that differ by less are one


def _called(name: str, columns: Sequence[Column]) -> list[Column]:
    exact = [each for each in columns if each.label == name] or [each for each in columns if each.name == name]
    return exact or [each for each in columns if each.key == read_label(name).key]


def has_positions(columns: Sequence[Column], given: Given) -> bool:
    def has(quantity: str) -> bool:
        name = given.get(quantity)
        return bool(name and _called(name, columns) if quantity in given else names.candidates(quantity, columns))

    return any(all(map(has, form)) for form in FORMS["position"])


def worth_loading(columns: Sequence[Column], given: Given) -> list[int]:
    named = [column for name in given.values() if name for column in _called(name, columns)]
    values = [*named, *filter(names.may_matter, columns)]
    errors = {key for each in values for key in names.error_keys(each)}
    return [place for place, each in enumerate(columns) if each in values or each.key in errors]


def _ask(column: Column, what: str, offers: Sequence[str]) -> ValueError:
    quantity = offers[0].partition("=")[0]
    return ValueError(
        f"column {column.label!r} looks like {what}. To read it, give {' or '.join(f'"{each}"' for each in offers)}, "
        f'or to do without, "{quantity}=", in columns='
    )


def _best(quantity: str, found: Sequence[Column]) -> Column | None:
    """The first that is not far emptier than another, as Gaia's own velocities are beside a survey's."""
    most = max((each.count for each in found), default=0)
    full = [each for each in found if 2 * each.count >= most > 0]
    for twin in (each for each in full[1:] if each.key == full[0].key):
        if quantity in names.EXTRAS:
            return next((each for each in full if each.name == quantity), None)
        if twin.unreadable.any() or not np.allclose(twin.numbers, full[0].numbers, 0, _ALIKE, equal_nan=True):
            raise ValueError(
                f"{full[0].label!r} and {twin.label!r} could each be {quantity}; rename one, or choose it in columns="
            )
    return full[0] if full else None


def _is_separation(column: Column, longitude: Column, latitude: Column) -> bool:
    """Whether it is the angle from some point on the sky, which a cone search adds and may call a distance."""
    if column.unit and column.unit.is_equivalent(u.deg):
        return True
    numbers = np.array([each.numbers for each in (column, longitude, latitude)])
    values, *position = numbers[:, np.isfinite(numbers).all(axis=0)][:, : _CONE_STARS[1]]
    if len(values) < _CONE_STARS[0]:
        return False
    directions = axes(*position)[0].T
    for degrees in (values, values / 60, values / 3600):
        centre = np.linalg.lstsq(directions, np.cos(np.radians(degrees)))[0]
        angles = np.degrees(np.arccos((directions @ centre / np.linalg.norm(centre)).clip(-1, 1)))
        if np.median(np.abs(angles - degrees)) < _CONE_TOLERANCE * degrees.std():
            return True
    return False


@dataclass
class _Chooser:
    #: Those that are loaded, and that the user has not named.
    free: list[Column]
    named: dict[str, Column]
    off: set[str]
    #: The nearest and the farthest that the stream may be, kpc.
    distances: tuple[float, float]
    chosen: dict[str, Column] = field(default_factory=dict)

    def could_hold(self, kind: str, column: Column) -> bool:
        """Its values tell a stream's distances from Gaia's or a cone's, and velocities from V magnitudes."""
        values = column.numbers[np.isfinite(column.numbers)]
        if kind == "membership" or not len(values):
            return kind == "membership" and column.count > 0
        if kind == "velocity":
            return bool(column.unit not in (None, u.mag) or not 0 <= np.median(values) <= _FAINTEST)
        if kind != "distance":
            return True
        if len(np.unique(values[values < 0])) > _LEAST_SHARE * len(values):
            return False  # more than a fill value or two are negative
        readings: dict[u.UnitBase, Array] = {
            u.kpc: values,
            u.pc: values / 1e3,
            u.mag: 10 ** (values.clip(0, 99) / 5 - 2),
        }
        return any(
            ((self.distances[0] < kpc) & (kpc < self.distances[1])).mean() > _LEAST_SHARE
            for unit, kpc in readings.items()
            if column.unit in (None, unit)
        )

    def find(self, quantity: str) -> Column | None:
        if quantity in self.named or quantity in self.off:
            return self.named.get(quantity)
        found = names.candidates(quantity, self.free)
        if quantity == "source_id":
            return next((each for each in found if (each.text != "").any()), None)
        if quantity.startswith("distance"):
            vague = [each for each in found if each.key not in _PLAIN_DISTANCES]
            unlike = [each for each in vague if each.unit and not each.unit.is_equivalent(names.UNITS[quantity])]
            found = [
                each
                for each in found
                if each not in vague or (each not in unlike and self.could_hold("distance", each))
            ]
        elif quantity in ("g", "r"):
            found = [each for each in found if each.unit in (None, u.mag) and not each.unreadable.any()]
        return _best(quantity, found)

    def take(self, kind: str) -> tuple[str, ...]:
        """Choose the columns of one form, and return it. It is empty if there is none."""
        asked_for = [form for form in FORMS[kind] if self.named.keys() & form]
        if not asked_for and kind != "position" and any(self.off & set(form) for form in FORMS[kind]):
            return ()
        halves = []
        for form in asked_for or FORMS[kind]:
            found = {quantity: column for quantity in form if (column := self.find(quantity))}
            if len(found) == len(form):
                self.chosen |= found
                if kind == "velocity" and not asked_for:
                    self.ask_about_values(kind, fuller_than=2 * found["vr"].count)
                return form
            halves += [f"{column.label!r} but no {other}" for column in found.values() for other in {*form} - {*found}]
        if halves:
            raise ValueError(f"it has {halves[0]}; name that column in columns=")
        if kind != "position":
            self.ask_about_values(kind, fuller_than=0)
        return ()

    def unexplained(self, kind: str) -> list[Column]:
        return [each for each in self.free if each not in self.chosen.values() and names.looks_like(kind, each)]

    def ask_about_values(self, kind: str, fuller_than: int) -> None:
        for column in self.unexplained(kind):
            if column.count > fuller_than and not names.is_error(column) and self.could_hold(kind, column):
                offers = [
                    " ".join(f"{name}={column.name if len(each) == 1 else '...'}" for name in each)
                    for each in FORMS[kind]
                ]
                raise _ask(column, f"a {kind}", offers)

    def take_errors(self, kind: str, form: Sequence[str]) -> None:
        errors = {}
        for quantity in form:
            name = f"{quantity}_error"
            found = names.error_candidates(quantity, self.chosen[quantity], [*self.free, *self.named.values()])
            found = [each for each in found if each in self.free and each.count]
            if name in self.off:
                return
            errors[name] = self.named.get(name) or _best(name, [each for each in found if each.key == found[0].key])
        self.chosen |= {name: column for name, column in errors.items() if column}
        for name in (name for name, column in errors.items() if not column):
            others = [each for each in self.unexplained(kind) if not names.is_error(each)]
            theirs = {key for value in others for key in names.error_keys(value)}
            for column in (*self.unexplained(kind), *filter(names.is_bare_error, self.free)):
                if names.is_error(column) and column.count and column.key not in theirs:
                    raise _ask(column, f"the error of a {kind}", [f"{name}={column.name}"])
        if not all(errors.values()):
            self.chosen = {name: column for name, column in self.chosen.items() if name not in errors}
        elif len(form) == 2 and (name := names.correlation_of(form)) not in self.off:
            if found_correlation := self.find(name):
                self.chosen[name] = found_correlation
            elif odd := [each for each in self.free if names.looks_like_correlation(each) and each.count]:
                raise _ask(odd[0], "the proper motions' correlation", [f"{name}={odd[0].name}"])


def choose(columns: Sequence[Column], given: Given, distance: float | None) -> dict[str, Column]:
    """The column of each quantity that will be used, for a stream at about ``distance`` kpc, if that is known.

    Only columns with a value in each row can be chosen.
    """
    named = {}
    for quantity, name in given.items():
        if name and not (found := _called(name, columns)):
            raise ValueError(f"it has no column {name!r}; it has {', '.join(each.label for each in columns)}")
        if name and found[0].cells.ndim != 1:
            raise ValueError(f"column {name!r} must hold one number in each row")
        if name:
            named[quantity] = _best(quantity, found) or found[0]
    free = [each for each in columns if each.cells.ndim == 1 and len(each.cells) and each not in named.values()]
    distances = (distance / _DISTANCE_FACTOR, distance * _DISTANCE_FACTOR) if distance else _ANY_DISTANCE
    chooser = _Chooser(free, named, {quantity for quantity, name in given.items() if not name}, distances)
    if not (position := [chooser.chosen[name] for name in chooser.take("position")]):
        raise ValueError("none of its rows has a position")
    chooser.free = [
        each for each in free if not (names.looks_like("distance", each) and _is_separation(each, *position))
    ]
    for kind in ("distance", "proper motion", "velocity"):
        if form := chooser.take(kind):
            chooser.take_errors(kind, form)
    chooser.take("membership")
    return chooser.chosen | {name: column for name in names.EXTRAS if (column := chooser.find(name))}
