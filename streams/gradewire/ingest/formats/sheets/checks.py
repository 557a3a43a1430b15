"""Says how a sheet is read, and checks what its unused columns hold.

A heading that nobody knows must not change a grade in silence. So a column that looks as if it matters
gives a warning, or a refusal where leaving it out would rate the wrong people.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from gradewire.ingest.formats.items import FileItem, FileWarning, UnreadableError
from gradewire.ingest.formats.players import fold, lettered_id_of
from gradewire.ingest.formats.sheets.headings import plain
from gradewire.ingest.formats.sheets.matches import OF_THE_MATCH
from gradewire.ingest.formats.sheets.outcomes import SheetOutcomes, why_remark_is_unrated
from gradewire.ingest.formats.sheets.sheet import ABSENT, Sheet
from gradewire.ingest.formats.summary import ColumnUse, ReadingSummary
from gradewire.ingest.formats.values import is_blank, parse_figure, parse_flag

_PLAYER_HEADING = re.compile(
    r"(?:player|opponent|winner|loser|p)(?:\d+|[c-h])(?:name)?|.*(?:partner|teammate)s?\w?(?:name)?"
    r"|opponents?|opposition"
)
_OF_A_PLAYER = re.compile(
    r"player|white|black|winner|loser|opponent|member|user|fide|ebu|ecf|uscf|licen[cs]e"
)
_ID_HEADING = re.compile(r"(?:id|code|number|licen[cs]e)\d?$")
_RATING_HEADING = re.compile(r"rating|elo|grade|rtg|dwz|mmr|glicko|uscf|ecf|fide")
_RATING_AFTER_HEADING = re.compile(r"new|after|post|change|diff|delta|prob|perf|peak")
_PLAYED_HEADING = re.compile(r"played|games|matches|boards")
_MEMBER_HEADING = re.compile(r"(?:\w+player|player\w+|name)(?:name)?[12ab]?")
_COUNTS_HEADING = re.compile(r"(?:is|was)?(?:ranked|played|completed?|finished|valid|counts|confirmed)")
_DOES_NOT_COUNT_HEADING = re.compile(r"(?:is|was)?(?:casual|friendly|unrated|void|deleted|cancell?ed)")
_CLASS_HEADING = re.compile(r"class|category|division|section|flight|fleet|board|lobby|room")
_WON_HEADING = re.compile(r"won|win|lost|loss")
_SHOOT_OUT_HEADING = re.compile(r"pens|penalties|shootout")
_USUAL_RATINGS = (500, 3500)


def check_columns(sheet: Sheet) -> Iterator[FileItem]:
    """Raises `UnreadableError`."""
    layout = sheet.layout
    headings = [heading.strip()[:60] for heading in layout.headings]
    by_place = sorted(layout.columns.items(), key=lambda column: column[1])
    yield ReadingSummary(
        columns=[ColumnUse(headings[index], field) for field, index in by_place],
        unused_columns=[headings[index] for index in layout.unused if headings[index]],
    )
    checks = (
        _looks_like_players,
        _looks_like_ids,
        _looks_like_ratings,
        _looks_like_played,
        _looks_like_colours,
        _looks_like_team_members,
        _looks_like_what_counts,
        _looks_like_who_won,
        _looks_like_a_side_in_each_row,
        _looks_like_classes,
        _looks_like_a_bridge_detail,
    )
    for index in layout.unused:
        values = [value for value in sheet.values(index) if not is_blank(value)]
        doubts = (check(sheet, index, values) for check in checks if values)
        if doubt := next(filter(None, doubts), None):
            yield FileWarning(0, f"column {headings[index] or index + 1!r} is not used, but {doubt}")


def _looks_like_players(sheet: Sheet, index: int, values: list[str]) -> str | None:
    layout = sheet.layout
    if layout.kind == "players":
        return None
    if _PLAYER_HEADING.fullmatch(plain(layout.headings[index])):
        if sheet.file.options.columns.keys() & {"player_a", "player"}:
            return "looks like players"
        advice = "name each side's columns with --column player_a=HEADING, player_a2=HEADING and so on"
        if layout.kind != "games":
            advice = f"give each {'pair' if layout.kind == 'sessions' else 'player'} a row of their own"
        heading = layout.headings[index].strip()[:60]
        raise UnreadableError(
            f"column {heading!r} holds players, and nothing says whose side they are on: {advice}"
        )
    used = [at for field, at in layout.columns.items() if field.startswith(("player", "finisher", "team_"))]
    players = {fold(name) for at in used for name in sheet.values(at) if not name.isdigit()}
    if 2 * sum(fold(value) in players for value in values) <= len(values):
        return None
    others = sum(fold(row[index]) not in ("", *(fold(row[at]) for at in used)) for row in sheet.sample)
    if 2 * others > len(values):
        return "holds players' names: if they played, name it with --column"
    if (
        not others
        and layout.kind == "games"
        and "winner" not in layout.columns
        and not layout.is_winner_first
    ):
        return "names one of each row's players: if that is the winner, give --column winner=HEADING"
    return None


def _looks_like_ids(sheet: Sheet, index: int, values: list[str]) -> str | None:
    kind, fields, heading = (
        sheet.layout.kind,
        sheet.layout.columns.keys(),
        plain(sheet.layout.headings[index]),
    )
    if fields & {"number", "number_a", "number_1"} or {"player", "name"} <= fields:
        return None
    are_codes = all(len(value) > 4 and (value.isdigit() or lettered_id_of(value)) for value in values)
    if (kind == "players" or _OF_A_PLAYER.search(heading)) and (
        _ID_HEADING.search(heading) or (are_codes and kind != "players")
    ):
        field = {"players": "player", "placings": "number"}.get(kind, "number_a")
        return f"looks like players' ids, which tell namesakes apart: --column {field}=HEADING reads it"
    return None


def _looks_like_ratings(sheet: Sheet, index: int, values: list[str]) -> str | None:
    layout, heading = sheet.layout, plain(sheet.layout.headings[index])
    try:
        highest = max(parse_figure(value) or 0 for value in values)
    except ValueError:
        return None
    low, high = _USUAL_RATINGS
    lacks_grades = layout.kind == "players" and "grade" not in layout.columns
    is_likely = (_RATING_HEADING.search(heading) and 20 <= highest <= high) or (
        lacks_grades and low <= highest <= high
    )
    if not is_likely or _RATING_AFTER_HEADING.search(heading) or "rating_b" in layout.columns:
        return None
    if layout.kind == "players":
        return "looks like grades: --column grade=HEADING reads it"
    if layout.kind == "games" and not layout.has_teams:
        return "looks like ratings: --column rating_a=HEADING or rating_b=HEADING reads it"
    return "looks like ratings: to start from them, send them as a sheet of grades"


def _looks_like_played(sheet: Sheet, index: int, values: list[str]) -> str | None:
    lacks_played = "grade" in sheet.layout.columns and "played" not in sheet.layout.columns
    if lacks_played and _PLAYED_HEADING.search(plain(sheet.layout.headings[index])) and values[0].isdigit():
        return "looks like the number of games played: --column played=HEADING reads it"
    return None


def _looks_like_colours(sheet: Sheet, index: int, values: list[str]) -> str | None:
    """In a player's own list of games, 0-1 may be their loss, or a win with Black."""
    at_result = sheet.layout.columns.get("score", ABSENT)
    if {value.lower() for value in values} <= {"white", "black", "w", "b"} and any(
        row[index].strip().lower() in ("black", "b") and row[at_result].replace(" ", "") in ("1-0", "0-1")
        for row in sheet.sample
    ):
        return "gives colours: 1-0 is read as a win for the row's first player, even with Black"
    return None


