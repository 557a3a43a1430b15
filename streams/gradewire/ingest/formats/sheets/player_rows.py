"""Sheets of placings with a row for each player. Rows with the same id, date and event make one match."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.games import Competitor, GameBuilder, team_of
from gradewire.ingest.formats.items import FileItem, FileWarning, UnreadableError
from gradewire.ingest.formats.players import fold
from gradewire.ingest.formats.sheets.matches import OF_THE_MATCH, MatchBuilder
from gradewire.ingest.formats.sheets.sheet import ABSENT, Sheet
from gradewire.ingest.formats.summary import ReadingSummary

_SidesBy = Literal["team", "place", "player"]


class _Entrant(NamedTuple):
    competitor: Competitor
    rank: float
    team: str


@dataclass(slots=True)
class _MatchRows:
    line: int
    first_row: list[str]
    entrants: list[_Entrant] = field(default_factory=list)
    has_a_bad_row: bool = False


def read_player_rows(sheet: Sheet, games: GameBuilder, builder: MatchBuilder) -> Iterator[FileItem]:
    matches: dict[tuple[str, ...], _MatchRows] = {}
    yield from _gather(sheet, games, builder, matches)
    sides_by, said = _sides_by(
        sheet, builder, [match for match in matches.values() if not match.has_a_bad_row]
    )
    yield from said
    for match in matches.values():
        try:
            if match.has_a_bad_row:  # Without that row, the others' places would mean something else.
                raise ValueError("the match is left out, as one of its rows cannot be read")
            sides = _sides(match.entrants, sides_by)
            teams = [team_of([member.competitor for member in side]) for side in sides]
            has_own_points = builder.is_by_points and any(
                len({one.rank for one in side}) > 1 for side in sides
            )
            ranks = [(sum if has_own_points else min)([one.rank for one in side]) for side in sides]
            yield from builder.items(match.line, match.first_row, teams, ranks)
        except ValueError as error:
            yield sheet.file.fault(match.line, error)


def _gather(
    sheet: Sheet, games: GameBuilder, builder: MatchBuilder, matches: dict[tuple[str, ...], _MatchRows]
) -> Iterator[FileItem]:
    """Add each row's player to their match."""
    columns, width = sheet.layout.columns, len(sheet.layout.headings)
    at_id, at_date, at_number, at_team = (
        columns.get(name, ABSENT) for name in ("id", "date", "number", "team")
    )
    at_player = columns.get("player", at_number)
    at_rank = next(columns[name] for name in ("place", "result", "points") if name in columns)
    of_the_match = [columns[name] for name in OF_THE_MATCH if name in columns]
    names_the_winner = _names_the_winner(sheet, of_the_match)
    above = [""] * width
    for count, (line, written) in enumerate(sheet.rows):
        if count == limits.GROUPED_ROWS:
            raise UnreadableError(f"the sheet is over the limit of {limits.GROUPED_ROWS:,} rows", line)
        if sheet.is_filler(written):
            continue
        row = written[:width] + [""] * (width + 1 - len(written[:width]))
        if not (row[at_id].strip() or row[at_date].strip()):  # People name a match on its first row only.
            for at in of_the_match:
                row[at] = row[at] or above[at]
        above = row
        key = tuple(row[at].strip() for at in of_the_match)
        match = matches.get(key) or matches.setdefault(key, _MatchRows(line, row))
        try:
            sheet.fit(line, written)
            competitor = games.side(line, row[at_player], row[at_number])
            if competitor.absent:
                raise ValueError("the player is missing")
            if names_the_winner and not row[at_rank].strip():
                raise ValueError("the winner is missing: name them, or write draw")
            rank = _rank_by_winner(sheet, row) if names_the_winner else builder.ranks[row[at_rank]]
            if rank is not None:
                match.entrants.append(_Entrant(competitor, rank, fold(row[at_team])))
        except ValueError as error:
            match.has_a_bad_row = True
            yield from sheet.errors(line, written, error)


def _names_the_winner(sheet: Sheet, of_the_match: list[int]) -> bool:
    """Whether each of a match's rows repeats the team or player who won, in place of its own yes or no."""
    if "result" not in sheet.layout.columns:
        return False
    matches = defaultdict(list)
    for row in sheet.sample:
        matches[tuple(row[at] for at in of_the_match)].append(row)
    at_result = sheet.layout.columns["result"]
    repeating = [rows for rows in matches.values() if len({fold(row[at_result]) for row in rows}) == 1]
    naming = sum({_rank_by_winner(sheet, row) for row in rows} == {1, 2} for rows in repeating)
    return 2 * naming > len(matches)


def _rank_by_winner(sheet: Sheet, row: list[str]) -> int:
    columns = sheet.layout.columns
    own = [fold(row[columns[name]]) for name in ("team", "player", "number") if name in columns]
    return 1 if fold(row[columns["result"]]) in filter(None, own) else 2


def _sides_by(
    sheet: Sheet, builder: MatchBuilder, matches: list[_MatchRows]
) -> tuple[_SidesBy, list[FileItem]]:
    """What puts players on one side, as the whole sheet shows it; and what to say of that."""
    if "team" in sheet.layout.columns:
        ranks = [{(one.team, one.rank) for one in match.entrants if one.team} for match in matches]
        differing = sum(len(pairs) > len(dict(pairs)) for pairs in ranks)
        if not differing:
            return "team", []
        if builder.is_by_points:
            return "team", [FileWarning(0, "team-mates have different points: a side has their sum")]
        if 2 * differing < len(matches):
            text = f"in {differing:,} matches team-mates have different places: a side has the best"
            return "team", [FileWarning(0, text)]
        return "player", [ReadingSummary(notes=["Team-mates have different places, so each plays alone."])]
    sharing = [Counter(entrant.rank for entrant in match.entrants).values() for match in matches]
    decided = [counts for counts in sharing if len(counts) > 1]
    all_shared = sum(min(counts) > 1 for counts in decided)
    is_even = all(min(counts) > 1 or max(counts) == 1 for counts in decided)  # Doubles among singles.
    if 2 * all_shared > len(decided) or (all_shared and is_even and "result" in sheet.layout.columns):
        return "place", [ReadingSummary(notes=["Players who share a place are one side."])]
    return "player", []


def _sides(entrants: list[_Entrant], sides_by: _SidesBy) -> list[list[_Entrant]]:
    sides: defaultdict[object, list[_Entrant]] = defaultdict(list)
    for alone, entrant in enumerate(entrants):
        shared = entrant.team if sides_by == "team" else (entrant.rank,) if sides_by == "place" else None
        sides[shared or alone].append(entrant)
    return list(sides.values())
