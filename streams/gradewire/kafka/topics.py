"""Creates the topics that are missing, and corrects any setting under which a topic would lose records."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from aiokafka import TopicPartition
from confluent_kafka import Producer
from confluent_kafka.admin import NewTopic

from gradewire.errors import Halt, KafkaAway, KafkaRefused
from gradewire.kafka.cluster import GROUP_OFFSETS, REQUEST_SECONDS, KafkaCluster, TopicSettings
from gradewire.settings import KINDS, Topics

log = logging.getLogger(__name__)

_HOUR_MS = 3_600_000
_DAY_MS = 24 * _HOUR_MS
KEEP_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
RETENTION_SETTINGS = ("retention.ms", "retention.bytes")
_ESSENTIAL = ("cleanup.policy", *RETENTION_SETTINGS)
_REPLICAS = 3

# A reader that is less than a week behind sees every update, not only each player's last.
_UPDATES = {
    "cleanup.policy": "compact",
    "min.compaction.lag.ms": str(7 * _DAY_MS),
    "max.compaction.lag.ms": str(8 * _DAY_MS),
    "delete.retention.ms": str(7 * _DAY_MS),
    "segment.ms": str(_DAY_MS),
}
# A Redis that is less than an hour behind can catch up. An older one may need a full restore.
_CHANGELOG = {
    "cleanup.policy": "compact",
    "min.compaction.lag.ms": str(_HOUR_MS),
    "max.compaction.lag.ms": str(_DAY_MS),
    "delete.retention.ms": str(_DAY_MS),
    "segment.bytes": str(256 << 20),
}


class Loss(NamedTuple):
    """A setting under which Kafka drops records that Gradewire or its readers need."""

    cause: str
    setting: str
    right_value: str
    stops_workers: bool = True

    def __str__(self) -> str:
        return f"{self.cause}: set {self.setting} to {self.right_value}"


def topic_configs(topics: Topics) -> dict[str, dict[str, str]]:
    return {
        topics.games: KEEP_FOR_EVER,
        topics.sessions: KEEP_FOR_EVER,
        topics.provisional: _UPDATES,
        topics.official: _UPDATES,
        topics.lists: _UPDATES,
        topics.rejected: {"cleanup.policy": "delete", "retention.ms": str(30 * _DAY_MS)},
        topics.homes: KEEP_FOR_EVER,
        topics.games_changelog: _CHANGELOG,
        topics.sessions_changelog: _CHANGELOG,
    }


def ways_to_lose_records(topics: Topics, topic: str, found: TopicSettings) -> list[Loss]:
    """Return each of a topic's settings that would make Kafka drop records that are needed.

    A retention on an input topic or on the lists topic is allowed if the operator set it on the topic, but
    not if it is only the broker's default.
    """
    policy, wanted = found.values.get("cleanup.policy", "delete"), topic_configs(topics)[topic]
    is_input = topic in (topics.games, topics.sessions)
    losses = []
    if "compact" in policy and (is_input or topic == topics.rejected):
        losses.append(Loss("compaction keeps only each key's last record", "cleanup.policy", "delete"))
    if "delete" in policy and topic != topics.rejected:
        for limit in RETENTION_SETTINGS:
            is_chosen = limit in found.own and (is_input or topic == topics.lists)
            if found.values.get(limit, "-1") != "-1" and not is_chosen:
                cause = f"{limit} is {found.values[limit]}, so Kafka deletes old records"
                setting = limit if limit in wanted else "cleanup.policy"
                losses.append(Loss(cause, setting, wanted[setting], stops_workers=not is_input))
    return losses


def correct_topics(kafka: KafkaCluster) -> dict[str, TopicSettings]:
    """Give each topic the settings that it lacks, where Kafka allows that. Returns the settings afterwards.

    A setting that an operator has given a topic is changed only if it loses records.
    """
    topics = kafka.settings.topics
    settings = kafka.topic_settings(topics)
    for topic, found in settings.items():
        wanted = topic_configs(topics)[topic]
        changes = {loss.setting: loss.right_value for loss in ways_to_lose_records(topics, topic, found)}
        # Without compaction, a changelog would keep erased rows for ever.
        if wanted is _CHANGELOG and "cleanup.policy" not in found.own:
            changes["cleanup.policy"] = "compact"
        is_compacted = changes.get("cleanup.policy", found.values.get("cleanup.policy")) == "compact"
        times = _compaction_times_lacking(wanted, found) if is_compacted else {}
        # Send two requests, because a hosted Kafka may refuse only the compaction times.
        for some in filter(None, (times, changes)):
            with suppress(KafkaRefused):
                kafka.change_topic(topic, some)
                now = settings[topic]
                settings[topic] = TopicSettings({**now.values, **some}, {*now.own, *some})
                log.warning("Topic %s now has %s", topic, ", ".join(map("=".join, some.items())))
    return settings


def check_topics_keep_records(kafka: KafkaCluster) -> None:
    """Raises `Halt` if a topic would lose records, and its settings cannot be corrected."""
    topics = kafka.settings.topics
    for topic, found in correct_topics(kafka).items():
        for loss in ways_to_lose_records(topics, topic, found):
            if loss.stops_workers:
                raise Halt(
                    f"topic {topic} would lose records, because {loss}, or give the worker AlterConfigs"
                )


def ensure_topics(kafka: KafkaCluster) -> dict[str, int]:
    """Create any missing topics, and return each topic's number of partitions.

    The right to create topics is needed only if a topic is missing.
    """
    settings, topics = kafka.settings, kafka.settings.topics
    found = kafka.partition_counts(topics)
    sizes = dict.fromkeys(topics, settings.partitions) | {topics.homes: 1}
    sizes |= {topics.changelog(kind): found.get(topics.input(kind), settings.partitions) for kind in KINDS}
    missing = [topic for topic in topics if topic not in found]
    for topic in missing:
        _create(kafka, topic, sizes[topic])
    deadline = time.monotonic() + REQUEST_SECONDS
    while missing and len(found := kafka.partition_counts(topics)) < len(topics):
        if time.monotonic() > deadline:
            raise KafkaAway(f"Kafka at {settings.kafka} has not yet made {', '.join(missing)}")
        time.sleep(0.02)
    return found


def ensure_partitions(kafka: KafkaCluster, topic: str, count: int) -> None:
    """Grow a changelog to `count` partitions, to match an input topic that an operator has grown."""
    deadline = time.monotonic() + REQUEST_SECONDS
    if len(kafka.partitions(topic)) >= count:
        return
    try:
        kafka.add_partitions(topic, count)
    except KafkaRefused as refusal:
        raise KafkaAway(f"{refusal}: have an administrator give it {count} partitions") from None
    while len(kafka.partitions(topic)) < count and time.monotonic() < deadline:
        time.sleep(0.02)


def create_topic(kafka: KafkaCluster, name: str, partitions: int, config: Mapping[str, str]) -> None:
    """Create a topic. With three replicas or more, `min.insync.replicas` is 2.

    A hosted Kafka may refuse some settings. The topic is then created with only its cleanup policy and
    retention, and each other setting is tried on its own.
    """
    replicas = kafka.settings.replication or min(_REPLICAS, _cluster_size(kafka, name))
    wanted = {**config, **({"min.insync.replicas": "2"} if replicas >= _REPLICAS else {})}
    essential = {setting: value for setting, value in wanted.items() if setting in _ESSENTIAL}
    try:
        kafka.create_topic(NewTopic(name, partitions, replicas, config=wanted))
    except KafkaRefused:
        kafka.create_topic(NewTopic(name, partitions, replicas, config=essential))
        refused = []
        for setting in sorted(wanted.keys() - essential.keys()):
            try:
                kafka.change_topic(name, {setting: wanted[setting]})
            except KafkaRefused:
                refused.append(setting)
        log.warning("Topic %s has Kafka's own %s, since Kafka refused ours", name, ", ".join(refused))


def _cluster_size(kafka: KafkaCluster, topic: str) -> int:
    """Return how many brokers the cluster is meant to have, even if some are down or still starting.

    A group has no coordinator until there are enough brokers for the replicas of Kafka's own offsets topic.
    So that topic's replica count is a lower bound.
    """
    with suppress(KafkaRefused):
        kafka.committed(TopicPartition(topic, 0))  # Raises `KafkaAway` while there is no coordinator.
    cluster = kafka.metadata(GROUP_OFFSETS)
    offsets = cluster.topics[GROUP_OFFSETS].partitions.values()  # Empty for a user who may not see them.
    return max([len(cluster.brokers), *(len(partition.replicas) for partition in offsets)])


def _compaction_times_lacking(wanted: Mapping[str, str], found: TopicSettings) -> dict[str, str]:
    """Return the wanted compaction times that have not been set on the topic."""
    lacking = {
        name: value for name, value in wanted.items() if name.endswith(".ms") and name not in found.own
    }
    lags = {**found.values, **lacking}
    if int(lags.get("min.compaction.lag.ms", 0)) > int(lags.get("max.compaction.lag.ms", 0)):
        return {}  # Kafka refuses a minimum lag above the maximum, and the operator has set one of the two.
    return {name: value for name, value in lacking.items() if name not in RETENTION_SETTINGS}


def _create(kafka: KafkaCluster, topic: str, partitions: int) -> None:
    settings = kafka.settings
    if kafka.is_mock():  # The mock broker creates a topic only when a producer asks about it.
        Producer({"bootstrap.servers": settings.kafka, "log_level": 0}).list_topics(topic, REQUEST_SECONDS)
        return
    config = topic_configs(settings.topics)[topic]
    try:
        create_topic(kafka, topic, partitions, config)
    except KafkaRefused as refusal:
        raise KafkaAway(f"{refusal}: have an administrator make it, or check --replication") from None
