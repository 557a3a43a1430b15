import pytest
from redis import Redis as Client

from gradewire.ops.local.redis import Redis
from gradewire.settings import Home, Settings
from gradewire.store.connection import Connection
from gradewire.store.reader import Reader
from gradewire.store.writer import TableWriter


@pytest.fixture
def settings(tmp_path):
    with Redis(tmp_path) as server:
        yield Settings(redis=server.url)


@pytest.fixture
def client(settings):
    with Client.from_url(settings.redis) as client:
        yield client


@pytest.fixture
def reader(settings):
    with Reader(settings, patience_seconds=0.2) as reader:
        yield reader


@pytest.fixture
def take_over(settings):
    """Gives a new owner of the partition, and the cursor that it found."""
    connection = Connection(settings, 30)

    def take_over():
        writer = TableWriter(connection, settings.prefix, Home("games", 0))
        return writer, writer.take_over()

    yield take_over
    connection.close()
