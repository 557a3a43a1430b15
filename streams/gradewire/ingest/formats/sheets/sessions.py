"""Sheets with one pair a row. Rows with the same date, time and title make one session."""

from collections.abc import Iterator
from statistics import fmean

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
from gradewire.ingest.formats.ids import name_source, scope_of, scoped_id, session_id, stem
from gradewire.ingest.formats.items import (
    FileItem,
    FileWarning,
    MissingOptionError,
    UnreadableError,
)
from gradewire.ingest.formats.players import fold, lettered_id_of, split_team, tidy
from gradewire.ingest.formats.rounds import parse_round
from gradewire.ingest.formats.sheets.date_order import with_date_order
from gradewire.ingest.formats.sheets.headings import plain
from gradewire.ingest.formats.sheets.sheet import NO_DATE, Sheet
from gradewire.ingest.formats.sheets.terms import terms_reader
from gradewire.ingest.formats.values import (
    Memo,
    is_blank,
    parse_count,
    parse_number,
    unguarded,
)

_PREAMBLE = {"title": "event", "date": "date", "boardcount": "boards", "scoringtype": "scoring"}
_USUAL_MEAN = (45, 55)
_PAIRS_FOR_A_MEAN = 4
_SEATS = {"n": "NS", "north": "NS", "e": "EW", "east": "EW"}


def read_sessions(sheets: list[Sheet]) -> Iterator[FileItem]:
    file, sessions = sheets[0].file, dict[str, ParsedSession]()
    for sheet in sheets:
        sheet, dates, notes = with_date_order(sheet)
        yield from notes
        yield from _gather(sheet, sessions, dates)
    if not sessions:
        return
    first = next(iter(sessions.values()))
    if len(sessions) == 1 and file.options.id:
        first.id = file.options.id
    name_source(file, first.id)
    for session in sessions.values():
        _restore_percentages(session)
        warnings = list(assume_boards(session))
        yield from session_items(file, session)
        yield from warnings
        if not any("percentage" in sheet.layout.columns for sheet in sheets):
            yield from _doubt_percentages(session)


def _gather(sheet: Sheet, sessions: dict[str, ParsedSession], dates: Memo[str | None]) -> Iterator[FileItem]:
    """Add each row's pair to its session."""
    preamble, terms = _preamble(sheet), terms_reader(sheet)
    above: dict[str, str] = {}
    for count, (line, row) in enumerate(sheet.rows()):
        if count == limits.GROUPED_ROWS:
            raise UnreadableError(f"the sheet is over the limit of {limits.GROUPED_ROWS:,} rows", line)
        filled = [cell.strip() for cell in row if cell.strip()]
        if sheet.is_filler(row):
            continue
        if preamble and filled[0].startswith("#"):  # The next table, such as the travellers.
            return
        if len(filled) == 1 and line != sheet.file.content.unended_line:
            yield FileWarning(line, f"passed over a row that holds only {filled[0][:60]!r}")
            continue
        cells = {field: unguarded(cell.strip()) for field, cell in sheet.cells(row).items()}
        if not cells.get("date"):  # People write a session's date and title on its first row only.
            cells |= {
                field: cells.get(field) or above.get(field, "") for field in ("date", "time", "event", "id")
            }
        above = cells
        try:
            session = _session(
                sheet, line, preamble | {k: v for k, v in cells.items() if v or k not in preamble}, dates
            )
            is_first_row = session.id not in sessions
            session = sessions.setdefault(session.id, session)
            sheet.fit(line, row)
            if terms and is_first_row:
                session.terms = terms(row)
                if session.terms.pop("rated", None) is False:
                    session.unrated = "not rated", "the sheet marks it as not rated"
            session.pairs.append(_pair(line, preamble | cells))
        except ValueError as error:
            yield from sheet.errors(line, row, error)


def _preamble(sheet: Sheet) -> dict[str, str]:
    """Return the fields from lines such as "#BoardCount,18" above the headings, as in files from BBO."""
    rows = [row for row in sheet.titles if len(row) > 1 and row[0].startswith("#")]
    return {_PREAMBLE[plain(row[0])]: row[1].strip() for row in rows if plain(row[0]) in _PREAMBLE}


