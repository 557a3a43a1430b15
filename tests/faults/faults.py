"""Each fault strikes a round, and gives the seconds that the service took to recover.

The clock starts when a worker or a server is lost for good, or else when what was broken works again.
"""

import shutil
import signal
import time
from functools import partial

from confluent_kafka.admin import NewPartitions

from gradewire.ops.local.process import LOOPBACK
from gradewire.settings import KINDS, Settings
from tests.support.rigged_worker import STEPS
from tests.support.service import made_up_games

KAFKA_REQUESTS = {"Produce": 0, "AddPartitionsToTxn": 24, "TxnOffsetCommit": 28, "EndTxn": 26}


def kill_at(step, round_):
    round_.rig(round_.dismiss(), "die", step)
    return round_.recovery()


def kill_during(work, step, round_):
    """All but one worker leave first, so that the rigged one has the pool with such work."""
    while len(round_.workers) > 1:
        round_.dismiss().stop()
    round_.rig(round_.dismiss(), "die", step, during=work)
    round_.hire()
    return round_.recovery()


def wipe_redis_during(work, round_):
    """Between a step's transaction and its write. The restore must reach the middle of the same work."""
    while len(round_.workers) > 1:
        round_.dismiss().stop()
    (worker,) = round_.workers
    round_.rig(worker, "freeze", "store", during=work)
    round_.stage.client().flushall()
    worker.send_signal(signal.SIGCONT)
    return round_.recovery()


def kill_at_default_settings(round_):
    worker = round_.hire(session_timeout=Settings().session_timeout)
    round_.settle()
    round_.workers.remove(worker)
    worker.kill()
    return round_.recovery()


def freeze_at(step, round_):
    worker = round_.chance.choice(round_.workers)
    round_.rig(worker, "freeze", step)
    seconds = round_.recovery()
    worker.send_signal(signal.SIGCONT)
    round_.recovery()
    return seconds


def join(round_):
    worker = round_.hire()
    round_.wait(lambda: "This worker has" in worker.log.read_text())
    seconds = round_.recovery()
    leave(round_)
    return seconds


def leave(round_):
    worker = round_.dismiss()
    worker.send_signal(signal.SIGTERM)
    round_.wait(lambda: "stopping" in worker.get("/readyz")[1] or not worker.running)
    seconds = round_.recovery()
    assert worker.wait_exit() == 0, worker.log_tail()
    return seconds


def say_why(round_, cause):
    """Every worker stays alive, and names what it is waiting for."""
    for worker in round_.workers:
        round_.wait(lambda worker=worker: cause in worker.get("/readyz")[1])
        assert worker.get("/healthz")[0] == 200


def restart_kafka(round_):
    (broker,) = round_.stage.brokers
    broker.kill()
    say_why(round_, "Kafka at")
    broker.start()
    return round_.recovery()


def lose_broker(round_):
    broker = round_.chance.choice(round_.stage.brokers)
    broker.kill()
    seconds = round_.recovery()
    broker.start()

    def is_in_sync():
        topics = round_.service.admin.list_topics(timeout=60).topics.values()
        return all(len(partition.isrs) == 3 for topic in topics for partition in topic.partitions.values())

    round_.wait(is_in_sync)
    return seconds


def add_partition(round_):
    kind = round_.chance.choice(KINDS)
    topic, count = round_.service.topics.input(kind), round_.traffic.partitions[kind] + 1
    round_.service.admin.create_partitions([NewPartitions(topic, count)])[topic].result()
    round_.traffic.use_partitions(kind, count)
    return round_.recovery()


def abort_input(round_):
    service = round_.service
    producer = service.producer(transactional_id=f"{service.settings.prefix}.ghost")
    producer.init_transactions()
    producer.begin_transaction()
    for home in round_.traffic.homes:
        service.send(made_up_games(5, ["ghost"]), home.kind, producer, partition=home.partition)
    time.sleep(round_.chance.random())
    producer.abort_transaction()
    return round_.recovery()


def restart_redis(round_):
    round_.stage.master().kill()
    say_why(round_, "Redis at")
    round_.stage.master().start()
    return round_.recovery()


def roll_redis_back(round_, meanwhile=lambda round_: None):
    redis = round_.stage.master()
    files, older = redis.folder / "appendonlydir", redis.folder / "older"
    redis.send_signal(signal.SIGSTOP)
    shutil.copytree(files, older)
    redis.send_signal(signal.SIGCONT)
    round_.traffic.burst()
    round_.recovery()
    meanwhile(round_)
    redis.kill()
    shutil.rmtree(files)
    older.rename(files)
    redis.start()
    return round_.recovery()


def outlive_tombstones(round_):
    """Delete rows that Redis has, and wait until compaction has removed their tombstones too."""
    service = round_.service
    topics = [service.topics.changelog(kind) for kind in KINDS]

    def keys_logged():
        return {one.key: one.value for topic in topics for one in service.read(topic)}

    rows = {key for key, value in round_.rows_at_snapshot.items() if value}

    def has_lost_a_tombstone():
        round_.traffic.burst()
        time.sleep(1)
        return rows - keys_logged().keys()

    service.compact_soon(*topics)
    round_.wait(has_lost_a_tombstone)
    for topic in topics:
        for name in "max.compaction.lag.ms", "delete.retention.ms", "min.compaction.lag.ms":
            service.set_topic(topic, name, "3600000")


