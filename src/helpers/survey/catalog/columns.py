"""One column of a catalogue, whatever the format: what its label says, and what its cells hold."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import astropy.units as u
import numpy as np

from helpers.dynamics.units import Array
from helpers.survey.catalog.delimited import TEXT

MISSING = ("", "nan", "null", "none", "na", "n/a", "#n/a", "<na>", "-", "--", "---", "...", "\u2026", "\u2014", "~")
# Those that end a label, or hold an equinox. Any others are part of the name.
_BRACKETS = re.compile(r"[\[(]([^\[\]()]*(?=.(?:\s*[\[(].*[\])])?\s*$)|[JB]?\d{4}|ICRS)[\])]")
_FRAME = re.compile(r"icrs|j?2000|b?1950", re.IGNORECASE)
_UNIT_SUFFIX = re.compile(r"[ _/](deg|degrees|k?pc|km[/_]?s|mas[/_]?yr)$", re.IGNORECASE)
_EQUINOX = re.compile(r"icrs|j2000|fk4|b1950|equinox\W*[bj]?(\d{4})", re.IGNORECASE)
_SPELLINGS = {
    u.deg: r"deg(ree)?s?|[°º]|d:?m:?s|dd:mm:ss.*",
    u.hourangle: r"h|hrs?|hours?|h:?m:?s|hh:mm:ss.*",
    u.km / u.s: r"km[/_]?s(ec)?",
    u.mas / u.yr: r"mas[/_]?(yr|year|a)",
    u.percent: "%",
}
_GREEK = str.maketrans({"\u03b1": "alpha", "δ": "delta", "μ": "mu", "\u03c3": "sigma", "φ": "phi"})
_PLAIN = str.maketrans("\N{MINUS SIGN}\N{EN DASH},", "--.")
_SEXAGESIMAL = re.compile(
    r"([-+]?) ?(\d+)([hd°: ]) ?([0-5]?\d)[m'\u2032: ] ?([0-5]?\d(?:\.\d*)?|60\.?0*)[s\"\u2033']{0,2}"
)


class Label(NamedTuple):
    #: Without its brackets.
    name: str
    #: What names are compared by: no case, punctuation or unit.
    key: str
    unit: str


def spelt_out(name: str) -> str:
    return unicodedata.normalize("NFKC", name).translate(_GREEK)


@lru_cache(4096)
def read_label(label: str) -> Label:
    """Brackets hold a unit or a frame, as in ``RA (J2000) [deg]``."""
    name = _BRACKETS.sub("", label).strip()
    name, notes = (name, _BRACKETS.findall(label)) if name else (label, [])
    frame = "".join(_FRAME.findall(" ".join(notes)))
    units = [note for note in notes if not _FRAME.search(note) and not note.lower().startswith("helio")]
    # A SkyCoord's parts are saved as position.ra. VizieR's _r is not r.
    stem, *suffix = _UNIT_SUFFIX.split(re.sub(r"^[^\W\d]\w*\.(?=[^\W\d]\w*$)", "", name))
    key = "_" * stem.startswith("_") + re.sub(r"[\W_]", "", spelt_out(stem) + frame).lower()
    return Label(name, key, (units or suffix or [""])[0].strip())


@lru_cache(256)
def _unit(text: str) -> u.UnitBase:
    plain = re.sub(r"\\[,;]|\\mathrm|[${}\"]", " ", text).strip().replace("^ ", "^")
    for unit, spelling in _SPELLINGS.items():
        if re.fullmatch(spelling, plain, re.IGNORECASE):
            return unit
    for spelt, style in ((plain, "generic"), (plain, "cds"), (plain.lower().replace(".", " "), "generic")):
        with suppress(ValueError):
            return u.Unit(spelt, format=style)
    return u.UnrecognizedUnit(text)


def _number(cell: str) -> float | None:
    try:
        return np.nan if cell.lower() in MISSING else float(cell.translate(_PLAIN))
    except ValueError:
        return None


def _is_fill(values: Array) -> Array:
    """What archives and libraries put for a missing value: 999, -9999.99, 1e20 and their like."""
    size = np.abs(values)
    nines = [10.0**digits - last for digits in range(3, 9) for last in (1, 0.1, 0.01, 0.001)]
    return (size >= 1e9) | np.isin(size.clip(max=1e9).astype(np.float32), np.array([*nines, 32767, 32768], np.float32))


@dataclass(eq=False)
class Column:
    label: str
    #: As the file spells it.
    stated_unit: str = ""
    ucd: str = ""
    #: Whatever the file says that may name its frame, the most particular first.
    about: str = ""
    #: Numbers, perhaps masked, or text. They are loaded only for a column that may be used.
    cells: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        self.name, self.key, unit = read_label(self.label)
        self.stated_unit = unit if self.stated_unit.strip().lower() in MISSING else self.stated_unit.strip()
        self.ucd = self.ucd.lower()

    @property
    def unit(self) -> u.UnitBase | None:
        return _unit(self.stated_unit) if self.stated_unit else None

    @property
    def equinox(self) -> int | None:
        """The year, if the file gives it. ICRS counts as 2000."""
        if named := _FRAME.search(self.label):
            return 1950 if "1950" in named[0] else 2000
        if not (said := _EQUINOX.search(self.about)):
            return None
        return int(said[1] or (1950 if said[0].lower() in ("fk4", "b1950") else 2000))

    @cached_property
    def text(self) -> np.ndarray:
        """Empty where a value is missing."""
        cells = np.ma.getdata(self.cells).view(np.ndarray)
        text = np.strings.strip(
            (np.strings.decode(cells, "latin-1") if cells.dtype.kind == "S" else cells).astype(TEXT)
        )
        short = np.flatnonzero(np.strings.str_len(text) < 5)
        text[short[[cell.lower() in MISSING for cell in text[short].tolist()]]] = ""
        text[np.ma.getmaskarray(self.cells)] = ""
        return text

    @cached_property
    def _parsed(self) -> tuple[Array, Array]:
        unreadable = np.zeros(len(self.cells), bool)
        if self.cells.dtype.kind in "fiub":
            return np.where(np.ma.getmaskarray(self.cells), np.nan, np.asarray(self.cells, float)), unreadable
        with suppress(ValueError):
            return np.where(self.text == "", "nan", self.text).astype(float), unreadable
        numbers = [_number(cell) for cell in self.text.tolist()]
        return np.array(numbers, float), np.array([each is None for each in numbers])

    @cached_property
    def numbers(self) -> Array:
        """NaN where a value is missing, a fill value or `unreadable`."""
        return np.where(_is_fill(self._parsed[0]), np.nan, self._parsed[0])

    @property
    def unreadable(self) -> Array:
        """Which cells hold something other than a number."""
        return self._parsed[1]

    @property
    def count(self) -> int:
        """How many cells are not missing."""
        return int((np.isfinite(self.numbers) | self.unreadable).sum())

    def sexagesimal(self, hours: bool) -> Array:
        """Degrees for the cells that are like 01:16:42.2 or -26d12m00s, and NaN for the rest."""
        values, marked = np.full(len(self.cells), np.nan), np.zeros(len(self.cells), bool)
        for row in np.flatnonzero(self.unreadable):
            if match := _SEXAGESIMAL.fullmatch(" ".join(self.text[row].translate(_PLAIN).split())):
                sign, whole, mark, minutes, seconds = match.groups()
                values[row] = float(sign + "1") * (float(whole) + int(minutes) / 60 + float(seconds) / 3600)
                marked[row] = mark in "d°"
        return values * 15 if hours and not marked.any() and not (values >= 24).any() else values


#: Each row's line, if the format goes by lines, and the cells of some columns.
Loaded = tuple[Array | None, list[np.ndarray]]


class Sheet(NamedTuple):
    """One table of a file."""

    name: str
    columns: list[Column]
    #: Takes the places of some columns, in rising order.
    load: Callable[[list[int]], Loaded]
