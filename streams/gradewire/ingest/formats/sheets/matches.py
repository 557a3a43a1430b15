"""Helpers for the readers of placings: they parse a side's rank, and build the event for a match."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from math import inf
from typing import Any

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.dates import with_time
from gradewire.ingest.formats.games import Competitor, GameBuilder
from gradewire.ingest.formats.ids import game_key, scoped_id
from gradewire.ingest.formats.items import FileItem, NotGraded, ParsedEvent
from gradewire.ingest.formats.outcomes import parse_outcome
from gradewire.ingest.formats.players import fold, tidy
from gradewire.ingest.formats.rounds import RoundOrder, parse_round
from gradewire.ingest.formats.sheets.cells import score_parser
from gradewire.ingest.formats.sheets.sheet import ABSENT, Choice, DoubtError, Sheet
from gradewire.ingest.formats.sheets.terms import terms_reader
from gradewire.ingest.formats.values import Memo, parse_flag, parse_number, unguarded

MATCH_KEY_FIELDS = ("id", "date", "time", "event", "round", "table", "pool")
"""The fields that tell one match from another."""

_PLACE_MARKS = re.compile(r"^(?:=|t-?|#)|(?:\.|st|nd|rd|th)? ?=?$")
UNPLACED = ("dnf", "ret", "retired", "r", "dsq", "dq", "disqualified", "nc", "out", "ex", "\\n")
DID_NOT_START = ("dns", "dnq", "dnpq", "dna", "dnp", "wd", "withdrawn", "absent")


class MatchBuilder:
    """Builds the match events of one sheet. Each row must end with the empty `ABSENT` cell."""

    def __init__(
        self, sheet: Sheet, games: GameBuilder, dates: Memo[str | None], own_ids: dict[str, object]
    ) -> None:
        """`own_ids` maps each match id seen in the file's sheets to its day, event, round and table."""
        self._sheet, self._games, self._dates, self._own_ids = sheet, games, dates, own_ids
        self._columns = columns = sheet.layout.columns
        self._at = [columns.get(field, ABSENT) for field in MATCH_KEY_FIELDS]
        self._has_own_ids = sheet.layout.heading("id").endswith("id")
        self._is_named_by_event = bool(columns.keys() & {"player", "number"})
        order = RoundOrder(sheet.values(columns.get("round", ABSENT)))
        self._sequences, self.terms = Memo(order.sequence), terms_reader(sheet)
        self._events = Memo(lambda text: tidy(unguarded(text)))
        self.is_by_points = any(field.startswith("points") for field in columns)
        self._points = score_parser(
            sheet, [at for field, at in columns.items() if field.startswith("points")]
        )
        self._lowest_wins = sheet.layout.lowest_wins
        self.ranks = Memo(self._rank)
        """Each cell's rank. Lower is better, infinity is "did not finish", and None is "did not start"."""

    def items(
        self,
        line: int,
        row: list[str],
        sides: Sequence[Competitor],
        ranks: Sequence[float],
        **own_terms: object,
    ) -> Iterator[FileItem]:
        """Yield the items for one match. Raises ValueError if the match is invalid."""
        games, file = self._games, self._games.file
        label, day, time, event, round_, table, pool = map(row.__getitem__, self._at)
        when = self._dates[day] or file.options.date
        if when is None and "date" in self._columns:
            raise self._sheet.missing_date_error(line)
        if not self._dates[day] and self._sheet.has_a_date_above(line):
            yield from games.possible_ditto(line)
        if len(sides) < 2:
            raise ValueError(
                "the match has only one side: check its id and date, or add a column headed team"
            )
        if any(side.absent for side in sides):
            raise ValueError("a player is missing")
        when, event = with_time(when, time) if time else when, self._events[event]
        source = file.source or games.begin(when, event, *sides)
        fields: dict[str, Any] = (
            _result_fields(sides, ranks) | (self.terms(row) if self.terms else {}) | own_terms
        )
        if "advantage" in fields:
            fields.pop("neutral", None)
        fields["id"] = self._id(label.strip(), when, event, round_, table, sides)
        fields["pool"], fields["source"], fields["played_at"] = pool.strip() or file.pool, source, when
        if event:
            fields["event"] = event
        if sequence := self._sequences[round_]:
            fields["sequence"] = sequence
        if games.introductions:
            yield from games.introduce()
        if "rated" in fields:
            yield NotGraded(line, "not rated", "the sheet marks it as not rated", fields["id"])
        yield ParsedEvent(line, fields)
        if when is None:
            yield from games.undated(line)

    def _id(
        self, label: str, when: str | None, event: str, round_: str, table: str, sides: Sequence[Competitor]
    ) -> str:
        """Return the sheet's own id if it identifies one match, or else an id that ignores the places."""
        games, day = self._games, (when or "")[:10]
        if label and self._has_own_ids:
            if len(self._own_ids) == limits.GROUPED_ROWS:
                self._own_ids.clear()
            occasion = day, event, round_, table
            if self._own_ids.setdefault(label, occasion) == occasion:
                return scoped_id(games.scope, label)
        is_named = label or (event and self._is_named_by_event)
        players = "" if is_named else " | ".join(sorted(side.key for side in sides))
        occasion_key = fold(f"{label.strip()}|{table.strip()}")
        key = game_key(
            games.scope,
            when or games.file.source or "",
            fold(event),
            parse_round(round_),
            occasion_key,
            players,
        )
        return games.make_id(day, key)

    def _rank(self, text: str) -> float | None:
        plain = text.strip().lower()
        if plain in DID_NOT_START or plain in UNPLACED:
            return inf if plain in UNPLACED else None
        if not self.is_by_points:
            return _parse_place(plain)
        if (points := self._points(text)) is None:
            raise ValueError("a player's points are missing")
        return points if self._lowest_wins else -points


