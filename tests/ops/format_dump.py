"""A small service's Redis and topics in one file, for later releases to open. `make format-dump` writes it.

A dump of a format that has been released is never written again.
"""

import gzip
from itertools import pairwise
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import msgspec
import redis
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from gradewire.checkpoint import FORMAT
from gradewire.ops.local.kafka import Kafka
from gradewire.ops.local.redis import Redis
from gradewire.settings import KINDS, Home
from gradewire.store.keys import Keys, workers_key
from gradewire.systems import SYSTEMS
from tests.ops.secured import finish
from tests.support.histories import CHOICES, Author
from tests.support.service import Service

FOLDER = Path(__file__).with_name("formats")
LAST_RELEASED_FORMAT = 3  # Raise it with each release that has a new format.
PREFIX = "dump"
SENT_AT_MS = 1_767_225_600_000  # The start of 2026. Results that are dated later are rejected.


class Record(msgspec.Struct, array_like=True):
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: dict[str, bytes]
    ends_transaction: bool = False  # Then Kafka's marker takes the next offset.


class Dump(msgspec.Struct):
    """Keys and topics are named without the prefix. Every topic has one partition."""

    hashes: dict[str, list[tuple[bytes, bytes]]]
    sorted_sets: dict[str, list[tuple[bytes, float]]]
    sets: dict[str, list[bytes]]
    topics: dict[str, list[Record]]
    answers: dict[str, dict]


def load(path):
    return msgspec.json.decode(gzip.decompress(path.read_bytes()), type=Dump)


def answers(service):
    """Return each pool's players, histories and lists, without the fields that describe delivery."""

    def brief(grades):
        return [[grade.player, grade.status, round(grade.grade, 6), grade.played] for grade in grades]

    def own_history(view, player):
        """Return a player's history, except for a merged id, which would give the surviving id's."""
        return view.history(player) if view.identity(player) == player else []

    return {
        view.name: {
            "names": {player.id: player.profile.name for player in players},
            "grades": sorted(brief(player.current for player in players if player.current)),
            "history": {player.id: brief(own_history(view, player.id)) for player in players},
            "lists": [brief(view.list_rows(edition)) for edition in view.editions()],
        }
        for view in map(service.view, service.reader.pools())
        for players in [view.players()]
    }


def restore_tables(dump, url, prefix):
    with redis.from_url(url) as client:
        for key, rows in dump.hashes.items():
            client.hset(prefix + key, mapping=dict(rows))
        for key, members in dump.sorted_sets.items():
            client.zadd(prefix + key, dict(members))
        for key, members in dump.sets.items():
            client.sadd(prefix + key, *members)


def restore_topics(dump, service):
    """Write the dump's records into empty topics. Each input record gets its old offset."""
    producer, prefix = service.producer(), service.settings.prefix
    inputs = (service.topics.games, service.topics.sessions)
    for name, records in dump.topics.items():
        for record in records:
            dated = {"timestamp": record.timestamp} if prefix + name in inputs else {}
            sender = producer
            if record.ends_transaction:
                assert producer.flush(60) == 0
                sender = _transactional_producer(service)
                sender.begin_transaction()
            sender.produce(prefix + name, record.value, record.key, 0, headers=record.headers, **dated)
            if record.ends_transaction:
                sender.commit_transaction(60)
                _transactional_producer(service)  # Kafka writes the marker before it lets another start.
    assert producer.flush(60) == 0
    _point_tables_at_changelogs(dump, service)
    offsets = [
        TopicPartition(service.topics.input(home.kind), 0, end) for home, end in service.ends().items()
    ]
    group = ConsumerGroupTopicPartitions(service.settings.group, offsets)
    finish(service.admin.alter_consumer_group_offsets([group]))


def _point_tables_at_changelogs(dump, service):
    """A changelog is written back without its transactions' markers, so its last checkpoint has moved."""
    with redis.from_url(service.settings.redis) as client:
        for kind in KINDS:
            if records := dump.topics.get(f".{kind}.changelog"):
                state = Keys(service.settings.prefix, Home(kind, 0)).state
                client.hset(state, "checkpoint_offset", len(records) - 1)


