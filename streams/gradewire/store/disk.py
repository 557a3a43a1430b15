"""Has Redis rewrite its append-only file, which otherwise keeps every row that was ever erased or deleted."""

import logging
import time
from typing import Any

import redis

from gradewire.store.connection import Connection

log = logging.getLogger(__name__)

_PAUSE_FACTOR = 10  # Between two rewrites, wait this many times as long as the last one took.


class DiskCleaner:
    """Orders rewrites on the Redis server that holds `key`."""

    def __init__(self, connection: Connection, key: str) -> None:
        self._redis = connection
        self._key = key
        self._asked_at: float | None = None
        self._has_warned = False

    def rewrite(self) -> bool:
        """Order a rewrite of the append-only file. Returns False if the caller must try again later.

        Returns True if Redis accepted the order, or has no such file. A rewrite that is already running does
        not count, because it may have copied the erased rows.
        """
        with self._redis.node(self._key) as server:
            info: Any = server.info("persistence")
            if not info.get("aof_enabled"):
                return True
            pause = _PAUSE_FACTOR * info.get("aof_last_rewrite_time_sec", 0)
            if info.get("aof_rewrite_in_progress") or time.monotonic() - pause < (self._asked_at or -pause):
                return False
            try:
                server.bgrewriteaof()
            except redis.ResponseError as error:
                if "in progress" not in str(error) and not self._has_warned:
                    self._has_warned = True
                    log.warning(
                        "Erased players stay in Redis's append-only file: BGREWRITEAOF failed (%s)", error
                    )
                return False
        self._asked_at = time.monotonic()
        return True
