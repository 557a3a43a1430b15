import pytest

from gradewire.ops.local.redis import Redis
from tests.ops.conftest import second  # noqa: F401
from tests.support.service import Service


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path / "redis", durable=True) as server:
        yield server


@pytest.fixture
def service(kafka, redis, prefix, tmp_path):
    """With a Redis of its own, and no worker yet."""
    with Service(kafka.address, redis.url, prefix, tmp_path, partitions=2) as service:
        yield service
        assert "Traceback" not in "".join(worker.log.read_text() for worker in service.workers)
