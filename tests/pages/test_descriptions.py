"""The log's words for stored fields."""

from gradewire.queries.descriptions import describe_fields


def test_a_time_is_told_to_the_minute_and_midnight_as_a_date():
    fields = {"at": "2026-03-01T19:07:05.166001Z", "since": "2026-02-01T00:00:00Z", "by": 50.0}
    assert describe_fields(fields) == "at 2026-03-01 19:07 UTC, since 2026-02-01, by 50"
