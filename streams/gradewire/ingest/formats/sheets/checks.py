"""Checks a sheet's layout against its first rows, and says how the sheet is read.

A heading that nobody knows must not change a grade in silence. So what an unused column holds either
completes the layout, where it can mean one thing only, or gives a warning or a refusal.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from gradewire.ingest.formats.dates import parse_date
from gradewire.ingest.formats.items import FileItem, FileWarning, UnreadableError
from gradewire.ingest.formats.outcomes import parse_outcome
from gradewire.ingest.formats.players import fold
from gradewire.ingest.formats.sheets.headings import plain
from gradewire.ingest.formats.sheets.sheet import Sheet, lacking_columns
from gradewire.ingest.formats.summary import ColumnUse, ReadingSummary
from gradewire.ingest.formats.values import is_blank, parse_figure

_PLAYER_HEADING = re.compile(
    r"(?:player|opponent|winner|loser|p)(?:\d+|[c-h])(?:name)?|.*(?:partner|teammate)s?\w?(?:name)?"
)
_ID_HEADING = re.compile(
    r"(?=.*(?:player|white|black|winner|loser|opponent|member|user|fide|ebu|ecf|uscf)).*(?:id|code|number)\d?|licen[cs]e.*"
)
_RATING_HEADING = re.compile(r"rating|elo|grade|rtg|dwz|mmr|glicko|uscf")
_RATING_AFTER_HEADING = re.compile(r"new|after|post|change|diff|delta|prob|perf")
_PLAYED_HEADING = re.compile(r"played|games|matches|boards")
_DATE_HEADING = re.compile(r"date|time|day|when|datum|start|end|(?:ed)(?:at|on)$")
_BIRTH_HEADING = re.compile(r"birth|born|dob")
_SCORE_PAIR = re.compile(r"[\d½] ?[-:–] ?[\d½]")
_OF_TEAMS = {"player_a2", "number_a2", "players_a"}
_FOR_SINGLES_ONLY = ("rating_a", "rating_b", "margin", "neutral", "event_start")


def completed(sheet: Sheet) -> Sheet:
    """The sheet, with a date and a result where only the cells show them. Raises `UnreadableError`."""
    layout = sheet.layout
    columns = dict(layout.columns)
    if layout.kind != "players" and "date" not in columns:
        candidates = [columns[field] for field in ("time", "event_start") if field in columns] + layout.unused
        if dated := [index for index in candidates if _holds_dates(sheet, index)]:
            columns["date"] = dated[0]
            columns = {
                field: index for field, index in columns.items() if (field, index) != ("time", dated[0])
            }
    if layout.lacks_a_result:
        results = [index for index in layout.unused if _all(sheet, index, _is_score_pair)]
        if len(results) != 1:
            raise UnreadableError(lacking_columns({"the result": "score"}, layout.headings))
        columns["score"] = results[0]
    if columns.keys() & _OF_TEAMS:
        columns = {field: index for field, index in columns.items() if field not in _FOR_SINGLES_ONLY}
    return replace(sheet, layout=replace(layout, columns=columns))


def check_unused_columns(sheet: Sheet) -> Iterator[FileItem]:
    """Which column gives which field, and a warning for each that should not be left out unseen."""
    layout = sheet.layout
    headings = [heading.strip()[:60] for heading in layout.headings]
    unused = [index for index in layout.unused if headings[index]]
    by_place = sorted(layout.columns.items(), key=lambda column: column[1])
    yield ReadingSummary(
        columns=[ColumnUse(headings[index], field) for field, index in by_place],
        unused_columns=[headings[index] for index in unused],
    )
    for index in unused:
        if not (values := [value for value in sheet.values(index) if not is_blank(value)]):
            continue
        doubt = _looks_like_players(sheet, index, values) or _looks_like_details(sheet, index, values)
        if doubt:
            yield FileWarning(0, f"column {headings[index]!r} is not used, but {doubt}")


def _looks_like_players(sheet: Sheet, index: int, values: list[str]) -> str | None:
    """Raises `UnreadableError` where leaving the column out would rate the wrong people."""
    layout = sheet.layout
    if layout.kind == "players":
        return None
    if _PLAYER_HEADING.fullmatch(plain(layout.headings[index])):
        if sheet.file.options.columns.keys() & {"player_a", "player"}:
            return "looks like players"
        raise UnreadableError(
            f"column {layout.headings[index].strip()[:60]!r} holds players, and the headings do not say "
            "whose side they are on: name each side's columns with --column player_a=HEADING, "
            "player_a2=HEADING, player_b=HEADING and player_b2=HEADING"
        )
    used = [at for field, at in layout.columns.items() if _holds_players(field)]
    players = {fold(name) for at in used for name in sheet.values(at) if not name.isdigit()}
    if 2 * sum(fold(value) in players for value in values) <= len(values):
        return None
    if any(fold(row[index]) not in ("", *(fold(row[at]) for at in used)) for row in sheet.sample):
        return "holds players' names: if they played, name it with --column"
    if layout.kind == "games" and "winner" not in layout.columns and not layout.is_winner_first:
        return "names one of each row's players: if that is the winner, give --column winner=HEADING"
    return None


def _looks_like_details(sheet: Sheet, index: int, values: list[str]) -> str | None:
    """Whether a column looks like players' ids, ratings or counts of games."""
    kind, fields, heading = (
        sheet.layout.kind,
        sheet.layout.columns.keys(),
        plain(sheet.layout.headings[index]),
    )
    has_ids = fields & {"number", "number_a", "number_1"} or {"player", "name"} <= fields
    if _ID_HEADING.fullmatch(heading) and not has_ids:
        field = {"players": "player", "placings": "number"}.get(kind, "number_a")
        return f"looks like players' ids, which tell namesakes apart: --column {field}=HEADING reads it"
    if _looks_like_ratings(heading, values) and "rating_b" not in fields:
        if kind == "players":
            return "looks like grades: --column grade=HEADING reads it"
        if kind == "games" and not fields & _OF_TEAMS:
            return "looks like ratings: --column rating_a=HEADING or rating_b=HEADING reads it"
        return "looks like ratings: to start from them, send them as a sheet of grades"
    lacks_played = "grade" in fields and "played" not in fields
    if lacks_played and _PLAYED_HEADING.search(heading) and all(map(str.isdigit, values)):
        return "looks like the number of games played: --column played=HEADING reads it"
    return None


