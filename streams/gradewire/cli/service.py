"""Helpers for commands that use Redis and Kafka directly, to read a pool, find a player or send events."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import click

from gradewire.changes import base
from gradewire.cli.output import printable, say
from gradewire.ingest.formats.summary import some_of
from gradewire.queries.answers import PoolSummary
from gradewire.queries.errors import BadQuery, NoSuchPool, NotFound
from gradewire.queries.pool import VisiblePool
from gradewire.queries.service import QueryService
from gradewire.queries.view import Player, PoolView
from gradewire.rights import ADMIN
from gradewire.settings import Settings
from gradewire.store.reader import Reader

if TYPE_CHECKING:
    from gradewire.ingest.delivery.live import LiveService

T = TypeVar("T")


def read_pool(settings: Settings, pool: str, work: Callable[[PoolView], T]) -> T:
    """Call `work` with a consistent view of a pool. A concurrent correction may make it run again."""
    return query_pool(settings, pool, lambda visible: work(visible.view))


def query_pool(
    settings: Settings,
    pool: str,
    work: Callable[[VisiblePool], T],
    is_worth_a_note: Callable[[T], bool] = lambda _: True,
) -> T:
    """Like `read_pool`, but `work` gets a `VisiblePool` with an administrator's rights."""

    def with_caveat(visible: VisiblePool) -> tuple[T, str | None]:
        return work(visible), caveat(visible.summary())

    with Reader(settings) as reader:
        try:
            answer, note = QueryService(reader).read(pool, ADMIN, with_caveat)
        except NoSuchPool:
            raise no_such_pool(reader, pool) from None
        except (NotFound, BadQuery) as error:
            raise click.ClickException(printable(str(error))) from None
    if note and is_worth_a_note(answer):
        say(f"Note: {note}.")
    return answer


def caveat(pool: PoolSummary) -> str | None:
    """Return why the pool's grades are not up to date with its events, or None if they are."""
    if reason := pool.set_aside:
        return f"pool {pool.pool} is not being rated: {printable(reason)}"
    if correcting := pool.correcting:
        return (
            f"pool {pool.pool} is {correcting.progress:.0%} through a correction, so some grades will change"
        )
    return None


def no_such_pool(reader: Reader, pool: str) -> click.ClickException:
    others = [name for name in reader.pools() if name != pool]
    there_are = f"there are {some_of(others, base.NAMES_LISTED)}" if others else "the service has none yet"
    return click.ClickException(f"there is no pool {pool}; {there_are}")


def find_player(view: PoolView, text: str) -> Player:
    """Find a player by id, or else by a name that only one player has."""
    try:
        return base.find_player(view, text)
    except base.ChangeError as error:
        raise click.ClickException(printable(str(error))) from None


@contextmanager
def connected(settings: Settings) -> Iterator[Callable[..., "LiveService"]]:
    """Yield a function that makes a `LiveService` for one delivery.

    It takes the seconds to wait, optionally.
    """
    # Kafka's client is slow to import, and commands that only read do not need it.
    from gradewire.ingest.delivery.kafka_client import KafkaClient
    from gradewire.ingest.delivery.live import LiveService

    with KafkaClient(settings) as client, Reader(settings) as reader:
        yield lambda *wait: LiveService(client, reader, *wait)
