"""Unused columns that would matter in a sheet of games."""

import re
from contextlib import suppress

from gradewire.ingest.formats.sheets.checks.results import flags_in
from gradewire.ingest.formats.sheets.headings import plain
from gradewire.ingest.formats.sheets.outcomes import SheetOutcomes, why_remark_is_unrated
from gradewire.ingest.formats.sheets.sheet import ABSENT, Sheet
from gradewire.ingest.formats.values import is_blank, parse_flag

_MEMBER_HEADING = re.compile(r"(?:\w+player|player\w+|name)(?:name)?[12ab]?")
_WON_HEADING = re.compile(r"won|win|lost|loss")
_SHOOT_OUT_HEADING = re.compile(r"pens|penalties|shootout")


def looks_like_colours(sheet: Sheet, index: int, values: list[str]) -> str | None:
    """In a player's own list of games, 0-1 may be their loss, or a win with Black."""
    at_result = sheet.layout.columns.get("score", ABSENT)
    if {value.lower() for value in values} <= {"white", "black", "w", "b"} and any(
        row[index].strip().lower() in ("black", "b") and row[at_result].replace(" ", "") in ("1-0", "0-1")
        for row in sheet.sample
    ):
        return "gives colours: 1-0 is read as a win for the row's first player, even with Black"
    return None


def looks_like_team_members(sheet: Sheet, index: int, values: list[str]) -> str | None:
    layout = sheet.layout
    if (
        "team" in layout.heading("player_a")
        and not (layout.has_teams or "player_a" in sheet.file.options.columns)
        and _MEMBER_HEADING.fullmatch(plain(layout.headings[index]))
        and any(map(str.isalpha, values[0]))
    ):
        return "looks like players, and their teams are rated: --column player_a=HEADING or player_b reads it"
    return None


def looks_like_a_status(sheet: Sheet, index: int, values: list[str]) -> str | None:
    if not any(map(why_remark_is_unrated, values)):
        return None
    outcome_of = SheetOutcomes(sheet).reader()
    for row in sheet.sample:
        with suppress(ValueError):
            if why_remark_is_unrated(row[index]) and not outcome_of(row).unrated:
                word = row[index].strip()[:60]
                return f"says {word!r} of a game that is rated: --column status=HEADING reads it"
    return None


def looks_like_who_won(sheet: Sheet, index: int, values: list[str]) -> str | None:
    """A yes or no for one side must go with the scores on every row, or against them on every row."""
    heading = plain(sheet.layout.headings[index])
    if not (_WON_HEADING.search(heading) or _SHOOT_OUT_HEADING.search(heading)):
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
    if flags_in(values) and len({parse_flag(cell) == score for cell, score in scores if score != 0.5}) > 1:
        return "seems to say who won, and the scores disagree and decide: add a column headed winner"
    return None


def looks_like_a_side_in_each_row(sheet: Sheet, index: int, values: list[str]) -> str | None:
    """Then "player 1" and "player 2" are partners."""
    layout = sheet.layout
    headings = [plain(heading) for heading in layout.headings]
    if (
        headings[index] in ("team", "side", "pair", "place", "pos", "position")
        and headings.count(headings[index]) == 1
        and layout.heading("player_b").startswith(("player", "name", "p2"))
        and not (layout.has_teams or "score_b" in layout.columns)
    ):
        return "suggests that each row's two players are partners: if so, put both sides on one row"
    return None
