"""Unused columns that would matter in a sheet of bridge sessions."""

import re

from gradewire.ingest.formats.sheets.headings import plain
from gradewire.ingest.formats.sheets.sheet import Sheet


def looks_like_a_bridge_detail(sheet: Sheet, index: int, values: list[str]) -> str | None:
    layout = sheet.layout
    if re.search("scratch|gross", plain(layout.headings[index])):
        return "looks like scores before a handicap, which grades need: --column percentage=HEADING reads it"
    directions = {re.sub("[^a-z]", "", value.lower()) for value in values}
    if directions == {"ns", "ew"} and not layout.columns.keys() & {"direction", "field"}:
        return "gives directions: if each had its own winner, add a column headed direction"
    return None
