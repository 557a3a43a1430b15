"""Lists of grades, as `rate` and `export` print them."""

import functools
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import click
import msgspec

from gradewire.cli.output import FORMATS, Row, as_csv, as_json, as_table, as_xlsx, save, show_text
from gradewire.cli.values import TIME
from gradewire.engine.state.schema import Edition, Profile
from gradewire.events.outputs import Grade
from gradewire.events.times import format_date, parse_time
from gradewire.queries.view import PoolView

Line = dict[str, Any]
"""A grade as JSON, with what the pool knows of its player."""

_FORMATS = (*FORMATS, "xlsx")
_COLUMNS = ("rank", "player", "name", "club", "grade", "status", "played", "at")
# An id that a sheet's cell cannot hold, or that a workbook takes for an escape, is given as JSON too.
_LOST_IN_SHEETS = re.compile(r"[\x00-\x1f\ufeff\ufffe\uffff]|_x[0-9A-Fa-f]{4}_|x005F_|^\s+$")
_MORE_COLUMNS = ("pool", "system", "born", "private")


class GradeChoice(NamedTuple):
    """Which grades. By default every player's current one."""

    official: bool = False
    list_: str | None = None
    edition: int | None = None
    at: str | None = None
    partnerships: bool = False

    @property
    def is_a_list(self) -> bool:
        return bool(self.official or self.list_ or self.edition)


_OPTIONS = (
    click.option("--official", is_flag=True, help="The last published list."),
    click.option("--list", "list_", type=TIME, help="The list published for this date."),
    click.option("--edition", type=click.IntRange(1), help="That list's edition. Default: its latest."),
    click.option("--at", type=TIME, help="The grades over the results played before this date."),
    click.option("--partnerships", is_flag=True, help="Partnerships' grades, in place of players'."),
    click.option("--format", "format_", type=click.Choice(_FORMATS), help="Default: by --output, or table."),
    click.option("-o", "--output", type=click.Path(dir_okay=False), help="Write to this file."),
)


def with_choice(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags that choose grades and their form, and pass `choice`, `format_` and `output`."""

    @functools.wraps(command)
    def run(format_: str | None, output: str | None, **given: Any) -> Any:
        choice = GradeChoice(*map(given.pop, GradeChoice._fields))
        if sum(map(bool, (choice.is_a_list, choice.at, choice.partnerships))) > 1:
            raise click.UsageError("choose one of a list, --at and --partnerships")
        ending = (output or "").rpartition(".")[2].lower()
        format_ = format_ or (ending if ending in _FORMATS else "table")
        if format_ == "xlsx" and not output and sys.stdout.isatty():
            raise click.UsageError("a workbook cannot be shown here: give --output FILE")
        return command(choice=choice, format_=format_, output=output, **given)

    for option in reversed(_OPTIONS):
        option(run)
    return run


def lines_of(view: PoolView, choice: GradeChoice, with_state: bool = False) -> list[Line]:
    """Highest first. `with_state` adds to current grades what another pool needs to carry on from them."""
    players = view.players()
    if choice.partnerships:
        return [_as_json(grade) | {"players": pair} for pair, grade in view.partnerships()]
    if choice.is_a_list:
        lines = [_as_json(grade) for grade in view.list_rows(_edition(view, choice))]
    elif choice.at:
        lines = [_as_json(grade) for grade in view.grades_at(parse_time(choice.at))]
    else:
        lines = [msgspec.json.decode(text) for player in players if (text := player.current_json)]
        lines.sort(key=lambda line: (-line["grade"], line["player"]))
        for line in lines if with_state else ():
            line["state"] = view.carried(line["player"])
    profiles = {player.id: player.profile for player in players if player.profile.events}
    for line in lines:
        if profile := profiles.get(line["player"]):
            line |= _particulars(profile)
    return lines


def write_grades(format_: str, output: str | None, lines: list[Line]) -> None:
    if format_ == "table":
        table = _table(lines)
        return save(output, "".join(f"{line}\n" for line in table).encode()) if output else show_text(table)
    if format_ == "json":
        return save(output, as_json(lines))
    columns = (*_COLUMNS, *_MORE_COLUMNS, *(("state",) * any("state" in line for line in lines[:1])))
    if any(_LOST_IN_SHEETS.search(line["player"]) for line in lines):
        lines = [line | {"player_json": json.dumps(line["player"]).replace("_", "\\u005f")} for line in lines]
        columns += ("player_json",)
    return save(output, (as_csv if format_ == "csv" else as_xlsx)(columns, _rows(lines, columns)))


def _table(lines: list[Line]) -> list[str]:
    several = len({line["pool"] for line in lines}) > 1
    columns = (*(("pool",) * several), *_COLUMNS)
    rows = ([*row[:-1], str(row[-1] or "")[:10]] for row in _rows(lines, columns))
    return as_table(columns, rows, 0 if all(line["grade"] % 1 == 0 for line in lines) else 2)


def _rows(lines: list[Line], columns: Iterable[str]) -> Iterator[Row]:
    """Equal grades share a rank: 1, 2, 2, 4."""
    for _, pool in groupby(lines, lambda line: line["pool"]):
        rank, last = 0, None
        for place, line in enumerate(pool, 1):
            rank, last = rank if line["grade"] == last else place, line["grade"]
            yield [rank if column == "rank" else line.get(column) for column in columns]


def _as_json(grade: Grade) -> Line:
    return grade.model_dump(mode="json")


def _particulars(profile: Profile) -> Line:
    known = {
        "name": profile.name,
        "club": profile.club,
        "born": profile.start.born,
        "private": profile.private,
    }
    return {name: value for name, value in known.items() if value}


def _edition(view: PoolView, choice: GradeChoice) -> Edition:
    editions = view.editions()
    if not editions:
        raise click.ClickException(f"pool {view.name} has no published list: `gradewire publish` makes one")
    until = parse_time(choice.list_) if choice.list_ else editions[-1].until
    of_the_date = [edition for edition in editions if edition.until == until]
    if not of_the_date:
        dates = ", ".join(list(dict.fromkeys(format_date(edition.until) for edition in editions))[-12:])
        raise click.ClickException(f"pool {view.name} has no list of {choice.list_}; its latest are {dates}")
    if (choice.edition or 0) > len(of_the_date):
        raise click.ClickException(f"the list of {format_date(until)} ends at edition {len(of_the_date)}")
    return of_the_date[(choice.edition or 0) - 1]
