"""Unused columns that would matter in several kinds of sheets of results."""

import re

from gradewire.ingest.formats.items import UnreadableError
from gradewire.ingest.formats.players import fold
from gradewire.ingest.formats.sheets.headings import plain
from gradewire.ingest.formats.sheets.sheet import Sheet
from gradewire.ingest.formats.values import parse_flag

_PLAYER_HEADING = re.compile(
    r"(?:player|opponent|winner|loser|p)(?:\d+|[c-h])(?:name)?|.*(?:partner|teammate)s?\w?(?:name)?"
    r"|opponents?|opposition"
)
_COUNTS_HEADING = re.compile(r"(?:is|was)?(?:ranked|played|completed?|finished|valid|counts|confirmed)")
_DOES_NOT_COUNT_HEADING = re.compile(r"(?:is|was)?(?:casual|friendly|unrated|void|deleted|cancell?ed)")
_GOLF_HEADING = re.compile(r"(?:to)?par|strokes|(?:gross|nett?)(?:score)?|holes|putts")


def looks_like_players(sheet: Sheet, index: int, values: list[str]) -> str | None:
    layout = sheet.layout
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


def looks_like_what_counts(sheet: Sheet, index: int, values: list[str]) -> str | None:
    heading = plain(sheet.layout.headings[index])
    flags = flags_in(values)
    if _COUNTS_HEADING.fullmatch(heading) and False in flags:
        return "seems to say that some rows do not count: --column rated=HEADING reads it"
    if _DOES_NOT_COUNT_HEADING.fullmatch(heading) and True in flags:
        return "seems to say that some rows do not count: delete those, or add a column headed rated"
    return None


def looks_like_golf(sheet: Sheet, index: int, values: list[str]) -> str | None:
    layout = sheet.layout
    scores = layout.score_heading
    if (
        _GOLF_HEADING.fullmatch(plain(layout.headings[index]))
        and "score" in plain(scores)
        and not (layout.lowest_wins or layout.is_winner_first or layout.columns.keys() & {"winner", "score"})
    ):
        return f"suggests golf, and the highest {scores!r} wins: if the lowest should, add (strokes) to it"
    return None


def flags_in(values: list[str]) -> set[bool | None]:
    """Which of yes and no a column holds. Neither, if it holds anything else."""
    try:
        return set(map(parse_flag, values))
    except ValueError:
        return set()