def _holds_players(field: str) -> bool:
    return field.startswith(("player", "finisher", "team_"))


def _looks_like_ratings(heading: str, values: list[str]) -> bool:
    if not _RATING_HEADING.search(heading) or _RATING_AFTER_HEADING.search(heading):
        return False
    try:
        return max(parse_figure(value) or 0 for value in values) >= 20
    except ValueError:
        return False


def _holds_dates(sheet: Sheet, index: int) -> bool:
    def is_date(text: str) -> bool:
        # A bare number is a date only as 20260302 or a time since 1970, and a bare time of day is none.
        return len(text) >= 8 and any(_parses(partial(parse_date, text, order)) for order in (True, False))

    heading = plain(sheet.layout.headings[index])
    return (
        bool(_DATE_HEADING.search(heading))
        and not _BIRTH_HEADING.search(heading)
        and _all(sheet, index, is_date)
    )


def _is_score_pair(text: str) -> bool:
    return (
        bool(_SCORE_PAIR.search(text))
        and not re.fullmatch(r"\d\d:\d\d", text)
        and _parses(lambda: parse_outcome(text))
    )


def _all(sheet: Sheet, index: int, fits: Callable[[str], bool]) -> bool:
    """Whether a column has cells, and nine in ten of them fit."""
    values = sheet.values(index)
    return bool(values) and 10 * sum(map(fits, values)) >= 9 * len(values)


def _parses(parse: Callable[[], object]) -> bool:
    try:
        return parse() is not None
    except ValueError:
        return False
