"""The pools that an engine keeps open between batches, within memory that a process's engines share."""

from math import inf
from threading import Lock
from weakref import WeakKeyDictionary

from gradewire.engine.processor import PoolProcessor

_BYTES_A_POOL = 20_000  # Not counting the pool's heads.


class Allowance:
    """The memory that a process's caches share.

    A small cache gets all that it uses, and the larger caches share the rest equally.
    """

    def __init__(self, size_bytes: float = inf) -> None:
        self._size_bytes = size_bytes
        self._used: WeakKeyDictionary[Cache, int] = WeakKeyDictionary()
        self._lock = Lock()

    def limit_for(self, cache: "Cache", used_bytes: int) -> float:
        with self._lock:
            self._used[cache] = used_bytes
            wants = sorted(self._used.values(), reverse=True)
        left = self._size_bytes
        while wants and wants[-1] * len(wants) <= left:
            left -= wants.pop()
        return left / len(wants) if wants else inf


class Cache:
    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self._pools: dict[str, PoolProcessor] = {}  # Least recently used first.
        self._used_bytes = 0

    def take(self, name: str) -> PoolProcessor | None:
        if processor := self._pools.pop(name, None):
            self._used_bytes -= _weight(processor)
        return processor

    def keep(self, name: str, processor: PoolProcessor) -> None:
        self._pools[name] = processor
        self._used_bytes += _weight(processor)

    def trim(self) -> None:
        """If the cache is over its limit, shrink it to 7/8 of the limit, least recently used pool first."""
        limit = self._allowance.limit_for(self, self._used_bytes)
        if self._used_bytes <= limit:
            return
        for name, processor in list(self._pools.items()):
            if (excess := self._used_bytes - limit * 7 / 8) <= 0:
                break
            players = processor.pool.players
            if excess >= len(players.heads) * players.head_bytes and not processor.has_progress_in_memory:
                self.take(name)
            else:
                self._used_bytes -= _weight(processor)
                players.evict(int(excess / players.head_bytes) + 1)
                self._used_bytes += _weight(processor)
        self._allowance.limit_for(self, self._used_bytes)


def _weight(processor: PoolProcessor) -> int:
    return _BYTES_A_POOL + len(processor.pool.players.heads) * processor.pool.players.head_bytes