def roll_redis_back_past_tombstones(round_):
    with round_.traffic.turn:
        round_.service.drain()
        topics = [round_.service.topics.changelog(kind) for kind in KINDS]
        round_.rows_at_snapshot = {
            one.key: one.value for topic in topics for one in round_.service.read(topic)
        }
    return roll_redis_back(round_, outlive_tombstones)


def expire_input(round_):
    """Redis is wiped too, so that nothing but the changelog has the pools."""
    round_.service.expire_input()
    return wipe_redis(round_)


def kill_restore(round_):
    worker = round_.dismiss()
    round_.order(worker, "die restore 2")
    seconds = wipe_redis(round_)
    while worker.running:  # It may have been given a partition with little to restore.
        seconds = wipe_redis(round_)
    return seconds


def lose_offsets(round_):
    while round_.workers:
        round_.dismiss().stop()
    round_.service.lose_offsets()
    round_.stage.client().flushall()
    round_.hire()
    return round_.recovery()


def wipe_redis(round_):
    round_.stage.client().flushall()
    return round_.recovery()


def wipe_idle_redis(round_):
    with round_.traffic.turn:
        round_.recovery()
        round_.service.drain()
        round_.stage.client().flushall()
        return round_.recovery(round_.service.ends())


def fill_redis(round_):
    client = round_.stage.client()
    client.config_set("maxmemory", 1)
    try:
        say_why(round_, "maxmemory")
    finally:
        client.config_set("maxmemory", 0)
    return round_.recovery()


def fail_over(number, round_):
    """The old master comes back: as a replica if it was killed, and still a master if it was frozen."""
    stage = round_.stage
    stage.wait_for_replica()
    old = stage.master()
    old.send_signal(number)
    seconds = round_.recovery()
    if number == signal.SIGKILL:
        old.config = [line for line in old.config if not line.startswith("replicaof")]
        old.config.append(f"replicaof {LOOPBACK} {stage.master().port}")
        old.start()
    else:
        old.send_signal(signal.SIGCONT)
    stage.wait_for_replica()
    return seconds


def cut(server, round_):
    with round_.stage.proxies[server].cut():
        time.sleep(round_.chance.choice([0.1, 1, 5]))
    return round_.recovery()


def silence(server, round_):
    round_.stage.proxies[server].silence()
    return round_.recovery()


def set_trap(request, round_, hold):
    if request == "EVAL":
        return round_.stage.proxies["Redis"].set_trap(
            lambda data: b"\r\ncursor\r\n" in data and b"EVAL" in data, hold
        )
    key = KAFKA_REQUESTS[request].to_bytes(2)
    return round_.stage.proxies["Kafka"].set_trap(lambda data: data[4:6] == key, hold)


def lose_reply(request, round_):
    round_.wait(set_trap(request, round_, hold=False).delivered.is_set)
    return round_.recovery()


def deliver_late(request, round_):
    """It reaches the server after its sender has given up on it and taken the partition over again."""
    trap = set_trap(request, round_, hold=True)
    round_.wait(trap.sprung.is_set)
    seconds = round_.recovery()
    trap.release.set()
    round_.wait(trap.delivered.is_set)
    return seconds


def each(name, fault, choices):
    """The table of figures has a row for each name, less what follows a colon."""
    return {f"{name}: {choice}": partial(fault, choice) for choice in choices}


ANYWHERE = {
    **each("Worker killed", kill_at, STEPS),
    **each("Worker frozen, then woken", freeze_at, ["publish", "commit", "store", "apply"]),
    **each("Worker killed in mid-correction", partial(kill_during, "correction"), ["commit", "store"]),
    **each("Worker killed in mid-seal", partial(kill_during, "seal"), ["commit", "store"]),
    "Redis wiped in mid-correction": partial(wipe_redis_during, "correction"),
    "Redis wiped in mid-seal": partial(wipe_redis_during, "seal"),
    "Worker killed, default settings": kill_at_default_settings,
    "Worker joins": join,
    "Worker leaves": leave,
    "Partition added": add_partition,
    "Input transaction aborted": abort_input,
    "Input expired, and Redis wiped": expire_input,
    "Worker killed in mid-restore": kill_restore,
    "Group's offsets lost, and Redis wiped": lose_offsets,
    "Redis wiped: busy": wipe_redis,
    "Redis wiped: idle": wipe_idle_redis,
}
PROXIED = {
    **ANYWHERE,
    "Kafka killed and restarted": restart_kafka,
    "Redis killed and restarted": restart_redis,
    "Redis rolled back": roll_redis_back,
    "Redis rolled back past expired tombstones": roll_redis_back_past_tombstones,
    "Redis out of memory": fill_redis,
    **each("Links cut", cut, ["Kafka", "Redis"]),
    **each("Links silent for good", silence, ["Kafka", "Redis"]),
    **each("Reply lost", lose_reply, [*KAFKA_REQUESTS, "EVAL"]),
    **each("Request delivered late", deliver_late, ["Produce", "TxnOffsetCommit", "EndTxn", "EVAL"]),
}
REPLICATED = {
    **ANYWHERE,
    **{f"One of three brokers lost: {turn}": lose_broker for turn in ("first", "second")},
    "Redis master killed, under Sentinel": partial(fail_over, signal.SIGKILL),
    "Redis master frozen, under Sentinel": partial(fail_over, signal.SIGSTOP),
}
