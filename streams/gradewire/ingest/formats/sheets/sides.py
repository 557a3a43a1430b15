"""The two sides of a row in a sheet of games: single players, teams by name, or teams of players."""

import re
from collections import Counter
from collections.abc import Callable

from gradewire.ingest.formats.games import Competitor, GameBuilder, team_of
from gradewire.ingest.formats.players import fold, split_team
from gradewire.ingest.formats.sheets.sheet import ABSENT, Choice, DoubtError, Sheet
from gradewire.ingest.formats.summary import ReadingSummary

SideReader = Callable[[int, list[str]], list[Competitor]]
"""Takes a line number and a row, and returns sides A and B."""


def side_reader(sheet: Sheet, games: GameBuilder) -> tuple[SideReader | None, list[ReadingSummary]]:
    """Return a function that reads a row's sides, and notes for the summary.

    The function is None if each side is simply the name in one column.
    """
    layout = sheet.layout
    members = [layout.members(side) for side in "ab"]
    splits = bool(layout.columns.keys() & {"players_a", "players_b"})
    has_commas = _lists_players_with_commas(sheet)
    if not splits and max(map(len, members)) == 1:
        _check_for_teams(sheet, has_commas)
    notes = [_teams_note(sheet)] if layout.has_teams else []

    def member(line: int, row: list[str], at_name: int | None, at_number: int | None) -> Competitor:
        number = row[ABSENT if at_number is None else at_number]
        name = number if at_name is None else row[at_name]
        if splits:
            names = name.split(",") if has_commas else split_team(name)
            return team_of([games.side(line, one, "") for one in names])
        return games.side(line, name, number)

    def read(line: int, row: list[str]) -> list[Competitor]:
        return [team_of([member(line, row, *columns) for columns in side]) for side in members]

    is_simple = not splits and all(len(side) == 1 and side[0][1] is None for side in members)
    return None if is_simple else read, notes


def _teams_note(sheet: Sheet) -> ReadingSummary:
    def headings(side: str) -> str:
        columns = (name if name is not None else number for name, number in sheet.layout.members(side))
        return " and ".join(f"“{sheet.layout.headings[at or 0].strip()[:60]}”" for at in columns)

    return ReadingSummary(notes=[f"Each row has two sides: {headings('a')} against {headings('b')}."])


def _lists_players_with_commas(sheet: Sheet) -> bool:
    """Whether "Ann, Bob" means two players in this sheet.

    It means one person unless the heading says a team.
    """
    layout = sheet.layout
    fields = [
        field for field in ("player_a", "player_b", "players_a", "players_b") if field in layout.columns
    ]
    cells = [cell for field in fields for cell in sheet.values(layout.columns[field])]
    return (
        all(re.search("team|pair|side|winners|losers", layout.heading(field)) for field in fields)
        and not layout.columns.keys() & {"player_a2", "number_a2"}
        and 2 * sum("," in cell for cell in cells) > len(cells)
        and all(len(split_team(cell)) == 1 for cell in cells)
    )


def _check_for_teams(sheet: Sheet, has_commas: bool) -> None:
    """Raise `DoubtError` if many sides look like "Ann & Bob". A league has only a few such team names."""
    columns = sheet.layout.columns
    if not {"player_a", "player_b"} <= columns.keys() or "number_a" in columns:
        return
    cells = sheet.values(columns["player_a"]) + sheet.values(columns["player_b"])
    teams = [cell for cell in cells if len(split_team(cell)) > 1]
    line_ups = {frozenset(split_team(fold(team))) for team in teams}
    appearances = Counter(name for names in line_ups for name in names) + Counter(set(map(fold, cells)))
    do_partners_change = sum(count > 1 for count in appearances.values()) > 1
    is_doubtful = (
        has_commas or 2 * len(teams) > len(cells) or (do_partners_change and 20 * len(teams) > len(cells))
    )
    if is_doubtful and "player_a" not in sheet.layout.mapping.columns:
        split = {"players_a": columns["player_a"], "players_b": columns["player_b"]}
        raise DoubtError(
            f"a side such as {(teams or cells)[0][:60]!r} may be several players, or one team",
            Choice("Each player has a grade", split),
            Choice("Each team has a grade"),
        )
