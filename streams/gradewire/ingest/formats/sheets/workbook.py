"""Excel workbooks (.xlsx). A formula counts as the value that was saved with it."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, time
from itertools import chain, islice
from typing import Any

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.content import check_unpacked
from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.items import FileItem, IncompleteError, UnreadableError
from gradewire.ingest.formats.sheets.columns import check_fields
from gradewire.ingest.formats.sheets.kinds import read_sheets
from gradewire.ingest.formats.sheets.sheet import Row, find_sheet, no_headings


def read(file: OpenFile) -> Iterator[FileItem]:
    check_fields(file.options.columns)
    tabs = _open(file.content.whole_bytes(limits.WORKBOOK_BYTES))
    sheets, first_rows = [], []
    for tab in tabs:
        rows = _rows(tab)
        top = list(islice(rows, limits.TITLE_ROWS))
        first_rows += top
        if sheet := find_sheet(file, chain(top, rows), tab.title):
            sheets.append(sheet)
    if not sheets:
        raise no_headings(file, first_rows)
    return read_sheets(file, sheets)


def _open(data: bytes) -> list[Any]:
    import openpyxl  # Slow to import. It parses with defusedxml, which is installed with it.

    if not zipfile.is_zipfile(io.BytesIO(data)):
        raise IncompleteError("the file is cut short: the workbook does not end")
    with _as_damage(), zipfile.ZipFile(io.BytesIO(data)) as archive:
        # zipfile never unpacks more of a part than the size that it declares.
        size = sum(part.file_size for part in archive.infolist())
        check_unpacked(size, len(data))
        if size > limits.WORKBOOK_UNPACKED_BYTES:
            raise UnreadableError(
                f"the workbook unpacks to over the limit of {limits.WORKBOOK_UNPACKED_BYTES:,} bytes"
            )
        if sum(_loaded_whole(part) for part in archive.infolist()) > limits.WORKBOOK_TABLES_BYTES:
            limit = f"{limits.WORKBOOK_TABLES_BYTES:,} bytes"
            raise UnreadableError(f"the workbook's texts and styles are over the limit of {limit}")
        if not any(name.startswith("xl/") for name in archive.namelist()):
            raise UnreadableError(
                "the file is a zip archive but no .xlsx workbook: unpack it, or save it as .xlsx"
            )
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        return [tab for tab in book.worksheets if tab.sheet_state == "visible"]


def _loaded_whole(part: zipfile.ZipInfo) -> int:
    """Sheets are read row by row, and pictures not at all."""
    return 0 if part.filename.startswith(("xl/worksheets/", "xl/media/")) else part.file_size


def _rows(tab: Any) -> Iterator[Row]:
    tab.reset_dimensions()  # The declared ones are often wrong.
    rows = enumerate(tab.iter_rows(), 1)
    while True:
        with _as_damage():
            batch = [
                (line, list(map(_text, cells[: limits.SHEET_COLUMNS]))) for line, cells in islice(rows, 500)
            ]
        if not batch:
            return
        if batch[-1][0] > limits.SHEET_ROWS:
            raise UnreadableError(f"the sheet is over the limit of {limits.SHEET_ROWS:,} rows")
        yield from (row for row in batch if any(row[1]))


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, date | time):
        return value.isoformat()
    if type(value) in (int, float) and cell.number_format.endswith("%") and '"' not in cell.number_format:
        return f"{value * 100:.10g}"
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


@contextmanager
def _as_damage() -> Iterator[None]:
    """openpyxl raises whatever a damaged part happens to cause, and warns of features that it ignores."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except UnreadableError:
        raise
    except Exception as error:
        raise UnreadableError(f"the workbook is damaged: {str(error.__cause__ or error)[:200]}") from None
