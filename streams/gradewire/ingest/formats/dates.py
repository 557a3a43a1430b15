"""Parses dates and times, in the spellings that people and programs use, into ISO 8601."""

import re
from datetime import UTC, date, datetime, time, timedelta

from gradewire.ingest.formats.items import MissingOptionError
from gradewire.ingest.formats.players import number_of, without_accents
from gradewire.ingest.formats.values import is_blank

_MONTH_NAMES = (
    "jan ene gen",
    "feb fev",
    "mar mrz maa mrt",
    "apr avr abr",
    "may mai mei mag maj",
    "jun juin giu",
    "jul juil lug",
    "aug aou ago",
    "sep set",
    "oct okt ott out",
    "nov",
    "dec dez dic des",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_CLOCK = re.compile(
    r"(?:T|\b)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s*(?:([ap])\.?m\.?)?"
    r"\s*(?:Z|UTC|GMT)?\s*([+-]\d\d(?::?\d\d)?)?(?=\s|$)",
    re.IGNORECASE | re.ASCII,
)
_HOUR = re.compile(r"(\d{1,2})(?:[.h](\d\d))?\s*([ap]m)?|(\d\d)(\d\d)", re.IGNORECASE | re.ASCII)
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th|er)\b|\b(of|de|at)\b")
_is_timestamp = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:Z|\+00:00)?", re.ASCII).fullmatch
CANONICAL_TIME_CHARS = 20
is_canonical_time = re.compile(
    r"[12]\d{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])T(?!00:00:00)(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\dZ",
    re.ASCII,
).fullmatch
"""Matches most timestamps that `parse_date` would return unchanged, and nothing else."""
_is_unknown = re.compile(r"[-?./ 0]*|(?:\d{0,3}\?+|0000)(?:[-./][\d?]+)*").fullmatch
_SPREADSHEET_EPOCH = datetime.fromisoformat("1899-12-30")
_UNIX_EPOCH = datetime.fromisoformat("1970-01-01")
_SINCE_1970 = re.compile(r"\d{9,13}(\.\d+)?|\d\.\d+[eE]\+?(09|9|1[0-2])")  # Seconds or milliseconds.
_MIDNIGHT = "T00:00:00Z"
_LAST_SHORT_YEAR = 68  # As POSIX has it: 68 is 2068, and 69 is 1969.


class AmbiguousDateError(MissingOptionError):
    def __init__(self, text: str) -> None:
        super().__init__(f"{text!r} could be day first or month first", "day_first")


def parse_date(text: str, day_first: bool | None = None) -> str | None:
    """Return the date in ISO 8601, with its time in UTC if it has one.

    Returns None for a blank or an unknown year. Raises ValueError for text that is not a date.
    """
    try:
        if _is_timestamp(text):  # A fast path, since a long file has a different timestamp in every row.
            datetime.fromisoformat(text)
            return f"{text[:10]}T{text[11:19]}Z".removesuffix(_MIDNIGHT)
        text = text.strip()
        return None if _is_unknown(text) else _canonical(_moment(text, day_first))
    except AmbiguousDateError:
        raise
    except (ValueError, OverflowError):
        raise ValueError(f"{text[:60]!r} is not a date: write it like 2026-01-31") from None


def shows_day_first(text: str) -> bool | None:
    """Return True or False if the date is valid only day first or only month first. Otherwise None."""
    readings = []
    for day_first in (True, False):
        try:
            parse_date(text, day_first)
        except ValueError:
            continue
        readings.append(day_first)
    return readings[0] if len(readings) == 1 else None


def with_time(day: str | None, clock: str) -> str | None:
    """Add a time of day from another field to a date. Text that is not a time, like "evening", is ignored."""
    clock = clock.strip()
    if match := _HOUR.fullmatch(clock):
        clock = f"{match[1] or match[4]}:{match[2] or match[5] or '00'}{match[3] or ''}"
    if day is None or not (match := _CLOCK.search(clock)):
        return day
    try:
        return _canonical(datetime.combine(date.fromisoformat(day[:10]), _time(match)))
    except (ValueError, OverflowError):
        return day


def year_of(text: str) -> int | None:
    """Return the year in a date of birth, even if the month and the day are unknown."""
    match = re.search(r"(?<!\d)(1[6-9]\d\d|20\d\d)(?:\d{4})?(?!\d)", text, re.ASCII)
    return int(match[1]) if match else None


def parse_born(text: str) -> int | None:
    """Return the year of birth from a cell that holds a year or a date."""
    if is_blank(text) or not text.strip(" 0"):
        return None
    if year := year_of(text) or year_of(number_of(text) or ""):
        return year
    if (day := parse_date(text, shows_day_first(text) is not False)) is None:
        return None
    year = int(day[:4])
    return year - 100 if year > datetime.now(UTC).year else year


def _canonical(moment: datetime) -> str:
    """Format a time in its one canonical spelling. Ids are derived from this spelling."""
    utc = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    return f"{utc.isoformat()}Z".removesuffix(_MIDNIGHT)


def _moment(text: str, day_first: bool | None) -> datetime:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    if _SINCE_1970.fullmatch(text):
        number = float(text)
        return _UNIX_EPOCH + timedelta(seconds=number / 1000 if number >= 1e11 else number)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        clock = _CLOCK.search(text)
    day = _day(text.replace(clock[0], " ") if clock else text, day_first)
    return datetime.combine(day, _time(clock) if clock else time())


def _time(clock: re.Match[str]) -> time:
    hour, minute, second, fraction, half, zone = clock.groups()
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    return time.fromisoformat(f"{hours:02}:{minute}:{second or '00'}.{fraction or 0}{zone or ''}")


def _day(text: str, day_first: bool | None) -> date:
    plain = _WEEKDAY.sub(" ", without_accents(text.lower()))
    numbers = re.findall(r"[0-9]+|\?+", plain)
    if words := re.findall("[a-z]+", plain):
        return _with_named_month(words, numbers)
    if len(numbers) == 1 and len(numbers[0]) == 8:
        return date.fromisoformat(numbers[0])
    if 1 <= len(numbers) <= 3 and len(numbers[0]) == 4:
        return _date(*numbers)
    if len(numbers) == 2 and len(numbers[1]) == 4:
        return _date(numbers[1], numbers[0])
    first, second, year = numbers
    if day_first is None:
        one, other = _known(first), _known(second)
        if one != other and max(one, other) <= 12 and "." not in plain:  # Only day-first countries use dots.
            raise AmbiguousDateError(text.strip())
        day_first = other <= 12
    return _date(year, second, first) if day_first else _date(year, first, second)


def _with_named_month(words: list[str], numbers: list[str]) -> date:
    months = [month for word in words if (month := _MONTHS.get(word[:4]) or _MONTHS.get(word[:3]))]
    if not months or len(words) > 2:
        raise ValueError
    if len(numbers) == 1 and len(numbers[0]) == 4:
        return _date(numbers[0], str(months[-1]))
    day, year = reversed(numbers) if numbers and len(numbers[0]) == 4 else numbers
    return _date(year, str(months[-1]), day)


def _date(year: str, month: str = "1", day: str = "1") -> date:
    if len(year) not in (2, 4):
        raise ValueError
    century = 0 if len(year) == 4 else 2000 if int(year) <= _LAST_SHORT_YEAR else 1900
    return date(century + int(year), _known(month), _known(day))


def _known(part: str) -> int:
    """Return a month or a day as a number. An unknown one, "??" or "00", counts as 1."""
    return 1 if "?" in part else int(part) or 1
