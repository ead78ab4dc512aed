"""The table in a catalogue's file, whatever its format."""

import io
import lzma
import re
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice, pairwise, takewhile
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from astropy.io import ascii, fits
from astropy.table import MaskedColumn, Table
from astropy.table.meta import YamlParseError, get_header_from_yaml
from astropy.utils.exceptions import AstropyWarning

from helpers.survey.catalog import votable
from helpers.survey.catalog.columns import Column, Loaded, Sheet
from helpers.survey.catalog.delimited import MOST_PREAMBLE, TEXT, Delimited
from helpers.survey.catalog.limits import check_shape, lines_of, unpacked

type HasPositions = Callable[[list[Column]], bool]

_FITS, _HDF5 = b"SIMPLE  =", b"\x89HDF"
_MOST_UNITS = 1000  # a damaged FITS header can make them go round for ever
_NOT_READ = {(b"PK\3\4", b"\xd0\xcf\x11\xe0"): "a workbook or a zip archive", (b"PAR1",): "Parquet"}
# What the libraries raise on a file that is not what its first bytes claim.
_DAMAGE = (EOFError, OSError, LookupError, TypeError, zlib.error, lzma.LZMAError, fits.VerifyError, YamlParseError)
_RA_PARTS, _DEC_PARTS = ("RAh", "RAm", "RAs"), ("DE-", "DEd", "DEm", "DEs")
_NO_POSITIONS = 'it has no columns ra and dec, nor phi1 and phi2; give their names, as "ra=... dec=...", in columns='


def _with_astropy_header(columns: list[Column], header: dict[str, Any]) -> list[Column]:
    """Add what astropy keeps in YAML: descriptions, UCDs, and the frame of a SkyCoord's parts."""
    meta, described = dict(header.get("meta") or {}), {each["name"]: each for each in header["datatype"]}
    wholes, notes = meta.pop("__serialized_columns__", {}), str(meta)[:10_000]
    for column in columns:
        entry, whole = described.get(column.label, {}), wholes.get(column.label.rpartition(".")[0], {})
        frame = whole.get("frame", "")
        frame = f"equinox {whole.get('equinox')} {frame}" if frame.startswith("fk") else frame
        column.about = f"{frame} {entry.get('description', '')} {column.about} {notes}"
        column.ucd = column.ucd or str(dict(entry.get("meta") or {}).get("ucd", "")).lower()
    return columns


def _fits_cells(unit: fits.BinTableHDU | fits.TableHDU, places: list[int]) -> Loaded:
    check_shape(unit.header["NAXIS2"])
    try:
        cells = [np.array(unit.data.field(place)) for place in places]
    except ValueError as error:
        raise EOFError(error) from error
    nulls = [unit.columns[place].null for place in places]
    return None, [
        np.ma.masked_equal(each, null) if isinstance(null, int) else each
        for each, null in zip(cells, nulls, strict=True)
    ]


def _fits(units: fits.HDUList) -> Iterator[Sheet]:
    tables = [unit for unit in islice(units, _MOST_UNITS) if isinstance(unit, fits.BinTableHDU | fits.TableHDU)]
    if not tables:
        raise ValueError("it has no table, so it is an image or is cut short")
    for unit in (unit for unit in tables if unit.header["NAXIS2"]):
        header = unit.header
        frame = " ".join(f"{key} {each.header.get(key)}" for each in (unit, units[0]) for key in ("EQUINOX", "RADESYS"))
        columns = [
            Column(each.name, each.unit or "", header.get(f"TUCD{k}", ""), f"{header.get(f'TCOMM{k}', '')} {frame}")
            for k, each in enumerate(unit.columns, 1)
        ]
        comments = "\n".join(header.get("COMMENT", [])).replace("\\\n", "")
        if saved := re.search(r"BEGIN-ASTROPY-SERIALIZED-COLUMNS--\n(.*)\n--END-ASTROPY", comments, re.DOTALL):
            columns = _with_astropy_header(columns, get_header_from_yaml(saved[1].splitlines()))
        yield Sheet(unit.name, columns, partial(_fits_cells, unit))


