"""How release 1 judged a record, wherever this release judges otherwise.

Redis can be wiped at any time, and the log is then read again from its start. Each record must get the
verdict that it first got, so records from before a partition's upgrade are read by these rules. They also
have their corrections finished at once, with no slices.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from gradewire.events.models import PoolEvent
from gradewire.events.times import is_number_since_1970

FORMAT = 1

TYPES = ("game", "session", "void", "pool", "player", "merge", "exclude", "publish", "tick", "resend")
SYSTEMS = (
    *("elo", "glicko2", "elo-season", "fide", "fide-2001", "ecf"),
    *("ngs", "ngs-ebu", "performance-grade"),
)

_NEW_SETTINGS = ("precision", "unequal_sides")
_NEW_FIELDS = ("monthly_lists", "day_first", "keep_days", "inactive_days", "sides")
_TIME_FIELDS = ("played_at", "event_start", "effective_at", "since", "until", "at")


def as_release_1_read(fields: Mapping[str, Any]) -> dict[str, Any]:
    """An event's fields, changed so that today's models judge them as release 1's did.

    It ignored the fields that it did not know, and a number was no more a time than any other wrong text.
    """
    known = {name: value for name, value in fields.items() if name not in _NEW_FIELDS}
    numbers = [name for name in _TIME_FIELDS if is_number_since_1970(fields.get(name))]
    return known | {name: _as_iso_text(fields[name]) for name in numbers}


def _as_iso_text(number: Any) -> str:
    """Some digits in quotes also spell a date and a time in ISO 8601, and were read so."""
    try:
        return datetime.fromisoformat(number).isoformat()
    except (TypeError, ValueError):
        return f"the number {number}"


def why_pool_event_was_refused(event: PoolEvent) -> str | None:
    system, settings = event.system, event.settings
    if system is not None and system not in SYSTEMS:
        return f"there is no system {system!r}; the systems are {', '.join(SYSTEMS)}"
    unknown = [name for name in settings or () if name in _NEW_SETTINGS]
    return f"the system has no setting {unknown[0]!r}" if unknown else None
