"""Gives each sheet of a file to the reader for its kind."""

from collections.abc import Iterator

from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.games import GameBuilder
from gradewire.ingest.formats.items import FileItem, FileWarning
from gradewire.ingest.formats.sheets.games import GameRows
from gradewire.ingest.formats.sheets.players import read_players
from gradewire.ingest.formats.sheets.sessions import read_sessions
from gradewire.ingest.formats.sheets.sheet import Sheet


def read_sheets(file: OpenFile, sheets: list[Sheet]) -> Iterator[FileItem]:
    """A table of grades beside results is more likely their outcome than their start, and is left out."""
    kinds = [sheet.layout.kind for sheet in sheets]
    kind = next((kind for kind in kinds if kind != "players"), "players")
    chosen = [sheet for sheet in sheets if sheet.layout.kind == kind]
    if kind == "games":
        games = GameBuilder(file)
        for sheet in chosen:
            yield from GameRows(sheet, games).read()
    elif kind == "sessions":
        yield from read_sessions(file, chosen)
    else:
        for sheet in chosen:
            yield from read_players(sheet)
    for sheet in sheets:
        if sheet.layout.kind != kind:
            yield FileWarning(
                0, f"sheet {sheet.title!r} holds {sheet.layout.kind} and was not read: send it by itself"
            )