def _looks_like_team_members(sheet: Sheet, index: int, values: list[str]) -> str | None:
    layout = sheet.layout
    if (
        "team" in layout.heading("player_a")
        and not (layout.has_teams or "player_a" in sheet.file.options.columns)
        and _MEMBER_HEADING.fullmatch(plain(layout.headings[index]))
        and any(map(str.isalpha, values[0]))
    ):
        return "looks like players, and their teams are rated: --column player_a=HEADING or player_b reads it"
    return None


def _looks_like_what_counts(sheet: Sheet, index: int, values: list[str]) -> str | None:
    layout, heading = sheet.layout, plain(sheet.layout.headings[index])
    if layout.kind == "players":
        return None
    flags = _flags(values)
    if _COUNTS_HEADING.fullmatch(heading) and False in flags:
        return "seems to say that some rows do not count: --column rated=HEADING reads it"
    if _DOES_NOT_COUNT_HEADING.fullmatch(heading) and True in flags:
        return "seems to say that some rows do not count: delete those, or add a column headed rated"
    if layout.kind != "games" or not any(map(why_remark_is_unrated, values)):
        return None
    outcome_of = SheetOutcomes(sheet).reader()
    for row in sheet.sample:
        with suppress(ValueError):
            if why_remark_is_unrated(row[index]) and not outcome_of(row).unrated:
                word = row[index].strip()[:60]
                return f"says {word!r} of a game that is rated: --column status=HEADING reads it"
    return None


