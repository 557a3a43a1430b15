"""Finds when a player last played, and when `inactive_days` takes the player off the leaderboards."""

from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead
from gradewire.engine.state.timeline_pages import page_numbers
from gradewire.events.times import DAY, midnight


def last_played(pool: PoolState, head: AnyHead, before: bytes | None = None) -> int | None:
    """Return the time of a subject's latest final result, rated or not. `before` is a key to stop at."""
    if before is None and head.last and keys.is_result(head.last):
        return keys.unpack(head.last)[0]
    pages = pool.timelines.pages
    newest = len(page_numbers(head)) if before is None else pages.slots_of_keys([(head, before)])[0]
    for slot in range(newest, -1, -1):
        for key in reversed(list(keys.split(pages.get(head, slot).keys))):
            if keys.is_result(key) and (before is None or key < before):
                return keys.unpack(key)[0]
    return head.last_sealed_result


def inactive_from(pool: PoolState, head: AnyHead) -> int | None:
    """Return the time from which a player is inactive, or None if they never become inactive.

    The `inactive_days` count from the player's latest result, or from the pool's first result if the player
    has none. The time is rounded up to a midnight, because the agenda has one entry for each day.
    """
    if not pool.config.inactive_days:
        return None
    played = last_played(pool, head)
    since = pool.meta.earliest if played is None else played
    return None if since is None else midnight(since + DAY - 1) + pool.config.inactive_days * DAY
