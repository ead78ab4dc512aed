"""The cells of a table in delimited text, as people and spreadsheets save it."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, islice
from typing import Self

import numpy as np

TEXT = np.dtypes.StringDType()
#: The header must be within so many lines and characters of the start.
MOST_PREAMBLE, _LONGEST_PREAMBLE = 2000, 300_000

_DELIMITERS = (",", ";", "\t", "|", " ")
_RULES = " \t-=+|:`"  # all that a blank row, a ruled line or a code fence has
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")  # a spreadsheet's errors begin with # too
_NUMBER = re.compile(r"[-+\u2212\u2013]?[.,]?\d[-+.,:\d eEhdms°'\"\u2032\u2033]*")
_BATCH = 2000  # rows held as Python strings at a time


def _cells(line: str, delimiter: str) -> list[str]:
    line = " ".join(line.split()) if delimiter == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _has_numbers(cells: Sequence[str]) -> bool:
    return any(_NUMBER.fullmatch(cell.strip()) for cell in cells)


def _find_header(lines: Sequence[str], is_header: Callable[[list[str]], bool]) -> tuple[int, str] | None:
    """Its place and its delimiter. Comments and prose can name the columns too, so the last before the data wins."""
    found, searched = None, 0
    for place, line in enumerate(lines[:MOST_PREAMBLE]):
        if (searched := searched + len(line)) > _LONGEST_PREAMBLE:
            break
        tried = {each: _cells(line.lstrip("# "), each) for each in _DELIMITERS if each in line}
        if delimiter := next((each for each, cells in tried.items() if is_header(cells)), None):
            found = place, delimiter
            if not _COMMENT.match(line) and delimiter != " ":
                break
        elif found and not _COMMENT.match(line):
            cells = tried.get(found[1], [])
            if sum(map(bool, map(_NUMBER.fullmatch, cells))) >= max(len(cells) / 2, 2):
                break
    return found


def _stops_early(cells: Sequence[str]) -> bool:
    """Whether the last has plainly fewer digits than those above it."""
    *above, last = (len(cell.partition(".")[2] if "." in "".join(cells[-5:]) else cell) for cell in cells)
    return len(above) >= 20 and last < min(above) - (len(set(above)) > 1)


@dataclass
class Delimited:
    #: The file's, with no line ends. The last is empty unless the file stops within a line.
    lines: Sequence[str]
    #: Which of them is the header.
    start: int
    delimiter: str

    def __post_init__(self) -> None:
        self.names = _cells(self.lines[self.start].lstrip("# "), self.delimiter)
        line, first = next(self._rows(self.start + 1), (0, []))
        if self.delimiter == " " and len(first) < len(self.names):  # then a unit may follow its name, as in ra [deg]
            self.names = _cells(re.sub(r"\s+(?=[\[(])", "", self.lines[self.start].lstrip("# ")), " ")
        units = [] if _has_numbers(first) else [cell.strip().strip("[]()") for cell in first]
        self.units = (units + [""] * len(self.names))[: len(self.names)]
        self._body = line if units else self.start + 1

    @classmethod
    def find(cls, lines: Sequence[str], is_header: Callable[[list[str]], bool]) -> Self | None:
        """None if no line's cells satisfy ``is_header``."""
        found = _find_header(lines, is_header)
        return cls(lines, *found) if found else None

    def _rows(self, first: int) -> Iterator[tuple[int, list[str]]]:
        """Those that hold anything, each with its line's number."""
        body = (
            "" if "#" in line and _COMMENT.match(line) else " ".join(line.split()) if self.delimiter == " " else line
            for line in islice(self.lines, first, None)
        )
        reader, before = csv.reader(body, delimiter=self.delimiter, skipinitialspace=True), first
        try:
            for row in reader:
                line = first + reader.line_num
                if line > before + 1 and any(cell.count(self.delimiter) >= len(self.names) - 1 for cell in row):
                    raise csv.Error
                repeats_header = row and row[0].strip() == self.names[0] and list(map(str.strip, row)) == self.names
                if "".join(row).strip(_RULES) and not repeats_header:
                    yield line, row
                before = line
        except csv.Error:
            raise ValueError(f"a quote after line {before} is not closed, and hides rows") from None

    def _full_rows(self) -> Iterator[tuple[int, list[str]]]:
        width, ragged = len(self.names), False
        for line, row in self._rows(self._body):
            if len(row) != width:
                counts = f"line {line} has {len(row)} values, but the header has {width} names"
                if len(row) < width and line == len(self.lines) and not ragged:
                    raise ValueError(f"it is cut short: {counts}")
                if "".join(row[width:]).strip() or (len(row) < width and self.delimiter == " "):
                    advice = {",": "a decimal comma needs quotes", " ": "a missing value needs a mark, such as nan"}
                    raise ValueError(f"{counts}; {advice.get(self.delimiter, f'is there a stray {self.delimiter!r}?')}")
                row, ragged = (row + [""] * width)[:width], True
            yield line, row

    def read(self, columns: Sequence[int]) -> tuple[np.ndarray, list[np.ndarray]]:
        """Each row's line, counting from one, and the text of those columns, which must be in rising order."""
        lines: list[np.ndarray] = [np.zeros(0, int)]
        parts: list[list[np.ndarray]] = [[np.zeros(0, TEXT)] for _ in columns]
        for batch in batched(self._full_rows(), _BATCH, strict=False):
            lines.append(np.array([line for line, _ in batch]))
            for column, part in zip(columns, parts, strict=True):
                part.append(np.array([row[column].strip() for _, row in batch], TEXT))
        numbers, cells = np.concatenate(lines), [np.concatenate(parts.pop(0)) for _ in columns]
        unended = len(self.names) - 1 in columns and len(self.lines) in numbers[-1:]
        if unended and cells[-1][-1] and _stops_early(cells[-1][-100:].tolist()):
            raise ValueError(f"it is cut short: line {numbers[-1]} stops at {cells[-1][-1]!r}")
        return numbers, cells
