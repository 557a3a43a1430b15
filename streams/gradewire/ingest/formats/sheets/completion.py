"""Completes a sheet's layout from its first rows, where the headings leave it open and the cells do not."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gradewire.ingest.formats.dates import parse_date
from gradewire.ingest.formats.items import UnreadableError
from gradewire.ingest.formats.outcomes import parse_outcome
from gradewire.ingest.formats.players import fold
from gradewire.ingest.formats.rounds import count_knockout_stages
from gradewire.ingest.formats.sheets.headings import plain
from gradewire.ingest.formats.sheets.layout import SheetLayout, layout_of
from gradewire.ingest.formats.sheets.numbered_columns import Columns, series
from gradewire.ingest.formats.sheets.sheet import Sheet, lacking_columns

_DATE_HEADING = re.compile(r"date|time|day|when|datum|start|end|ed(?:at|on)$")
_BIRTH_HEADING = re.compile(r"birth|born|dob")
_SCORE_PAIR = re.compile(r"[\d½] ?[-:–] ?[\d½]")
_STAGE_HEADING = re.compile(r"stage|phase|round|bracket|match|fixture")
_OF_THE_SECOND_SIDE = re.compile(r"opp|away|black|blue|defender|challenged|2|(?:player|team|side)b")
_VERDICT_HEADING = re.compile(r"wd?l[dt]?|(?:win|won)(?:or|draw)?(?:loss|lose|lost)(?:draw)?")
_WINS, _LOSSES, _DRAWS = {"w", "win", "won"}, {"l", "loss", "lost", "lose"}, {"d", "draw", "t", "tie"}
_OF_ANY_RESULT = ("id", "date", "time", "event", "round", "rated", "pool")
_FOR_SINGLES_ONLY = ("rating_a", "rating_b", "margin", "neutral", "event_start")
_LARGEST_SET_SCORE = 40


def with_kind_from_rows(sheet: Sheet) -> Sheet:
    layout = _as_rows_of_matches(sheet) or _as_free_for_all(sheet) or _as_singles(sheet)
    return replace(sheet, layout=layout) if layout else sheet


def with_columns_from_rows(sheet: Sheet) -> Sheet:
    """The sheet, with a date, a round and a result that only the cells show. Raises `UnreadableError`."""
    layout = sheet.layout
    columns = dict(layout.columns)
    if layout.kind != "players" and "date" not in columns:
        candidates = [columns[field] for field in ("time", "event_start") if field in columns] + layout.unused
        if dated := [index for index in candidates if _holds_dates(sheet, index)]:
            columns["date"] = dated[0]
            if columns.get("time") == dated[0]:
                del columns["time"]
    if layout.kind == "games":
        columns = _stage_and_verdict(sheet) | columns
    if replace(layout, columns=columns).lacks_a_result:
        results = [index for index in layout.unused if _nearly_all(sheet, index, _is_score_pair)]
        if len(results) != 1:
            raise UnreadableError(lacking_columns({"the result": "score"}, layout.headings))
        columns["score"] = results[0]
    if _has_finishing_times(sheet, columns):
        del columns["time"]
    if layout.has_teams:
        columns = {field: index for field, index in columns.items() if field not in _FOR_SINGLES_ONLY}
    return replace(sheet, layout=replace(layout, columns=columns))


def _has_finishing_times(sheet: Sheet, columns: Columns) -> bool:
    """Where each player has a row, a match's time comes on several of them. A runner's time does not."""
    if sheet.layout.kind != "placings" or not {"time", "place"} <= columns.keys():
        return False
    times = sheet.values(columns["time"])
    return 3 * len(set(times)) > 2 * len(times) >= len(sheet.sample)


def _stage_and_verdict(sheet: Sheet) -> Columns:
    """The unused columns that name knockout stages, and that say W or L of each row's first player."""
    layout, found = sheet.layout, Columns()
    for index in layout.unused:
        values = {value.lower() for value in sheet.values(index)}
        if _STAGE_HEADING.search(plain(layout.headings[index])) and count_knockout_stages(values) > 1:
            found.setdefault("round", index)
        elif _gives_verdicts(sheet, index, values):
            found.setdefault("winner", index)
    return found


