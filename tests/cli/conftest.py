import os
import uuid

import pytest

from tests.cli.running import Runner
from tests.support.service import Service


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("GRADEWIRE_") and "_TEST_" not in name]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def cli_service(kafka, redis_url, tmp_path_factory):
    prefix = f"t{uuid.uuid4().hex[:10]}"
    with Service(
        kafka.address, redis_url, prefix, tmp_path_factory.mktemp("cli"), session_timeout=30
    ) as service:
        service.start_worker()
        yield service


@pytest.fixture
def offline():
    """Runs commands that need no servers."""
    return Runner({})


@pytest.fixture
def live(cli_service):
    """Runs commands against a service."""
    return Runner(cli_service.env())


@pytest.fixture
def pool():
    return f"p{uuid.uuid4().hex[:8]}"
