"""Sheets of placings with a row for each player. Rows with the same id, date and event make one match."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from typing import Any, Literal, NamedTuple

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.games import Competitor, GameBuilder, team_of
from gradewire.ingest.formats.items import FileItem, UnreadableError
from gradewire.ingest.formats.players import fold
from gradewire.ingest.formats.sheets.matches import (
    DID_NOT_START,
    MATCH_KEY_FIELDS,
    UNPLACED,
    MatchBuilder,
    check_direction,
    parse_result,
)
from gradewire.ingest.formats.sheets.proposals import check_result_words
from gradewire.ingest.formats.sheets.sheet import ABSENT, Choice, DoubtError, Sheet
from gradewire.ingest.formats.summary import ReadingSummary
from gradewire.ingest.formats.values import Memo, is_blank, parse_flag

_SidesBy = Literal["team", "place", "player"]


class _Entrant(NamedTuple):
    competitor: Competitor
    result: float | None  # 1 for a win, where the sheet says who won.
    rank: float  # By their place or their points.
    team: str
    terms: dict[str, Any]

    @property
    def shared(self) -> float:
        """The value that team-mates have in common: their result if there is one, or else their rank."""
        return self.rank if self.result is None else -self.result


@dataclass(slots=True)
class _MatchRows:
    line: int
    first_row: list[str]
    entrants: list[_Entrant] = field(default_factory=list)
    has_a_bad_row: bool = False


def read_player_rows(sheet: Sheet, games: GameBuilder, builder: MatchBuilder) -> Iterator[FileItem]:
    matches: dict[tuple[str, ...], _MatchRows] = {}
    errors = list(_gather(sheet, games, builder, matches))
    whole = [match.entrants for match in matches.values() if not match.has_a_bad_row]
    sides_by = _sides_by(sheet, builder, whole)
    if sides_by == "player" and builder.is_by_points:
        check_direction(sheet, ([(one.result == 1, one.rank) for one in entrants] for entrants in whole))
    yield from errors
    if sides_by == "player" and "team" in sheet.layout.columns:
        yield ReadingSummary(notes=["Team-mates have different places, so each plays alone."])
    elif sides_by == "team" and builder.is_by_points:
        yield ReadingSummary(notes=["Where team-mates have different points, a side has their sum."])
    for match in matches.values():
        try:
            if match.has_a_bad_row:  # Without that row, the others' places would mean something else.
                raise ValueError("the match is left out, as one of its rows cannot be read")
            sides = _sides(match.entrants, sides_by)
            teams = [team_of([member.competitor for member in side]) for side in sides]
            ranks = _ranks(sides, builder.is_by_points)
            yield from builder.items(match.line, match.first_row, teams, ranks, **_own_terms(match.entrants))
        except ValueError as error:
            yield sheet.file.fault(match.line, error)


def _ranks(sides: list[list[_Entrant]], is_by_points: bool) -> list[float]:
    """Return each side's rank. A win or a draw ranks first, and points only order the sides that lost."""
    if not any(one.result is not None or one.rank for side in sides for one in side) and not is_by_points:
        raise ValueError("the match has no result")
    has_own_points = is_by_points and any(len({one.rank for one in side}) > 1 for side in sides)
    standings = [
        (-result, 0 if result else (sum if has_own_points else min)([one.rank for one in side]))
        for side in sides
        for result in [max(one.result or 0 for one in side)]
    ]
    places = {standing: place for place, standing in enumerate(sorted(set(standings)))}
    return [places[standing] for standing in standings]


def _own_terms(entrants: list[_Entrant]) -> dict[str, Any]:
    """Return the players' weights, if they differ. Raises ValueError if the rows cannot be one match."""
    counts = Counter(one.competitor.name for one in entrants)
    if len({one.competitor.player for one in entrants}) < len(entrants):
        raise ValueError(
            f"{counts.most_common(1)[0][0]!r} has two rows in one match. If these are several matches, "
            "nothing tells them apart: add a column headed match id"
        )
    if len({"rated" in one.terms for one in entrants}) > 1:
        raise ValueError("only some of the match's rows are rated: map a column of who played to took_part")
    weights = {one.competitor.player: one.terms.get("weight", 1) for one in entrants}
    return {"weight": weights} if len(set(weights.values())) > 1 else {}


