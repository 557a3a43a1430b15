"""Writes rows as CSV, as a workbook or as JSON. Users' text is escaped so that it never becomes a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain

import msgspec

from gradewire.events.times import format_date, to_micros
from gradewire.ingest.formats.values import FORMULA_STARTS

Row = Sequence[object]

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_json(value: object) -> bytes:
    """Encode a value as one line of JSON. The value may contain pydantic models."""
    return msgspec.json.encode(value, enc_hook=lambda model: model.model_dump(mode="json")) + b"\n"


def as_csv(columns: Sequence[str], rows: Iterable[Row], title: str = "") -> bytes:
    """Encode rows as UTF-8 CSV. Non-ASCII text gets a byte order mark, which Excel needs to read UTF-8."""
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerows([[_escape_formula(title)], columns] if title else [columns])
    writer.writerows(
        [_escape_formula(cell) if isinstance(cell, str) else text_of(cell) for cell in row] for row in rows
    )
    text = out.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")


def as_xlsx(columns: Sequence[str], rows: Iterable[Row], title: str = "") -> bytes:
    from openpyxl import Workbook  # Slow to import.
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Grades")
    headings = [[title], columns] if title else [columns]
    sheet.freeze_panes = f"A{len(headings) + 1}"

    def cell_of(value: object) -> object:
        if value is None or isinstance(value, int | float):
            return value
        cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub("\ufffd", text_of(value)))
        cell.data_type = "s"  # Otherwise text that begins with = would be a formula.
        return cell

    for row in chain(headings, rows):
        sheet.append([cell_of(value) for value in row])
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def text_of(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, datetime):
        return format_date(to_micros(cell))
    if isinstance(cell, bool | dict | list):
        return as_json(cell).decode().rstrip()
    return str(cell)


def _escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Our readers remove it."""
    return f"'{text}" if text.lstrip("'").startswith(FORMULA_STARTS) else text
