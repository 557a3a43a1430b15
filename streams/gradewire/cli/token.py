"""`gradewire token add`, `revoke` and `list`"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from gradewire.cli.options import with_settings
from gradewire.cli.output import format_option, say, show, show_text
from gradewire.cli.remote import with_api
from gradewire.cli.values import POOL, TEXT
from gradewire.kafka.tokens import TokenTopic
from gradewire.rights import ROLES, Rights, Role, TokenError
from gradewire.settings import Settings

if TYPE_CHECKING:
    from gradewire.ingest.api_client import ApiClient

_COLUMNS = ("name", "role", "pools", "made_at", "made_by")


@click.group()
def token() -> None:
    """Make, revoke and list named tokens."""


@token.command()
@click.argument("name", type=TEXT)
@click.option("--role", type=click.Choice(ROLES), required=True, help="What it may do.")
@click.option("--pool", "pools", type=POOL, multiple=True, help="A pool that it covers. Default: all.")
@with_api
@with_settings("kafka", "redis")
def add(name: str, role: Role, pools: tuple[str, ...], api: "ApiClient | None", settings: Settings) -> None:
    """Make a token, and print it. It cannot be shown again.

    A reader sees what its pools hide. A scorer also sends and corrects their results. An officer does
    everything in them.
    """
    rights = Rights(name, role, pools)
    if api:
        secret = api.post("/tokens", {"name": name, "role": role, "pools": pools})["token"]
    else:
        with _topic(settings) as topic:
            secret = topic.add(rights)
    show_text([secret])


@token.command()
@click.argument("name", type=TEXT)
@with_api
@with_settings("kafka", "redis")
def revoke(name: str, api: "ApiClient | None", settings: Settings) -> None:
    """End a token within seconds, with its sign-ins and streams."""
    if api:
        api.post("/tokens/revoke", {"name": name})
    else:
        with _topic(settings) as topic:
            topic.revoke(topic.find(name))
    say(f"Token {name} is revoked.")


@token.command("list")
@format_option
@with_api
@with_settings("kafka", "redis")
def list_(format_: str, api: "ApiClient | None", settings: Settings) -> None:
    """Name the tokens that are in force. One with no pools covers them all."""
    if api:
        tokens = api.get("/tokens")["items"]
    else:
        with _topic(settings) as topic:
            tokens = [one.public_fields() for one in topic.read()]
    if format_ != "json":
        tokens = [one | {"pools": " ".join(one["pools"]) or "(all)"} for one in tokens]
    show(format_, _COLUMNS, ([one[column] for column in _COLUMNS] for one in tokens))


@contextmanager
def _topic(settings: Settings) -> Iterator[TokenTopic]:
    try:
        with TokenTopic(settings) as topic:
            yield topic
    except TokenError as error:
        raise click.ClickException(str(error)) from None
