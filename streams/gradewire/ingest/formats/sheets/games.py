"""Sheets with one game, or one match of two sides, in each row."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from msgspec import structs

from gradewire.ingest.formats.dates import CANONICAL_TIME_CHARS, is_canonical_time, parse_date, with_time
from gradewire.ingest.formats.games import Competitor, GameBuilder, unpaired, unrated
from gradewire.ingest.formats.ids import game_key, scoped_id
from gradewire.ingest.formats.items import FileItem, FileWarning, ParsedEvent
from gradewire.ingest.formats.outcomes import is_casual
from gradewire.ingest.formats.players import fold, tidy
from gradewire.ingest.formats.rounds import RoundOrder, parse_round
from gradewire.ingest.formats.sheets.date_order import with_date_order
from gradewire.ingest.formats.sheets.mirrors import without_mirrored_rows
from gradewire.ingest.formats.sheets.outcomes import SheetOutcomes
from gradewire.ingest.formats.sheets.sheet import ABSENT, Sheet
from gradewire.ingest.formats.sheets.sides import side_reader
from gradewire.ingest.formats.sheets.terms import terms_reader
from gradewire.ingest.formats.summary import ReadingSummary
from gradewire.ingest.formats.values import (
    Memo,
    parse_flag,
    parse_number,
    parse_rating,
    unguarded,
)

_ROUND_TITLE = re.compile(
    r"(?:(?:round|runde|ronde|ronda|week|matchday) (\d{1,3})|(\d{1,3})\. ?(?:runde|round))\b[\s,:(–-]*"
    r"(?:on |am |le |el )?(.*?)\)?",
    re.IGNORECASE,
)
_AT_A_TIME = re.compile(r" (?:at|um|à) (.*)")
_LONGEST_ROW_NUMBER = 4


class _Section(NamedTuple):
    """The round and date that a title such as "Round 2 on 2026/03/09" gives to the rows under it."""

    round: str = ""
    date: str | None = None


def read_games(sheets: list[Sheet]) -> Iterator[FileItem]:
    games, days_of_ids = GameBuilder(sheets[0].file), dict[str, str]()
    for sheet in sheets:
        sheet, dates, notes = with_date_order(sheet)
        yield from notes
        sheet.file.lists_opponents |= sheet.layout.lists_opponents
        yield from without_mirrored_rows(sheet, _GameRows(sheet, games, dates, days_of_ids).read())


class _GameRows:
    """Reads one sheet's rows. `read` is a hot loop, so rare cases are in separate methods."""

    def __init__(
        self,
        sheet: Sheet,
        games: GameBuilder,
        dates: Memo[str | None],
        days_of_ids: dict[str, str],
    ) -> None:
        self._sheet, self._games, self._file, self._columns = sheet, games, sheet.file, sheet.layout.columns
        self._dates, self._days_of_ids = dates, days_of_ids

    def read(self) -> Iterator[FileItem]:
        sheet, games, dates, columns = self._sheet, self._games, self._dates, self._columns
        at_a, at_b, at_date, at_time, at_event, at_round, at_id = (
            columns.get(field, ABSENT)
            for field in ("player_a", "player_b", "date", "time", "event", "round", "id")
        )
        sides_of, notes = side_reader(sheet, games)
        outcomes = SheetOutcomes(sheet)
        outcomes.check()
        yield from notes
        yield from outcomes.warnings()
        pool = self._file.options.default_pool if "pool" in columns else self._file.pool
        width, named, outcome_of, extras = (
            len(sheet.layout.headings),
            games.named,
            outcomes.reader(),
            self._extras(),
        )
        order = RoundOrder(sheet.values(at_round))
        rounds = Memo(lambda text: (parse_round(text), order.sequence(text)))
        events = Memo(lambda text: (tidy(unguarded(text)), fold(text), is_casual(text)))
        section = next(filter(None, map(self._section, reversed(sheet.titles))), _Section())
        if section != _Section():
            yield ReadingSummary(notes=["Titles between the rows give their rounds or dates."])
        has_weights = columns.keys() & {"weight_a", "weight_b"}
        make_id, scope, source = games.make_id, games.scope, ""
        for line, row in sheet.rows():
            try:
                if len(row) != width:
                    sheet.fit(line, row)
                row.append("")
                a, b = sides_of(line, row) if sides_of else (named[row[at_a]], named[row[at_b]])
                if a.absent or b.absent:
                    if title := self._section(row):
                        section = title
                    elif any(row):
                        yield from self._unpaired(line, row, a, b)
                    continue
                score, why_unrated, margin = outcome_of(row)
                when: str | None = row[at_date]
                if len(row[at_date]) != CANONICAL_TIME_CHARS or not is_canonical_time(row[at_date]):
                    when = dates[row[at_date]] or section.date
                    if not when:
                        when = self._given_date(line)
                        if sheet.has_a_date_above(line):
                            yield from games.possible_ditto(line)
                details = extras(row) if extras else None
            except ValueError as error:
                yield from sheet.errors(line, row[:-1] if len(row) == width + 1 else row, error)
                continue
            if row[at_time]:
                when = with_time(when, row[at_time])
            event, event_key, casual = events[row[at_event]]
            round_number, sequence = rounds[row[at_round] or section.round]
            if not source:
                source = games.begin(when, event, a, b)
                yield from games.undated(line) if when is None else ()
            if id_ := row[at_id].strip():
                id_ = self._own_id(id_, when)
            else:
                key = game_key(scope, when or source, event_key, round_number, a.key, b.key)
                id_ = make_id(when[:10] if when else "", key)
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
                fields |= _with_weights(details, a, b) if has_weights else details
            result = ParsedEvent(line, _as_match(fields, a, b) if a.members or b.members else fields)
            if games.introductions:
                yield from games.introduce()
            if why_unrated or casual:
                yield from unrated(result, why_unrated or "casual", a, b)
            else:
                yield result

    def _given_date(self, line: int) -> str | None:
        if self._file.options.date is None and "date" in self._columns:
            raise self._sheet.missing_date_error(line)
        return self._file.options.date

    def _own_id(self, id_: str, when: str | None) -> str:
        """Return the id for a row that has one.

        A small number that recurs on another day gets that date appended.
        """
        if len(id_) <= _LONGEST_ROW_NUMBER and id_.isdigit() and when:
            day = when[:10]
            id_ = id_ if self._days_of_ids.setdefault(id_, day) == day else f"{id_}@{day}"
        return scoped_id(self._games.scope, id_)

    def _extras(self) -> Callable[[list[str]], dict[str, Any]] | None:
        return terms_reader(
            self._sheet,
            neutral=lambda text: parse_flag(text) or None,
            margin=lambda text: (margin := parse_number(text, decimal_marks=".")) and abs(margin),
            rating_a=parse_rating,
            rating_b=parse_rating,
            weight_a=parse_number,
            weight_b=parse_number,
            event_start=self._dates.__getitem__,
            pool=lambda text: text.strip() or None,
        )

    def _section(self, row: list[str]) -> _Section | None:
        """Parse a row that holds only a round's title or a date, in a sheet with no column of dates."""
        filled = [cell.strip() for cell in row if cell.strip()]
        if len(filled) != 1 or "date" in self._columns:
            return None
        title = _ROUND_TITLE.fullmatch(filled[0][:100])
        text = title[3] if title else filled[0][:100]
        clock = _AT_A_TIME.search(text)
        try:
            is_whole_date = len(re.findall(r"[^\W_]+", text)) >= 3
            day = (
                parse_date(text[: clock.start()] if clock else text, self._file.options.day_first)
                if is_whole_date
                else None
            )
        except ValueError:
            day = None
        if not title and not day:
            return None
        return _Section((title[1] or title[2]) if title else "", with_time(day, clock[1]) if clock else day)

    def _unpaired(self, line: int, row: list[str], a: Competitor, b: Competitor) -> Iterator[FileItem]:
        filled = [cell for cell in row if cell.strip()]
        if len(filled) == 1 and not any(char.isdigit() for char in row[self._columns.get("score", ABSENT)]):
            yield FileWarning(line, f"passed over a row that holds only {filled[0].strip()[:60]!r}")
        elif (a.key and b.key) or "bye" in (a.absent, b.absent, *map(fold, filled)):
            yield unpaired(line, a, b if a.key and b.key else structs.replace(b, absent="bye"))
        else:
            raise ValueError("a player is missing: write BYE for a bye")


def _as_match(game: dict[str, Any], a: Competitor, b: Competitor) -> dict[str, Any]:
    places = {1: (1, 2), 0.5: (1, 1), 0: (2, 1)}[game["score"]]
    sides = [{"players": side.players, "place": place} for side, place in zip((a, b), places, strict=True)]
    game_only_fields = ("player_a", "player_b", "score", "margin")
    return {field: value for field, value in game.items() if field not in game_only_fields} | {
        "type": "match",
        "sides": sides,
    }


def _with_weights(fields: dict[str, Any], a: Competitor, b: Competitor) -> dict[str, Any]:
    common = fields.get("weight", 1)
    weights = [
        (side.players, fields.pop(field, common)) for side, field in ((a, "weight_a"), (b, "weight_b"))
    ]
    return fields | {"weight": {player: weight for players, weight in weights for player in players}}
