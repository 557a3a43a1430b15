"""Helpers for the grading officer's commands: they open a `Desk`, and print what a change did."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click
from pydantic import ValidationError

from gradewire.changes.base import BaseChange
from gradewire.changes.desk import Desk, SentEvent
from gradewire.cli import confirming
from gradewire.cli.connection import Connection, with_connection
from gradewire.cli.files import progress_line
from gradewire.cli.output import format_option, say, show_models
from gradewire.cli.values import POOL
from gradewire.events.odd_dates import date_warning
from gradewire.events.parse import explain
from gradewire.ingest.delivery.effects import PlayerMove
from gradewire.ingest.delivery.outgoing import now
from gradewire.queries.affected import Affected
from gradewire.systems.phrases import count, with_sign

if TYPE_CHECKING:
    from gradewire.changes.remote import RemoteDesk

_AFFECTED_SHOWN = 5

dry_run_option = click.option("--dry-run", is_flag=True, help="Show who would move, and send nothing.")


@dataclass(frozen=True)
class PoolCommand:
    """One run of an officer's command."""

    desk: "Desk | RemoteDesk"
    pool: str
    format: str
    dry_run: bool

    def make(self, kind: type[BaseChange], **fields: object) -> None:
        """Build a change from these fields, send it or preview it, and print what it did."""
        try:
            change = kind.model_validate(fields)
        except ValidationError as error:
            raise click.ClickException(explain(error)) from None
        if not self.dry_run and confirming.is_at_a_terminal() and (warning := date_warning(change, now())):
            confirming.confirm_date(warning)
        with progress_line() as progress:
            report = self.desk.change(self.pool, change, self.dry_run, progress)
        if not self.dry_run:
            show_models(self.format, SentEvent, report.events)
        elif report.moves or self.format != "table":
            show_models(self.format, PlayerMove, report.moves)
        for line in *(f"Note: {note}" for note in report.notes), *report.lists:
            say(line)
        for id_, affected in list(report.affected.items())[:_AFFECTED_SHOWN]:
            if affected.players:
                say(_describe_affected(self.pool, id_, affected))
        if self.dry_run:
            say(f"This was a dry run: {count(len(report.moves), 'player')} would move, and nothing was sent.")


def _describe_affected(pool: str, id_: str, affected: Affected) -> str:
    players = "at least " * (not affected.complete) + count(len(affected.players), "player")
    moves = {one.player: one.moved for one in affected.players if one.moved}
    refunds = {one.player: one.refund for one in affected.players if one.refund}
    moved = f"the grade{'s' * (len(moves) > 1)} of {_describe_amounts(moves)}" if moves else "no grade"
    refunded = f" It refunded {_describe_amounts(refunds)}." if refunds else ""
    details = f"See `gradewire event {pool} {id_}`."
    touched = f"It touched results of {players}."
    return f"{touched} Among those players, rating again moved {moved}.{refunded} {details}"


def _describe_amounts(amounts: dict[str, float]) -> str:
    """Return a phrase such as "2 players: ann +16, bob −3", with the largest gains first."""
    largest = sorted(amounts, key=lambda player: -amounts[player])[:_AFFECTED_SHOWN]
    listed = ", ".join(f"{player} {with_sign(amounts[player])}" for player in largest)
    return f"{count(len(amounts), 'player')}: {listed}{' and others' * (len(amounts) > len(largest))}"


def reads_a_pool(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add POOL, --format and the ways to reach the service, and pass the command a `PoolCommand`."""

    @functools.wraps(command)
    def run(pool: str, format_: str, connection: Connection, **given: Any) -> Any:
        dry_run = given.pop("dry_run", False)
        with connection.desk(pool) as desk:
            return command(PoolCommand(desk, pool, format_, dry_run), **given)

    own = run.__dict__.pop("__click_params__", [])
    decorated = format_option(with_connection("kafka", "redis")(run))
    decorated.__dict__["__click_params__"] += own  # So that help lists the command's own flags first.
    return click.argument("pool", type=POOL)(decorated)


def changes_a_pool(command: Callable[..., Any]) -> Callable[..., Any]:
    """Do what `reads_a_pool` does, and add --dry-run."""
    return reads_a_pool(dry_run_option(command))
