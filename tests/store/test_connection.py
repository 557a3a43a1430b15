from contextlib import closing

import pytest

from gradewire.errors import RedisAway
from gradewire.settings import Settings
from gradewire.store.connection import Connection
from tests.faults.proxy import Proxy


def test_one_timeout_drops_every_idle_connection(settings):
    with (
        Proxy(settings.redis.removesuffix("/0")) as proxy,
        closing(Connection(Settings(redis=f"redis://{proxy.address}"), 1)) as redis,
    ):
        with redis.node("key") as node:
            for link in [node.connection_pool.get_connection() for _ in range(3)]:
                node.connection_pool.release(link)
        proxy.silence()
        with pytest.raises(RedisAway, match="Timeout"):
            redis.call("key", "PING")
        with redis.node("key") as node:
            node.connection_pool.get_connection()  # Holds the one that timed out, as another thread might.
        assert redis.call("key", "PING") == b"PONG"
