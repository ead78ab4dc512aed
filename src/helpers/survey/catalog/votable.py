"""A VOTable's tables. Their rows are counted before any is parsed, and only the wanted columns are."""

import io
import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from astropy.io import votable
from astropy.io.votable.tree import Field, VOTableFile

from helpers.survey.catalog.columns import Column, Loaded, Sheet
from helpers.survey.catalog.limits import check_shape

_BYTES = {"double": 8, "long": 8, "float": 4, "int": 4, "short": 2, "unicodeChar": 2}
_VARIABLE_BYTES = 40  # a generous guess at a string of no fixed length


def _parse(content: bytes, **options: Any) -> VOTableFile:
    try:
        return votable.parse(io.BytesIO(content), verify="ignore", **options)
    except ValueError as error:
        raise EOFError(error) from error


def _spans(content: bytes) -> Iterator[tuple[int, int, int]]:
    """For each table, where it starts, where its rows do, and where both stop."""
    stop = 0
    while (start := content.find(b"<TABLE", stop)) >= 0:
        if (stop := content.find(b"</TABLE>", start)) < 0:
            raise EOFError("a table has no end")
        data = content.find(b"<DATA>", start, stop)
        check_shape(n_columns=content.count(b"<FIELD ", start, data := stop if data < 0 else data))
        yield start, data, stop


def _binary_rows(content: bytes, span: tuple[int, int], fields: Sequence[Field]) -> int:
    if (stream := content.find(b"<STREAM", *span)) < 0:
        return 0
    start = content.find(b">", stream) + 1
    if b"href" in content[stream:start]:
        raise ValueError("its rows are kept in another file; save it with its rows")
    stop = content.find(b"<", start)
    size = 3 * (stop - start - sum(content.count(blank, start, stop) for blank in b" \r\n")) // 4
    mask = math.ceil(len(fields) / 8) * (b"BINARY2" in content[span[0] : stream])
    counts = [int(each) if each.isdigit() else _VARIABLE_BYTES for each in (field.arraysize or "1" for field in fields)]
    return size // max(mask + sum(n * _BYTES.get(each.datatype, 1) for n, each in zip(counts, fields, strict=True)), 1)


def _cells(content: bytes, start: int, stop: int, places: list[int]) -> Loaded:
    opening = content[: content.find(b">", content.find(b"<VOTABLE")) + 1]
    alone = b"".join([opening, b"<RESOURCE>", memoryview(content)[start:stop], b"</TABLE></RESOURCE></VOTABLE>"])
    array = _parse(alone, columns=places).get_first_table().array
    return None, [array[name] for name in array.dtype.names]


def sheets(content: bytes) -> Iterator[Sheet]:
    check_shape(content.count(b"<TR"))
    spans = list(_spans(content))
    edges = [0, *(edge for span in spans for edge in span[1:]), len(content)]
    outline = b"".join(content[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True))
    check_shape(max(map(int, re.findall(rb'nrows="(\d+)"', outline)), default=0))
    file = _parse(outline)
    frames = {each.ID: f"{each.system} equinox {each.equinox}" for each in file.iter_coosys()}
    only_frame = next(iter(frames.values())) if len(frames) == 1 else ""
    for table, (start, data, stop) in zip(file.iter_tables(), spans, strict=False):
        check_shape(_binary_rows(content, (data, stop), table.fields))
        if any(content.find(mark, data, stop) >= 0 for mark in (b"<TR", b"<STREAM")):
            columns = [
                Column(
                    each.name or each.ID,
                    str(each.unit or ""),
                    each.ucd or "",
                    f"{frames.get(each.ref, '')} {each.description} {only_frame}",
                )
                for each in table.fields
            ]
            yield Sheet(table.name or "", columns, partial(_cells, content, start, stop))
