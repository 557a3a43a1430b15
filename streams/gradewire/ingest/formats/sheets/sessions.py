"""Sheets with one pair a row. Rows with the same date, time and title make one session."""

from collections.abc import Iterator

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.bridge.session import (
    PairMember,
    ParsedPair,
    ParsedSession,
    assume_boards,
    direction_of,
    field_named,
    session_items,
    split_partners,
)
from gradewire.ingest.formats.dates import with_time
from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.ids import name_source, scope_of, session_id, stem
from gradewire.ingest.formats.items import FileItem, FileWarning, UnreadableError
from gradewire.ingest.formats.players import fold, tidy
from gradewire.ingest.formats.sheets.sheet import Sheet
from gradewire.ingest.formats.values import (
    Memo,
    is_blank,
    parse_count,
    parse_flag,
    parse_number,
    parse_round,
    unguarded,
)

_SEATS = {"n": "NS", "north": "NS", "e": "EW", "east": "EW"}


def read_sessions(file: OpenFile, sheets: list[Sheet]) -> Iterator[FileItem]:
    sessions: dict[str, ParsedSession] = {}
    for sheet in sheets:
        yield from _gather(sheet, sessions)
    if not sessions:
        return
    first = next(iter(sessions.values()))
    if len(sessions) == 1 and file.options.id:
        first.id = file.options.id
    name_source(file, first.id)
    for session in sessions.values():
        _settle(session)
        doubts = list(assume_boards(session))
        yield from session_items(file, session)
        yield from doubts


def _gather(sheet: Sheet, sessions: dict[str, ParsedSession]) -> Iterator[FileItem]:
    dates = sheet.dates()
    above: dict[str, str] = {}
    for count, (line, row) in enumerate(sheet.rows):
        if count == limits.SESSION_ROWS:
            raise UnreadableError(f"the sheet is over the limit of {limits.SESSION_ROWS:,} rows", line)
        filled = [cell.strip() for cell in row if cell.strip()]
        if sheet.is_filler(row):
            continue
        if len(filled) == 1 and line != sheet.file.content.unended_line:
            yield FileWarning(line, f"passed over a row that holds only {filled[0][:60]!r}")
            continue
        cells = {field: unguarded(cell.strip()) for field, cell in sheet.cells(row).items()}
        if not cells.get("date"):  # People write a session's date and title on its first row only.
            cells |= {
                field: cells.get(field) or above.get(field, "") for field in ("date", "time", "event", "id")
            }
        above = cells
        session = None
        try:
            session = _session(sheet, line, cells, dates)
            session = sessions.setdefault(session.id, session)
            sheet.fit(line, row)
            session.pairs.append(_pair(line, cells))
        except ValueError as error:
            yield from sheet.trouble(line, row, error)


def _session(sheet: Sheet, line: int, cells: dict[str, str], dates: Memo[str | None]) -> ParsedSession:
    file, title, time = sheet.file, cells.get("event", ""), cells.get("time", "")
    date = with_time(dates[cells.get("date", "")] or file.options.date, time)
    if date is None and "date" in sheet.layout.columns:
        raise ValueError("the date is missing: fill it in, or give --date")
    scope = scope_of(file)
    if sheet.layout.heading("id") == "sessionid" or not cells.get("id", "0").isdigit():
        id_ = cells["id"] and (f"{scope}:{cells['id']}" if scope else cells["id"])
    else:
        id_ = ""  # A plain number under "id" counts the rows or the pairs.
    # With no title or time, only the file's name tells an afternoon's sheet from the evening's.
    named = date is not None and (title or time or "T" in date)
    clock = "" if date and "T" in date else time
    place = "" if named else f"{'' if scope else stem(file)} {sheet.title}"
    id_ = id_ or session_id(date, scope, title, clock, place)
    unrated = (
        ("not rated", "the sheet marks it as not rated")
        if parse_flag(cells.get("rated", "")) is False
        else None
    )
    pool = cells.get("pool") or file.pool
    return ParsedSession(id_, line, date, title, _scoring(sheet, cells), unrated=unrated, pool=pool)


def _scoring(sheet: Sheet, cells: dict[str, str]) -> str:
    said = fold(cells.get("scoring", "")) or ("" if cells.get("percentage") else sheet.layout.heading("imps"))
    return "butler" if "butler" in said else "cross-imps" if "imp" in said else "matchpoints"


def _pair(line: int, cells: dict[str, str]) -> ParsedPair:
    if cells.keys() & {"player_a", "number_a"}:
        sides = "ab" if cells.keys() & {"player_b", "number_b"} else "a"
        seats = [
            PairMember(cells.get(f"player_{side}", ""), cells.get(f"number_{side}", "")) for side in sides
        ]
    else:
        seats = [PairMember(name) for name in split_partners(cells.get("players", ""))]
    if len(seats) > 2:
        raise ValueError(f"{cells['players'][:60]!r} is not two names: put & between them")
    score = parse_number(cells.get("percentage") or cells.get("imps") or cells.get("score", ""))
    boards = parse_count(cells.get("boards", ""))
    if score is None and boards != 0:
        raise ValueError("the score is missing")
    direction, section = cells.get("direction", ""), cells.get("field", "")
    direction = _SEATS.get(fold(direction), direction)
    if not (direction_of(direction) or is_blank(direction)):
        raise ValueError(f"{direction[:60]!r} is not a direction: write NS or EW, or leave it empty")
    field = field_named(direction_of(section) or tidy(section).upper(), direction_of(direction))
    label = " & ".join(tidy(seat.name or seat.number) or "?" for seat in seats)
    return ParsedPair(label, seats, line, score, boards, field, parse_round(cells.get("round", "")) or None)


def _settle(session: ParsedSession) -> None:
    """A spreadsheet saves 55% as 0.55 once the cell loses its format. No real field scores that low."""
    scores = [pair.score for pair in session.pairs if pair.score is not None]
    if session.scoring == "matchpoints" and all(0 <= score <= 1 for score in scores):
        for pair in session.pairs:
            pair.score = pair.score and pair.score * 100
