"""Names the settings of Kafka and Redis under which data could be lost."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal

import redis
from aiokafka import errors
from aiokafka.protocol.admin import DescribeConfigsRequest
from aiokafka.protocol.metadata import MetadataRequest
from msgspec import Struct

from gradewire.errors import KafkaAway
from gradewire.kafka.brokers import Brokers
from gradewire.kafka.producing import MESSAGE_BYTES
from gradewire.settings import Topics

Subject = Literal["retention", "replication", "size", "eviction", "persistence", "memory", "unchecked"]

_TOPIC_RESOURCE = 2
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
    """One entry for all the places that share a problem."""
    places = defaultdict(list)
    for place, own in findings.items():
        for finding in own:
            places[finding].append(place)
    return [Unsafe(subject, names, problem) for (subject, problem), names in sorted(places.items())]


async def check_kafka(brokers: Brokers) -> list[Unsafe]:
    topics = brokers.settings.topics
    request = MetadataRequest([*topics, *_KAFKAS_OWN], allow_auto_topic_creation=False)
    response = await brokers.send(brokers.controller, request)
    # Kafka's own topics come back empty for a user with no right to see them.
    layouts = {topic: partitions for _, topic, _, partitions in response.topics if partitions}
    configs = await read_configs(brokers)
    findings: dict[str, list[Finding]] = {}
    for topic, partitions in sorted(layouts.items()):
        replicas = min(len(partition[3]) for partition in partitions)
        lagging = any(len(partition[4]) < len(partition[3]) for partition in partitions)
        findings[topic] = list(check_replication(replicas, lagging, configs.get(topic, {})))
        if topic in configs:
            findings[topic] += _storage(topic, topics, configs[topic])
        elif topic in topics:
            findings[topic] += [("unchecked", "Kafka did not show the settings: that takes DescribeConfigs")]
    return grouped(findings)


async def read_configs(brokers: Brokers) -> dict[str, dict[str, str]]:
    """The settings of each topic that Kafka will show. Call `brokers.refresh` first."""
    request = DescribeConfigsRequest([(_TOPIC_RESOURCE, topic, None) for topic in brokers.settings.topics])
    try:
        response = await brokers.send(brokers.controller, request)
    except KafkaAway as error:
        if isinstance(error.__cause__, errors.IncompatibleBrokerVersion):
            return {}
        raise
    return {
        topic: {name: value for name, value, *_ in entries}
        for code, _, _, topic, entries in response.resources
        if not code
    }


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


def _storage(topic: str, topics: Topics, config: Mapping[str, str]) -> Iterator[Finding]:
    policy = config.get("cleanup.policy", "delete")
    holds_grades = topic in (topics.provisional, topics.official)
    if "compact" in policy and not holds_grades and topic != topics.homes:
        yield "retention", "compaction keeps only each key's last record: set cleanup.policy to delete"
    if "delete" in policy and topic != topics.rejected:
        remedy = "set cleanup.policy to compact" if holds_grades else "set it to -1"
        for limit in ("retention.ms", "retention.bytes"):
            if config.get(limit, "-1") != "-1":
                yield "retention", f"{limit} is {config[limit]}, so Kafka deletes old records: {remedy}"
    if "compact" in policy and holds_grades and int(config.get("min.compaction.lag.ms", 0)) < _HOUR_MS:
        yield "retention", "a reader that is behind can miss updates: set min.compaction.lag.ms to some days"
    if int(config.get("max.message.bytes", MESSAGE_BYTES)) < MESSAGE_BYTES:
        yield (
            "size",
            f"a batch that is too large would stall: set max.message.bytes to {MESSAGE_BYTES} or more",
        )


def check_redis(server: redis.Redis) -> list[Finding]:
    info: Any = server.info()
    findings: list[Finding] = []
    if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
        findings += [
            ("eviction", f"maxmemory-policy is {policy}, which workers refuse: set it to noeviction")
        ]
    if (most := info.get("maxmemory")) and info["used_memory"] > _FULL_SHARE * most:
        share = f"{info['used_memory'] / most:.0%}"
        findings += [("memory", f"{share} of maxmemory is used, and rating stops when it is full: raise it")]
    if not info.get("aof_enabled") and not _saves_snapshots(server):
        findings += [("persistence", "a restart would replay everything from Kafka: set appendonly to yes")]
    if "err" in (info.get("aof_last_write_status"), info.get("rdb_last_bgsave_status")):
        findings += [("persistence", "the last write to disk failed: see Redis's log")]
    return findings


def _saves_snapshots(server: redis.Redis) -> bool:
    with suppress(redis.ResponseError):  # Hosted servers refuse CONFIG.
        config: Any = server.config_get("save")
        return bool(config.get("save"))
    return False
