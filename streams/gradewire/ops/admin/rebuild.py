"""Restores the tables from the changelogs, rates the open results again, and publishes what differs.

The workers do all the writing. This command drops a partition's tables, and its worker restores them as after
losing Redis. The command then sends `resend` events, so that the worker rates and publishes in order with the
rest of the input.
"""

import json
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import partial
from typing import NamedTuple

from gradewire.errors import Halt, ServiceError
from gradewire.kafka.changelog import changelog_partition
from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.homes import Homes, input_partition
from gradewire.kafka.log_checks import name_of
from gradewire.kafka.published import NO_GRADES, Grades, read_published, say_the_same
from gradewire.ops.admin.dropping import drop_tables
from gradewire.queries.progress import has_finished
from gradewire.queries.view import PoolView
from gradewire.settings import Home, Settings
from gradewire.store.connection import Connection
from gradewire.store.presence import GONE_SECONDS
from gradewire.store.reader import Reader

_PLAYERS_AN_EVENT = 500  # This many ids of the greatest length still fit in one record.
_REDIS_SECONDS = 60.0


class Rebuilt(NamedTuple):
    pool: str
    players: int
    changed: int


def rebuild(settings: Settings, say: Callable[[str], None]) -> list[Rebuilt]:
    with (
        KafkaCluster(settings) as kafka,
        Reader(settings, _REDIS_SECONDS) as reader,
        closing(Connection(settings, _REDIS_SECONDS)) as redis,
    ):
        return _Rebuild(kafka, reader, redis, say).run()


class _Rebuild:
    def __init__(self, kafka: KafkaCluster, reader: Reader, redis: Connection, say: Callable[[str], None]):
        self._settings = kafka.settings
        self._kafka = kafka
        self._reader = reader
        self._redis = redis
        self._say = say

    def run(self) -> list[Rebuilt]:
        at_once, homes = self._count_workers(), Homes(self._kafka)
        homes.refresh()
        home_of = {pool: claim.home for pool, claim in sorted(homes.claims.items())}
        used = sorted(set(home_of.values()))
        for home in used:
            self._check_changelog(home)
        for start in range(0, len(used), at_once):
            self._restore(used[start : start + at_once])
        views = [view for pool in home_of if (view := self._view(pool)) and view.status.exists]
        before = read_published(self._kafka, home_of)
        self._say("Rating the open results again.")
        self._send(home_of, [(view.name, {"players": [], "rate_again": True}) for view in views])
        self._say("Comparing the tables with the grade topics.")
        published, rebuilt, resends = read_published(self._kafka, home_of), [], []
        for pool in (view.name for view in views):
            stored = self._stored_grades(pool)
            wrong = _differing(stored, published[pool])
            for start in range(0, len(wrong), _PLAYERS_AN_EVENT):
                resends.append((pool, {"players": wrong[start : start + _PLAYERS_AN_EVENT]}))
            rebuilt.append(Rebuilt(pool, len(stored), len(_differing(stored, before[pool]))))
        self._send(home_of, resends)
        return rebuilt

    def _count_workers(self) -> int:
        workers = self._reader.workers()
        if not workers:
            raise ServiceError("no worker is running, and the workers do the rebuilding: start one")
        if len(versions := sorted({worker.version for worker in workers})) > 1:
            raise ServiceError(f"workers run versions {' and '.join(versions)}: finish the upgrade first")
        return len(workers)

    def _check_changelog(self, home: Home) -> None:
        """Raise `Halt` if the changelog has lost records, since Redis then has the only copy of the pools.

        The demo's mock broker drops old records, and so can fail this check too.
        """
        partition = changelog_partition(self._settings, home)
        if self._kafka.start(partition) or self._reader.checkpoint_offset(home) >= self._kafka.end(partition):
            raise Halt(
                f"the tables have not been touched, since {name_of(partition)} was cut short or made anew"
            )

    def _restore(self, homes: list[Home]) -> None:
        for home in homes:
            self._say(f"Restoring {name_of(input_partition(self._settings, home))}.")
            drop_tables(self._redis, self._settings.prefix, home)
        self._wait(lambda: min(map(self._reader.checkpoint_offset, homes)) >= 0)

    def _view(self, pool: str) -> PoolView | None:
        tables = self._reader.pool(pool)
        return PoolView.open(tables, pool) if tables else None

    def _stored_grades(self, pool: str) -> dict[str, Grades]:
        players = view.players() if (view := self._view(pool)) else []
        return {one.id: (one.official_json, one.provisional_json) for one in players if one.current_json}

    def _send(self, home_of: Mapping[str, Home], resends: Iterable[tuple[str, Mapping[str, object]]]) -> None:
        """Send `resend` events, and wait until each has had its whole effect."""
        ends: dict[str, int] = {}
        for pool, fields in resends:
            event = {"type": "resend", "id": f"rebuild-{uuid.uuid4().hex}", "pool": pool, **fields}
            partition = input_partition(self._settings, home_of[pool])
            self._kafka.send(
                {partition: [(pool.encode(), json.dumps(event, ensure_ascii=False).encode(), ())]}
            )
            ends[pool] = self._kafka.end(partition)
        for pool, end in ends.items():
            self._wait(partial(self._has_finished, pool, home_of[pool], end))

    def _has_finished(self, pool: str, home: Home, end: int) -> bool:
        view = self._view(pool) if self._reader.cursor(home) >= end else None
        return view is not None and bool(has_finished(view.status, end - 1) or view.status.set_aside)

    def _wait(self, is_done: Callable[[], bool]) -> None:
        unattended_since = time.monotonic()
        while not is_done():
            if self._reader.workers():
                unattended_since = time.monotonic()
            elif time.monotonic() - unattended_since > GONE_SECONDS:
                raise ServiceError(
                    "the workers have stopped. Nothing is lost: see `gradewire status`, and run this again"
                )
            time.sleep(0.1)


def _differing(stored: Mapping[str, Grades], published: Mapping[str, Grades]) -> list[str]:
    everyone = sorted(stored.keys() | published.keys())
    return [
        one for one in everyone if not say_the_same(stored.get(one, NO_GRADES), published.get(one, NO_GRADES))
    ]