def _looks_like_who_won(sheet: Sheet, index: int, values: list[str]) -> str | None:
    """A yes or no for one side must go with the scores on every row, or against them on every row."""
    heading = plain(sheet.layout.headings[index])
    if sheet.layout.kind != "games" or not (
        _WON_HEADING.search(heading) or _SHOOT_OUT_HEADING.search(heading)
    ):
        return None
    outcome_of, scores = SheetOutcomes(sheet).reader(), []
    for row in sheet.sample:
        with suppress(ValueError):
            if not is_blank(row[index]) and not (outcome := outcome_of(row)).unrated:
                scores.append((row[index], outcome.score))
    if _SHOOT_OUT_HEADING.search(heading):
        is_after_draws = scores and all(score == 0.5 for _, score in scores)
        return (
            "looks like shoot-outs, which count as draws with no column headed winner"
            if is_after_draws
            else None
        )
    if _flags(values) and len({parse_flag(cell) == score for cell, score in scores if score != 0.5}) > 1:
        return "seems to say who won, and the scores disagree and decide: add a column headed winner"
    return None


def _looks_like_a_side_in_each_row(sheet: Sheet, index: int, values: list[str]) -> str | None:
    """Then "player 1" and "player 2" are partners."""
    layout = sheet.layout
    headings = [plain(heading) for heading in layout.headings]
    if (
        layout.kind == "games"
        and headings[index] in ("team", "side", "pair", "place", "pos", "position")
        and headings.count(headings[index]) == 1
        and layout.heading("player_b").startswith(("player", "name", "p2"))
        and not (layout.has_teams or "score_b" in layout.columns)
    ):
        return "suggests that each row's two players are partners: if so, put both sides on one row"
    return None


def _looks_like_classes(sheet: Sheet, index: int, values: list[str]) -> str | None:
    """Each has its own first place, where the classes of one race are placed apart."""
    layout = sheet.layout
    if layout.kind != "placings" or "place" not in layout.columns or "table" in layout.columns:
        return None
    of_the_match = [layout.columns[field] for field in OF_THE_MATCH if field in layout.columns]
    winners = [row for row in sheet.sample if row[layout.columns["place"]].strip() == "1"]
    matches = {tuple(row[at] for at in of_the_match) for row in winners}
    classes = {tuple(row[at] for at in (*of_the_match, index)) for row in winners}
    if _CLASS_HEADING.fullmatch(plain(layout.headings[index])) and len(classes) > len(matches):
        return "seems to part a match into several, each with a winner: --column table=HEADING reads it"
    return None


def _looks_like_a_bridge_detail(sheet: Sheet, index: int, values: list[str]) -> str | None:
    layout = sheet.layout
    if layout.kind != "sessions":
        return None
    if re.search("scratch|gross", plain(layout.headings[index])):
        return "looks like scores before a handicap, which grades need: --column percentage=HEADING reads it"
    directions = {re.sub("[^a-z]", "", value.lower()) for value in values}
    if directions == {"ns", "ew"} and not layout.columns.keys() & {"direction", "field"}:
        return "gives directions: if each had its own winner, add a column headed direction"
    return None


def _flags(values: list[str]) -> set[bool | None]:
    """Which of yes and no a column holds. Neither, if it holds anything else."""
    try:
        return set(map(parse_flag, values))
    except ValueError:
        return set()
