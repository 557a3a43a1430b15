"""`gradewire void`, `exclude`, `merge`, `undo`, `log` and `event`"""

import click
from pydantic_core import to_json

from gradewire.changes.corrections import AdjustChange, MergeChange, VoidChange, seal_notes
from gradewire.changes.exclusion import ExcludeChange
from gradewire.changes.undo import UndoChange, UndoEntryChange
from gradewire.cli.changes import PoolCommand, changes_a_pool, reads_a_pool
from gradewire.cli.output import say, show, show_fields, show_models, show_text
from gradewire.cli.values import TEXT, TIME
from gradewire.queries.affected import AffectedPlayer
from gradewire.queries.change_log import LogEntry
from gradewire.queries.limits import PAGE_ROWS

_reason = click.option("--reason", type=TEXT, help="Why, for the record.")


@click.command()
@changes_a_pool
@click.argument("ids", metavar="ID...", type=TEXT, nargs=-1, required=True)
@_reason
@click.option(
    "--for-good", is_flag=True, help="Cancel every revision, even one to come. It cannot be undone."
)
def void(command: PoolCommand, ids: tuple[str, ...], reason: str | None, for_good: bool) -> None:
    """Cancel results, and re-rate all that followed from them."""
    command.make(VoidChange, ids=ids, reason=reason, for_good=for_good)


@click.command()
@changes_a_pool
@click.argument("player", type=TEXT)
@click.option("--since", type=TIME, help="Only results from this date. Default: all of them.")
@_reason
@click.option("--refund", is_flag=True, help="Adjust the grades of victims whom rating again cannot repay.")
def exclude(command: PoolCommand, player: str, since: str | None, reason: str | None, refund: bool) -> None:
    """Unrate a player's results, including any that arrive later."""
    command.make(ExcludeChange, player=player, since=since, reason=reason, refund=refund)


@click.command()
@changes_a_pool
@click.argument("player", type=TEXT)
@click.argument("into", type=TEXT)
def merge(command: PoolCommand, player: str, into: str) -> None:
    """Count PLAYER's results as INTO's. Refused if the two have met."""
    command.make(MergeChange, player=player, into=into)


@click.command()
@changes_a_pool
@click.argument("player", type=TEXT)
@click.option("--by", type=float, required=True, help="What to add. It may be negative.")
@click.option("--at", type=TIME, help="When. Default: just after the pool's latest result.")
@_reason
def adjust(command: PoolCommand, player: str, by: float, at: str | None, reason: str | None) -> None:
    """Add to a player's grade, such as a refund for results that are sealed."""
    command.make(AdjustChange, player=player, by=by, at=at, reason=reason)


@click.command()
@changes_a_pool
@click.argument("id_", metavar="[ID]", type=TEXT, required=False)
@click.option(
    "--entry", type=click.IntRange(1), help="Take back a whole upload or command, as `log` numbers it."
)
def undo(command: PoolCommand, id_: str | None, entry: int | None) -> None:
    """Take back a merge, an exclusion or another change, or restore a voided result.

    With no ID and no --entry, list the pool's latest changes.
    """
    if id_ and entry:
        raise click.UsageError("give an ID or --entry, not both")
    if entry:
        command.make(UndoEntryChange, entry=entry)
    elif id_:
        command.make(UndoChange, id=id_)
    else:
        changes = command.desk.standing_changes(command.pool)
        rows = ((one.id, one.type, to_json(one.event).decode()) for one in changes)
        show(command.format, ("id", "type", "content"), rows)


@click.command()
@reads_a_pool
@click.option("--limit", type=click.IntRange(1, PAGE_ROWS), default=20, help="How many entries. Default: 20.")
@click.option("--before", type=click.IntRange(1), metavar="ENTRY", help="Only the entries before this one.")
def log(command: PoolCommand, limit: int, before: int | None) -> None:
    """Show who changed a pool, when and how, newest first."""
    show_models(command.format, LogEntry, command.desk.log(command.pool, limit, before).items)


@click.command()
@reads_a_pool
@click.argument("id_", metavar="ID", type=TEXT)
def event(command: PoolCommand, id_: str) -> None:
    """Show any event, and whose results it touched if it is a void, an exclusion or a merge."""
    found = command.desk.event(command.pool, id_)
    show_fields(command.format, found.model_dump(exclude={"affected"} if command.format == "table" else None))
    if command.format == "table" and found.affected:
        for note in seal_notes(found.affected):
            say(f"Note: {note}")
    if command.format == "table" and found.affected and found.affected.players:
        show_text([""])
        show_models("table", AffectedPlayer, found.affected.players)
        if not found.affected.complete:
            say("It touched more results than are kept. These are the newest.")