def _result_fields(sides: Sequence[Competitor], ranks: Sequence[float]) -> dict[str, Any]:
    """Return the fields of a match. One against one becomes a game, which every system can rate."""
    if len(sides) == 2 and not (sides[0].members or sides[1].members):
        score = 0.5 if ranks[0] == ranks[1] else float(ranks[0] < ranks[1])
        players = {"player_a": sides[0].player, "player_b": sides[1].player}
        return {"type": "game", **players, "score": score, "neutral": True}
    in_order = sorted(ranks)
    placed = [
        {"players": side.players, "place": bisect_left(in_order, rank) + 1}
        for side, rank in zip(sides, ranks, strict=True)
    ]
    return {"type": "match", "sides": placed}


def _parse_place(text: str) -> float:
    """Parse a place such as 3, 3rd, 3= or T3."""
    with suppress(ValueError):
        if (place := parse_number(_PLACE_MARKS.sub("", text[:60]))) is not None and place > 0:
            return place
    what = f"{text[:60]!r} is not a place" if text else "a place is missing"
    raise ValueError(f"{what}: write 1, 2, 3 and so on, DNF for one who is unplaced, or DNS")


def parse_result(text: str) -> float:
    """Parse one player's score from win, loss or draw, or from yes or no in a column headed "won"."""
    try:
        outcome = parse_outcome(text)
    except ValueError:
        return float(bool(parse_flag(text)))
    if outcome.unrated or outcome.margin is not None:
        raise ValueError(f"{text.strip()[:60]!r} is not a player's result: write win, loss or draw")
    return outcome.score


def check_direction(sheet: Sheet, matches: Iterable[Sequence[tuple[bool, float]]]) -> None:
    """Raise `DoubtError` if the named winners mostly have the worst points, so that fewer may be better.

    Each match lists, for each player, whether they won and their rank by points.
    """
    worst = [
        all(rank > other for won, rank in match if won for lost, other in match if not lost)
        for match in matches
        if len(match) > 2 and len({won for won, _ in match}) > 1
    ]
    if 2 * sum(worst) > len(worst) and not sheet.says("highest-wins", "lowest-wins"):
        raise DoubtError(
            "the named winner has the worst score, so the others' places are in doubt",
            Choice("The lowest score is the best", read_as="lowest-wins"),
            Choice("The highest score is the best", read_as="highest-wins"),
        )
