"""`gradewire history` and `result`"""

from textwrap import wrap
from typing import Any

import click

from gradewire.cli.options import with_settings
from gradewire.cli.output import Row, as_table, format_option, show, show_fields, show_json, show_text
from gradewire.cli.service import find_player, read_pool
from gradewire.cli.values import POOL, TEXT
from gradewire.events.outputs import Grade
from gradewire.events.results import Game, Session, to_event
from gradewire.explain import explain
from gradewire.queries.stored import StoredEvent
from gradewire.queries.view import PoolView
from gradewire.settings import Settings

_COLUMNS = ("at", "id", "result", "before", "change", "grade", "played")
_CHANGE_COLUMNS = ("player", "before", "change", "grade")
_WIDTH = 100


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

    def look(view: PoolView) -> list[tuple[Grade, str]]:
        grades = view.history(find_player(view, player).id, limit or None)
        slots = view.lookup([grade.cause.id or "" for grade in grades])
        return [(grade, _result(view, grade, slot)) for grade, (slot, _) in zip(grades, slots, strict=True)]

    found = read_pool(settings, pool, look)
    rows = [(one.at, one.cause.id, result, *_move(one), one.played) for one, result in found]
    workings = [" ".join(explain(grade)) for grade, _ in found]
    if format_ == "json":
        show_json([one.model_dump(mode="json") | {"explanation": explain(one)} for one, _ in found])
    elif format_ == "csv":
        show(
            "csv",
            (*_COLUMNS, "explanation"),
            ((*row, text) for row, text in zip(rows, workings, strict=True)),
        )
    else:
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
    found, changes = read_pool(settings, pool, lambda view: (view.result_status(id_), view.changes(id_)))
    if found is None:
        raise click.ClickException(f"pool {pool} has no result {id_!r}")
    fields: dict[str, Any] = {
        "id": id_,
        "status": found.status,
        "reason": found.reason,
        "later_refusal": found.refusal,
        "result": found.result and to_event(found.result, pool),
        "earlier": [to_event(one, pool) for one in found.earlier],
    }
    if format_ != "table":
        show_fields(format_, fields | {"changes": [grade.model_dump(mode="json") for grade in changes]})
        return
    event, earlier = fields.pop("result") or {}, fields.pop("earlier")
    revisions = {f"revision_{one['revision']}": _brief(one) for one in earlier}
    show_fields(format_, fields | {"result": event and _brief(event)} | revisions)
    if changes:
        show_text(["", *as_table(_CHANGE_COLUMNS, ((grade.player, *_move(grade)) for grade in changes))])


def _move(grade: Grade) -> Row:
    return grade.previous, None if grade.previous is None else grade.grade - grade.previous, grade.grade


def _result(view: PoolView, grade: Grade, slot: StoredEvent | None) -> str:
    """The result from this player's side."""
    if isinstance(slot, Game):
        first = view.identity(slot.a) == grade.player
        score, opponent = (slot.score, slot.b) if first else (1 - slot.score, slot.a)
        return f"{('lost to', 'drew with', 'beat')[round(score * 2)]} {_label(view, opponent)}"
    if isinstance(slot, Session):
        for pair in slot.pairs:
            others = [one for one in pair.players if not one or view.identity(one) != grade.player]
            if len(others) < len(pair.players):
                return " ".join([slot.event or "session", *(f"with {_label(view, one)}" for one in others)])
    return "end of the period" if grade.cause.type == "close" else "grade set"


def _label(view: PoolView, player: str | None) -> str:
    found = view.player(player) if player else None
    return (found and found.profile.name) or player or "a guest"


def _brief(event: dict[str, Any]) -> str:
    if event["type"] == "game":
        what = (
            f"{event['player_a']} {('0-1', '1/2-1/2', '1-0')[round(event['score'] * 2)]} {event['player_b']}"
        )
    else:
        what = f"{len(event['pairs'])} pairs at {event['scoring']}" + ", running" * (not event["final"])
    return ", ".join(filter(None, (event["played_at"].removesuffix("T00:00:00Z"), event.get("event"), what)))
