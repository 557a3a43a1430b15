import uuid
from dataclasses import replace

import pytest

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


@pytest.fixture
def pool(new_pool):
    return new_pool()
