"""Has Redis rewrite its append-only file, which otherwise keeps every row that was ever erased or deleted."""

import logging
import time
from typing import Any

import redis

from gradewire.store.connection import Connection

log = logging.getLogger(__name__)

_PAUSE_FOR_A_SECOND_OF_REWRITING = 10


class DiskCleaner:
    """For the server that holds one key."""

    def __init__(self, connection: Connection, key: str) -> None:
        self._redis = connection
        self._key = key
        self._asked_at: float | None = None
        self._has_warned = False

    def rewrite(self) -> bool:
        """Whether a rewrite that begins after now has been ordered, or none is needed. If not, ask again."""
        with self._redis.node(self._key) as server:
            info: Any = server.info("persistence")
            if not info.get("aof_enabled"):
                return True
            pause = _PAUSE_FOR_A_SECOND_OF_REWRITING * info.get("aof_last_rewrite_time_sec", 0)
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
