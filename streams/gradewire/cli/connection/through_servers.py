"""The `Connection` that works directly with Kafka and Redis. It sees hidden and private data too."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from gradewire.changes.base import ChangeError
from gradewire.changes.desk import Desk
from gradewire.cli.connection import SendFiles
from gradewire.cli.files import Files, progress_line
from gradewire.cli.output import printable
from gradewire.cli.service import connected, find_player, no_such_pool, query_pool, read_pool
from gradewire.ingest.delivery.deliver import deliver
from gradewire.ingest.delivery.offline import collector_paused
from gradewire.ingest.delivery.report import DeliveryReport
from gradewire.ingest.delivery.usual_reading import remember_reading, with_usual_reading
from gradewire.ingest.export.grades import GradeChoice, GradeLine, lines_of
from gradewire.queries.answers import ListEdition, PlayerHistory, ResultDetail
from gradewire.queries.errors import NoSuchPool, NotFound
from gradewire.queries.history import HistoryFilter
from gradewire.queries.player_history import player_history
from gradewire.queries.pool import VisiblePool
from gradewire.queries.service import QueryService
from gradewire.queries.verification import Verification, verify_pool
from gradewire.rights import ADMIN, Rights, TokenError
from gradewire.settings import Settings
from gradewire.store.reader import Reader

if TYPE_CHECKING:
    from gradewire.kafka.tokens import TokenTopic


class ThroughServers:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def history(self, pool: str, player: str, limit: int) -> PlayerHistory:
        def look(visible: VisiblePool) -> PlayerHistory:
            id_ = find_player(visible.view, player).id
            return player_history(visible, id_, limit, None, HistoryFilter(), explain=True)[0]

        return query_pool(self._settings, pool, look)

    def result(self, pool: str, id_: str) -> ResultDetail:
        return query_pool(self._settings, pool, lambda visible: visible.results.detail(id_))

    def verify(self, pool: str) -> Verification:
        with collector_paused():
            return query_pool(self._settings, pool, verify_pool, is_worth_a_note=lambda found: found.settled)

    def grades(self, pool: str, choice: GradeChoice, with_state: bool) -> list[GradeLine]:
        return read_pool(self._settings, pool, lambda view: lines_of(view, choice, with_state))

    def editions(self, pool: str) -> list[ListEdition]:
        return query_pool(self._settings, pool, lambda visible: visible.lists.editions())[::-1]

    @contextmanager
    def sender(self, dry_run: bool, wait: float, every_event: bool) -> Iterator[SendFiles]:
        with connected(self._settings) as live:

            def send_files(files: Files) -> DeliveryReport:
                to = live(wait).rehearsal() if dry_run else live(wait)
                files = replace(files, options=with_usual_reading(files.options, to))
                with progress_line() as progress:
                    report = deliver(files.read(), to, files.send_options, every_event, progress)
                remember_reading(files.options, report, to)
                return report

            yield send_files

    @contextmanager
    def desk(self, pool: str) -> Iterator[Desk]:
        with Reader(self._settings) as reader, ExitStack() as stack:
            try:
                yield Desk(
                    QueryService(reader), lambda: stack.enter_context(connected(self._settings))(), ADMIN
                )
            except NoSuchPool:
                raise no_such_pool(reader, pool) from None
            except (ChangeError, NotFound) as error:
                raise click.ClickException(printable(str(error))) from None

    def tokens(self) -> list[dict[str, Any]]:
        with self._token_topic() as topic:
            return [token.public_fields() for token in topic.read()]

    def add_token(self, rights: Rights) -> str:
        with self._token_topic() as topic:
            return topic.add(rights)

    def revoke_token(self, name: str) -> None:
        with self._token_topic() as topic:
            topic.revoke(topic.find(name))

    def servers(self, needed_by: str) -> Settings:
        return self._settings

    @contextmanager
    def _token_topic(self) -> Iterator["TokenTopic"]:
        from gradewire.kafka.tokens import TokenTopic  # Kafka's client is slow to import.

        try:
            with TokenTopic(self._settings) as topic:
                yield topic
        except TokenError as error:
            raise click.ClickException(str(error)) from None
