"""How a command reaches the service: through its API, or through its own Kafka and Redis.

`with_connection` makes that choice for every command, and both ways implement `Connection`.
"""

import functools
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol

import click
from click.core import ParameterSource

from gradewire.cli.options import Command, Group, with_settings
from gradewire.settings import Settings

if TYPE_CHECKING:
    from gradewire.changes.desk import Desk
    from gradewire.changes.remote import RemoteDesk
    from gradewire.cli.files import Files
    from gradewire.ingest.delivery.report import DeliveryReport
    from gradewire.ingest.export.grades import GradeChoice, GradeLine
    from gradewire.queries.answers import ListEdition, PlayerHistory, ResultDetail
    from gradewire.queries.verification import Verification
    from gradewire.rights import Rights

SendFiles = Callable[["Files"], "DeliveryReport"]


class Connection(Protocol):
    def history(self, pool: str, player: str, limit: int) -> "PlayerHistory":
        """Return a player's latest rows, with explanations. `player` is an id, or a unique name."""

    def result(self, pool: str, id_: str) -> "ResultDetail": ...

    def verify(self, pool: str) -> "Verification": ...

    def grades(self, pool: str, choice: "GradeChoice", with_state: bool) -> "list[GradeLine]": ...

    def editions(self, pool: str) -> "list[ListEdition]":
        """Return the pool's published lists, oldest first."""

    def sender(self, dry_run: bool, wait: float, every_event: bool) -> AbstractContextManager[SendFiles]: ...

    def desk(self, pool: str) -> "AbstractContextManager[Desk | RemoteDesk]": ...

    def tokens(self) -> list[dict[str, Any]]: ...

    def add_token(self, rights: "Rights") -> str:
        """Create a token, and return its secret."""

    def revoke_token(self, name: str) -> None: ...

    def servers(self, needed_by: str) -> Settings:
        """Return the servers' settings, for work that the API cannot do. With --url, fail and explain why."""


def with_connection(*servers: Group) -> Callable[[Command], Command]:
    """Add --url, --token and the flags of these servers to a command, and pass it `connection`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(*args: Any, url: str | None, token: str | None, settings: Settings, **given: Any) -> Any:
            return command(*args, connection=_connect(url, token, settings), **given)

        click.option("--token", envvar="GRADEWIRE_TOKEN", help="A token for that API.")(run)
        click.option("--url", envvar="GRADEWIRE_URL", help="Work through the API at this address.")(run)
        return with_settings(*servers)(run)

    return decorate


def _connect(url: str | None, token: str | None, settings: Settings) -> Connection:
    """Choose between the API and the servers.

    --url on the command line always wins. GRADEWIRE_URL is used only if no flag or variable names Kafka,
    Redis or the prefix. Each implementation is imported only when chosen, because httpx and Kafka's clients
    are slow to import.
    """
    is_a_server_named = any(
        _was_typed(name) or os.environ.get(f"GRADEWIRE_{name.upper()}")
        for name in ("kafka", "redis", "prefix")
    )
    if url and (_was_typed("url") or not is_a_server_named):
        from gradewire.cli.connection.through_api import ThroughApi

        return ThroughApi(url, token)
    from gradewire.cli.connection.through_servers import ThroughServers

    return ThroughServers(settings)


def _was_typed(flag: str) -> bool:
    return click.get_current_context().get_parameter_source(flag) is ParameterSource.COMMANDLINE
