"""Describes how a file was read, for its sender to check. The summary is part of the file's report."""

from collections.abc import Sequence
from datetime import date
from typing import Literal, Self

from msgspec import Struct, field

from gradewire.ingest.formats.mapping import ColumnMapping
from gradewire.ingest.formats.sheets.headings import SheetKind

AS_ASKED = "as asked"

_MOST_LISTED = 30
_SESSIONS_SHOWN = 3
_VALUES_SHOWN = 3


class ColumnUse(Struct, frozen=True):
    heading: str
    field: str


class SheetColumn(Struct):
    heading: str  # As a mapping names the column.
    field: str | None
    first_cells: list[str]
    commonest: list[str]
    distinct: int  # How many different values the sheet's first rows have.

    def __str__(self) -> str:
        shown = ", ".join(self.commonest[:_VALUES_SHOWN]) + " …" * (self.distinct > _VALUES_SHOWN)
        return f"{self.heading} ({shown or 'empty'})"


class SheetView(Struct):
    """What a sender needs to check a sheet's mapping, and to change it."""

    kind: SheetKind | None  # None if the mapping is not enough to read the sheet by.
    headings_key: str
    columns: list[SheetColumn]
    mapping: ColumnMapping
    origin: Literal["headings", "sender", "pool"]  # Where the mapping came from.


class SessionHeading(Struct, frozen=True):
    title: str | None
    club: str | None
    date: str | None
    pairs: int


class ReadingSummary(Struct):
    """Facts about how a file was read, for its sender to check."""

    columns: list[ColumnUse] = field(default_factory=list)
    unused_columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # Sentences on choices that the reader made.
    encoding: str | None = None  # Only if it is not Unicode.
    accented_names: list[str] = field(default_factory=list)  # Examples for checking the encoding.
    day_first: bool | None = None  # Only for dates such as 03/04/2026.
    date_order_cause: str | None = None  # Such as "as line 5 shows".
    first_date: str | None = None
    last_date: str | None = None
    first_result: str | None = None
    sessions: list[SessionHeading] = field(default_factory=list)
    sheet: SheetView | None = None  # Of the first tab that was read.

    def add(self, part: Self) -> None:
        """Merge in one of the partial summaries that a reader yields."""
        for name in self.__struct_fields__:
            own, new = getattr(self, name), getattr(part, name)
            if isinstance(own, list):
                most = 10 * _MOST_LISTED if name == "columns" else _MOST_LISTED
                setattr(self, name, list(dict.fromkeys(own + new))[:most])
            elif own is None:
                setattr(self, name, new)

    def lines(self) -> list[str]:
        """Return the whole summary as short sentences."""
        return self.layout_lines() + self.content_lines()

    def layout_lines(self) -> list[str]:
        """Return the sentences about the layout, which are the same for all files of that layout."""
        lines = []
        if self.columns:
            uses = (use.field if use.field == use.heading else _use(use) for use in self.columns)
            lines.append(f"Columns: {', '.join(uses)}.")
        described = {column.heading: column for column in self.sheet.columns} if self.sheet else {}
        if self.unused_columns:
            lines.append(
                f"Not used: {'; '.join(str(described.get(one, one)) for one in self.unused_columns)}."
            )
        lines += (
            f"Read only for forfeits and the like: {one}."
            for one in described.values()
            if one.field == "status"
        )
        return lines + self.notes

    def content_lines(self) -> list[str]:
        lines = []
        if self.encoding:
            names = f", which gives {'; '.join(self.accented_names)}" if self.accented_names else ""
            lines.append(f"Encoding: {self.encoding}{names}.")
        lines += map(_session_line, self.sessions[:_SESSIONS_SHOWN])
        if self.first_date and self.last_date:
            span = " to ".join(dict.fromkeys(map(date_in_words, (self.first_date, self.last_date))))
            order = f", {'day' if self.day_first else 'month'} first, {self.date_order_cause}"
            lines.append(f"Dates: {span}{'' if self.day_first is None else order}.")
        if self.first_result:
            lines.append(f"First result: {self.first_result}.")
        return lines


def date_in_words(text: str) -> str:
    """Format an ISO 8601 date or time as "2 March 2026"."""
    day = date.fromisoformat(text[:10])
    return f"{day.day} {day:%B} {day.year}"


def some_of(names: Sequence[str], most: int) -> str:
    """Join at most `most` names with commas, and count the rest, as in "Ann, Bob and 3 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _use(use: ColumnUse) -> str:
    return f"{use.field} from “{use.heading}”"


def _session_line(session: SessionHeading) -> str:
    parts = [
        session.title or "no title",
        session.club and f"at {session.club}",
        f"on {date_in_words(session.date)}" if session.date else "with no date",
    ]
    return f"Session: {' '.join(filter(None, parts))}, {session.pairs:,} pairs."
