"""Sheets with one player a row: grades, names, clubs and birth years."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec

from gradewire.ingest.formats.dates import parse_born
from gradewire.ingest.formats.items import (
    FileItem,
    FileWarning,
    MissingOptionError,
    ParsedEvent,
)
from gradewire.ingest.formats.players import player_named, tidy
from gradewire.ingest.formats.sheets.date_order import with_date_order
from gradewire.ingest.formats.sheets.layout import SheetLayout
from gradewire.ingest.formats.sheets.sheet import Sheet
from gradewire.ingest.formats.summary import ReadingSummary, date_in_words
from gradewire.ingest.formats.values import (
    Memo,
    T,
    is_blank,
    parse_count,
    parse_figure,
    parse_flag,
    parse_number,
    parse_object,
    unguarded,
)

_PARSERS: dict[str, Callable[[str], object]] = {
    "grade": parse_figure,
    "played": parse_count,
    "peak": parse_figure,
    "deviation": parse_number,
    "volatility": parse_number,
    "born": parse_born,
    "private": parse_flag,
    "club": lambda text: tidy(text) or None,
    "scale": lambda text: tidy(text) or None,
    "state": lambda text: parse_object(text) if text.lstrip().startswith("{") else None,  # Not "Texas".
}
_NEED_A_GRADE = ("played", "peak", "deviation", "volatility", "state")


def is_export(layout: SheetLayout) -> bool:
    """Whether `export` wrote the sheet. If so its ids are exact: "007" is not "7", and "Ann" is not "ann"."""
    return bool(layout.columns.keys() & {"state", "system"}) and layout.heading("player") == "player"


def read_players(sheets: list[Sheet]) -> Iterator[FileItem]:
    for sheet in sheets:
        if "pool" not in sheet.layout.columns:
            _ = sheet.file.pool  # Raises if the sender named none.
        sheet, dates, notes = with_date_order(sheet, "effective_at")
        yield from notes
        yield from _grades_note(sheet)
        yield from _read_rows(sheet, dates)


def _grades_note(sheet: Sheet) -> Iterator[ReadingSummary]:
    if "grade" not in sheet.layout.columns:
        return
    if as_of := sheet.file.options.as_of:
        note = f"The grades hold from {date_in_words(as_of)}: earlier results do not count on top of them."
    elif "effective_at" in sheet.layout.columns:
        note = "Each grade holds from its date: earlier results do not count on top of it."
    else:
        note = "These are starting grades: every result counts on top of them, unless they are given a date."
    yield ReadingSummary(notes=[note])


def _read_rows(sheet: Sheet, dates: Memo[str | None]) -> Iterator[FileItem]:
    lines: dict[tuple[str, str], int] = {}
    for line, row in sheet.rows():
        if sheet.is_filler(row):
            continue
        try:
            sheet.fit(line, row)
            event = _player(sheet, line, sheet.cells(row), dates)
        except ValueError as error:
            yield from sheet.errors(line, row, error)
            continue
        player = event.fields["player"]
        if event.fields.keys() == {"type", "pool", "player"}:
            yield FileWarning(line, f"passed over a row with no grade or details for {player[:60]!r}")
            continue
        yield event
        unused = [field for field in _NEED_A_GRADE if event.fields.get(field)]
        if unused and "grade" not in event.fields:
            yield FileWarning(line, f"{player!r} has no grade, so these are not used: {', '.join(unused)}")
        if (first := lines.setdefault((event.fields["pool"], player), line)) != line:
            yield FileWarning(line, f"{player!r} is on line {first} too: the later row stands")


def _player(sheet: Sheet, line: int, cells: dict[str, str], dates: Memo[str | None]) -> ParsedEvent:
    file, exact = sheet.file, is_export(sheet.layout)
    if not (exact and sheet.tab):  # An exported workbook marks its cells as text, and needs no apostrophes.
        cells = {field: unguarded(cell) for field, cell in cells.items()}
    name = tidy(cells.get("name") or f"{cells.get('first_name', '')} {cells.get('last_name', '')}")
    given = cells.get("number") or cells.get("player", "")
    if "number" in cells and not name:
        name = tidy(cells.get("player", "")) if cells["number"].strip() else ""
    player = (_parsed(cells, "player_json", _parse_json_text) or given) if exact else ""
    if not player:
        player = player_named(name if is_blank(given) or not given.strip(" 0") else given, file.spellings)
    if not player:
        raise ValueError("the player is missing")
    pool = file.options.pool or cells.get("pool", "").strip() or file.options.fallback_pool
    if not pool:
        raise MissingOptionError("the pool is missing: fill it in, or choose a pool", "pool")
    details = {field: _parsed(cells, field, parse) for field, parse in _PARSERS.items() if field in cells}
    if details.get("grade") == 0 and not exact:  # Pairing programs write 0 for a player with no rating.
        del details["grade"]
    if details.get("grade") is not None:
        details["effective_at"] = _parsed(cells, "effective_at", dates.__getitem__) or file.options.as_of
    event = file.event(line, "player", pool=pool, player=player, name=name or None, **details)
    event.has_exact_id, event.system = exact, cells.get("system", "").strip() or None
    with suppress(ValueError):  # This date is used only for a warning.
        event.counted_until = dates[cells.get("last_played", "")]
    return event


def _parsed(cells: dict[str, str], field: str, parse: Callable[[str], T]) -> T:
    try:
        return parse(cells.get(field, ""))
    except ValueError as error:
        raise ValueError(f"{field}: {error}") from None


def _parse_json_text(text: str) -> str | None:
    try:
        return msgspec.json.decode(text, type=str) if text.strip() else None
    except msgspec.DecodeError:
        raise ValueError(f"{text[:60]!r} is not a JSON string") from None