def _session(sheet: Sheet, line: int, cells: dict[str, str], dates: Memo[str | None]) -> ParsedSession:
    date = _date(sheet, cells, dates)
    if date is None and "date" in sheet.layout.columns:
        raise MissingOptionError(NO_DATE, "date")
    return ParsedSession(
        _session_id(sheet, cells, date),
        line,
        date,
        cells.get("event", ""),
        _scoring(sheet, cells),
        pool=cells.get("pool") or sheet.file.pool,
        club=cells.get("club"),
    )


def _date(sheet: Sheet, cells: dict[str, str], dates: Memo[str | None]) -> str | None:
    return with_time(dates[cells.get("date", "")] or sheet.file.options.date, cells.get("time", ""))


def _session_id(sheet: Sheet, cells: dict[str, str], date: str | None) -> str:
    scope, own_id = scope_of(sheet.file), cells.get("id", "")
    # A plain number under "id" is a row number or a pair number.
    if own_id and (sheet.layout.heading("id") == "sessionid" or not own_id.isdigit()):
        return scoped_id(scope, own_id)
    title, time = cells.get("event", ""), cells.get("time", "")
    # With no title or time, only the file's name tells an afternoon's sheet from the evening's.
    is_named = date is not None and (title or time or "T" in date)
    place = "" if is_named else f"{'' if scope else stem(sheet.file)} {sheet.tab}"
    return session_id(date, scope, title, "" if date and "T" in date else time, place)


def _scoring(sheet: Sheet, cells: dict[str, str]) -> str:
    declared = fold(cells.get("scoring", "")) or (
        "" if cells.get("percentage") else sheet.layout.heading("imps")
    )
    return "butler" if "butler" in declared else "cross-imps" if "imp" in declared else "matchpoints"


def _pair(line: int, cells: dict[str, str]) -> ParsedPair:
    seats = _members(cells)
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


def _members(cells: dict[str, str]) -> list[PairMember]:
    both = cells.get("players", "") if "player_a" not in cells else cells["player_a"]
    if "player_b" in cells:
        names = [cells.get("player_a", ""), cells["player_b"]]
    elif "player_a" in cells:  # An individual, unless the cell joins two names.
        names = split_team(both)
    else:
        names = both.split("+") if "+" in both else split_partners(both)
    if len(names) > 2:
        raise ValueError(f"{both[:60]!r} is not two names: put & between them")
    numbers = [cells.get(f"number_{side}", "") for side in "ab"]
    if "number_b" in cells or len(names) == 2:
        names = [*names, ""][:2]
    if not any(map(str.isalpha, both)) and "player_a" not in cells and "number_a" in cells:
        names = [""] * len(names)  # The column holds the pair's number.
    return [
        PairMember(name, number, code=lettered_id_of(number))
        for name, number in zip(names, numbers, strict=False)
    ]


def _restore_percentages(session: ParsedSession) -> None:
    """Multiply the scores by 100 if all are from 0 to 1. A spreadsheet may save 55% as 0.55."""
    scores = [pair.score for pair in session.pairs if pair.score is not None]
    if session.scoring == "matchpoints" and all(0 <= score <= 1 for score in scores):
        for pair in session.pairs:
            pair.score = pair.score and pair.score * 100


def _doubt_percentages(session: ParsedSession) -> Iterator[FileWarning]:
    """Warn if the scores do not average about 50. A column headed "score" may not hold percentages."""
    scores = [pair.score for pair in session.pairs if pair.score is not None]
    if session.scoring == "matchpoints" and len(scores) >= _PAIRS_FOR_A_MEAN:
        mean, (low, high) = fmean(scores), _USUAL_MEAN
        if not low <= mean <= high:
            yield FileWarning(
                session.line,
                f"the scores are read as percentages, but their mean is {mean:.1f} and not about 50: "
                "map the right column to percentage or to imps",
                needs="mapping",
            )
