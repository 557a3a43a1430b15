"""Reads the grade topics, to find the players whose published grades differ from those in the tables."""

from collections import defaultdict
from collections.abc import Container

import msgspec
from confluent_kafka import Message

from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.scanning import scan

Grades = tuple[bytes | None, bytes | None]
"""A player's official grade and their provisional one, as JSON."""

NO_GRADES: Grades = None, None

_DELIVERY_FIELDS = ("version", "previous", "cause")


def read_published(kafka: KafkaCluster, pools: Container[str]) -> defaultdict[str, dict[str, Grades]]:
    """Return the latest published grades of these pools, by pool and then by player."""
    topics = kafka.settings.topics
    official, provisional = (_last_grades(kafka, one, pools) for one in (topics.official, topics.provisional))
    published: defaultdict[str, dict[str, Grades]] = defaultdict(dict)
    for key in official.keys() | provisional.keys():
        pool, _, player = key.decode(errors="replace").partition("/")
        if player and any(grades := (official.get(key), provisional.get(key))):
            published[pool][player] = grades
    return published


def say_the_same(some: Grades, others: Grades) -> bool:
    """Return whether two pairs of grades are equal apart from `version`, `previous` and `cause`."""
    return some == others or list(map(_content, some)) == list(map(_content, others))


def _last_grades(kafka: KafkaCluster, topic: str, pools: Container[str]) -> dict[bytes, bytes | None]:
    last: dict[bytes, tuple[int, bytes | None]] = {}
    for partition in kafka.partitions(topic):
        found: dict[bytes, tuple[int, bytes | None]] = {}
        for scanned in scan(kafka, partition, kafka.start(partition)):
            for key, message in dict(zip(scanned.keys, scanned.messages, strict=True)).items():
                if key.partition(b"/")[0].decode(errors="replace") in pools:
                    found[key] = _version(message), message.value()
        # Once partitions have been added, a key's older records are in another partition.
        last |= {key: one for key, one in found.items() if key not in last or one[0] > last[key][0]}
    return {key: grade for key, (_, grade) in last.items()}


class _Versioned(msgspec.Struct, gc=False):
    version: int


def _version(message: Message) -> int:
    try:
        if grade := message.value():
            return msgspec.json.decode(grade, type=_Versioned).version
        return int(dict(message.headers() or ()).get("version") or 0)
    except (ValueError, RecursionError):
        return 0


def _content(grade: bytes | None) -> dict[str, object] | None:
    """Return a grade's fields without the delivery fields.

    A value that is not a JSON object gives no fields, so it differs from every grade and gets replaced.
    """
    try:
        fields = msgspec.json.decode(grade, type=dict[str, object]) if grade else None
    except (ValueError, RecursionError):
        return {}
    return fields and {name: value for name, value in fields.items() if name not in _DELIVERY_FIELDS}