def _transactional_producer(service):
    producer = service.producer(transactional_id=service.settings.prefix)
    producer.init_transactions(60)
    return producer


def _history(author):
    """Return every kind of event, which makes every kind of row. Each calendar refuses some list dates."""
    author.players, author.stride = list("abcdefghij" if author.kind == "games" else "abcdefghijklmn"), 20
    events = [{"type": "pool", "system": author.system, "settings": CHOICES[author.system][0][0]}]
    for player in "abcdefg":
        start = {"grade": author.grade(), "played": 40, "name": f"Player {player}", "private": player == "g"}
        events.append({"type": "player", "player": player} | start)
    results = [author.result() | {"id": f"r{n}"} for n in range(60 if author.kind == "games" else 20)]
    events += results
    events += [{"type": "publish", "until": f"2025-{month}-01"} for month in ("01", "06", "07")]
    events += [author.result() | {"id": "r1", "revision": 1}, {"type": "void", "id": "r2"}, results[3]]
    events += [{"type": "merge", "player": "j", "into": "i"}, {"type": "exclude", "player": "h"}]
    events += [{"type": "publish", "until": "2025-06-01"}, {"type": "tick", "at": "2025-08-01"}]
    events += [author.result() | {"id": "last", "played_at": "2025-08-02", "final": False}, {"id": "empty"}]
    events += [author.adjust(), {"type": "season", "at": "2025-07-15", "keep": 0.5}]
    if author.system == "weng-lin":
        events.append({"type": "pool", "keep_days": 100, "inactive_days": 60})
    return [{"id": f"e{n}", "pool": author.system} | event for n, event in enumerate(events)]


def _feed(service):
    service.start_worker()
    for system in SYSTEMS:
        author = Author(Random(system), system)
        service.send(_history(author), author.kind, timestamp=SENT_AT_MS)
        service.drain()


def _take(service, client):
    dump = Dump({}, {}, {}, {}, answers(service))
    readers = {
        b"hash": (dump.hashes, lambda key: sorted(client.hgetall(key).items())),
        b"zset": (dump.sorted_sets, lambda key: client.zrange(key, 0, -1, withscores=True)),
        b"set": (dump.sets, lambda key: sorted(client.smembers(key))),
    }
    for key in sorted({key.decode() for key in client.scan_iter()} - {workers_key(PREFIX)}):
        kept, read = readers[client.type(key)]
        kept[key.removeprefix(PREFIX)] = read(key)
    ends = {service.topics.input(home.kind): end for home, end in service.ends().items()}
    for topic in service.topics:
        records = service.read(topic)
        if topic in (service.topics.official, service.topics.provisional):
            records = {record.key: record for record in records}.values()
        dump.topics[topic.removeprefix(PREFIX)] = [Record(*record[2:]) for record in records]
        if topic in ends:
            kept = dump.topics[topic.removeprefix(PREFIX)]
            offsets = [*(record.offset for record in records), ends[topic]]
            for record, (this, following) in zip(kept, pairwise(offsets), strict=True):
                assert following - this <= 2
                record.ends_transaction = following - this == 2
    return dump


def main(folder):
    if FORMAT <= LAST_RELEASED_FORMAT:
        raise SystemExit(f"Format {FORMAT} has been released, so its dump is never written again.")
    with (
        Kafka(folder / "kafka") as kafka,
        Redis(folder / "redis") as server,
        Service(kafka.address, server.url, PREFIX, folder, partitions=1) as service,
    ):
        _feed(service)
        dump = _take(service, redis.from_url(server.url))
    path = FOLDER / f"{FORMAT}.json.gz"
    path.write_bytes(gzip.compress(msgspec.json.encode(dump), mtime=0))
    print(f"Wrote {path}: {path.stat().st_size:,} bytes, with pools {', '.join(dump.answers)}.")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
