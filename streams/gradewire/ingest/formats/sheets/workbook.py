"""Workbooks: .xlsx, .xls and .ods. A formula counts as the value that was saved with it."""

import io
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, time
from itertools import islice
from typing import IO, Any

from defusedxml.ElementTree import iterparse

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.content import check_unpacked
from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.items import FileItem, IncompleteError, UnknownFormatError, UnreadableError
from gradewire.ingest.formats.sheets.kinds import read_sheets
from gradewire.ingest.formats.sheets.sheet import Row, find_sheet

_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_xlsx(file: OpenFile) -> Iterator[FileItem]:
    """Read an .xlsx file with openpyxl, which streams rows and knows which cells are shown as percentages."""
    import openpyxl  # Slow to import. It parses with defusedxml, which is installed with it.

    data = file.content.whole_bytes(limits.WORKBOOK_BYTES)
    with _as_damage(), _checked_archive(data) as archive:
        if sum(map(_loaded_whole, archive.infolist())) > limits.WORKBOOK_TABLES_BYTES:
            limit = f"{limits.WORKBOOK_TABLES_BYTES:,} bytes"
            raise UnreadableError(f"the workbook's texts and styles are over the limit of {limit}")
        if not any(name.startswith("xl/") for name in archive.namelist()):
            raise UnknownFormatError(
                "the file is a zip archive but no workbook: unpack it, or save it as .xlsx"
            )
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        tabs = [tab for tab in book.worksheets if tab.sheet_state == "visible"]
    return _read_tabs(file, ((tab.title, _xlsx_rows(tab)) for tab in tabs))


def read_xls(file: OpenFile) -> Iterator[FileItem]:
    return _read_tabs(file, _calamine_tabs(file.content.whole_bytes(limits.WORKBOOK_BYTES)))


def read_ods(file: OpenFile) -> Iterator[FileItem]:
    data = file.content.whole_bytes(limits.WORKBOOK_BYTES)
    with _as_damage(), _checked_archive(data) as archive, archive.open("content.xml") as content:
        if _ods_cells(content) > limits.ODS_CELLS:
            raise UnreadableError(f"the workbook is over the limit of {limits.ODS_CELLS:,} cells")
    return _read_tabs(file, _calamine_tabs(data))


def _read_tabs(file: OpenFile, tabs: Iterable[tuple[str, Iterator[Row]]]) -> Iterator[FileItem]:
    yield from read_sheets([sheet for title, rows in tabs if (sheet := find_sheet(file, rows, title))])


def _checked_archive(data: bytes) -> zipfile.ZipFile:
    if not zipfile.is_zipfile(io.BytesIO(data)):
        raise IncompleteError("the file is cut short: the workbook does not end")
    archive = zipfile.ZipFile(io.BytesIO(data))
    size = sum(part.file_size for part in archive.infolist())  # zipfile never unpacks more than is declared.
    check_unpacked(size, len(data))
    if size > limits.WORKBOOK_UNPACKED_BYTES:
        limit = f"{limits.WORKBOOK_UNPACKED_BYTES:,} bytes"
        raise UnreadableError(f"the workbook unpacks to over the limit of {limit}")
    return archive


def _loaded_whole(part: zipfile.ZipInfo) -> int:
    """Return how many bytes of a part are loaded at once. Sheets are streamed, and pictures are skipped."""
    return 0 if part.filename.startswith(("xl/worksheets/", "xl/media/")) else part.file_size


def _ods_cells(content: IO[bytes]) -> int:
    """Count the cells of all tabs up to their last filled ones.

    A few bytes of ODS can declare a billion cells.
    """
    total = rows = columns = last_row = last_column = 0
    for _, element in iterparse(content):
        tag = element.tag.removeprefix(_ODS_TABLE)
        if tag in ("table-cell", "covered-table-cell"):
            columns += int(element.get(f"{_ODS_TABLE}number-columns-repeated", 1))
            if len(element) or any(name.endswith("value-type") for name in element.attrib):
                last_column, last_row = max(last_column, columns), -1
        elif tag == "table-row":
            rows, columns = rows + int(element.get(f"{_ODS_TABLE}number-rows-repeated", 1)), 0
            last_row = rows if last_row < 0 else last_row
            element.clear()
        elif tag == "table":
            total, rows, last_row, last_column = total + last_row * last_column, 0, 0, 0
    return total


def _calamine_tabs(data: bytes) -> Iterator[tuple[str, Iterator[Row]]]:
    from python_calamine import CalamineWorkbook, PasswordError, SheetVisibleEnum

    with _as_damage():
        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        except PasswordError:
            raise UnreadableError("the workbook has a password: save it without one") from None
        titles = [tab.name for tab in book.sheets_metadata if tab.visible == SheetVisibleEnum.Visible]
    for title in titles:
        with _as_damage():
            grid = book.get_sheet_by_name(title).to_python(skip_empty_area=False)
        rows = ([_as_text(value) for value in cells[: limits.SHEET_COLUMNS]] for cells in grid)
        yield title, (row for row in enumerate(rows, 1) if any(row[1]))


def _xlsx_rows(tab: Any) -> Iterator[Row]:
    tab.reset_dimensions()  # The declared dimensions are often wrong.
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
    if type(value) in (int, float) and cell.number_format.endswith("%") and '"' not in cell.number_format:
        return f"{value * 100:.10g}"
    return _as_text(value)


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, date | time):
        return value.isoformat()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


@contextmanager
def _as_damage() -> Iterator[None]:
    """Report any failure in a workbook library, even a Rust panic, as a damaged file.

    Warnings are silenced.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (UnreadableError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        raise UnreadableError(f"the workbook is damaged: {str(error.__cause__ or error)[:200]}") from None