def _gives_verdicts(sheet: Sheet, index: int, values: set[str]) -> bool:
    """A lone L may as well mean a left hand or a league game, and two such columns are one for each side."""
    layout, heading = sheet.layout, plain(sheet.layout.headings[index])
    others = (at for at in layout.unused if at != index and _WINS & set(map(str.lower, sheet.values(at))))
    return (
        not (layout.is_winner_first or layout.columns.keys() & {"winner", "loser"})
        and bool((values & _WINS and values & _LOSSES) or _VERDICT_HEADING.fullmatch(heading))
        and _nearly_all(sheet, index, lambda text: text.lower() in _WINS | _LOSSES | _DRAWS)
        and not _OF_THE_SECOND_SIDE.search(heading)
        and next(others, None) is None
    )


def _as_rows_of_matches(sheet: Sheet) -> SheetLayout | None:
    """An "id" that row after row repeats is a match's, and no player's."""
    layout = sheet.layout
    if layout.kind != "players" or layout.heading("player") != "id":
        return None
    ids = sheet.values(layout.columns["player"])
    if not ids or 3 * len(set(ids)) > 2 * len(ids):
        return None
    placings = layout_of(layout.headings, {**sheet.file.options.columns, "id": "id"})
    return placings if placings and placings.kind == "placings" else None


def _as_free_for_all(sheet: Sheet) -> SheetLayout | None:
    """Three or more players with no scores, one of whom is named the winner, each played for themselves."""
    layout, columns = sheet.layout, sheet.layout.columns
    players = series("player", [plain(heading) for heading in layout.headings])
    if layout.kind != "games" or len(players) < 3 or "winner" not in columns or sheet.file.options.columns:
        return None
    if columns.keys() & {"score", "score_a", "set_1", "set_a_1"} or not sheet.sample:
        return None
    if not all(fold(row[columns["winner"]]) in [fold(row[at]) for at in players] for row in sheet.sample):
        return None
    kept = {field: columns[field] for field in (*_OF_ANY_RESULT, "winner") if field in columns}
    return SheetLayout(
        "placings", layout.headings, kept | {f"player_{n}": at for n, at in enumerate(players, 1)}
    )


def _as_singles(sheet: Sheet) -> SheetLayout | None:
    """Beside "Home" and "Away", a "Home 1" and a "Home 2" that hold small numbers are scores."""
    layout, columns = sheet.layout, sheet.layout.columns
    if not {"team_a", "team_b", "player_a"} <= columns.keys():
        return None
    if not _nearly_all(
        sheet,
        columns["player_a"],
        lambda text: text.isdecimal() and len(text) < 3 and int(text) <= _LARGEST_SET_SCORE,
    ):
        return None
    sides = {f"player_{side}": layout.headings[columns[f"team_{side}"]] for side in "ab"}
    return layout_of(layout.headings, {**sheet.file.options.columns, **sides})


def _holds_dates(sheet: Sheet, index: int) -> bool:
    def is_date(text: str) -> bool:
        # A bare number is a date only as 20260302 or a time since 1970, and a bare time of day is none.
        return len(text) >= 8 and any(_parses(partial(parse_date, text, order)) for order in (True, False))

    heading = plain(sheet.layout.headings[index])
    may_be_a_date = _DATE_HEADING.search(heading) and not _BIRTH_HEADING.search(heading)
    return bool(may_be_a_date) and _nearly_all(sheet, index, is_date)


def _is_score_pair(text: str) -> bool:
    is_a_time = re.fullmatch(r"\d\d:\d\d", text)
    return bool(_SCORE_PAIR.search(text)) and not is_a_time and _parses(partial(parse_outcome, text))


def _nearly_all(sheet: Sheet, index: int, fits: Callable[[str], bool]) -> bool:
    """Whether a column has cells, and nine in ten of them fit."""
    values = sheet.values(index)
    return bool(values) and 10 * sum(map(fits, values)) >= 9 * len(values)


def _parses(parse: Callable[[], object]) -> bool:
    try:
        return parse() is not None
    except ValueError:
        return False
