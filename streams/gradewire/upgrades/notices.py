"""Turns on compaction of the lists topic, which earlier releases created to keep every notice.

Erasing a player relies on compaction to remove the notices that named the player. But earlier releases keyed
a notice by its pool alone. Compaction would drop all of a pool's old notices except the last, and would keep
that one for ever. So a topic that holds old notices is not compacted: only the operator knows whether a
consumer still needs them.
"""

import logging
import time
from contextlib import suppress

from gradewire.errors import KafkaRefused
from gradewire.kafka.cluster import REQUEST_SECONDS, KafkaCluster
from gradewire.kafka.scanning import scan
from gradewire.kafka.topics import RETENTION_SETTINGS

log = logging.getLogger(__name__)


def upgrade_lists_topic(kafka: KafkaCluster) -> None:
    """Compact the topic if it holds no old notice, and otherwise log what the operator must do.

    Call this before `correct_topics`, which adds the compaction times. `gradewire status` reports a topic
    that the worker has no right to change.
    """
    topic = kafka.settings.topics.lists
    found = kafka.topic_settings([topic]).get(topic)
    if found is None or "compact" in found.values["cleanup.policy"]:
        return
    limits = [name for name in RETENTION_SETTINGS if found.values.get(name, "-1") != "-1"]
    if any(name in found.own for name in limits):  # The operator's retention removes old notices.
        return
    with suppress(KafkaRefused):
        if not _has_old_notices(kafka, topic):
            kafka.change_topic(topic, {"cleanup.policy": "compact"})
            log.warning("Topic %s now has cleanup.policy=compact", topic)
            return
        if limits:  # Otherwise `correct_topics` would replace the broker's default retention by compaction.
            _remove_retention(kafka, topic, limits)
        log.warning(
            "Topic %s holds list notices from an earlier release, which `erase` cannot remove. When no "
            "consumer needs them, delete them with kafka-delete-records.sh and restart a worker",
            topic,
        )


def _remove_retention(kafka: KafkaCluster, topic: str, limits: list[str]) -> None:
    """Set each limit to -1, and wait until Kafka shows the change, which takes a moment."""
    kafka.change_topic(topic, dict.fromkeys(limits, "-1"))
    deadline = time.monotonic() + REQUEST_SECONDS
    while time.monotonic() < deadline:
        if (found := kafka.topic_settings([topic]).get(topic)) and limits[0] in found.own:
            return
        time.sleep(0.02)


def _has_old_notices(kafka: KafkaCluster, topic: str) -> bool:
    """Return whether any partition starts with an old notice. Today's keys are `pool/until/edition`."""
    for partition in kafka.partitions(topic):
        first = next(scan(kafka, partition, kafka.start(partition)), None)
        if first and b"/" not in first.keys[0]:
            return True
    return False
