"""Each client sends games with its own partitioner and a compression, and reads the grades in a group."""

import asyncio
import json
import subprocess
import uuid
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from confluent_kafka import Consumer, Producer

from gradewire.ops.local.jars import kafka_jars
from tests.support.service import Service, eventually, made_up_games, plain_elo

pytestmark = pytest.mark.real_kafka


def java(servers, topics, pool, lines):
    command = [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-cp",
        kafka_jars() / "*",
        Path(__file__).with_name("Client.java"),
    ]
    command += [servers, topics.games, topics.provisional, pool, str(2 * len(lines))]
    run = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stderr
    return run.stdout.splitlines()


def librdkafka(servers, topics, pool, lines):
    producer = Producer({"bootstrap.servers": servers, "compression.type": "lz4", "enable.idempotence": True})
    for line in lines:
        producer.produce(topics.games, line, key=pool)
    assert producer.flush(60) == 0
    config = {"bootstrap.servers": servers, "group.id": uuid.uuid4().hex, "auto.offset.reset": "earliest"}
    values = []

    def has_all():
        values.extend(
            m.value() for m in consumer.consume(1000, 0.1) if m.key().startswith(f"{pool}/".encode())
        )
        return len(values) >= 2 * len(lines)

    with closing(Consumer(config)) as consumer:
        consumer.subscribe([topics.provisional])
        eventually(has_all, "the grades")
    return values


def aiokafka(servers, topics, pool, lines):
    async def exchange():
        async with AIOKafkaProducer(bootstrap_servers=servers, compression_type="snappy") as producer:
            await asyncio.gather(
                *[await producer.send(topics.games, line.encode(), pool.encode()) for line in lines]
            )
        reading = {
            "group_id": uuid.uuid4().hex,
            "auto_offset_reset": "earliest",
            "isolation_level": "read_committed",
        }
        async with AIOKafkaConsumer(topics.provisional, bootstrap_servers=servers, **reading) as consumer:
            values = []
            while len(values) < 2 * len(lines):
                if (record := await consumer.getone()).key.startswith(f"{pool}/".encode()):
                    values.append(record.value)
            return values

    return asyncio.run(asyncio.wait_for(exchange(), 120))


@pytest.fixture(scope="module")
def service(kafka, redis_url, tmp_path_factory):
    with Service(kafka.address, redis_url, uuid.uuid4().hex, tmp_path_factory.mktemp("clients")) as service:
        service.start_worker()
        yield service


@pytest.mark.parametrize(
    "client", [pytest.param(java, marks=pytest.mark.needs("javac")), librdkafka, aiokafka]
)
def test_a_client_feeds_the_service_and_reads_each_update(service, client):
    pool = client.__name__
    games = made_up_games(100, [pool])
    read = defaultdict(list)
    for value in client(service.settings.kafka, service.topics, pool, [json.dumps(game) for game in games]):
        grade = json.loads(value)
        read[f"{grade['pool']}/{grade['player']}"].append(grade["grade"])
    assert read == {key: pytest.approx(history) for key, history in plain_elo(games).items()}