def _authors(file: h5py.File, index: int | None) -> Sheet:
    """Nguyen et al.'s flat arrays. ``ptr`` gives where each stream starts, if there are several."""
    if "phi1" not in file:
        raise ValueError("it has no array phi1, so it is not in the format of Nguyen et al. (2025)")
    size = len(file["phi1"])
    streams = list(pairwise(np.union1d(file["ptr"][:] if "ptr" in file else [0], [0, size])))
    start, stop = _pick(streams, index, f"{len(streams)} streams")
    check_shape(stop - start)
    names = [name for name, each in file.items() if getattr(each, "shape", ()) == (size,)]
    return Sheet("", [*map(Column, names)], lambda places: (None, [file[names[k]][start:stop] for k in places]))


def _ecsv(lines: list[str]) -> Sheet:
    """By `Delimited`, since astropy's reader converts every column, and stops at any bad cell."""
    comments = list(takewhile(lambda line: line.startswith("#") or not line.strip(), lines[:-1]))
    header = get_header_from_yaml([line[2:] for line in comments[1:] if not line.startswith("##")])
    text = Delimited(lines, len(comments), header.get("delimiter", " "))
    columns = [Column(each["name"], str(each.get("unit", ""))) for each in header["datatype"]]
    if text.names != [column.label.strip() for column in columns]:
        raise EOFError("its header and its row of names disagree")
    return Sheet("", _with_astropy_header(columns, header), lambda places: (None, text.read(places)[1]))


class _AsText(ascii.BaseOutputter):
    """Converts nothing, so that a bad cell matters only in a column that is used."""

    def __call__(self, cols: list[ascii.Column], meta: dict[str, Any]) -> Table:
        columns = [MaskedColumn(np.array(col.str_vals, str), col.name, getattr(col, "mask", False)) for col in cols]
        about = [(str(getattr(col, "unit", "") or ""), getattr(col, "description", "") or "") for col in cols]
        return Table(columns, meta={"about": about})


def _fixed_width(lines: list[str], style: str, notes: str) -> Sheet:
    """IPAC's tables, and the journals' machine-readable ones."""
    above = takewhile(lambda line: not line.startswith(("---", "|")), reversed(lines[-100:-1]))
    if lines[-1].strip() and len(lines[-1]) < min((len(line.rstrip()) for line in above), default=0):
        raise ValueError(f"it is cut short in line {len(lines)}")
    table = ascii.read([line for line in lines if line.strip()], format=style, guess=False, outputter_cls=_AsText)
    columns = [
        Column(name, unit, about=f"{description} {notes}")
        for name, (unit, description) in zip(table.colnames, table.meta["about"], strict=True)
    ]
    cells = [np.ma.array(np.asarray(each).astype(TEXT), mask=each.mask) for each in table.itercols()]
    return Sheet("", columns, lambda places: (None, [cells[place] for place in places]))


def _text(lines: list[str], has_positions: HasPositions) -> Sheet:
    top = lines[:MOST_PREAMBLE]
    first = next((k for k, line in enumerate(top) if line.strip() and not line.startswith(("\\", "#"))), 0)
    if next((line for line in top if line.strip()), "").startswith("# %ECSV"):
        return _ecsv(lines)
    if any(line.lower().startswith("byte-by-byte description") for line in top):
        return _fixed_width(lines, "mrt", "")
    # IPAC has bars in its header alone.
    if top[first].startswith("|") and any(re.match(r" +[^\s|]", line) for line in lines[first : first + 5]):
        return _fixed_width(lines, "ipac", " ".join(top[:first]))

    def is_header(cells: list[str]) -> bool:
        return {*_RA_PARTS, *_DEC_PARTS} <= {*cells} or has_positions([*map(Column, {*cells})])

    if not (text := Delimited.find(lines, is_header)):
        raise ValueError(f"{_NO_POSITIONS}. It begins {top[first][:300]!r}")
    notes = " ".join(lines[: text.start])
    return Sheet("", [Column(*each, about=notes) for each in zip(text.names, text.units, strict=True)], text.read)


