"""One client interface for a single Redis, a Sentinel's master or a Cluster."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, cast
from urllib.parse import unquote, urlsplit

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode, RedisCluster
from redis.exceptions import RedisClusterException
from redis.retry import Retry
from redis.sentinel import Sentinel

from gradewire.errors import RedisAway
from gradewire.settings import Settings, split_address

Command = tuple[str | bytes | int | float, ...]

CONNECT_SECONDS = 2.0
HOSTED_ARGUMENTS = 3_999
"""The most arguments that ElastiCache Serverless allows in one command."""

_FIELDS_A_READ = 3_000

_pack_command = cast(Callable[[Command], bytes], hiredis.pack_command)


def pack(arguments: Sequence[bytes]) -> bytes:
    """Encode arguments in Redis's protocol. For large rows this is four times as fast as hiredis."""
    sized = chain.from_iterable(zip(map(len, arguments), arguments, strict=True))
    return b"$%d\r\n%b\r\n" * len(arguments) % tuple(sized)


class Connection:
    """A thread-safe Redis client. It connects on first use, and never retries a command."""

    def __init__(self, settings: Settings, timeout_seconds: float) -> None:
        self._settings = settings
        self._timeout_seconds = timeout_seconds
        self._lock = threading.Lock()
        self._client: redis.Redis | RedisCluster | None = None

    @contextmanager
    def node(self, key: str) -> Iterator[redis.Redis]:
        """Yield the server that holds a key. A Redis error inside the block is raised as `RedisAway`."""
        client = None
        try:
            client = self._connect()
            if isinstance(client, RedisCluster):
                yield client.get_redis_connection(client.get_node_from_key(key))
            else:
                yield client
        except (redis.RedisError, RedisClusterException) as error:
            if isinstance(client, RedisCluster):
                self._client = None  # The slot may have moved, so ask for the map again.
            elif client is not None and isinstance(error, redis.TimeoutError):
                # The idle connections are probably dead too, and each would take a whole timeout to show it.
                client.connection_pool.disconnect(inuse_connections=False)
            problem = "refused a command" if isinstance(error, redis.ResponseError) else "is away"
            raise RedisAway(f"Redis at {self._settings.redis_address} {problem}: {error}") from error

    def call(self, key: str, *command: str | bytes | int) -> Any:
        return self._exchange(key, _pack_command(command), 1)

    def call_packed(self, key: str, values: int, pieces: Sequence[bytes]) -> Any:
        """Run one command that `pack` has encoded in pieces. `values` counts the strings in all pieces."""
        return self._exchange(key, b"".join([b"*%d\r\n" % values, *pieces]), 1)

    def atomically(self, key: str, commands: Sequence[Command]) -> list[Any]:
        """Run commands in one MULTI transaction and one round trip. Their keys must share a hash tag."""
        if all(len(command) <= HOSTED_ARGUMENTS for command in commands):
            return self._transaction(key, commands)
        parts = list(map(_in_parts, commands))
        replies = iter(self._transaction(key, list(chain.from_iterable(parts))))
        return [
            next(replies) if len(some) == 1 else list(chain.from_iterable(islice(replies, len(some))))
            for some in parts
        ]

    def limits_arguments(self, key: str) -> bool:
        """Return whether the server refuses a command with over `HOSTED_ARGUMENTS` arguments."""
        try:
            self.call(key, "EXISTS", *[key] * (HOSTED_ARGUMENTS + 1))
        except RedisAway:
            self.call(key, "EXISTS", key)  # Raises if the server is simply away.
            return True
        return False

    def _transaction(self, key: str, commands: Sequence[Command]) -> list[Any]:
        packed = b"".join(map(_pack_command, [("MULTI",), *commands, ("EXEC",)]))
        replies: list[Any] = self._exchange(key, packed, len(commands) + 2)
        for reply in replies:
            if isinstance(reply, Exception):
                raise RedisAway(f"Redis at {self._settings.redis_address} refused a command: {reply}")
        return replies

    def memory(self) -> dict[str, dict[str, Any]]:
        """Return INFO MEMORY for each primary of a Cluster, by address, or for the single server."""
        with self.node("") as node:
            if not isinstance(cluster := self._client, RedisCluster):
                return {"redis": node.info("memory")}
            return {
                one.name: cluster.get_redis_connection(one).info("memory") for one in cluster.get_primaries()
            }

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def _exchange(self, key: str, packed: bytes, commands: int) -> Any:
        """Send packed commands, read all their replies, and return the last reply."""
        with self.node(key) as node:
            link = node.connection_pool.get_connection()
            try:
                link.send_packed_command([packed], check_health=False)
                return [link.read_response() for _ in range(commands)][-1]
            except BaseException:
                link.disconnect()  # Replies may be left unread.
                raise
            finally:
                node.connection_pool.release(link)

    def _connect(self) -> redis.Redis | RedisCluster:
        with self._lock:
            client = self._client = self._client or _new_client(self._settings, self._timeout_seconds)
        return client


def _in_parts(command: Command) -> list[Command]:
    """Split a long HMGET into several, whose replies can be joined. Other commands stay whole."""
    if command[0] != "HMGET":
        return [command]
    starts = range(2, len(command), _FIELDS_A_READ)
    return [(*command[:2], *command[start : start + _FIELDS_A_READ]) for start in starts]


def _new_client(settings: Settings, timeout_seconds: float) -> redis.Redis | RedisCluster:
    url = urlsplit(settings.redis)
    scheme, _, layout = url.scheme.partition("+")
    link: dict[str, Any] = {
        "protocol": 2,
        "socket_timeout": timeout_seconds,
        "socket_connect_timeout": CONNECT_SECONDS,
        "retry": Retry(NoBackoff(), 0),
        "max_connections": 10_000,
    }
    if scheme == "rediss":
        link |= {"ssl_ca_certs": settings.redis_ca, "ssl_check_hostname": True}
        link |= {"ssl_certfile": settings.redis_cert, "ssl_keyfile": settings.redis_key}
    if not layout:
        return redis.Redis.from_url(settings.redis, password=settings.redis_password, **link)

    link["ssl"] = scheme == "rediss"
    login: dict[str, Any] = {
        "username": unquote(url.username or "") or None,
        "password": unquote(url.password or "") or settings.redis_password,
    }
    port = 6379 if layout == "cluster" else 26379
    servers = [split_address(server, "--redis", port) for server in url.netloc.rpartition("@")[2].split(",")]
    if layout == "cluster":
        nodes = [ClusterNode(*server) for server in servers]
        return RedisCluster(startup_nodes=nodes, require_full_coverage=False, **link, **login)

    master, _, database = url.path.strip("/").partition("/")
    own = link | {"password": settings.redis_sentinel_password, "socket_timeout": CONNECT_SECONDS}
    sentinel = Sentinel(servers, sentinel_kwargs=own)
    client: redis.Redis = sentinel.master_for(master, db=int(database or 0), **link, **login)
    return client
