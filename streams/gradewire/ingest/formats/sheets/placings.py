"""Sheets of placings with a row for each match: its sides in one cell, or each in a column."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from math import inf

from gradewire.ingest.formats.games import Competitor, GameBuilder, team_of
from gradewire.ingest.formats.items import FileItem
from gradewire.ingest.formats.players import fold, split_team
from gradewire.ingest.formats.sheets.date_order import with_date_order
from gradewire.ingest.formats.sheets.matches import MatchBuilder, check_direction
from gradewire.ingest.formats.sheets.player_rows import read_player_rows
from gradewire.ingest.formats.sheets.sheet import ABSENT, Sheet
from gradewire.ingest.formats.summary import ReadingSummary
from gradewire.ingest.formats.values import Memo, is_blank

_SidesReader = Callable[[int, list[str]], tuple[list[Competitor], list[str]]]
"""Takes a line number and a row. Returns the row's sides, and the text of each side's place or points."""


def read_placings(sheets: list[Sheet]) -> Iterator[FileItem]:
    games, own_ids = GameBuilder(sheets[0].file), dict[str, object]()
    for sheet in sheets:
        sheet, dates, notes = with_date_order(sheet)
        matches = MatchBuilder(sheet, games, dates, own_ids)
        yield from notes
        if matches.is_by_points and not sheet.layout.lowest_wins:
            yield ReadingSummary(notes=["More points place higher."])
        if "winner" in sheet.layout.columns:
            yield ReadingSummary(notes=["Each plays alone, and the named winner is first."])
        is_per_player = sheet.layout.columns.keys() & {"player", "number"}
        yield from (read_player_rows if is_per_player else _read_match_rows)(sheet, games, matches)


def _read_match_rows(sheet: Sheet, games: GameBuilder, matches: MatchBuilder) -> Iterator[FileItem]:
    columns, width = sheet.layout.columns, len(sheet.layout.headings)
    reader = _in_one_cell if "sides" in columns else _in_order if "finisher_1" in columns else _in_columns
    sides_of = reader(sheet, games)

    def placed(line: int, cells: list[str]) -> list[tuple[Competitor, bool, float]]:
        """Return each side that started, whether it is a named winner, and its rank."""
        sides, texts = sides_of(line, cells)
        winners = _winners(sides, cells[columns.get("winner", ABSENT)])
        if not winners and not any(texts):
            raise ValueError("the winner is missing: name them")
        ranks = [matches.ranks[text] if any(texts) else 0 for text in texts]
        return [
            (side, side in winners, rank) for side, rank in zip(sides, ranks, strict=True) if rank is not None
        ]

    if "winner" in columns and matches.is_by_points:
        with suppress(ValueError):  # The row reports this error when it is read below.
            check_direction(sheet, ([one[1:] for one in placed(0, row)] for row in sheet.sample))
    for line, row in sheet.rows():
        try:
            if len(row) != width:
                sheet.fit(line, row)
            found = placed(line, cells := [*row, ""])
            yield from matches.items(
                line, cells, [one[0] for one in found], [-inf if won else rank for _, won, rank in found]
            )
        except ValueError as error:
            yield from sheet.errors(line, row, error)


def _winners(sides: list[Competitor], cell: str) -> list[Competitor]:
    """Return the sides that a winner cell names. Several sides may share the win."""
    if is_blank(cell) or fold(cell) in ("draw", "tie"):
        return sides if fold(cell) in ("draw", "tie") else []
    for names in ([cell], split_team(cell.replace(",", "&").replace(";", "&"))):
        winners = [side for side in sides if {side.key, fold(side.name)} & set(map(fold, names))]
        if len(winners) == len(names):
            return winners
    raise ValueError(f"the winner {cell.strip()[:60]!r} is none of the row's players")


def _in_one_cell(sheet: Sheet, games: GameBuilder) -> _SidesReader:
    """Return a reader for rows with all sides in one cell, such as "ann+bob|cy+di" next to "2|1"."""
    columns = sheet.layout.columns
    at_sides, at_ranks = columns["sides"], columns.get("places", columns.get("points", ABSENT))
    teams = Memo(lambda text: _team(games, text.split("+") if "+" in text else split_team(text)))

    def read(line: int, row: list[str]) -> tuple[list[Competitor], list[str]]:
        cell = row[at_sides]
        separator = "|" if "|" in cell else ";" if ";" in cell else ","
        sides, ranks = cell.split(separator), row[at_ranks].split(separator)
        if len(sides) != len(ranks):
            raise ValueError(f"the row has {len(sides)} sides and {len(ranks)} places: part both with |")
        return list(map(teams.__getitem__, sides)), ranks

    return read


def _in_order(sheet: Sheet, games: GameBuilder) -> _SidesReader:
    """Return a reader for rows with the players under "1st", "2nd" and so on."""
    finishers = sheet.layout.numbered("finisher_")
    teams = Memo(lambda text: _team(games, split_team(text)))

    def read(line: int, row: list[str]) -> tuple[list[Competitor], list[str]]:
        sides = [teams[row[at]] for at in finishers if not is_blank(row[at])]
        return sides, [str(place) for place in range(1, len(sides) + 1)]

    return read


def _in_columns(sheet: Sheet, games: GameBuilder) -> _SidesReader:
    """Return a reader for rows with "player 1", "player 2" and so on, and places, points or a winner."""
    layout = sheet.layout
    players = layout.numbered("player_")
    lacking = [ABSENT] * len(players)
    numbers = layout.numbered("number_") + lacking
    ranks = (layout.numbered("place_") or layout.numbered("points_")) + lacking

    def read(line: int, row: list[str]) -> tuple[list[Competitor], list[str]]:
        seats = [seat for seat, at in enumerate(players) if not is_blank(row[at])]
        sides = [games.side(line, row[players[seat]], row[numbers[seat]]) for seat in seats]
        return sides, [row[ranks[seat]] for seat in seats]

    return read


def _team(games: GameBuilder, names: list[str]) -> Competitor:
    return team_of([games.named[name] for name in names])
