"""Settles whether a sheet's 03/04/2026 is in March or in April."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain, islice
from typing import Any

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.dates import parse_date
from gradewire.ingest.formats.items import Answer, FileItem, FileWarning, UnreadableError
from gradewire.ingest.formats.sheets.sheet import ABSENT, Choice, DoubtError, Row, Sheet
from gradewire.ingest.formats.summary import AS_ASKED, ReadingSummary, date_in_words
from gradewire.ingest.formats.values import Memo, is_blank

_YEAR_LAST = re.compile(r"\s*(?:[A-Za-z]+,? )?\d\d?[-/. ]+\d\d?[-/. ]+\d\d")
_NAMES = {True: "day", False: "month"}


@dataclass(frozen=True)
class _WrittenDate:
    line: int
    text: str
    readings: dict[bool, str]
    """The date in ISO 8601 when read day first (True) and month first (False), where each is valid."""


def with_date_order(sheet: Sheet, field: str = "date") -> tuple[Sheet, Memo[str | None], list[FileItem]]:
    """Decide whether the sheet's dates are day first, by looking ahead in its rows.

    Returns the sheet to use from now on, its date parser, and the notes and warnings to yield.
    """
    seen, written = (
        _look_ahead(sheet, sheet.layout.columns[field]) if field in sheet.layout.columns else ([], [])
    )
    day_first, notes = sheet.file.options.day_first, list[FileItem]()
    if written and day_first is None:
        day_first, notes = _settle(written, sheet.file.options.usual_day_first)
    elif written:
        notes = [ReadingSummary(day_first=day_first, date_order_cause=AS_ASKED)]
    dates = Memo(lambda text: None if len(text) < 10 and is_blank(text) else parse_date(text, day_first))
    sheet = replace(sheet, rest=chain(seen[len(sheet.first) :], sheet.rest))
    return _in_order_of_play(sheet, dates) if field == "date" else sheet, dates, notes


def _in_order_of_play(sheet: Sheet, dates: Memo[str | None]) -> Sheet:
    """Reverse a sheet that is marked newest first, or raise `DoubtError` if it seems to be.

    A day's results are rated in row order, which affects anyone who played twice that day.
    """
    columns = sheet.layout.columns
    if sheet.says("newest-first"):
        rows = sheet.first + list(islice(sheet.rest, limits.GROUPED_ROWS))
        if next(sheet.rest, None):
            raise UnreadableError(
                f"the sheet is over the limit of {limits.GROUPED_ROWS:,} rows, newest first"
            )
        return replace(
            sheet, first=rows[: -limits.SAMPLE_ROWS - 1 : -1], rest=iter(rows[-limits.SAMPLE_ROWS - 1 :: -1])
        )
    has_order = any(sheet.values(columns.get(field, ABSENT)) for field in ("time", "round"))
    if has_order or sheet.says("oldest-first") or sheet.layout.kind == "sessions":
        return sheet
    try:
        days = [dates[row[columns.get("date", ABSENT)]] or "" for row in sheet.sample]
    except ValueError:
        return sheet
    players = [at for field, at in columns.items() if field.startswith(("player", "finisher"))]
    seats = [
        (day, row[at])
        for day, row in zip(days, sheet.sample, strict=True)
        for at in players
        if day and row[at]
    ]
    ids = [int(id_) for id_ in sheet.values(columns.get("id", ABSENT)) if id_.isdecimal() and len(id_) < 20]
    order: list[Any] = days if len(set(days := list(filter(None, days)))) > 1 else ids
    if len(set(order)) > 1 and order == sorted(order, reverse=True) and len(set(seats)) < len(seats):
        raise DoubtError(
            "the newest result comes first, and the order of one day's results changes the grades",
            Choice("Each day's last result comes first too", read_as="newest-first"),
            Choice("Each day's results are in order of play", read_as="oldest-first"),
        )
    return sheet


def _look_ahead(sheet: Sheet, column: int) -> tuple[list[Row], list[_WrittenDate]]:
    """Read rows until two dates prove the order, or the sample has no dates that need one.

    Returns the rows that were read, and the dates among them that have the year last.
    """
    seen: list[Row] = []
    written: list[_WrittenDate] = []
    readings_of, proofs = Memo(lambda text: dict(_readings(text))), 0
    for line, row in islice(chain(sheet.first, sheet.rest), limits.LOOK_AHEAD_ROWS):
        seen.append((line, row))
        text = row[column] if column < len(row) else ""
        if _YEAR_LAST.match(text) and (readings := readings_of[text]):
            written.append(_WrittenDate(line, text.strip(), readings))
            proofs += len(readings) == 1
        if len(seen) >= limits.SAMPLE_ROWS and (proofs > 1 or not written):
            break
    return seen, written


def _readings(text: str) -> Iterator[tuple[bool, str]]:
    for day_first in (True, False):
        try:
            if day := parse_date(text, day_first):
                yield day_first, day
        except ValueError:
            continue  # If the text is invalid both ways, its row reports the error later.


def _settle(written: list[_WrittenDate], usual: bool | None) -> tuple[bool | None, list[FileItem]]:
    proofs = [one for one in written if len(one.readings) == 1]
    doubtful = [one for one in written if len(set(one.readings.values())) == 2]
    if not proofs:
        for one in doubtful:
            try:
                parse_date(one.text)
            except ValueError as error:
                if usual is None:
                    raise UnreadableError(str(error), one.line, answers=_answers(one)) from None
                return usual, [ReadingSummary(day_first=usual, date_order_cause="as is usual in this pool")]
        return None, [ReadingSummary(day_first=True, date_order_cause="as dots are")] if doubtful else []
    first = proofs[0]
    (day_first,) = first.readings
    against = [one for one in proofs if day_first not in one.readings]
    if doubtful and against and 2 * len(against) >= len(proofs):
        raise UnreadableError(
            f"{first.text!r} is {_NAMES[day_first]} first, but {against[0].text!r} on line {against[0].line} "
            f"is {_NAMES[not day_first]} first: correct one, or say which is meant",
            first.line,
            answers=_answers(doubtful[0]),
        )
    is_alone = len(proofs) == 1 and bool(doubtful)
    cause = f"as line {first.line} {'alone ' * is_alone}shows"
    notes: list[FileItem] = [ReadingSummary(day_first=day_first, date_order_cause=cause)]
    if is_alone and _span(doubtful, not day_first) <= _span(doubtful, day_first) and len(doubtful) > 1:
        other = _NAMES[not day_first]
        text = (
            f"{first.text!r} alone makes the dates {_NAMES[day_first]} first, and {len(doubtful):,} others "
            f"could be {other} first: if it is mistyped, correct it and read the file {other} first"
        )
        notes.append(FileWarning(first.line, text, {"day_first": not day_first}))
    return day_first, notes


def _span(written: list[_WrittenDate], day_first: bool) -> int:
    days = [date.fromisoformat(one.readings[day_first][:10]).toordinal() for one in written]
    return max(days) - min(days)


def _answers(written: _WrittenDate) -> list[Answer]:
    return [
        Answer(
            f"The {_NAMES[order]} comes first",
            {"day_first": order},
            f"{written.text} is {date_in_words(day)}",
        )
        for order, day in written.readings.items()
    ]
