"""Closes a period, in a system whose close needs everyone's state at once.

A close is one key on the worklist, but it has a row in the timeline of everyone who played in the period. So
the corrections job stops at that key, and this job takes over:

1. Find the period's players, and give the rule each player's state before the close.
2. Let the rule solve the period, as `ecf` does to estimate starting grades.
3. Write each player's row.

The key stays marked until the last row is written, so after a crash the whole close is done again. The rows
that were already written then come out the same.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import Any

from gradewire.engine import steps
from gradewire.engine.closes import carried_end, players_closing_at
from gradewire.engine.context import Context
from gradewire.engine.rating import NOT_THE_RULES_FAULT, NewRow, RuleFailed
from gradewire.engine.state import keys
from gradewire.engine.state.schema import EventRef
from gradewire.engine.state.timelines import Place
from gradewire.engine.state.worklist import NO_TRAIL, Mark
from gradewire.engine.steps import Steps, Task
from gradewire.events.parse import Item
from gradewire.events.results import Result
from gradewire.systems.base import Closing

PLAYERS_A_STEP = 128

_ROWS_TO_READ_A_PLAYER = 2
_ROWS_TO_WRITE_A_PLAYER = 8  # This includes publishing the player's grade.
_GAMES_A_ROW = 16


class ClosingJob:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._pool = context.pool
        self._worklist = context.worklist
        self.task = Task()

    def has_work(self) -> bool:
        return self._pool.meta.worklist.has_marks

    def blocks(self, item: Item) -> bool:
        """Block all but new results of later periods, so that the states already read stay valid."""
        if not self.task.is_under_way:
            return False
        key = self._worklist.next_key()
        is_later = isinstance(item, Result) and key is not None and item.at >= keys.unpack(key)[0]
        return not (is_later and self._pool.ids.find(item.id or "") is None)

    def step(self, budget: float) -> int:
        if self._pool.meta.set_aside:
            return int(self.task.abandon())
        key = self._worklist.next_key()
        return self.task.step(lambda: self._close(key)) if key and keys.is_close(key) else 0

    def _close(self, key: bytes) -> Steps[None]:
        end, correct = keys.unpack(key)[0], self._context.corrections.correct
        players = yield from players_closing_at(self._pool, end)
        try:
            closing = yield from self._solve(key, players)
        except NOT_THE_RULES_FAULT:
            raise
        except Exception as error:
            raise RuleFailed("a row", end, error) from error

        # Marked subjects go first, with their trails. One who no longer takes part loses their row.
        marks, written = self._take_marks(key), set[str]()
        cause = EventRef(marks[0].cause_type, marks[0].cause_id)
        whole_close = Mark(None, cause.type, cause.id, NO_TRAIL)
        while True:
            is_any_left = self._worklist.next_key() == key
            self._worklist.add(key, cause)  # This mark stands for the rows that are still to be written.
            some = [player for player in _players_in(marks) if _is_among(player, players)]
            written.update(some)
            yield _ROWS_TO_WRITE_A_PLAYER * correct(key, marks, self._rows(key, closing, some))
            if not is_any_left:
                break
            marks = self._take_marks(key)
        for some in steps.chunks(players, PLAYERS_A_STEP):
            rows = self._rows(key, closing, [player for player in some if player not in written])
            yield _ROWS_TO_WRITE_A_PLAYER * correct(key, [whole_close], rows)
        self._worklist.take(one_subject=False)

    def _solve(self, key: bytes, players: Iterable[str]) -> Steps[Closing[Any, Any]]:
        end = keys.unpack(key)[0]
        closing = self._pool.rulebook.at(end - 1).closing(end)
        for some in steps.chunks(players, PLAYERS_A_STEP):
            for player, _, state in self._states(key, some):
                if state is not None:
                    closing.add(player, state)
            yield _ROWS_TO_READ_A_PLAYER * len(some)
        for games in closing.solve():
            yield games // _GAMES_A_ROW
        return closing

    def _take_marks(self, key: bytes) -> list[Mark]:
        """Take some subjects' marks, without moving the pass beyond the key."""
        position, marks = self._pool.meta.worklist, list[Mark]()
        reached = position.reached
        for _ in range(1 + PLAYERS_A_STEP):  # The marks with no subject take one turn.
            if self._worklist.next_key() == key:
                marks += self._worklist.take(one_subject=True)
        position.reached = reached
        return marks

    def _rows(
        self, key: bytes, closing: Closing[Any, Any], players: list[str]
    ) -> Iterator[tuple[Place, NewRow]]:
        rule = self._pool.rulebook.at(keys.unpack(key)[0])
        for player, place, state in self._states(key, players):
            if (entry := None if state is None else closing.entry(player, state)) is None:
                yield place, (place.head, None, None, None)
            else:
                yield place, (place.head, state, entry, rule.add(state, entry))

    def _states(self, key: bytes, players: list[str]) -> Iterator[tuple[str, Place, Any]]:
        """Yield each player, the close's place in their timeline, and their state there or None."""
        pool = self._pool
        pool.players.fetch(players)
        heads = list(map(pool.players.find_or_add, players))
        pool.timelines.fetch((head, key) for head in heads)
        for player, head in zip(players, heads, strict=True):
            place = pool.timelines.place(head, key)
            has_moved_in = place.state is None and carried_end(pool, head) is not None
            yield player, place, pool.start_of(head, pool.rulebook.base) if has_moved_in else place.state


def _players_in(marks: list[Mark]) -> Iterable[str]:
    return dict.fromkeys(mark.subject for mark in marks if isinstance(mark.subject, str))


def _is_among(player: str, sorted_players: list[str]) -> bool:
    index = bisect_left(sorted_players, player)
    return sorted_players[index : index + 1] == [player]
