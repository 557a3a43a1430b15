import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from gradewire.kafka.tokens import TokenTopic
from gradewire.rights import Rights
from tests.api.served import TOKEN, Pool, served
from tests.support.service import Service


@pytest.fixture(scope="package")
def service(kafka, redis_url, tmp_path_factory):
    """One worker for all of the API's tests, which each use pools of their own."""
    prefix, folder = f"t{uuid.uuid4().hex[:10]}", tmp_path_factory.mktemp("api")
    with Service(kafka.address, redis_url, prefix, folder, partitions=2) as service:
        service.start_worker()
        yield service


@pytest.fixture(scope="package")
def settings(service):
    return replace(service.settings, token=TOKEN)


@pytest.fixture(scope="package")
def api(settings):
    with served(settings) as client:
        yield client


@pytest.fixture(scope="package")
def new_pool(service, api):
    producer = service.producer()
    return lambda: Pool(service, api, producer)


@pytest.fixture(scope="package")
def tokens(settings):
    with TokenTopic(settings) as topic:
        yield topic


@pytest.fixture
def new_token(tokens):
    """Makes a token with a role in some pools, and gives its secret."""

    def add(role, *pools, name=None):
        rights = Rights(name or uuid.uuid4().hex[:8], role, tuple(pool.name for pool in pools))
        with ThreadPoolExecutor() as threads:  # An async test, or Playwright, has a loop running in this one.
            return threads.submit(tokens.add, rights).result()

    return add


@pytest.fixture
def pool(new_pool):
    return new_pool()
