"""Unused columns that would matter in a sheet of placings."""

import re

from gradewire.ingest.formats.sheets.headings import plain
from gradewire.ingest.formats.sheets.matches import OF_THE_MATCH
from gradewire.ingest.formats.sheets.sheet import Sheet

_CLASS_HEADING = re.compile(r"class|category|division|section|flight|fleet|board|lobby|room")


def looks_like_classes(sheet: Sheet, index: int, values: list[str]) -> str | None:
    """Each has its own first place, where the classes of one race are placed apart."""
    layout = sheet.layout
    if "place" not in layout.columns or "table" in layout.columns:
        return None
    of_the_match = [layout.columns[field] for field in OF_THE_MATCH if field in layout.columns]
    winners = [row for row in sheet.sample if row[layout.columns["place"]].strip() == "1"]
    matches = {tuple(row[at] for at in of_the_match) for row in winners}
    classes = {tuple(row[at] for at in (*of_the_match, index)) for row in winners}
    if _CLASS_HEADING.fullmatch(plain(layout.headings[index])) and len(classes) > len(matches):
        return "seems to part a match into several, each with a winner: --column table=HEADING reads it"
    return None
