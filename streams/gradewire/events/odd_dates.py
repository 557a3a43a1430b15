"""Warnings about dates that are valid, but are probably a mistyped year."""

from gradewire.events.times import DAY, SECOND, format_date, parse_time

CLOCK_SLACK = 2 * DAY  # For time zones, and for a tick to the end of today.

_PLANNING_SLACK = 31 * DAY  # A list is often published a little before its date.
_LONG_AGO = parse_time("1800-01-01")
_EFFECTS_AHEAD = {
    "tick": "grades age and lists fall due as if that day had come. It can be undone",
    "publish": "no earlier list can then be the official one. It can be withdrawn",
    "season": "grades show the new season at once. It can be undone",
    "adjust": "the grade shows it at once. It can be undone",
    "player": "the grade shows it at once. It can be undone",
}


def date_warning(event: object, now: int) -> str | None:
    """Return a warning if the date of a result, an event or an officer's change looks mistyped."""
    type_ = getattr(event, "type", "withdraw")
    times = (getattr(event, name, None) for name in ("at", "until", "effective_at"))
    at = next((time for time in times if time is not None), None)
    if at is None or type_ == "withdraw":
        return None
    dated = f"the {'list' if type_ == 'publish' else type_} is dated {format_date(at)[:10]}"
    # A year or a date that is sent as a number, such as 2026 or 20260105, is taken for seconds since 1970.
    is_misread = 0 <= at < DAY or (at % DAY != 0 and 19_000_101 * SECOND <= at <= 21_001_231 * SECOND)
    if at < _LONG_AGO or is_misread:
        return f"{dated}: check the year"
    if type_ in _EFFECTS_AHEAD and at > now + (CLOCK_SLACK if type_ == "tick" else _PLANNING_SLACK):
        return f"{dated}, {(at - now) // DAY:,} days from now: {_EFFECTS_AHEAD[type_]}"
    return None
