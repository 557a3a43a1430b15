"""The clubs of a pool's players. No index has them, so they are gathered from the leaderboard."""

import time
from weakref import WeakKeyDictionary

from gradewire.queries import limits
from gradewire.queries.pool import VisiblePool
from gradewire.store.reader import PoolTables

_FEW_PLAYERS = 300  # Up to this many are read afresh each time.
_KEPT_SECONDS = 60

_kept: WeakKeyDictionary[PoolTables, dict[bool, tuple[float, list[str]]]] = WeakKeyDictionary()


def clubs_of(pool: VisiblePool) -> list[str]:
    """The clubs of the leading players that the viewer may see, sorted, with one spelling of each."""
    kept = _kept.setdefault(pool.snapshot.tables, {})
    until, clubs = kept.get(pool.privacy.sees_all, (0.0, []))
    if time.monotonic() >= until:
        players = pool.ranking.leaders(limits.CLUB_ROWS).items
        spellings = {club.casefold(): club for one in reversed(players) if (club := one.profile.club)}
        clubs = [spellings[key] for key in sorted(spellings)]
        if len(players) > _FEW_PLAYERS:
            kept[pool.privacy.sees_all] = time.monotonic() + _KEPT_SECONDS, clubs
    return clubs
