"""A correction that takes many steps: in a dry run, and for a sender who waits."""

import random
from types import SimpleNamespace

import pytest

from gradewire.engine import sandbox
from gradewire.engine.jobs import scheduler
from gradewire.engine.partition import Engine
from gradewire.events.parse import parse
from gradewire.events.sender import sender_from_header
from gradewire.ingest.delivery.deliver import deliver_events
from gradewire.ingest.delivery.live import LiveService
from gradewire.ingest.delivery.offline import OfflineService
from gradewire.ingest.delivery.outgoing import now
from gradewire.queries.view import PoolView
from gradewire.settings import Home
from tests.delivery.club import Club

VOID = {"type": "void", "pool": "p", "id": "0"}
HOME = Home("games", 0)


def game(number, a="A", b="B"):
    return {
        "pool": "p",
        "id": str(number),
        "played_at": f"2025-05-{1 + number // 24:02}T{number % 24:02}:00:00Z",
        "player_a": a,
        "player_b": b,
        "score": 1,
    }


def busy_club():
    club, chance = Club(), random.Random(1)
    club.tell(*(game(number, *chance.sample("ABCDEFGH", 2)) for number in range(200)))
    return club


def grades(view):
    return {player.id: player.current.grade for player in view.players()}


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    for module, name in (scheduler, "ROWS_AT_ONCE"), (scheduler, "BUSY_ROWS"), (sandbox, "IDLE_ROWS"):
        monkeypatch.setattr(module, name, 20)


class SlowService:
    """Stands for Kafka and Redis. Its worker reads a batch each time that the sender looks at the tables."""

    def __init__(self, table):
        self._table, self._engine = table, Engine(table, "games")
        self._log, self._cursor = [], 1_000

    def send(self, records):
        for _, value, headers in records[HOME]:
            self._log.append(parse(value, "games", now(), self.end(HOME)))
            self._log[-1].sender = sender_from_header(headers[0][1])

    def work(self):
        records, self._log, self._cursor = self._log, [], self.end(HOME)
        batch = self._engine.run(records)
        self._table.write(batch.changes)
        self._engine.stored(batch)

    def cursor(self, home):
        self.work()
        return self._cursor

    def pool_at(self, pool, home):
        self.work()
        return self._table

    def end(self, home):
        return self._cursor + len(self._log)

    def claim(self, pool):
        return SimpleNamespace(home=HOME)

    def ping(self, *_):
        return None

    rejections_end = forward_strays = ping


def test_a_dry_run_finishes_in_steps_and_leaves_the_live_tables_alone():
    club, told = busy_club(), []
    before, rehearsal = grades(club.view), OfflineService(club.service.table)
    deliver_events([dict(VOID)], rehearsal, progress=lambda doing, *_: told.append(doing))
    assert grades(club.view) == before
    club.tell(VOID)
    assert grades(rehearsal.view("p")) == grades(club.view) != before
    assert (len(rehearsal.touched), set(told)) == (8, {"correcting p"})


def test_a_sender_waits_for_its_own_correction_and_is_told_how_far_it_has_come():
    club, exact, told = busy_club(), busy_club(), []
    service = SlowService(club.service.table)
    report = deliver_events(
        [dict(VOID)], LiveService(service, service), progress=lambda *step: told.append(step)
    )
    exact.tell(VOID)
    assert (report.counts, grades(club.view)) == ({"applied": 1}, grades(exact.view))
    done = [done for doing, done, _ in told if doing == "correcting p"]
    assert done == sorted(done) and done[0] < done[-1]


def test_a_live_game_does_not_wait_for_someone_elses_correction():
    table = busy_club().service.table
    service = SlowService(table)
    service._log.append(parse(b'{"type": "void", "pool": "p", "id": "0"}', "games", now(), 1_000))
    assert deliver_events([game(200)], LiveService(service, service)).counts == {"rated": 1}
    assert PoolView.open(table, "p").correcting is not None
