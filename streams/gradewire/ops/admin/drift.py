"""Finds the players whose grades on the topics are not those in the tables."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

import msgspec
from aiokafka import TopicPartition

from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.fetching import Message
from gradewire.queries.view import Player

_DELIVERY = ("version", "previous", "cause")
_NOTHING = (b"", b"")

Digests = tuple[bytes, bytes]
"""Of a player's official grade and their provisional one. Empty where there is none."""


def read_published(kafka: KafkaCluster) -> dict[str, dict[str, Digests]]:
    """What a reader of both grade topics holds now, by pool and player."""
    topics = kafka.settings.topics
    official, provisional = _last_grades(kafka, topics.official), _last_grades(kafka, topics.provisional)
    pools: defaultdict[str, dict[str, Digests]] = defaultdict(dict)
    for key in official.keys() | provisional.keys():
        pool, _, player = key.decode(errors="replace").partition("/")
        if player:
            pools[pool][player] = (official.get(key, b""), provisional.get(key, b""))
    return pools


def differing(players: Iterable[Player], published: dict[str, Digests]) -> list[str]:
    stored = {one.id: (_digest(one.official_json), _digest(one.provisional_json)) for one in players}
    everyone = stored.keys() | published.keys()
    return sorted(one for one in everyone if stored.get(one, _NOTHING) != published.get(one, _NOTHING))


def _last_grades(kafka: KafkaCluster, topic: str) -> dict[bytes, bytes]:
    last: dict[bytes, tuple[int, bytes]] = {}
    for partition in kafka.partitions(topic):
        for key, value in _last_in(kafka, partition).items():
            # Once partitions have been added, a key's older records are in another one.
            last[key] = max(value, last.get(key, value))
    return {key: digest for key, (_, digest) in last.items()}


def _last_in(kafka: KafkaCluster, partition: TopicPartition) -> dict[bytes, tuple[int, bytes]]:
    """Each key's last version and digest."""
    last: dict[bytes, Message] = {}
    for fetched in kafka.read(partition, kafka.start(partition), kafka.end(partition)):
        last |= {message.key: message for message in fetched.messages if message.key}
    return {key: (_version(one.value, dict(one.headers)), _digest(one.value)) for key, one in last.items()}


def _version(grade: bytes | None, headers: dict[str, bytes | None]) -> int:
    version = _fields(grade).get("version") if grade else headers.get("version")
    return (
        int(version) if isinstance(version, int) or (isinstance(version, bytes) and version.isdigit()) else 0
    )


def _digest(grade: bytes | None) -> bytes:
    if not grade:
        return b""
    content = {name: value for name, value in _fields(grade).items() if name not in _DELIVERY}
    return hashlib.blake2b(msgspec.json.encode(content, order="sorted"), digest_size=12).digest()


def _fields(grade: bytes) -> dict[str, object]:
    """Whatever else was written to a grade topic reads as a grade with no fields, and so is replaced."""
    try:
        return msgspec.json.decode(grade, type=dict[str, object])
    except (msgspec.DecodeError, ValueError, RecursionError):
        return {}
