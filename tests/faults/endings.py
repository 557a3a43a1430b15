"""Faults that no worker may go on from. Each ends a round, and gives what the workers must say."""

import signal

from confluent_kafka import OFFSET_END, TopicPartition
from confluent_kafka.admin import NewTopic

from tests.support.service import made_up_games


def make_topic_anew(round_):
    """With more records in each partition than the old one had."""
    service, topic = round_.service, round_.service.topics.games
    ends = {home.partition: end for home, end in service.ends().items() if home.kind == "games"}
    service.admin.delete_topics([topic])[topic].result()
    round_.wait(lambda: service.admin.create_topics([NewTopic(topic, len(ends))])[topic].exception() is None)
    for partition, end in ends.items():
        service.send(made_up_games(end + 10, ["anew"]), partition=partition)
    return "made anew"


def make_changelog_anew(round_):
    """While no worker is looking."""
    service, topic = round_.service, round_.service.topics.games_changelog
    count = len(service.partitions(topic))
    for worker in round_.workers:
        worker.send_signal(signal.SIGSTOP)
    service.admin.delete_topics([topic])[topic].result()
    round_.wait(lambda: service.admin.create_topics([NewTopic(topic, count)])[topic].exception() is None)
    service.send(made_up_games(10, ["steady-elo"], start=10**6))
    for worker in round_.workers:
        worker.send_signal(signal.SIGCONT)
    return "made anew"


def cut_topic_short(round_):
    """Of records that no worker has read."""
    service, topic = round_.service, round_.service.topics.games
    while round_.workers:
        round_.dismiss().stop()
    service.send(made_up_games(10, ["unread"]), partition=0)
    (cut,) = service.admin.delete_records([TopicPartition(topic, 0, OFFSET_END)]).values()
    cut.result()
    service.send(made_up_games(10, ["unread"], start=10), partition=0)
    round_.hire()
    return "but had been rated only up to"


def end(round_, ending):
    service = round_.service
    before = service.updates()
    reason = ending(round_)
    for worker in round_.workers:
        assert worker.wait_exit(120) == 1
        assert reason in worker.log_tail(1), worker.log_tail()
    assert service.updates() == before


ENDINGS = {
    "Input made anew (workers stop)": make_topic_anew,
    "Changelog made anew (workers stop)": make_changelog_anew,
    "Input cut short (workers stop)": cut_topic_short,
}
