"""Sheets with one game a row. A million rows pass through `GameRows.read`: keep its loop small."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec import structs

from gradewire.ingest.formats.dates import SETTLED_CHARS, is_settled, with_time
from gradewire.ingest.formats.games import Competitor, GameBuilder, unpaired, unrated
from gradewire.ingest.formats.items import FileItem, FileWarning, ParsedEvent
from gradewire.ingest.formats.players import fold, tidy
from gradewire.ingest.formats.sheets.outcomes import ABSENT, Outcomes
from gradewire.ingest.formats.sheets.sheet import Sheet
from gradewire.ingest.formats.values import (
    Memo,
    parse_flag,
    parse_number,
    parse_rating,
    parse_round,
    unguarded,
)

_Extra = tuple[str, int, Memo[Any]]
"""A field, its column and its parser."""


class GameRows:
    def __init__(self, sheet: Sheet, games: GameBuilder) -> None:
        self._sheet, self._games, self._file = sheet, games, sheet.file
        self._columns = columns = dict(sheet.layout.columns)
        if "loser" in columns and "player_a" not in columns:
            columns["player_a"], columns["player_b"] = columns["winner"], columns["loser"]
            for field in ("score", "score_a", "score_b"):  # Such as "6-4 6-2", which says no more.
                columns.pop(field, None)
        elif "score_a" in columns and not columns.keys() & {"score_b", "score"}:
            columns["score"] = columns.pop("score_a")
        self._dates = sheet.dates()
        self._outcome_of = Outcomes(columns, sheet.layout.heading("player_a")).reader()
        self._extras = self._extra_columns()

    def read(self) -> Iterator[FileItem]:
        sheet, games, file = self._sheet, self._games, self._file
        at_a, at_b, at_date, at_time, at_event, at_round, at_id = (
            self._columns.get(field, ABSENT)
            for field in ("player_a", "player_b", "date", "time", "event", "round", "id")
        )
        pool = file.options.default_pool if "pool" in self._columns else file.pool
        width, numbered = len(sheet.layout.headings), self._columns.keys() & {"number_a", "number_b"}
        named, dates, outcome_of, extras = games.named, self._dates, self._outcome_of, self._extras
        events, rounds = Memo(lambda text: (tidy(unguarded(text)), fold(text))), Memo(parse_round)
        make_id, scope, source = games.make_id, games.scope, ""
        for line, row in sheet.rows:
            try:
                if len(row) != width:
                    sheet.fit(line, row)
                row.append("")
                a, b = self._sides(line, row) if numbered else (named[row[at_a]], named[row[at_b]])
                if a.absent or b.absent:
                    yield from self._unpaired(line, row, a, b)
                    continue
                score, why_unrated, margin = outcome_of(row)
                when: str | None = row[at_date]
                if len(row[at_date]) != SETTLED_CHARS or not is_settled(row[at_date]):
                    when = dates[row[at_date]] or self._given_date()
                details = _details(row, extras) if extras else None
            except ValueError as error:
                yield from sheet.trouble(line, row[:-1] if len(row) == width + 1 else row, error)
                continue
            if row[at_time]:
                when = with_time(when, row[at_time])
            event, event_key = events[row[at_event]]
            sequence = rounds[row[at_round]]
            if not source:
                source = games.begin(when, event, a, b)
                yield from self._doubts(line, when, row[at_id])
            if not (id_ := row[at_id].strip()):
                key = f"{scope}\n{when or source}\n{event_key}\n{sequence}\n{a.key}\n{b.key}"
                id_ = make_id(when[:10] if when else "", key)
            elif scope:
                id_ = f"{scope}:{id_}"
            fields: dict[str, Any] = {
                "type": "game",
                "pool": pool,
                "id": id_,
                "source": source,
                "played_at": when,
                "player_a": a.player,
                "player_b": b.player,
                "score": score,
            }
            if event:
                fields["event"] = event
            if sequence:
                fields["sequence"] = sequence
            if margin is not None:
                fields["margin"] = margin
            if details:
                fields |= details
            if games.introductions:
                yield from games.introduce()
            if why_unrated:
                yield from unrated(line, fields, why_unrated, a, b)
            else:
                yield ParsedEvent(line, fields)

    def _given_date(self) -> str | None:
        if self._file.options.date is None and "date" in self._columns:
            raise ValueError("the date is missing: fill it in, or give --date")
        return self._file.options.date

    def _extra_columns(self) -> list[_Extra]:
        parsers: dict[str, Callable[[str], object]] = {
            "neutral": lambda text: parse_flag(text) or None,
            "rated": lambda text: False if parse_flag(text) is False else None,
            "margin": lambda text: (margin := parse_number(text)) and abs(margin),
            "rating_a": parse_rating,
            "rating_b": parse_rating,
            "event_start": self._dates.__getitem__,
            "pool": lambda text: text.strip() or None,
        }
        return [
            (field, self._columns[field], Memo(parsers[field])) for field in parsers if field in self._columns
        ]

    def _sides(self, line: int, row: list[str]) -> list[Competitor]:
        sides = []
        for side in "ab":
            name, number = (
                row[self._columns.get(f"{field}_{side}", ABSENT)] for field in ("player", "number")
            )
            sides.append(
                self._games.side(line, name if f"player_{side}" in self._columns else number, number)
            )
        return sides

    def _unpaired(self, line: int, row: list[str], a: Competitor, b: Competitor) -> Iterator[FileItem]:
        filled = [cell for cell in row if cell.strip()]
        if len(filled) == 1 and not any(char.isdigit() for char in row[self._columns.get("score", ABSENT)]):
            yield FileWarning(line, f"passed over a row that holds only {filled[0].strip()[:60]!r}")
        elif (a.key and b.key) or "bye" in (a.absent, b.absent, *map(fold, filled)):
            yield unpaired(line, a, b if a.key and b.key else structs.replace(b, absent="bye"))
        else:
            raise ValueError("a player is missing: write BYE for a bye")

    def _doubts(self, line: int, when: str | None, id_: str) -> Iterator[FileWarning]:
        if when is None:
            yield from self._games.undated(line)
        if id_.strip() in ("0", "1") and not self._games.scope:
            yield FileWarning(
                line, f"the ids start at {id_.strip()}: if other files reuse them, give each its own --id"
            )


def _details(row: list[str], extras: list[_Extra]) -> dict[str, Any]:
    return {field: value for field, at, values in extras if (value := values[row[at]]) is not None}
