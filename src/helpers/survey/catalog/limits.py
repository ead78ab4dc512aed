"""A catalogue's bytes and lines, within limits that are checked before the work that they bound."""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit

from helpers.survey.catalog.delimited import MOST_PREAMBLE

MOST_ROWS, MOST_COLUMNS, MOST_BYTES = 1_000_000, 1000, 200_000_000
_LONGEST_LINE, _MOST_SPACES = 100_000, 2000
_COMPRESSED: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


def check_shape(n_rows: int = 0, n_columns: int = 0) -> None:
    if n_rows > MOST_ROWS:
        raise ValueError(f"it has more than {MOST_ROWS:,} rows, counting blank ones; select the stream's members first")
    if n_columns > MOST_COLUMNS:
        raise ValueError(f"it has more than {MOST_COLUMNS:,} columns; keep only those that are needed")


def unpacked(path: Path, start: bytes) -> bytes:
    """The content of a file that begins with ``start``, decompressed."""
    opener = next((opener for mark, opener in _COMPRESSED.items() if start.startswith(mark)), open)
    with opener(path, "rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise ValueError(f"it holds more than {MOST_BYTES // 10**6} MB; select the stream's members first")
    if not content or content.isspace():
        raise ValueError("it is empty")
    if re.search(rb"QUERY_STATUS\W+(value\W+)?OVERFLOW|OVERFLOW\W+name\W+QUERY_STATUS", content[-_LONGEST_LINE:]):
        raise ValueError("the archive cut it short at its limit on rows; raise that limit, and download it again")
    return content


def lines_of(content: bytes) -> list[str]:
    """With no line ends. The last is empty unless the file stops within a line."""
    end = max(b"\n", b"\r", key=content[: 10 * _LONGEST_LINE].count)
    comments = min(content.count(end + b"#") + content.startswith(b"#"), MOST_PREAMBLE)
    check_shape(content.count(end) - comments - content.endswith((end, end + b"\0")))
    stretches = range(0, len(content) - _LONGEST_LINE, _LONGEST_LINE)
    if any(content.find(end, start, start + _LONGEST_LINE) < 0 for start in stretches):
        raise ValueError(f"it has a line of more than {_LONGEST_LINE:,} characters, so it is not a table")
    if b" " * _MOST_SPACES in content:
        raise ValueError(f"it has a run of {_MOST_SPACES:,} spaces or more, so it is not a table")
    if first := re.search(rb"(?m)^[^#\\\r\n][^\r\n]*", content[: 10 * _LONGEST_LINE]):
        check_shape(n_columns=max(len(first[0].strip(b"|").split(mark)) for mark in (b",", b";", b"\t", b"|")))
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise ValueError("it is damaged, or in a binary format that is not read; save it as CSV or FITS")
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
