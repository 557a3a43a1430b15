"""`gradewire delete` and `erase`"""

import click

from gradewire.changes.deleting import DeleteChange, EraseChange
from gradewire.cli.changes import PoolCommand, changes_a_pool, dry_run_option
from gradewire.cli.connection import Connection, with_connection
from gradewire.cli.output import format_option, say
from gradewire.cli.values import POOL, TEXT
from gradewire.errors import ServiceError

_yes = click.option("--yes", is_flag=True, help="Do it. It cannot be undone.")


@click.command()
@changes_a_pool
@_yes
def delete(command: PoolCommand, yes: bool) -> None:
    """Remove a pool from the tables and the grade topics, and free its name."""
    _require(yes or command.dry_run)
    command.make(DeleteChange, confirm=command.pool)


@click.command()
@click.argument("names", nargs=-1, type=TEXT, metavar="[POOL] PLAYER")
@click.option("--all-pools", is_flag=True, help="In place of POOL: every pool that knows this id.")
@_yes
@dry_run_option
@format_option
@with_connection("kafka", "redis")
def erase(
    connection: Connection, names: tuple[str, ...], all_pools: bool, yes: bool, dry_run: bool, format_: str
) -> None:
    """Replace a player by a nameless id, and drop their name and club. No grade moves."""
    if len(names) != (1 if all_pools else 2):
        raise click.UsageError("give POOL and PLAYER, or --all-pools and PLAYER")
    _require(yes or dry_run)
    player = names[-1]
    pools = _pools_with(connection, player) if all_pools else [POOL.convert(names[0], None, None)]
    failed = []
    for pool in pools:
        if all_pools:
            say(f"Pool {pool}:")
        try:
            with connection.desk(pool) as desk:
                PoolCommand(desk, pool, format_, dry_run).make(EraseChange, player=player)
        except (click.ClickException, ServiceError) as error:
            if not all_pools:
                raise
            say(f"Error: {error}")
            failed.append(pool)
    if failed:
        raise click.ClickException(f"the player is still in {', '.join(failed)}")


def _pools_with(connection: Connection, player: str) -> list[str]:
    with connection.desk("") as desk:
        pools = desk.pools_with(player)
    if not pools:
        raise click.ClickException("no pool of yours has a player with this id: --all-pools takes no name")
    return pools


def _require(is_confirmed: bool) -> None:
    if not is_confirmed:
        raise click.UsageError(
            "this cannot be undone: add --yes to do it, or --dry-run to see what it would do"
        )
