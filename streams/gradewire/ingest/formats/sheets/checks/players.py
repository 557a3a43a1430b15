"""Unused columns that would matter in a sheet of grades."""

import re

from gradewire.ingest.formats.sheets.headings import plain
from gradewire.ingest.formats.sheets.sheet import Sheet

_PLAYED_HEADING = re.compile(r"played|games|matches|boards")


def looks_like_played(sheet: Sheet, index: int, values: list[str]) -> str | None:
    lacks_played = "grade" in sheet.layout.columns and "played" not in sheet.layout.columns
    if lacks_played and _PLAYED_HEADING.search(plain(sheet.layout.headings[index])) and values[0].isdigit():
        return "looks like the number of games played: --column played=HEADING reads it"
    return None
