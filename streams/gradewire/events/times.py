"""Times. Inside Gradewire a time is a whole number of microseconds since 1970, UTC."""

from datetime import UTC, datetime, timedelta
from typing import cast

SECOND = 1_000_000
DAY = 86_400 * SECOND

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ZONELESS_EPOCH = _EPOCH.replace(tzinfo=None)
_MICROSECOND = timedelta(microseconds=1)
_from_iso = datetime.fromisoformat
_LEAST_MILLISECONDS = 10**11  # As seconds, this would be in the year 5138.
_LEAST_MICROSECONDS = 10**14  # As milliseconds, likewise.
_DIGITS_SINCE_1970 = (9, 10, 13, 15, 16)

# Rules look some years back and ahead, and must stay inside what `datetime` can hold.
EARLIEST = (datetime(1000, 1, 1, tzinfo=UTC) - _EPOCH) // _MICROSECOND
LATEST = (datetime(3000, 1, 1, tzinfo=UTC) - _EPOCH) // _MICROSECOND


def to_micros(moment: datetime) -> int:
    """Convert a datetime to microseconds. A time with no zone is taken as UTC."""
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return (moment - _EPOCH) // _MICROSECOND


def to_datetime(micros: int) -> datetime:
    return _EPOCH + _MICROSECOND * micros


def parse_time(value: object) -> int:
    """Read an ISO 8601 date or time, or a number since 1970. A bare date is midnight UTC."""
    if (type(value) is not str or value.isdecimal()) and is_number_since_1970(value):
        return _from_number(int(value) if isinstance(value, str) else cast(float, value))
    try:
        moment = _from_iso(value if type(value) is str else value.isoformat())  # type: ignore[attr-defined]
    except (AttributeError, ValueError):
        raise ValueError("write an ISO 8601 date or time, such as 2026-01-05T19:00:00Z") from None
    since = moment - (_EPOCH if moment.tzinfo else _ZONELESS_EPOCH)
    micros = (since.days * 86_400 + since.seconds) * SECOND + since.microseconds
    if not EARLIEST <= micros < LATEST:
        raise ValueError("the year must be from 1000 to 2999")
    return micros


def is_number_since_1970(value: object) -> bool:
    """Return whether a value is a Unix timestamp.

    A string of digits counts too, as in a flag or a URL, unless it could be a date such as 20260105.
    """
    if type(value) is str:
        return value.isdecimal() and len(value) in _DIGITS_SINCE_1970
    return type(value) in (int, float)


def _from_number(number: float) -> int:
    unit = SECOND if number < _LEAST_MILLISECONDS else 1_000 if number < _LEAST_MICROSECONDS else 1
    if not EARLIEST <= number * unit < LATEST:
        raise ValueError(
            "give seconds, milliseconds or microseconds since 1970, for a year from 1000 to 2999"
        )
    return int(number) * unit + round((number - int(number)) * unit)


def format_time(micros: int) -> str:
    return to_datetime(micros).isoformat().replace("+00:00", "Z")


def format_date(micros: int) -> str:
    """Format a time as a bare date if it is midnight, and otherwise in full."""
    return format_time(micros).removesuffix("T00:00:00Z")


def midnight(micros: int) -> int:
    return micros - micros % DAY


def month_of(micros: int) -> int:
    """Return the month of a time, counted from January of the year 0."""
    moment = to_datetime(micros)
    return moment.year * 12 + moment.month - 1


def month_start(month: int) -> int:
    return to_micros(datetime(month // 12, month % 12 + 1, 1, tzinfo=UTC))
