"""Makes the topics that are missing. Those that exist are used as they are."""

import time
from collections.abc import Mapping

from confluent_kafka import Producer
from confluent_kafka.admin import ClusterMetadata, NewTopic

from gradewire.errors import KafkaAway, KafkaRefused
from gradewire.kafka.cluster import REQUEST_SECONDS, KafkaCluster
from gradewire.settings import Settings, Topics

_DAY_MS = 86_400_000
_KEEP_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
# A reader that is less than a week behind sees every update, not only each player's last.
_COMPACT = {
    "cleanup.policy": "compact",
    "min.compaction.lag.ms": str(7 * _DAY_MS),
    "delete.retention.ms": str(7 * _DAY_MS),
}


def topic_configs(topics: Topics) -> dict[str, dict[str, str]]:
    return {
        topics.games: _KEEP_FOR_EVER,
        topics.sessions: _KEEP_FOR_EVER,
        topics.provisional: _COMPACT,
        topics.official: _COMPACT,
        topics.lists: _KEEP_FOR_EVER,
        topics.rejected: {"cleanup.policy": "delete", "retention.ms": str(30 * _DAY_MS)},
        topics.homes: _KEEP_FOR_EVER,
    }


def ways_to_lose_records(topics: Topics, topic: str, config: Mapping[str, str]) -> list[str]:
    """The topic's settings under which Kafka drops records that must be kept, each with its remedy."""
    policy, problems = config.get("cleanup.policy", "delete"), []
    holds_grades = topic in (topics.provisional, topics.official)
    if "compact" in policy and not holds_grades and topic != topics.homes:
        problems.append("compaction keeps only each key's last record: set cleanup.policy to delete")
    if "delete" in policy and topic != topics.rejected:
        remedy = "set cleanup.policy to compact" if holds_grades else "set it to -1"
        for limit in ("retention.ms", "retention.bytes"):
            if config.get(limit, "-1") != "-1":
                problems.append(f"{limit} is {config[limit]}, so Kafka deletes old records: {remedy}")
    return problems


def ensure_topics(kafka: KafkaCluster) -> dict[str, int]:
    """Each topic's number of partitions. Asks for no right to create unless one is missing."""
    topics = kafka.settings.topics
    found = kafka.partition_counts(topics)
    missing = [topic for topic in topics if topic not in found]
    for topic in missing:
        _create(kafka, topic)
    deadline = time.monotonic() + REQUEST_SECONDS
    while missing and len(found := kafka.partition_counts(topics)) < len(topics):
        if time.monotonic() > deadline:
            raise KafkaAway(f"Kafka at {kafka.settings.kafka} has not yet made {', '.join(missing)}")
        time.sleep(0.02)
    return found


def replicated_topic(
    settings: Settings, cluster: ClusterMetadata, name: str, partitions: int, config: dict[str, str]
) -> NewTopic:
    """With three replicas or more, a write must reach two."""
    replicas = settings.replication or min(3, len(cluster.brokers))
    safety = {"min.insync.replicas": "2"} if replicas >= 3 else {}
    return NewTopic(name, partitions, replicas, config=config | safety)


def _create(kafka: KafkaCluster, topic: str) -> None:
    settings, cluster = kafka.settings, kafka.metadata(topic)
    if (cluster.cluster_id or "").startswith("mockCluster"):
        # librdkafka's mock broker makes a topic only when a producer asks about it.
        Producer({"bootstrap.servers": settings.kafka, "log_level": 0}).list_topics(topic, REQUEST_SECONDS)
        return
    config = topic_configs(settings.topics)[topic]
    partitions = 1 if topic == settings.topics.homes else settings.partitions
    try:
        kafka.create_topic(replicated_topic(settings, cluster, topic, partitions, config))
    except KafkaRefused as refusal:
        raise KafkaAway(f"{refusal}: have an administrator make it, or check --replication") from None
