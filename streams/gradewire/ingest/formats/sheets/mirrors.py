"""Finds games that a sheet lists twice, once from each side."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import chain, islice
from typing import Any

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.items import (
    FileItem,
    NotGraded,
    ParsedEvent,
    RepeatedGame,
)
from gradewire.ingest.formats.sheets.sheet import Choice, DoubtError, Sheet
from gradewire.ingest.formats.summary import ReadingSummary

_MOSTLY = 0.8


def without_mirrored_rows(sheet: Sheet, items: Iterator[FileItem]) -> Iterator[FileItem]:
    """Drop the second row of each game, if the sheet lists its games from both sides.

    A row that mirrors another could also be a return game. The share of mirrored rows and the headings
    decide. Raises `DoubtError` if they leave it ambiguous.
    """
    layout = sheet.layout
    if layout.is_winner_first or sheet.says("listed-once"):
        return items
    is_per_player = layout.lists_opponents
    first = list(islice(items, limits.LOOK_AHEAD_ROWS if is_per_player else limits.SAMPLE_ROWS))
    results, pairing = (
        [item for item in first if isinstance(item, ParsedEvent) and _is_result(item)],
        _Pairing(),
    )
    mirrored = [(result, earlier) for result in results if (earlier := pairing.earlier_row(result))]
    items = chain(first, items)
    if not mirrored:
        return items
    share = 2 * len(mirrored) / len(results)
    names_each_game = bool(layout.columns.keys() & {"round", "time", "id"})
    has_return_games = layout.heading("player_a").startswith(("white", "home"))
    is_twice = (is_per_player and (share >= _MOSTLY or names_each_game)) or (
        share >= _MOSTLY and names_each_game and (not has_return_games or "id" in layout.columns)
    )
    if is_twice or sheet.says("listed-twice"):
        for result, earlier in mirrored:  # Each row may give only its own player's rating.
            if "rating_a" in result.fields:
                earlier.fields.setdefault("rating_b", result.fields["rating_a"])
        return _counted_once(items)
    if is_per_player or (share >= _MOSTLY and not has_return_games):
        result, earlier = mirrored[0]
        raise DoubtError(
            f"line {result.line} mirrors line {earlier.line}, with the same date, players and winner",
            Choice("Such rows are one game, told from both sides", read_as="listed-twice"),
            Choice("Each row is a game of its own", read_as="listed-once"),
        )
    return items


def _counted_once(items: Iterator[FileItem]) -> Iterator[FileItem]:
    yield ReadingSummary(notes=["Games are listed from both sides, and each counts once."])
    pairing, dropped_line = _Pairing(), 0
    for item in items:
        if isinstance(item, NotGraded) and item.line == dropped_line:
            continue
        if isinstance(item, ParsedEvent) and _is_result(item) and (earlier := pairing.earlier_row(item)):
            dropped_line = item.line
            text = f"the game on line {earlier.line}, from the other side"
            yield RepeatedGame(item.line, text)
        else:
            yield item


class _Pairing:
    """Pairs each row with an earlier one that has its sides the other way round, and the same winner."""

    def __init__(self) -> None:
        self._unpaired: defaultdict[Hashable, list[ParsedEvent]] = defaultdict(list)

    def earlier_row(self, result: ParsedEvent) -> ParsedEvent | None:
        fields = result.fields
        occasion = tuple(map(fields.get, ("pool", "played_at", "event", "sequence")))
        a, b, score = _sides_and_score(fields)
        mirror = occasion, b, a, None if score is None else 1 - score
        if waiting := self._unpaired.get(mirror):
            earlier = waiting.pop(0)
            if not waiting:
                del self._unpaired[mirror]
            return earlier
        if len(self._unpaired) < limits.GROUPED_ROWS:
            self._unpaired[occasion, a, b, score].append(result)
        return None


def _sides_and_score(fields: dict[str, Any]) -> tuple[Hashable, Hashable, float | None]:
    if "sides" in fields:
        one, other = fields["sides"]
        a, b = frozenset(one["players"]), frozenset(other["players"])
        score = 0.5 + (other["place"] - one["place"]) / 2
    else:
        a, b, score = fields["player_a"], fields["player_b"], fields["score"]
    return a, b, None if "reason" in fields else score


def _is_result(item: ParsedEvent) -> bool:
    return "player" not in item.fields
