"""`gradewire pool`, `player`, `publish`, `withdraw`, `tick` and `season`"""

from typing import Any

import click

from gradewire.changes.base import given_fields
from gradewire.changes.seasons import SeasonChange, WithdrawChange
from gradewire.changes.setup import PlayerChange, PoolChange, PublishChange, TickChange
from gradewire.cli.changes import PoolCommand, changes_a_pool
from gradewire.cli.output import show_fields
from gradewire.cli.values import SYSTEM, TEXT, TIME, settings_of


@click.command()
@changes_a_pool
@click.option("--system", type=SYSTEM, help="Re-rates the whole pool.")
@click.option("--set", "set_", multiple=True, metavar="NAME=VALUE", help="Change a setting.")
@click.option("--unset", multiple=True, metavar="NAME", help="Give a setting its default again.")
@click.option("--from", "effective_at", type=TIME, help="Change the settings only from this date.")
@click.option("--title", type=TEXT, help="The name that pages show.")
@click.option("--hidden/--shown", default=None, help="Whether it takes a token to see it over HTTP.")
@click.option(
    "--hide-provisional/--show-provisional",
    default=None,
    help="Whether it takes a token to see provisional grades.",
)
@click.option("--monthly-lists/--no-monthly-lists", default=None, help="Publish a list after each month.")
@click.option(
    "--day-first/--month-first", default=None, help="How its sheets write a date such as 03/04/2026."
)
@click.option("--keep-days", type=int, metavar="DAYS", help="Seal older results for good. 0 seals no more.")
@click.option("--inactive-days", type=int, metavar="DAYS", help="Unrank players idle this long. 0 ranks all.")
def pool(command: PoolCommand, set_: tuple[str, ...], unset: tuple[str, ...], **flags: Any) -> None:
    """Make or change a pool. With no flags, show it."""
    fields, settings = given_fields(**flags), settings_of(set_)
    if "effective_at" in fields and (unset or not settings):
        raise click.UsageError("--from needs --set, and cannot go with --unset")
    if fields or settings or unset:
        command.make(PoolChange, settings=settings, unset=unset, **fields)
    else:
        show_fields(command.format, command.desk.setup(command.pool))


@click.command()
@changes_a_pool
@click.argument("who", metavar="PLAYER", type=TEXT)
@click.option("--name", type=TEXT)
@click.option("--drop-name", is_flag=True, help="Remove the name from every table.")
@click.option("--club", type=TEXT)
@click.option("--born", type=int, metavar="YEAR")
@click.option("--private/--public", default=None, help="Whether the player is hidden over HTTP.")
@click.option("--grade", type=float, help="The starting grade.")
@click.option("--from", "effective_at", type=TIME, help="Set that grade from this date instead.")
@click.option("--scale", type=TEXT, help="A conversion to apply to that grade.")
@click.option("--played", type=int, help="The games or boards behind that grade.")
@click.option("--deviation", type=float, help="That grade's deviation, in Glicko-2.")
@click.option("--new", is_flag=True, help="The pool does not know this id yet.")
def player(command: PoolCommand, who: str, drop_name: bool, new: bool, **flags: Any) -> None:
    """Set a player's details or grade. With no flags, show them."""
    if drop_name and flags["name"]:
        raise click.UsageError("give --name or --drop-name, not both")
    if fields := given_fields(**flags) | ({"name": None} if drop_name else {}):
        command.make(PlayerChange, player=who, new=new, **fields)
    else:
        show_fields(command.format, command.desk.setup(command.pool, who))


@click.command()
@changes_a_pool
@click.argument("until", metavar="DATE", type=TIME)
def publish(command: PoolCommand, until: str) -> None:
    """Freeze the official list over the results played before DATE.

    After a correction, publishing the same date makes its next edition.
    """
    command.make(PublishChange, until=until)


@click.command()
@changes_a_pool
@click.argument("at", metavar="[DATE]", type=TIME, required=False)
def tick(command: PoolCommand, at: str | None) -> None:
    """Move a quiet pool's date on, to today by default, so that grades age and periods close."""
    command.make(TickChange, at=at)


@click.command()
@changes_a_pool
@click.argument("until", metavar="DATE", type=TIME)
@click.option("--since", type=TIME, help="Also withdraw the lists from this date up to DATE.")
@click.option("--reason", type=TEXT, help="Why, for the record.")
def withdraw(command: PoolCommand, until: str, since: str | None, reason: str | None) -> None:
    """Withdraw a list that was published by mistake. A record of it stays."""
    command.make(WithdrawChange, until=until, since=since, reason=reason)


@click.command()
@changes_a_pool
@click.argument("at", metavar="DATE", type=TIME)
@click.option("--keep", type=float, required=True, help="From 0, a fresh start, to 1, which moves nobody.")
def season(command: PoolCommand, at: str, keep: float) -> None:
    """Start a season on DATE: every grade becomes start + keep * (grade - start).

    `export --season` prints the final table of the one that ends.
    """
    command.make(SeasonChange, at=at, keep=keep)
