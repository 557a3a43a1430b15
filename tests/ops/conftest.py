import pytest

from gradewire.ops.local.redis import Redis
from tests.support.service import Service


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path / "redis") as server:
        yield server


@pytest.fixture
def service(kafka, redis, prefix, tmp_path):
    """A service with its own Redis, and no worker yet."""
    with Service(kafka.address, redis.url, prefix, tmp_path, partitions=2) as service:
        yield service


@pytest.fixture
def second(kafka, redis, prefix, tmp_path_factory):
    """Another prefix on the same servers, to restore or copy to."""
    with Service(
        kafka.address, redis.url, f"{prefix}-2", tmp_path_factory.mktemp("new"), partitions=2
    ) as new:
        yield new
