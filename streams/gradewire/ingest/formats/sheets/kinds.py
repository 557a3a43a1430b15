"""Gives each sheet of a file to the reader for its kind."""

from collections.abc import Callable, Iterator

from gradewire.ingest.formats.items import FileItem, FileWarning
from gradewire.ingest.formats.sheets.checks.columns import check_columns
from gradewire.ingest.formats.sheets.completion import with_columns_from_rows, with_kind_from_rows
from gradewire.ingest.formats.sheets.games import read_games
from gradewire.ingest.formats.sheets.headings import SheetKind
from gradewire.ingest.formats.sheets.placings import read_placings
from gradewire.ingest.formats.sheets.players import read_players
from gradewire.ingest.formats.sheets.sessions import read_sessions
from gradewire.ingest.formats.sheets.sheet import Sheet

_READERS: dict[SheetKind, Callable[[list[Sheet]], Iterator[FileItem]]] = {
    "games": read_games,
    "placings": read_placings,
    "sessions": read_sessions,
    "players": read_players,
}


def read_sheets(sheets: list[Sheet]) -> Iterator[FileItem]:
    """A table of grades beside results is more likely their outcome than their start, and is left out."""
    sheets = list(map(with_kind_from_rows, sheets))
    usable = [sheet for sheet in sheets if not sheet.layout.lacks_a_result] or sheets
    kind = min(
        (sheet.layout.kind for sheet in usable), key=lambda kind: (kind == "players", kind == "placings")
    )
    chosen = [with_columns_from_rows(sheet) for sheet in usable if sheet.layout.kind == kind]
    yield from [item for sheet in chosen for item in check_columns(sheet)]
    yield from _READERS[kind](chosen)
    for sheet in sheets:
        if sheet.layout.kind != kind:
            yield FileWarning(
                0, f"sheet {sheet.tab!r} holds {sheet.layout.kind} and was not read: send it by itself"
            )
        elif sheet not in usable:
            yield FileWarning(0, f"sheet {sheet.tab!r} has no column of results and was not read")
