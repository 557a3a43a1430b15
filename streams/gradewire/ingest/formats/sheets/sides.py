"""The two sides of a row in a sheet of games: single players, teams by name, or teams of players."""

import re
from collections import defaultdict
from collections.abc import Callable

from gradewire.ingest.formats.games import Competitor, GameBuilder, team_of
from gradewire.ingest.formats.items import FileItem, FileWarning
from gradewire.ingest.formats.players import fold, split_team
from gradewire.ingest.formats.sheets.sheet import ABSENT, Sheet
from gradewire.ingest.formats.summary import ReadingSummary

SideReader = Callable[[int, list[str]], list[Competitor]]
"""Gives sides A and B from a line number and a row."""


def side_reader(sheet: Sheet, games: GameBuilder) -> tuple[SideReader | None, list[FileItem]]:
    """How to read the sides, and what to say of that. None if each is simply the name in one column."""
    layout = sheet.layout
    members = [layout.members(side) for side in "ab"]
    splits, said = False, list[FileItem]([_teams_note(sheet)])
    if max(map(len, members)) == 1:
        splits, said = _splits_cells(sheet)
    has_commas = _lists_players_with_commas(sheet)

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
    return None if is_simple else read, said


def _teams_note(sheet: Sheet) -> ReadingSummary:
    def headings(side: str) -> str:
        columns = (name if name is not None else number for name, number in sheet.layout.members(side))
        return " and ".join(f"“{sheet.layout.headings[at or 0].strip()[:60]}”" for at in columns)

    return ReadingSummary(notes=[f"Each row has two sides: {headings('a')} against {headings('b')}."])


def _lists_players_with_commas(sheet: Sheet) -> bool:
    """Whether the sides are written "Ann, Bob". That is one person, unless the heading says a team."""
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


def _splits_cells(sheet: Sheet) -> tuple[bool, list[FileItem]]:
    """Whether "Ann & Bob" is two players. "Brighton & Hove Albion" is not, so that takes evidence."""
    columns, mapped = sheet.layout.columns, sheet.file.options.columns
    if columns.keys() & {"players_a", "players_b"}:
        return True, [ReadingSummary(notes=["A side's cell is split into its players."])]
    if not {"player_a", "player_b"} <= columns.keys() or "player_a" in mapped or "number_a" in columns:
        return False, []
    cells = sheet.values(columns["player_a"]) + sheet.values(columns["player_b"])
    teams = [names for cell in cells if len(names := split_team(fold(cell))) > 1]
    line_ups = defaultdict(set)
    for names in teams:
        for name in names:
            line_ups[name].add(frozenset(names))
    # Two players who each have several partners: one such word could be the "Tobago" of two clubs.
    changing = [name for name, found in line_ups.items() if len(found) > 1]
    singles = {fold(cell) for cell in cells} & line_ups.keys()
    if 4 * len(teams) >= len(cells) and (
        len(changing) > 1 or len(singles) > 1 or (changing and len(teams) == len(cells))
    ):
        return True, [
            ReadingSummary(notes=["A side's cell is split into its players, since partners change."])
        ]
    has_commas = _lists_players_with_commas(sheet)
    if has_commas or 2 * len(teams) > len(cells):
        a, b = (sheet.layout.headings[columns[field]].strip()[:60] for field in ("player_a", "player_b"))
        example = next((cell for cell in cells if len(split_team(cell)) > 1), cells[0])[:60]
        in_any_order = "" if has_commas else ", in whichever order it is written"
        text = (
            f"each side such as {example!r} is rated as one team{in_any_order}: to rate "
            f'its players, give --column "players_a={a}" --column "players_b={b}"'
        )
        return False, [FileWarning(0, text)]
    return False, []
