"""Which workers are running. Each worker writes a heartbeat to Redis every second."""

from typing import NamedTuple

import msgspec

from gradewire.settings import Home
from gradewire.store.connection import Connection
from gradewire.store.keys import workers_key

GONE_SECONDS = 15
FORGOTTEN_SECONDS = 3_600

# A worker must still be seen when Redis is full, and its entry is small.
_ANNOUNCE = """#!lua flags=allow-oom
return redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
"""


class RestoreProgress(NamedTuple):
    """How far a worker has come in filling one partition's tables from Kafka."""

    home: Home
    cursor: int
    until: int


class Presence(msgspec.Struct):
    id: str
    version: str
    http: str
    partitions: list[Home]
    problems: list[str]  # Why the worker is not ready.
    seen_at: float  # Seconds since 1970, by Redis's clock.
    replays: list[RestoreProgress] = []


def announce(redis: Connection, prefix: str, presence: Presence) -> None:
    key = workers_key(prefix)
    presence.seen_at = _clock(redis, key)
    redis.call(key, "EVAL", _ANNOUNCE, 1, key, presence.id, msgspec.json.encode(presence))


def withdraw(redis: Connection, prefix: str, worker_id: str) -> None:
    """Remove this worker's entry, and the entries of workers that were killed long ago."""
    key = workers_key(prefix)
    cutoff = _clock(redis, key) - FORGOTTEN_SECONDS
    redis.call(key, "HDEL", key, worker_id, *(old.id for old in _all(redis, key) if old.seen_at < cutoff))


def read_presence(redis: Connection, prefix: str) -> list[Presence]:
    key = workers_key(prefix)
    cutoff = _clock(redis, key) - GONE_SECONDS
    return sorted((one for one in _all(redis, key) if one.seen_at >= cutoff), key=lambda one: one.id)


def _all(redis: Connection, key: str) -> list[Presence]:
    return [msgspec.json.decode(value, type=Presence) for value in redis.call(key, "HVALS", key)]


def _clock(redis: Connection, key: str) -> float:
    return float(redis.call(key, "TIME")[0])
