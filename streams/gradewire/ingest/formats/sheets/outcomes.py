"""A game's outcome from a sheet's row: by its result, by each side's score, or by its winner."""

import re
from collections.abc import Callable

from gradewire.ingest.formats.players import fold
from gradewire.ingest.formats.values import (
    UNFINISHED,
    GameOutcome,
    Memo,
    compare,
    parse_number,
    parse_outcome,
)

ABSENT = -1
"""Every row is given an empty last cell, which stands for any column that the sheet lacks."""

_WIN, _LOSS = GameOutcome(1), GameOutcome(0)
_GOALS = re.compile(r"(\d{1,6})[-:–](\d{1,6})", re.ASCII)


class Outcomes:
    def __init__(self, columns: dict[str, int], first_heading: str) -> None:
        self._columns = columns
        self._is_chess = first_heading.startswith("white")
        self._has_home = first_heading.startswith("home")
        self._has_teams = self._has_home or first_heading.startswith("team")
        self._results = Memo(self._from_result)

    def reader(self) -> Callable[[list[str]], GameOutcome]:
        at_result, at_a, at_b = (
            self._columns.get(field, ABSENT) for field in ("score", "score_a", "score_b")
        )
        if ABSENT not in (at_a, at_b):
            both = Memo(lambda cells: self._from_scores(*cells.split("\0", 2)))
            return lambda row: both[f"{row[at_result]}\0{row[at_a]}\0{row[at_b]}"]
        results = self._results
        return self._from_winner if at_result == ABSENT else lambda row: results[row[at_result]]

    def _from_scores(self, result: str, text_a: str, text_b: str) -> GameOutcome:
        """A result beside the scores decides, as after a shoot-out, and they give its margin."""
        if not result.strip():
            return self._compare(text_a, text_b)
        outcome = self._results[result]
        try:
            scored = self._compare(text_a, text_b)
        except ValueError:
            return outcome
        return outcome._replace(margin=scored.margin) if scored.score == outcome.score else outcome

    def _compare(self, text_a: str, text_b: str) -> GameOutcome:
        if self._is_chess or {text_a.strip(), text_b.strip()} & {"+", "=", "1/2"}:
            return parse_outcome(f"{text_a}-{text_b}")
        one, other = parse_number(text_a), parse_number(text_b)
        if one is None or other is None:
            if one != other:
                raise ValueError("one of the two scores is missing")
            return UNFINISHED
        return compare(one, other)

    def _from_result(self, text: str) -> GameOutcome:
        spelling = "".join(text.split()).lower()
        if spelling == "a" and self._has_home:  # Away, and not player A.
            return _LOSS
        if self._has_teams and (goals := _GOALS.fullmatch(spelling)):  # 0-0 is a draw, and no double forfeit.
            return compare(int(goals[1]), int(goals[2]))
        return parse_outcome(text)

    def _from_winner(self, row: list[str]) -> GameOutcome:
        winner, a, b = (
            fold(row[self._columns.get(field, ABSENT)]) for field in ("winner", "player_a", "player_b")
        )
        if winner in (a, b):
            return _WIN if winner == a else _LOSS
        if winner in ("1", "2"):
            return _WIN if winner == "1" else _LOSS
        try:
            if winner != "0":  # Some mean a draw by it, and some the second player.
                return self._results[winner]
        except ValueError:
            pass
        raise ValueError(f"the winner {winner[:60]!r} is neither player: write one of their names, or draw")
