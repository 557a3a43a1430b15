"""A partition must never be left with no task, because a library cancelled one of its own."""

import asyncio

import pytest

from gradewire.errors import Surprise
from gradewire.worker.runtime import stray_cancellation_as_surprise


async def wait_for(future):
    with stray_cancellation_as_surprise():
        await future


async def test_only_a_tasks_own_cancellation_ends_it_quietly():
    theirs, unfinished = asyncio.Future(), asyncio.Future()
    surprised, cancelled = (asyncio.create_task(wait_for(one)) for one in (theirs, unfinished))
    await asyncio.sleep(0)
    theirs.cancel()
    cancelled.cancel()
    with pytest.raises(Surprise):
        await surprised
    assert cancelled.cancelled()
