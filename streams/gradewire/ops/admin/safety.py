"""Names the settings of Kafka and Redis under which data could be lost."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import redis
from msgspec import Struct

from gradewire.kafka.cluster import MESSAGE_BYTES, KafkaCluster, TopicSettings
from gradewire.kafka.topics import ways_to_lose_records
from gradewire.settings import Topics
from gradewire.store.writer import evicts_any_key

Subject = Literal["retention", "replication", "size", "eviction", "persistence", "memory", "unchecked"]

_KAFKAS_OWN = ("__consumer_offsets", "__transaction_state")
_SAFE_REPLICAS = 3
_HOUR_MS = 3_600_000
_FULL_SHARE = 0.8


class Unsafe(Struct):
    subject: Subject
    places: list[str]  # Topics, or Redis servers.
    problem: str


Finding = tuple[Subject, str]


def grouped(findings: Mapping[str, list[Finding]]) -> list[Unsafe]:
    """Merge the findings into one entry for each problem, with all the places that have it."""
    places = defaultdict(list)
    for place, own in findings.items():
        for finding in own:
            places[finding].append(place)
    return [Unsafe(subject, names, problem) for (subject, problem), names in sorted(places.items())]


def check_kafka(kafka: KafkaCluster) -> list[Unsafe]:
    topics = kafka.settings.topics
    configs = kafka.topic_settings(topics)
    findings: dict[str, list[Finding]] = {}
    for topic in sorted([*topics, *_KAFKAS_OWN]):
        partitions = kafka.metadata(topic).topics[topic].partitions.values()
        if not partitions:  # Kafka's own topics come back empty for a user with no right to see them.
            continue
        replicas = min(len(partition.replicas) for partition in partitions)
        lagging = any(len(partition.isrs) < len(partition.replicas) for partition in partitions)
        findings[topic] = list(
            check_replication(replicas, lagging, configs[topic].values if topic in configs else {})
        )
        if topic in configs:
            findings[topic] += _storage(topic, topics, configs[topic])
        elif topic in topics:
            findings[topic] += [("unchecked", "Kafka did not show the settings: that takes DescribeConfigs")]
    return grouped(findings)


def check_replication(replicas: int, lagging: bool, config: Mapping[str, str]) -> Iterator[Finding]:
    if replicas == 1:
        yield (
            "replication",
            "there is one replica, so a lost disk loses the data: add replicas, or back it up",
        )
    elif replicas < _SAFE_REPLICAS:
        yield "replication", "there are two replicas, so a lost broker stops writes or risks them: use three"
    elif config.get("min.insync.replicas") == "1":
        yield "replication", "min.insync.replicas is 1, so a write can rest on one broker: set it to 2"
    if lagging:
        yield "replication", "some replicas are out of sync: check the brokers"
    if config.get("unclean.leader.election.enable") == "true":
        yield "replication", "unclean.leader.election.enable can drop acknowledged records: turn it off"


def _storage(topic: str, topics: Topics, found: TopicSettings) -> Iterator[Finding]:
    config = found.values
    yield from (("retention", str(loss)) for loss in ways_to_lose_records(topics, topic, found))
    holds_grades = topic in (topics.provisional, topics.official)
    is_compacted = "compact" in config.get("cleanup.policy", "")
    if holds_grades and is_compacted and int(config.get("min.compaction.lag.ms", 0)) < _HOUR_MS:
        yield "retention", "a reader that is behind can miss updates: set min.compaction.lag.ms to some days"
    if topic == topics.lists and not is_compacted and config.get("retention.ms") == "-1":
        yield (
            "retention",
            "erased players stay in old notices: delete those, and set cleanup.policy to compact",
        )
    if int(config.get("max.message.bytes", MESSAGE_BYTES)) < MESSAGE_BYTES:
        yield (
            "size",
            f"a batch that is too large would stall: set max.message.bytes to {MESSAGE_BYTES} or more",
        )


def check_redis(server: redis.Redis) -> list[Finding]:
    info: Any = server.info()
    findings: list[Finding] = []
    if evicts_any_key(policy := info.get("maxmemory_policy", "")):
        findings += [
            ("eviction", f"maxmemory-policy is {policy}, which workers refuse: set it to noeviction")
        ]
    if (most := info.get("maxmemory")) and info["used_memory"] > _FULL_SHARE * most:
        share = f"{info['used_memory'] / most:.0%}"
        findings += [("memory", f"{share} of maxmemory is used, and rating stops when it is full: raise it")]
    if not info.get("aof_enabled"):
        findings += _check_snapshots(server, has_saved=bool(info.get("rdb_saves")))
    if "err" in (info.get("aof_last_write_status"), info.get("rdb_last_bgsave_status")):
        findings += [("persistence", "the last write to disk failed: see Redis's log")]
    return findings


def _check_snapshots(server: redis.Redis, has_saved: bool) -> list[Finding]:
    try:
        config: Any = server.config_get("save")
    except redis.ResponseError:  # Hosted servers refuse CONFIG, as does the manual's ACL.
        unknown = "Redis has no append-only file, and does not show whether it takes snapshots"
        return [] if has_saved else [("unchecked", unknown)]
    unsaved = "a restart would restore everything from Kafka: set appendonly to yes"
    return [] if config.get("save") else [("persistence", unsaved)]
