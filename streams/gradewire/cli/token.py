"""`gradewire token add`, `revoke` and `list`"""

import click

from gradewire.cli.connection import Connection, with_connection
from gradewire.cli.output import format_option, say, show, show_text
from gradewire.cli.values import POOL, TEXT
from gradewire.rights import ROLES, Rights, Role

_COLUMNS = ("name", "role", "pools", "made_at", "made_by")


@click.group()
def token() -> None:
    """Make, revoke and list named tokens."""


@token.command()
@click.argument("name", type=TEXT)
@click.option("--role", type=click.Choice(ROLES), required=True, help="What it may do.")
@click.option("--pool", "pools", type=POOL, multiple=True, help="A pool that it covers. Default: all.")
@with_connection("kafka", "redis")
def add(name: str, role: Role, pools: tuple[str, ...], connection: Connection) -> None:
    """Make a token, and print it. It cannot be shown again.

    A reader sees what its pools hide. A scorer also sends and corrects their results. An officer does
    everything in them.
    """
    show_text([connection.add_token(Rights(name, role, pools))])


@token.command()
@click.argument("name", type=TEXT)
@with_connection("kafka", "redis")
def revoke(name: str, connection: Connection) -> None:
    """End a token within seconds, with its sign-ins and streams."""
    connection.revoke_token(name)
    say(f"Token {name} is revoked.")


@token.command("list")
@format_option
@with_connection("kafka", "redis")
def list_(format_: str, connection: Connection) -> None:
    """Name the tokens that are in force. One with no pools covers them all."""
    tokens = connection.tokens()
    if format_ != "json":
        tokens = [one | {"pools": " ".join(one["pools"]) or "(all)"} for one in tokens]
    show(format_, _COLUMNS, ([one[column] for column in _COLUMNS] for one in tokens))