def _gather(
    sheet: Sheet, games: GameBuilder, builder: MatchBuilder, matches: dict[tuple[str, ...], _MatchRows]
) -> Iterator[FileItem]:
    """Add each row's player to their match."""
    columns, width = sheet.layout.columns, len(sheet.layout.headings)
    at_id, at_date, at_number, at_team = (
        columns.get(name, ABSENT) for name in ("id", "date", "number", "team")
    )
    at_player = columns.get("player", at_number)
    at_rank = columns.get("place", columns.get("points", ABSENT))
    at_result, at_took_part = columns.get("result", ABSENT), columns.get("took_part", ABSENT)
    match_columns = [columns[name] for name in MATCH_KEY_FIELDS if name in columns]
    names_the_winner = _names_the_winner(sheet, match_columns)
    if at_result != ABSENT and not names_the_winner:
        check_result_words(
            sheet, "result", {word for word in set(sheet.values(at_result)) if not _is_a_result(word)}
        )
    above, results = [""] * width, Memo(parse_result)
    for count, (line, written) in enumerate(sheet.rows()):
        if count == limits.GROUPED_ROWS:
            raise UnreadableError(f"the sheet is over the limit of {limits.GROUPED_ROWS:,} rows", line)
        if sheet.is_filler(written):
            continue
        row = sheet.padded(written)
        if not (row[at_id].strip() or row[at_date].strip()):  # People name a match on its first row only.
            for at in match_columns:
                row[at] = row[at] or above[at]
        above = row
        key = tuple(row[at].strip() for at in match_columns)
        match = matches.get(key) or matches.setdefault(key, _MatchRows(line, row))
        try:
            sheet.fit(line, written)
            competitor = games.side(line, row[at_player], row[at_number])
            if competitor.absent:
                raise ValueError("the player is missing")
            result_text = fold(row[at_result])
            if parse_flag(row[at_took_part]) is False or result_text in DID_NOT_START:
                continue
            if names_the_winner and not result_text:
                raise ValueError("the winner is missing: name them, or write draw")
            result, rank = None, inf if result_text in UNPLACED else None
            if names_the_winner:
                result = 0.5 if result_text in ("draw", "tie") else 2.0 - _rank_by_winner(sheet, row)
            elif result_text and rank is None:  # Many sheets mark only the winner.
                result = results[result_text]
            if rank is None:
                rank = 0 if at_result != ABSENT and is_blank(row[at_rank]) else builder.ranks[row[at_rank]]
            if rank is not None:
                terms = builder.terms(row) if builder.terms else {}
                match.entrants.append(_Entrant(competitor, result, rank, fold(row[at_team]), terms))
        except ValueError as error:
            match.has_a_bad_row = True
            yield from sheet.errors(line, written, error)


def _names_the_winner(sheet: Sheet, match_columns: list[int]) -> bool:
    """Whether the result column repeats the winner's name on all of a match's rows, instead of yes or no."""
    if "result" not in sheet.layout.columns:
        return False
    matches = defaultdict(list)
    for row in sheet.sample:
        matches[tuple(row[at] for at in match_columns)].append(row)
    at_result = sheet.layout.columns["result"]
    repeating = [rows for rows in matches.values() if len({fold(row[at_result]) for row in rows}) == 1]
    naming = sum({_rank_by_winner(sheet, row) for row in rows} == {1, 2} for rows in repeating)
    return 2 * naming > len(matches)


def _rank_by_winner(sheet: Sheet, row: list[str]) -> int:
    columns = sheet.layout.columns
    own = [fold(row[columns[name]]) for name in ("team", "player", "number") if name in columns]
    return 1 if fold(row[columns["result"]]) in filter(None, own) else 2


def _is_a_result(word: str) -> bool:
    with suppress(ValueError):
        return fold(word) in (*DID_NOT_START, *UNPLACED) or parse_result(word) >= 0
    return False


def _sides_by(sheet: Sheet, builder: MatchBuilder, matches: list[list[_Entrant]]) -> _SidesBy:
    """Decide how to group players into sides. Raises `DoubtError` if shared places suggest unnamed teams."""
    if "team" in sheet.layout.columns:
        places = [{(one.team, one.shared) for one in match if one.team} for match in matches]
        differing = sum(len(pairs) > len(dict(pairs)) for pairs in places)
        return "team" if builder.is_by_points or 2 * differing < len(matches) else "player"
    if sheet.says("shared-places-are-teams", "shared-places-are-ties"):
        return "place" if sheet.says("shared-places-are-teams") else "player"
    sharing = [
        Counter(one.shared for one in match).values()
        for match in matches[: limits.SAMPLE_ROWS]
        if len({one.competitor for one in match}) == len(match)
    ]
    decided = [counts for counts in sharing if len(counts) > 1]
    all_shared = sum(min(counts) > 1 for counts in decided)
    is_even = all(min(counts) > 1 or max(counts) == 1 for counts in decided)  # Doubles among singles.
    if 2 * all_shared > len(decided) or (all_shared and is_even):
        raise DoubtError(
            "players share every place of a match, and no column names their teams",
            Choice("Players who share a place are one team", read_as="shared-places-are-teams"),
            Choice("Each plays alone, and some tie", read_as="shared-places-are-ties"),
        )
    return "player"


def _sides(entrants: list[_Entrant], sides_by: _SidesBy) -> list[list[_Entrant]]:
    sides: defaultdict[object, list[_Entrant]] = defaultdict(list)
    for alone, entrant in enumerate(entrants):
        shared = entrant.team if sides_by == "team" else (entrant.shared,) if sides_by == "place" else None
        sides[shared or alone].append(entrant)
    return list(sides.values())
