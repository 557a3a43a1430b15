"""`gradewire delete` and `erase`"""

import click

from gradewire.changes.deleting import DeleteChange, EraseChange
from gradewire.cli.changes import PoolCommand, changes_a_pool
from gradewire.cli.values import TEXT

_yes = click.option("--yes", is_flag=True, help="Do it. It cannot be undone.")


@click.command()
@changes_a_pool
@_yes
def delete(command: PoolCommand, yes: bool) -> None:
    """Remove a pool from the tables and the grade topics, and free its name."""
    _require(command, yes)
    command.make(DeleteChange, confirm=command.pool)


@click.command()
@changes_a_pool
@click.argument("player", type=TEXT)
@_yes
def erase(command: PoolCommand, player: str, yes: bool) -> None:
    """Replace a player by a nameless id, and drop their name and club. No grade moves."""
    _require(command, yes)
    command.make(EraseChange, player=player)


def _require(command: PoolCommand, yes: bool) -> None:
    if not (yes or command.dry_run):
        raise click.UsageError(
            "this cannot be undone: add --yes to do it, or --dry-run to see what it would do"
        )
