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

_collections: list[asyncio.TimerHandle] = []  # The one that is due, if any.


def tuned_loop() -> asyncio.AbstractEventLoop:
    """Call it before any thread starts."""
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
    """A library can pass on the cancellation of a task of its own, which would end ours without a word."""
    try:
        yield
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise Surprise("a request to Kafka was cancelled") from None


def collect_soon() -> None:
    """The collector hardly runs by itself, so ask when cycles have been dropped. One pass serves many."""
    if not _collections:
        _collections.append(asyncio.get_running_loop().call_later(_COLLECT_SECONDS, _collect))


def _collect() -> None:
    _collections.clear()
    gc.collect()
