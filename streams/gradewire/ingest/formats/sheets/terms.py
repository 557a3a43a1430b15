"""Reads the optional columns of any sheet of results: rated, weight, advantage and attributes."""

from collections.abc import Callable, Sequence
from typing import Any

from gradewire.ingest.formats.sheets.sheet import Sheet
from gradewire.ingest.formats.values import (
    Memo,
    is_blank,
    parse_flag,
    parse_number,
    parse_object,
    parse_rated,
)

Parser = Callable[[str], object]

_PARSERS: dict[str, Parser] = {
    "rated": lambda text: False if parse_rated(text) is False else None,
    "unrated": lambda text: False if parse_flag(text) else None,
    "advantage": lambda text: parse_number(text) or None,
    "weight": parse_number,
    "attributes": parse_object,
}


def terms_reader(sheet: Sheet, **others: Parser) -> Callable[[Sequence[str]], dict[str, Any]] | None:
    """Return a function that parses a row's optional fields, or None if the sheet has no such column.

    `others` adds parsers for more fields. The function raises ValueError for a bad cell.
    """
    parsers = _PARSERS | others | {field: _attribute for field in sheet.layout.columns if "." in field}
    readers = [
        ("rated" if field == "unrated" else field, index, Memo(parsers[field]))
        for field, index in sorted(sheet.layout.columns.items())
        if field in parsers
    ]

    def read(row: Sequence[str]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for field, index, values in readers:
            if (value := values[row[index]]) is None:
                continue
            if "." in field:
                fields["attributes"] = fields.get("attributes", {}) | {field.partition(".")[2]: value}
            else:
                fields[field] = value
        return fields

    return read if readers else None


def _attribute(text: str) -> object:
    """Parse an attribute as a number, true or false where possible, and otherwise as text."""
    if is_blank(text := text.strip()) or text.lower() in ("true", "false"):
        return None if is_blank(text) else text.lower() == "true"
    try:
        number = parse_number(text) or 0.0
    except ValueError:
        return text
    return int(number) if number.is_integer() else number
