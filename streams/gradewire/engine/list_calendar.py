"""When a pool publishes lists by itself."""

from dataclasses import replace

from gradewire.engine.state.pool import PoolState
from gradewire.systems.calendar import Calendar

_GRACE_DAYS = 7  # For the month's last results to come in.
_MONTHLY = Calendar(months=1, grace_days=_GRACE_DAYS)


def list_calendar(pool: PoolState) -> Calendar | None:
    """Return the calendar by which the pool publishes lists, or None if it has none.

    The system's own calendar is used if `auto_publish` is on. Otherwise `monthly_lists` asks for one.

    In a system with periods, a list ends a period. There `monthly_lists` follows the periods, not the months.
    """
    own = pool.rulebook.base.calendar
    if own and own.grace_days is not None:
        return own
    if not pool.config.monthly_lists:
        return None
    return replace(own, grace_days=_GRACE_DAYS) if own else _MONTHLY
