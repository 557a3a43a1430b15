"""Sheets with one player a row: starting grades, names, clubs and birth years."""

from collections.abc import Callable, Iterator

from gradewire.ingest.formats.dates import parse_born
from gradewire.ingest.formats.items import FileItem, FileWarning, ParsedEvent, UnreadableError
from gradewire.ingest.formats.players import player_named, tidy
from gradewire.ingest.formats.sheets.sheet import Sheet, parsed
from gradewire.ingest.formats.values import (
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


def read_players(sheet: Sheet) -> Iterator[FileItem]:
    if sheet.file.options.default_pool is None and "pool" not in sheet.layout.columns:
        raise UnreadableError("the file does not say which pool it is for: give --pool")
    lines: dict[tuple[str, str], int] = {}
    for line, row in sheet.rows:
        if sheet.is_filler(row):
            continue
        try:
            sheet.fit(line, row)
            event = _player(sheet, line, {field: unguarded(cell) for field, cell in sheet.cells(row).items()})
        except ValueError as error:
            yield from sheet.trouble(line, row, error)
            continue
        player = event.fields["player"]
        if len(event.fields) == 3:
            yield FileWarning(line, f"passed over a row with no grade or details for {player[:60]!r}")
            continue
        yield event
        unused = [field for field in _NEED_A_GRADE if event.fields.get(field)]
        if unused and "grade" not in event.fields:
            yield FileWarning(line, f"{player!r} has no grade, so these are not used: {', '.join(unused)}")
        if (first := lines.setdefault((event.fields["pool"], player), line)) != line:
            yield FileWarning(line, f"{player!r} is on line {first} too: the later row stands")


def _player(sheet: Sheet, line: int, cells: dict[str, str]) -> ParsedEvent:
    file = sheet.file
    name = tidy(cells.get("name") or f"{cells.get('first_name', '')} {cells.get('last_name', '')}")
    given = cells.get("player", "")
    if cells.keys() & {"state", "system"} and sheet.layout.heading("player") == "player" and given.strip():
        player = given  # An export's ids are exact: "007" is not "7", nor "Ann" "ann".
    else:
        player = player_named(name if is_blank(given) or not given.strip(" 0") else given, file.spellings)
    if not player:
        raise ValueError("the player is missing")
    pool = file.options.pool or cells.get("pool", "").strip() or file.options.fallback_pool
    if not pool:
        raise ValueError("the pool is missing: fill it in, or give --pool")
    file.system = file.system or cells.get("system", "").strip() or None
    details = {field: parsed(cells, field, parse) for field, parse in _PARSERS.items() if field in cells}
    return file.event(line, "player", pool=pool, player=player, name=name or None, **details)