def _with_whole_angles(sheet: Sheet) -> Sheet:
    """Journals split positions into RAh, RAm, RAs, DE-, DEd, DEm and DEs. Each becomes one column of text."""
    labels = [column.label for column in sheet.columns]
    if not {*_RA_PARTS, *_DEC_PARTS} <= set(labels):
        return sheet
    parts = [[labels.index(label) for label in each] for each in (_RA_PARTS, _DEC_PARTS)]
    sources = [[place] for place, label in enumerate(labels) if label not in (*_RA_PARTS, *_DEC_PARTS)]
    wholes = [Column(name, about=sheet.columns[each[0]].about) for name, each in zip(("RA", "DE"), parts, strict=True)]

    def load(places: list[int]) -> Loaded:
        wanted = sorted(each for place in places for each in [*sources, *parts][place])
        lines, found = sheet.load(wanted)
        cells = dict(zip(wanted, found, strict=True))
        groups = [[cells[each] for each in [*sources, *parts][place]] for place in places]
        return lines, [group[0] if len(group) == 1 else _joined(group) for group in groups]

    return Sheet(sheet.name, [*(sheet.columns[place] for (place,) in sources), *wholes], load)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    whole, minutes, seconds = (Column("", cells=each).text for each in parts[-3:])
    sign = np.where(np.strings.strip(np.ma.getdata(parts[0]).astype(TEXT)) == "-", "-", "") if len(parts) > 3 else ""
    return np.where(whole == "", whole, sign + whole + ":" + minutes + ":" + seconds)


def _pick[T](choices: list[T], index: int | None, what: str) -> T:
    if not choices:
        raise ValueError("it has no rows")
    if (index is None and len(choices) > 1) or not 0 <= (index or 0) < len(choices):
        raise ValueError(f"it has {what}; give an index from 0 to {len(choices) - 1} (INDEX=, or index= in Python)")
    return choices[index or 0]


def _sheet(path: Path, start: bytes, has_positions: HasPositions, index: int | None, stack: ExitStack) -> Sheet:
    # These two are read in place, a column at a time, so their size does not matter.
    in_place = start.startswith((_FITS, _HDF5))
    content = start if in_place else unpacked(path, start)
    source = path if in_place else io.BytesIO(content)
    if kind := next((kind for marks, kind in _NOT_READ.items() if content.startswith(marks)), None):
        raise ValueError(f"it is {kind}, which is not read; save the table as CSV or FITS")
    if content.startswith(_HDF5):
        sheets, index = [_authors(stack.enter_context(h5py.File(source)), index)], None
    elif content.startswith(_FITS):
        sheets = list(_fits(stack.enter_context(fits.open(source))))
    elif content[:200].removeprefix(b"\xef\xbb\xbf").lstrip().startswith((b"<?xml", b"<VOTABLE")):
        sheets = list(votable.sheets(content))
    else:
        sheets = [_text(lines_of(content), has_positions)]
    check_shape(n_columns=max((len(sheet.columns) for sheet in sheets), default=0))
    placed = [sheet for sheet in map(_with_whole_angles, sheets) if has_positions(sheet.columns)]
    if sheets and not placed:
        raise ValueError(f"{_NO_POSITIONS}. It has {', '.join(each.label for each in sheets[0].columns)}")
    names = ", ".join(sheet.name or "unnamed" for sheet in placed)
    return _pick(placed, index, f"{len(placed)} tables of stars ({names})" if len(placed) > 1 else "one table of stars")


@contextmanager
def open_sheet(path: Path, has_positions: HasPositions, index: int | None) -> Iterator[Sheet]:
    """The format is told from the content, which may be compressed. ``index`` picks among tables with positions."""
    with path.open("rb") as file:
        start = file.read(len(_FITS))
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.simplefilter("ignore", AstropyWarning)  # about the units and descriptions of columns that are not used
        try:
            yield _sheet(path, start, has_positions, index, stack)
        except _DAMAGE as error:
            raise ValueError(f"it is cut short or damaged ({error}); download or save it again") from error
