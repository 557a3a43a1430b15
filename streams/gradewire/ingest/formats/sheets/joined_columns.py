"""Joins a date or a name that a sheet spreads over several columns into one column."""

import re
from calendar import month_abbr
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from gradewire.ingest.formats.mapping import ColumnMapping
from gradewire.ingest.formats.sheets.headings import plain
from gradewire.ingest.formats.sheets.layout import layout_of

_DATE_PARTS = ("year", "month", "day")
_PART_OF_A_NAME = re.compile(r"(?P<first>(?:first|given|fore)[ _]?name)|(?:last|family|sur)[ _]?name", re.I)


class Join(NamedTuple):
    heading: str
    columns: list[int]
    """The columns of the parts. The joined value replaces the first, and the others become empty."""
    whole: Callable[..., str]


def joins_for(headings: list[str], mapping: ColumnMapping) -> list[Join]:
    """Return the joins that these headings need. A sheet that can be read as it is needs none."""
    dates, names = _date_joins(headings), _name_joins(headings)
    if not (dates or names):
        return []
    if (layout := layout_of(headings, mapping)) and (layout.is_complete or layout.has_sides):
        dates, names = dates if layout.heading("date") == "day" else [], []
    asked_for = set(map(plain, mapping.columns.values()))
    return [
        join for join in dates + names if asked_for.isdisjoint(plain(headings[at]) for at in join.columns)
    ]


def joined_headings(headings: list[str], joins: list[Join]) -> list[str]:
    return _with_wholes(headings, joins, [join.heading for join in joins])


def joined_row(row: list[str], headings: list[str], joins: list[Join]) -> list[str]:
    """Return the row with the joins applied. A title, or a row too short to have all the parts, is unchanged.

    `headings` are the original headings, before joining.
    """
    if row == headings:
        return joined_headings(row, joins)
    if sum(map(bool, row)) < 2 or any(max(join.columns) >= len(row) for join in joins):
        return row
    return _with_wholes(row, joins, [join.whole(*(row[at].strip() for at in join.columns)) for join in joins])


def _with_wholes(row: list[str], joins: list[Join], wholes: list[str]) -> list[str]:
    cells = list(row)
    for join, whole in zip(joins, wholes, strict=True):
        for at in join.columns:
            cells[at] = whole if at == join.columns[0] else ""
    return cells


def _date_joins(headings: list[str]) -> list[Join]:
    names = list(map(plain, headings))
    if "date" in names or not set(_DATE_PARTS) <= set(names):
        return []
    return [Join("Date (year, month, day)", list(map(names.index, _DATE_PARTS)), _date)]


def _date(year: str, month: str, day: str) -> str:
    """Join a date's parts. The month is written as a name, so that the order is unambiguous."""
    if not (year or month or day):
        return ""
    if month.isdecimal() and len(month) < 3 and 1 <= int(month) <= 12:
        month = month_abbr[int(month)]
    if year and day and month[:1].isalpha():
        return f"{day} {month} {year}"
    return f"year {year}, month {month}, day {day}"  # Invalid, so that its row reports an error.


def _name_joins(headings: list[str]) -> list[Join]:
    """Return the joins of names: "White first name" and "White last name" become "White"."""
    firsts, lasts = (defaultdict[str, list[tuple[str, int]]](list) for _ in range(2))
    for index, heading in enumerate(headings):
        if part := _PART_OF_A_NAME.search(heading := heading[:100]):
            whose = f"{heading[: part.start()]} {heading[part.end() :]}".strip(" _-.:()")
            (firsts if part["first"] else lasts)[plain(whose)].append((whose, index))
    return [
        Join(f"Player {whose}" if len(whose) == 1 else whose or "Name", [first, last], _name)
        for key in firsts
        for (whose, first), (_, last) in zip(firsts[key], lasts[key], strict=False)
    ]


def _name(first: str, last: str) -> str:
    return f"{first} {last}".strip()
