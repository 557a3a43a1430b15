"""A relay whose group Kafka has forgotten, and one whose topic is made anew."""

import pytest
from confluent_kafka import TopicPartition

from tests.support.service import eventually

pytestmark = pytest.mark.real_kafka

MAPPING = """
[[event]]
pool = "pool"
player_a = "'ann'"
player_b = "'bob'"
score = 1
"""


def done(futures):
    return [future.result() for future in futures.values()]


def test_a_relay_goes_on_without_its_groups_offsets_and_stops_at_a_gap(topic, service, prefix):
    game, group = {"pool": prefix}, f"{service.settings.prefix}.relay.{topic.name}"
    topic.mapping.write_text(MAPPING)

    def stop_for_a_week(relay, retained_from):
        relay.stop()
        eventually(
            lambda: not done(service.admin.describe_consumer_groups([group]))[0].members, "it to leave"
        )
        done(service.admin.delete_consumer_groups([group]))
        topic.write(game, game)
        done(service.admin.delete_records([TopicPartition(topic.name, 0, retained_from)]))

    topic.write(game, game, game)
    # Records that were deleted before the first start are not a gap.
    done(service.admin.delete_records([TopicPartition(topic.name, 0, 1)]))
    topic.wait_for(first := topic.start_relay(), 2)
    stop_for_a_week(first, retained_from=2)
    topic.wait_for(second := topic.start_relay(), 2)
    assert service.view(prefix).player("ann").current.played == 4

    stop_for_a_week(second, retained_from=6)
    third = topic.start_relay()
    assert third.wait_exit() == 1
    assert "records were deleted before they were relayed" in third.log.read_text()
    assert service.view(prefix).player("ann").current.played == 4


def test_default_ids_do_not_repeat_in_a_topic_that_is_made_anew(topic, service, prefix):
    game = {"pool": prefix}
    topic.mapping.write_text(MAPPING)
    topic.write(game, game)
    topic.wait_for(first := topic.start_relay(), 2)
    assert service.view(prefix).result_status(f"{topic.name}-0-1").status == "rated"
    done(service.admin.delete_topics([topic.name]))
    eventually(lambda: topic.name not in service.admin.list_topics(timeout=30).topics, "the deletion")
    topic.create()
    topic.write(game, game, game)
    assert first.wait_exit() == 1
    assert "was made anew: start the relay again" in first.log.read_text()

    topic.wait_for(topic.start_relay(), 3)
    assert service.view(prefix).player("ann").current.played == 5
    statuses = [service.view(prefix).result_status(event["id"]) for event in topic.dry_run()[0]]
    assert [(one.status, one.refusal) for one in statuses] == [("rated", None)] * 3
