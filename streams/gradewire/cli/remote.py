"""--url and --token, for commands that can work through the API in place of Kafka and Redis."""

import functools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

if TYPE_CHECKING:
    from gradewire.ingest.api_client import ApiClient

Command = Callable[..., Any]


def with_api(command: Command) -> Command:
    """Add --url and --token to a command, and pass it `api`, which is None for the direct way."""

    @functools.wraps(command)
    def run(*args: Any, url: str | None, token: str | None, **given: Any) -> Any:
        return command(*args, api=_client(url, token), **given)

    click.option("--token", envvar="GRADEWIRE_TOKEN", help="A token for that API.")(run)
    click.option("--url", envvar="GRADEWIRE_URL", help="Work through the API at this address.")(run)
    return run


def was_typed(flag: str) -> bool:
    return click.get_current_context().get_parameter_source(flag) is ParameterSource.COMMANDLINE


def require_servers(what: str) -> None:
    """For what cannot work through the API. Someone who gave only its address did not mean local servers."""
    if os.environ.get("GRADEWIRE_URL") and not _is_a_server_named():
        raise click.ClickException(
            f"{what} does not work through the API at GRADEWIRE_URL: it needs the service's own servers. "
            "Name them, as with --redis, or unset GRADEWIRE_URL to use those on this machine"
        )


def _is_a_server_named() -> bool:
    return any(
        was_typed(name) or os.environ.get(f"GRADEWIRE_{name.upper()}")
        for name in ("kafka", "redis", "prefix")
    )


def _client(url: str | None, token: str | None) -> "ApiClient | None":
    """GRADEWIRE_URL may be set only for `send`, so it gives way to servers that are named beside it."""
    if not url or (not was_typed("url") and (not token or _is_a_server_named())):
        return None
    if not token:
        raise click.UsageError("--url needs a token: give --token, or set GRADEWIRE_TOKEN")
    from gradewire.ingest.api_client import ApiClient  # httpx is slow to import.

    return ApiClient(url, token)
