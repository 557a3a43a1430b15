import json
import uuid

import pytest
from confluent_kafka.admin import NewTopic

from tests.cli.running import Runner
from tests.support.service import Service, eventually


@pytest.fixture(scope="package")
def service(kafka, redis_url, tmp_path_factory):
    """One worker for the tests that each have a topic and a pool of their own."""
    prefix, folder = f"t{uuid.uuid4().hex[:10]}", tmp_path_factory.mktemp("relay")
    with Service(kafka.address, redis_url, prefix, folder, partitions=1) as service:
        service.start_worker()
        yield service


class SiteTopic:
    """A site's own topic, of one partition, and the mapping file for it."""

    def __init__(self, service, folder):
        self.service, self.name, self.mapping = service, f"site-{uuid.uuid4().hex[:8]}", folder / "map.toml"
        self.create()

    def create(self):
        self.service.admin.create_topics([NewTopic(self.name, 1)])[self.name].result()

    def write(self, *values, **record):
        """Write records to the topic. Bytes and tombstones are sent unchanged, and anything else as JSON."""
        producer = self.service.producer()
        for value in values:
            producer.produce(
                self.name, value if isinstance(value, bytes | None) else json.dumps(value), **record
            )
        assert producer.flush(60) == 0

    def dry_run(self, *flags, code=0):
        """The events, and the lines on standard error."""
        command = "relay", "--from", self.name, "--map", self.mapping, "--dry-run", *flags
        done = Runner(self.service.env())(*command, code=code)
        return list(map(json.loads, done.stdout.splitlines())), done.stderr.splitlines()

    def start_relay(self, *flags):
        command = "-m", "gradewire", "relay", "--from", self.name, "--map", self.mapping, *flags
        return self.service.start_worker(command, wait=False)

    def wait_for(self, relay, records):
        """Wait until a relay has processed this many records, and the worker has rated them."""

        def has_read_them():
            return relay.is_ready() and relay.metric("gradewire_relay_records_total") == records

        eventually(has_read_them, self.service.logs)
        self.service.drain()


@pytest.fixture
def topic(service, tmp_path):
    yield SiteTopic(service, tmp_path)
    for relay in service.workers[1:]:
        relay.kill()
