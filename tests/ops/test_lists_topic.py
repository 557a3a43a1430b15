"""What a starting worker does to a lists topic that is not compacted."""

import pytest
from aiokafka import TopicPartition
from confluent_kafka.admin import NewTopic

from gradewire.kafka.cluster import KafkaCluster
from gradewire.kafka.topics import correct_topics, ensure_topics
from gradewire.upgrades import upgrade_lists_topic
from tests.support.service import eventually

pytestmark = pytest.mark.real_kafka

OLD_KEY, NEW_KEY = b"blitz", b"blitz/2026-01-01/1"
FOR_EVER = {"cleanup.policy": "delete", "retention.ms": "-1"}


@pytest.mark.parametrize(
    ("config", "key", "expected"),
    [
        (FOR_EVER, NEW_KEY, {"cleanup.policy": "compact", "max.compaction.lag.ms": "691200000"}),
        (FOR_EVER, OLD_KEY, FOR_EVER),
        ({}, OLD_KEY, FOR_EVER),
        ({"retention.ms": "86400000"}, NEW_KEY, {"cleanup.policy": "delete", "retention.ms": "86400000"}),
    ],
    ids=["no old notice", "an old notice", "the broker's retention", "the operator's retention"],
)
def test_the_topic_is_compacted_unless_it_has_old_notices_or_a_chosen_retention(
    service, caplog, config, key, expected
):
    topic = service.topics.lists
    service.admin.create_topics([NewTopic(topic, 2, config=config)])[topic].result()
    with KafkaCluster(service.settings) as kafka:
        ensure_topics(kafka)
        kafka.send({TopicPartition(topic, 1): [(key, b"{}", ())]})
        upgrade_lists_topic(kafka)
        eventually(lambda: expected.items() <= correct_topics(kafka)[topic].values.items(), service.logs)
    assert ("kafka-delete-records.sh" in caplog.text) == (key == OLD_KEY)
