"""`gradewire history` and `result`"""

from collections.abc import Mapping, Sequence
from textwrap import wrap
from typing import Any, assert_never

import click

from gradewire import limits
from gradewire.cli.options import with_settings
from gradewire.cli.output import Row, as_table, format_option, say, show, show_fields, show_json, show_text
from gradewire.cli.remote import require_servers
from gradewire.cli.service import find_player, query_pool, read_pool
from gradewire.cli.values import POOL, TEXT
from gradewire.events.outputs import Grade
from gradewire.events.results import Game, Match, Result, Session, to_event
from gradewire.events.times import format_date
from gradewire.queries.answers import HistoryRow, MatchParticipation, UncountedResult
from gradewire.queries.history import ExplainedRow
from gradewire.queries.moves import latest_moves
from gradewire.queries.pool import VisiblePool
from gradewire.queries.result_status import ResultStatus
from gradewire.queries.results import no_such_result
from gradewire.queries.view import PoolView
from gradewire.settings import Settings
from gradewire.systems.phrases import count, ordinal, outcome, with_sign

_COLUMNS = ("at", "id", "result", "before", "change", "grade", "played")
_CHANGE_COLUMNS = ("player", "before", "change", "grade")
_WIDTH = 100
_NAMED = 4
_OTHER_ROWS = {"close": "end of the period", "adjust": "adjustment", "season": "new season"}


@click.command()
@click.argument("pool", type=POOL)
@click.argument("player", type=TEXT)
@click.option(
    "--limit", type=click.IntRange(0), default=20, help="The latest rows. Default: 20; 0 gives all."
)
@format_option
@with_settings("redis")
def history(pool: str, player: str, limit: int, format_: str, settings: Settings) -> None:
    """Show a player's results, newest first, with the arithmetic of each change."""
    require_servers("history")

    def look(visible: VisiblePool) -> tuple[list[ExplainedRow], dict[str, str], list[str]]:
        id_ = visible.view.identity(find_player(visible.view, player).id)
        page = visible.histories.explained(id_, limit or limits.EVENTS)
        found = page.items
        names = visible.names(one for row, _ in found if row.result for one in row.result.others)
        if format_ != "table":  # Only the table shows notes.
            return found, names, []
        uncounted = visible.histories.uncounted(id_, page, None)
        return found, names, _notes(visible, id_, found) + list(map(_describe_uncounted, uncounted))

    found, names, notes = query_pool(settings, pool, look)
    rows = [(row.at, row.cause.id, _describe_row(row, names), *_move(row), row.played) for row, _ in found]
    workings = [" ".join(working) for _, working in found]
    if format_ == "json":
        show_json([row.model_dump(mode="json") | {"explanation": working} for row, working in found])
    elif format_ == "csv":
        explained = ((*row, text) for row, text in zip(rows, workings, strict=True))
        show("csv", (*_COLUMNS, "explanation"), explained)
    else:
        for note in notes:
            say(note)
        heading, *lines = as_table(_COLUMNS, rows)
        show_text([heading])
        for line, text in zip(lines, workings, strict=True):
            show_text([line, *wrap(text, _WIDTH, initial_indent="    ", subsequent_indent="    ")])


@click.command()
@click.argument("pool", type=POOL)
@click.argument("id_", metavar="ID", type=TEXT)
@format_option
@with_settings("redis")
def result(pool: str, id_: str, format_: str, settings: Settings) -> None:
    """Show what became of a result: its status and the reason, its earlier revisions, and whom it moved."""
    require_servers("result")

    def look(view: PoolView) -> tuple[ResultStatus, list[Grade]]:
        if (status := view.result_status(id_)) is None:
            raise no_such_result(view, id_)
        return status, view.changes(id_)

    found, changes = read_pool(settings, pool, look)
    fields: dict[str, Any] = {
        "id": id_,
        "status": found.status,
        "reason": found.reason,
        "later_refusal": found.refusal,
    }
    if format_ != "table":
        fields["result"] = found.result and to_event(found.result, pool)
        fields["earlier"] = [to_event(one, pool) for one in found.earlier]
        show_fields(format_, fields | {"changes": [grade.model_dump(mode="json") for grade in changes]})
        return
    revisions = {f"revision_{one.revision}": _describe_result(one) for one in found.earlier}
    show_fields(format_, fields | {"result": found.result and _describe_result(found.result)} | revisions)
    if changes:
        show_text(["", *as_table(_CHANGE_COLUMNS, ((grade.player, *_move(grade)) for grade in changes))])


def _notes(pool: VisiblePool, id_: str, history: list[ExplainedRow]) -> list[str]:
    """What has moved the current grade, where the newest row did not."""
    player = pool.view.player(id_)
    if player is None or (grade := player.current) is None:
        return []
    move = latest_moves(pool.view, [grade])[id_]
    if move.correction and move.change:
        return [f"A correction last moved this grade, by {with_sign(move.change)}: {move.correction}."]
    if history and move.change is None:
        return pool.view.rule.display.explain_idle_change(history[0].row.grade, grade.grade)
    return []


def _describe_uncounted(one: UncountedResult) -> str:
    opponent = f" against {one.result.opponent}" if one.result.opponent else ""
    why = f": {one.reason}" if one.reason else ""
    return f"The {one.type} {one.id} of {one.at:%Y-%m-%d}{opponent} is {one.status}{why}."


def _move(grade: Grade) -> Row:
    return grade.previous, None if grade.previous is None else grade.grade - grade.previous, grade.grade


def _describe_row(row: HistoryRow, names: Mapping[str, str]) -> str:
    """The result from this player's side."""
    part = row.result
    if part is None:
        return _OTHER_ROWS.get(row.cause.type, "grade set")
    if isinstance(part, MatchParticipation):
        teammates, opponents = (
            [names[id_] for id_ in ids if id_] for ids in (part.teammates, part.opponents)
        )
        side = f" with {_some(teammates)}" if teammates else ""
        return f"{ordinal(part.place)} of {part.sides}{side} against {_some(opponents)}"
    if part.opponent and part.score is not None:
        return f"{outcome(part.score).lower()} {names[part.opponent]}"
    return (part.event or row.cause.type) + (f" with {names[part.partner]}" if part.partner else "")


def _describe_result(result: Result) -> str:
    match result:
        case Game():
            what = f"{result.a} {('0-1', '1/2-1/2', '1-0')[round(result.score * 2)]} {result.b}"
        case Match():
            placed = sorted(zip(result.places, (side.players for side in result.sides), strict=True))
            what = _some([f"{ordinal(place)} {' & '.join(players)}" for place, players in placed])
        case Session():
            what = f"{count(len(result.pairs), 'pair')} at {result.scoring}" + ", running" * (
                not result.final
            )
        case _:
            assert_never(result)
    return ", ".join(filter(None, (format_date(result.at), result.event, what)))


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (" and others" if len(names) > _NAMED else "")
