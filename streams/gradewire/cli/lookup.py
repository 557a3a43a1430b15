"""`gradewire history` and `result`"""

from collections.abc import Mapping, Sequence
from textwrap import wrap
from typing import Any

import click

from gradewire import limits
from gradewire.cli.connection import Connection, with_connection
from gradewire.cli.output import Row, as_table, format_option, say, show, show_fields, show_json, show_text
from gradewire.cli.values import POOL, TEXT
from gradewire.events.outputs import Grade
from gradewire.events.results import Match, MatchSide
from gradewire.events.times import format_date, parse_time
from gradewire.queries.answers import HistoryRow, MatchParticipation, UncountedResult
from gradewire.systems.phrases import count, ordinal, outcome

_COLUMNS = ("at", "id", "result", "before", "change", "grade", "played")
_CHANGE_COLUMNS = ("player", "before", "change", "grade")
_WIDTH = 100
_NAMED = 4
_PRIVATE = "a private player"
_OTHER_ROWS = {"close": "end of the period", "adjust": "adjustment", "season": "new season"}


@click.command()
@click.argument("pool", type=POOL)
@click.argument("player", type=TEXT)
@click.option(
    "--limit", type=click.IntRange(0), default=20, help="The latest rows. Default: 20; 0 gives all."
)
@format_option
@with_connection("redis")
def history(pool: str, player: str, limit: int, format_: str, connection: Connection) -> None:
    """Show a player's results, newest first, with the arithmetic of each change."""
    found = connection.history(pool, player, limit or limits.EVENTS)
    rows = [
        (row.at, row.cause.id, _describe_row(row, found.names), *_move(row), row.played)
        for row in found.items
    ]
    workings = [" ".join(row.explanation or ()) for row in found.items]
    if format_ == "json":
        show_json([row.model_dump(mode="json") for row in found.items])
    elif format_ == "csv":
        explained = ((*row, text) for row, text in zip(rows, workings, strict=True))
        show("csv", (*_COLUMNS, "explanation"), explained)
    else:
        for note in *found.notes, *map(_describe_uncounted, found.uncounted):
            say(note)
        heading, *lines = as_table(_COLUMNS, rows)
        show_text([heading])
        for line, text in zip(lines, workings, strict=True):
            show_text([line, *wrap(text, _WIDTH, initial_indent="    ", subsequent_indent="    ")])


@click.command()
@click.argument("pool", type=POOL)
@click.argument("id_", metavar="ID", type=TEXT)
@format_option
@with_connection("redis")
def result(pool: str, id_: str, format_: str, connection: Connection) -> None:
    """Show what became of a result: its status and the reason, its earlier revisions, and whom it moved."""
    found = connection.result(pool, id_)
    fields: dict[str, Any] = {
        "id": id_,
        "status": found.status,
        "reason": found.reason,
        "later_refusal": found.refusal,
    }
    if format_ != "table":
        show_fields(format_, fields | found.model_dump(mode="json", include={"result", "earlier", "changes"}))
        return
    revisions = {f"revision_{one['revision']}": _describe_result(one) for one in found.earlier}
    show_fields(format_, fields | {"result": found.result and _describe_result(found.result)} | revisions)
    if found.changes:
        show_text(
            ["", *as_table(_CHANGE_COLUMNS, ((grade.player, *_move(grade)) for grade in found.changes))]
        )


def _describe_uncounted(one: UncountedResult) -> str:
    opponent = f" against {one.result.opponent}" if one.result.opponent else ""
    why = f": {one.reason}" if one.reason else ""
    return f"The {one.type} {one.id} of {one.at:%Y-%m-%d}{opponent} is {one.status}{why}."


def _move(grade: Grade) -> Row:
    return grade.previous, None if grade.previous is None else grade.grade - grade.previous, grade.grade


def _describe_row(row: HistoryRow, names: Mapping[str, str]) -> str:
    """Describe a history row from its player's point of view."""
    part = row.result
    if part is None:
        return _OTHER_ROWS.get(row.cause.type, "grade set")
    if isinstance(part, MatchParticipation):
        teammates, opponents = (
            [names[id_] for id_ in ids if id_] for ids in (part.teammates, part.opponents)
        )
        side = f" with {_some(teammates)}" if teammates else ""
        placing = f"{'joint ' * part.tied}{ordinal(part.place)} of {part.sides}"
        return f"{'drew' if part.tied and part.sides == 2 else placing}{side} against {_some(opponents)}"
    if row.cause.type == "game" and part.score is not None:
        return f"{outcome(part.score).lower()} {names[part.opponent] if part.opponent else _PRIVATE}"
    return (part.event or row.cause.type) + (f" with {names[part.partner]}" if part.partner else "")


def _describe_result(event: Mapping[str, Any]) -> str:
    """Describe a result that is given as an event. In that event, a private player is null."""
    if event["type"] == "game":
        score = ("0-1", "1/2-1/2", "1-0")[round(event["score"] * 2)]
        what = f"{event['player_a'] or _PRIVATE} {score} {event['player_b'] or _PRIVATE}"
    elif event["type"] == "match":
        sides = tuple(
            MatchSide(
                players=tuple(id_ or _PRIVATE for id_ in side["players"]),
                place=side.get("place"),
                points=side.get("points"),
            )
            for side in event["sides"]
        )
        places = Match(id=event["id"], at=0, sides=sides).places
        placed = sorted(zip(places, (side.players for side in sides), strict=True))
        what = _some([f"{ordinal(place)} {' & '.join(players)}" for place, players in placed])
    else:
        what = f"{count(len(event['pairs']), 'pair')} at {event['scoring']}" + ", running" * (
            not event["final"]
        )
    return ", ".join(filter(None, (format_date(parse_time(event["played_at"])), event.get("event"), what)))


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (" and others" if len(names) > _NAMED else "")
