"""CSV, with commas, semicolons, tabs or bars."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import itemgetter

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.items import FileItem, IncompleteError, UnknownFormatError, UnreadableError
from gradewire.ingest.formats.sheets.kinds import read_sheets
from gradewire.ingest.formats.sheets.players import is_export
from gradewire.ingest.formats.sheets.sheet import Row, find_headings, find_sheet

_SEPARATORS = ",;\t|"


def read(file: OpenFile) -> Iterator[FileItem]:
    top = file.content.head().split("\n")[: limits.TITLE_ROWS]
    by_use = sorted(_SEPARATORS, key=lambda separator: -sum(separator in line for line in top))
    layouts = ((one, find_headings(file, list(_rows(iter([top]), one)))) for one in by_use)
    complete = ((one, found[1]) for one, found in layouts if found and found[1].is_complete)
    separator, layout = next(complete, (by_use[0], None))
    if layout is None and len(top) == 1:
        raise IncompleteError("the file is cut short, or in no known format: it has only part of a line", 1)
    if not any(separator in line for line in top):
        raise UnknownFormatError("the format is none of JSON, CSV, xlsx, xls, ods, USEBIO, PBN, TRF and PGN")
    # In an export a space after the separator belongs to the id.
    rows = _rows(file.content.batches_of_lines(), separator, skip_spaces=not (layout and is_export(layout)))
    return read_sheets(list(filter(None, [find_sheet(file, rows)])))


def _rows(batches: Iterator[list[str]], separator: str, skip_spaces: bool = True) -> Iterator[Row]:
    """Yield the rows, skipping empty lines."""
    return filter(itemgetter(1), chain.from_iterable(_batches_of_rows(batches, separator, skip_spaces)))


def _batches_of_rows(
    batches: Iterator[list[str]], separator: str, skip_spaces: bool
) -> Iterator[Iterable[Row]]:
    """Parse each batch of lines into rows.

    A stray quote would make the csv module read the rest of the file as one cell. So its result is used only
    if each line gave one row. Other batches are parsed by `_next_row`.
    """
    first = 1
    for lines in batches:
        try:
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces, strict=True))
        except csv.Error:
            rows = []
        if len(rows) == len(lines) and max(map(len, lines), default=0) <= limits.LINE_CHARS:
            yield enumerate(rows, first)
            first += len(lines)
        else:
            waiting = deque(lines)
            while waiting:
                row, used = _next_row(waiting, batches, separator, first)
                yield [(first, row)]
                first += used


def _next_row(
    waiting: deque[str], more: Iterator[list[str]], separator: str, line: int
) -> tuple[list[str], int]:
    """Consume one row, and return it with the number of lines that it took.

    A quote that does not close within `limits.CELL_LINES` lines is treated as a stray character.
    """
    cell = f'(?: *"(?:[^"]|"")*+" *|(?! *")[^{separator}\n]*+)'
    is_whole_row = re.compile(f"{cell}(?:[{separator}]{cell})*+").fullmatch
    joined = text = waiting.popleft()
    if len(text) > limits.LINE_CHARS:
        raise UnreadableError(f"the line is over the limit of {limits.LINE_CHARS:,} characters", line)
    if is_whole_row(text):
        return _unquoted(text, separator), 1
    while len(waiting) < limits.CELL_LINES and (lines := next(more, None)) is not None:
        waiting += lines
    for used, following in enumerate(islice(waiting, limits.CELL_LINES), 1):
        joined += f"\n{following}"
        if len(joined) > limits.LINE_CHARS:
            break
        if '"' in following and is_whole_row(joined):
            for _ in range(used):
                waiting.popleft()
            return _unquoted(joined, separator), used + 1
    return [cell.strip('" ') for cell in text.split(separator)], 1


def _unquoted(text: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # A cell too long for the module.
        return text.split(separator)
