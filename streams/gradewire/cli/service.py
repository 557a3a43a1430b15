"""How commands reach the running service: a pool to read, a player in it, and a line to send on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import click

from gradewire.changes import base
from gradewire.cli.output import printable, say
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
    """One look at a pool that no correction tears. `work` may run more than once."""
    return query_pool(settings, pool, lambda visible: work(visible.view))


def query_pool(
    settings: Settings,
    pool: str,
    work: Callable[[VisiblePool], T],
    is_worth_a_note: Callable[[T], bool] = lambda _: True,
) -> T:
    """As `read_pool`, with ranks and the rest of what the API can ask. Nothing is hidden."""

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
    """Why a pool's grades are not yet what its events give."""
    if reason := pool.set_aside:
        return f"pool {pool.pool} is not being rated: {printable(reason)}"
    if correcting := pool.correcting:
        return (
            f"pool {pool.pool} is {correcting.progress:.0%} through a correction, so some grades will change"
        )
    return None


def no_such_pool(reader: Reader, pool: str) -> click.ClickException:
    others = [name for name in reader.pools() if name != pool]
    there_are = f"there are {base.some_of(others)}" if others else "the service has none yet"
    return click.ClickException(f"there is no pool {pool}; {there_are}")


def find_player(view: PoolView, text: str) -> Player:
    """By id, or else by a name that only one player has."""
    try:
        return base.find_player(view, text)
    except base.ChangeError as error:
        raise click.ClickException(printable(str(error))) from None


@contextmanager
def connected(settings: Settings) -> Iterator[Callable[..., "LiveService"]]:
    """Gives a maker of destinations, one for each delivery. It takes the seconds to wait."""
    from gradewire.ingest.delivery.kafka_client import (
        KafkaClient,  # Kafka's client is slow to import, and readers need none.
    )
    from gradewire.ingest.delivery.live import LiveService

    with KafkaClient(settings) as client, Reader(settings) as reader:
        yield lambda *wait: LiveService(client, reader, *wait)
