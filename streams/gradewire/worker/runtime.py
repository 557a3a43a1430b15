"""Sets the interpreter up for a worker's load."""

import asyncio
import ctypes
import gc
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from gradewire.errors import Surprise

_M_ARENA_MAX = -8
_COLLECT_SECONDS = 1.0

_collections: list[asyncio.TimerHandle] = []  # The collection that is scheduled, if any.


def tuned_loop() -> asyncio.AbstractEventLoop:
    """Tune the interpreter, and return a new event loop. Call this before any thread starts."""
    # A batch makes many objects and no cycles, and the loop must not wait 5 ms for the engine's thread.
    gc.freeze()
    gc.set_threshold(200_000, 50, 1_000)
    sys.setswitchinterval(0.001)
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each thread keeps a heap of its own, as large as the largest batch that it has held.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


@contextmanager
def stray_cancellation_as_surprise() -> Iterator[None]:
    """Raise `Surprise` if a library leaks its own task's cancellation, which would silently end our task."""
    try:
        yield
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise Surprise("a request to Kafka was cancelled") from None


def collect_soon() -> None:
    """Schedule a garbage collection, for a caller that has dropped reference cycles.

    The thresholds are so high that the collector rarely runs by itself. Calls within a second share one
    collection.
    """
    if not _collections:
        _collections.append(asyncio.get_running_loop().call_later(_COLLECT_SECONDS, _collect))


def _collect() -> None:
    _collections.clear()
    gc.collect()
