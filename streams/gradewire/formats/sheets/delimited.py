"""CSV, with commas, semicolons, tabs or bars."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice

from gradewire.formats import limits
from gradewire.formats.file import File
from gradewire.formats.items import IncompleteError, Item, UnreadableError
from gradewire.formats.sheets.columns import check_fields
from gradewire.formats.sheets.kinds import read_sheets
from gradewire.formats.sheets.sheet import Row, find_sheet, no_headings

_SEPARATORS = ",;\t|"


def read(file: File) -> Iterator[Item]:
    check_fields(file.options.columns)
    top = file.content.head.split("\n")[: limits.TITLE_ROWS]
    by_use = sorted(_SEPARATORS, key=lambda separator: -sum(separator in line for line in top))
    for separator in by_use:
        if find_sheet(file, _rows(iter(top), separator)):
            sheet = find_sheet(file, _rows(file.content.lines(), separator))
            return read_sheets(file, [sheet] if sheet else [])
    if len(top) == 1:
        raise IncompleteError("the file is cut short, or in no known format: it has only part of a line", 1)
    if not any(by_use[0] in line for line in top):
        raise UnreadableError("the format is none of JSON, CSV, xlsx, USEBIO, PBN, TRF and PGN")
    raise no_headings(file, list(_rows(iter(top), by_use[0])))


def _rows(lines: Iterator[str], separator: str) -> Iterator[Row]:
    """Splits by hand where it can, which is faster, and keeps one stray quote from swallowing the file."""
    cell = f'(?: *"(?:[^"]|"")*+" *|(?! *")[^{separator}\n]*+)'
    is_whole_row = re.compile(f"{cell}(?:[{separator}]{cell})*+").fullmatch
    numbered = source = enumerate(lines, 1)
    ahead: list[tuple[int, str]] = []
    pending: Iterator[tuple[int, str]] = numbered
    while True:
        for line, text in pending:
            if '"' not in text:
                yield line, text.split(separator)
            elif is_whole_row(text):
                yield line, _unquoted(text, separator)
            else:
                break
        else:
            return
        ahead = [entry for entry in ahead if entry[0] > line]
        ahead += islice(source, limits.CELL_LINES - len(ahead))
        joined = text
        for used, (_, more) in enumerate(ahead, 1):
            joined += f"\n{more}"
            if '"' in more and is_whole_row(joined):
                text, ahead = joined, ahead[used:]
                yield line, _unquoted(text, separator)
                break
        else:
            yield line, [cell.strip('" ') for cell in text.split(separator)]
        pending = chain(ahead, source)


def _unquoted(text: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # A cell too long for the module, and so for any field.
        return [text]
