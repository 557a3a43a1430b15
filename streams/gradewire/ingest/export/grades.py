"""Exports a pool's grades with the players' details, for `rate`, `export` and the downloads."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, Literal, NamedTuple

import msgspec

from gradewire.engine.state.schema import Edition
from gradewire.events.outputs import Grade
from gradewire.events.times import format_date, parse_time
from gradewire.ingest.export.sheets import Row, as_csv, as_xlsx
from gradewire.queries.errors import BadQuery, NotFound
from gradewire.queries.view import Player, PoolView
from gradewire.systems.rounding import half_up

GradeLine = dict[str, Any]
"""A grade as a JSON object, with the player's details added."""

SheetFormat = Literal["csv", "xlsx"]

MAIN_COLUMNS = ("rank", "player", "name", "club", "grade", "status", "played", "at")
# Matches an id that a cell cannot hold, or that a workbook would read as an escape sequence. Such ids are
# also written as JSON, in the column `player_json`.
_LOST_IN_SHEETS = re.compile(r"[\x00-\x1f\ufeff\ufffe\uffff]|_x[0-9A-Fa-f]{4}_|x005F_|^\s+$")
_MORE_COLUMNS = ("pool", "system", "born", "private")


class GradeChoice(NamedTuple):
    """Selects the grades to export. The default is every player's current grade."""

    official: bool = False
    list_: str | None = None
    edition: int | None = None
    at: str | None = None
    partnerships: bool = False
    season: int | None = None

    @property
    def is_a_list(self) -> bool:
        return bool(self.official or self.list_ or self.edition)


def lines_of(view: PoolView, choice: GradeChoice, with_state: bool = False) -> list[GradeLine]:
    """Return the chosen grades, highest first.

    `with_state` adds each player's state to the current grades, so that another pool can continue from them.
    """
    if choice.partnerships:
        return [_as_json(grade) | {"players": pair} for pair, grade in view.partnerships()]
    players = view.players()
    if choice.is_a_list:
        lines = [_as_json(grade) for grade in view.list_rows(_edition(view, choice))]
    elif choice.season:
        from gradewire.queries.seasons import whole_final_table  # It imports Redis's client, which is slow.

        try:
            lines = [_as_json(grade) for grade in whole_final_table(view, choice.season)]
        except NotFound as error:
            raise BadQuery(str(error)) from None
    elif choice.at:
        lines = [_as_json(grade) for grade in view.grades_at(parse_time(choice.at))]
    else:
        lines = [msgspec.json.decode(text) for player in players if (text := player.current_json)]
        lines.sort(key=lambda line: (-line["grade"], line["player"]))
        inactive = {player.id for player in players if player.is_inactive}
        lines = [line | {"inactive": True} if line["player"] in inactive else line for line in lines]
        for line in lines if with_state else ():
            line["state"] = view.carried(line["player"])
    details = {player.id: _details(player) for player in players}
    for line in lines:
        line |= details.get(line["player"], {})
    return lines


def as_sheet(format_: SheetFormat, lines: list[GradeLine]) -> bytes:
    columns = (*MAIN_COLUMNS, *_MORE_COLUMNS, *(("state",) * any("state" in line for line in lines[:1])))
    if any(_LOST_IN_SHEETS.search(line["player"]) for line in lines):
        lines = [line | {"player_json": json.dumps(line["player"]).replace("_", "\\u005f")} for line in lines]
        columns += ("player_json",)
    return (as_csv if format_ == "csv" else as_xlsx)(columns, ranked_rows(lines, columns))


def as_published_list(format_: SheetFormat, lines: list[GradeLine], title: str, places: int) -> bytes:
    """Return a list for people to read. It has a title, and its grades are rounded as on the pages."""
    columns = ("rank", "player", "name", "club", "grade", "played", "private")
    rows = [list(row) for row in ranked_rows(lines, columns)]
    for row, line in zip(rows, lines, strict=True):
        grade = half_up(line["grade"], places)
        row[columns.index("grade")] = grade if places else int(grade)
    return (as_csv if format_ == "csv" else as_xlsx)(columns, rows, title)


def ranked_rows(lines: list[GradeLine], columns: Iterable[str]) -> Iterator[Row]:
    """Yield a row for each grade. Equal grades share a rank (1, 2, 2, 4), and an inactive player has none."""
    for _, pool in groupby(lines, lambda line: line["pool"]):
        rank, place, last = 0, 0, None
        for line in pool:
            if is_ranked := "inactive" not in line:
                place += 1
                rank, last = rank if line["grade"] == last else place, line["grade"]
            yield [
                (rank if is_ranked else None) if column == "rank" else line.get(column) for column in columns
            ]


def _as_json(grade: Grade) -> GradeLine:
    return grade.model_dump(mode="json")


def _details(player: Player) -> GradeLine:
    profile = player.profile
    known = {
        "name": profile.name,
        "club": profile.club,
        "born": profile.start.born,
        "private": player.is_private,
    }
    return {name: value for name, value in known.items() if value}


def _edition(view: PoolView, choice: GradeChoice) -> Edition:
    editions = view.editions()
    if not editions:
        raise BadQuery(f"pool {view.name} has no published list: publish one first")
    until = parse_time(choice.list_) if choice.list_ else editions[-1].until
    same_date = [edition for edition in editions if edition.until == until]
    if not same_date:
        dates = ", ".join(list(dict.fromkeys(format_date(edition.until) for edition in editions))[-12:])
        raise BadQuery(f"pool {view.name} has no list of {choice.list_}; its latest are {dates}")
    if (choice.edition or 0) > same_date[-1].edition:
        raise BadQuery(f"the list of {format_date(until)} ends at edition {same_date[-1].edition}")
    if not (chosen := [edition for edition in same_date if choice.edition in (None, edition.edition)]):
        raise BadQuery(f"edition {choice.edition} of the list of {format_date(until)} was withdrawn")
    return chosen[-1]
