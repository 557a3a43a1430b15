"""Makes the topics that are missing. Those that exist are used as they are."""

from aiokafka import errors
from aiokafka.protocol.admin import CreateTopicsRequest

from gradewire.errors import KafkaAway
from gradewire.kafka.brokers import REQUEST_SECONDS, Backoff, Brokers
from gradewire.settings import Topics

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


async def ensure_topics(brokers: Brokers) -> dict[str, int]:
    """Each topic's number of partitions. Asks for no right to create unless one is missing."""
    topics = brokers.settings.topics
    found = await brokers.refresh(topics)
    if missing := [topic for topic in topics if topic not in found]:
        await _create(brokers, missing)
    backoff = Backoff()
    while len(found) < len(topics):
        if not await backoff.again():
            raise KafkaAway(f"Kafka at {brokers.settings.kafka} has not yet made {', '.join(missing)}")
        found = await brokers.refresh(topics)
    return found


async def _create(brokers: Brokers, missing: list[str]) -> None:
    settings = brokers.settings
    replicas = settings.replication or min(3, brokers.count)
    safety = {"min.insync.replicas": "2"} if replicas >= 3 else {}
    configs = topic_configs(settings.topics)
    wanted: list[tuple[object, ...]] = [
        (topic, partitions, replicas, [], list((configs[topic] | safety).items()))
        for topic in missing
        for partitions in [1 if topic == settings.topics.homes else settings.partitions]
    ]
    response = await brokers.send(
        brokers.controller, CreateTopicsRequest(wanted, REQUEST_SECONDS * 1000, False)
    )
    for topic, code, *_ in response.topic_errors:
        if code not in (0, errors.TopicAlreadyExistsError.errno):
            refusal = brokers.refusal(f"to make topic {topic}", code)
            raise KafkaAway(f"{refusal}: have an administrator make it, or check --replication")
