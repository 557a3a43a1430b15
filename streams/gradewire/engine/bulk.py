"""Rates a batch of many results in any order of date, as files are rated with no servers.

The results are put off to the end of the batch, and then taken in order. Each player is published once.
"""

from typing import Any

from gradewire.engine.handlers import Handlers
from gradewire.engine.loop_input import counted_results, given_grades
from gradewire.engine.participants import participants_of
from gradewire.engine.state import keys
from gradewire.engine.state.journal import is_standing_result
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import EventRef
from gradewire.engine.state.timeline_pages import head_page_index
from gradewire.engine.state.worklist import Worklist
from gradewire.engine.updates import Updates
from gradewire.events.results import Result
from gradewire.systems.base import Subject
from gradewire.systems.loop import RatingLoop, Step

LastMoves = tuple[dict[Subject, EventRef], dict[Subject, Any]]
"""The event that last moved each subject, and their state before it."""


class BulkLoad:
    def __init__(self, pool: PoolState, handlers: Handlers, worklist: Worklist, updates: Updates) -> None:
        self._pool = pool
        self._handlers = handlers
        self._worklist = worklist
        self._updates = updates
        self._put_off: list[int] = []  # Arrival numbers.
        self.has_skipped_history = False

    def put_off(self, result: Result, arrival: int, cause: EventRef) -> bool:
        """As `Handlers.add_result`."""
        self._put_off.append(arrival)
        self._handlers.note_result_time(result.at, cause)
        return (
            participants_of(self._pool, result).unrated is None
            if self._pool.meta.has_identities
            else result.rated
        )

    def rate_with_history(self) -> None:
        arrivals, self._put_off = set(self._put_off), []
        events = ((arrival, self._pool.journal[arrival]) for arrival in sorted(arrivals))
        placed = sorted(
            (one.at, one.sequence, arrival, one) for arrival, one in events if is_standing_result(one)
        )
        for _, _, arrival, result in placed:
            self._handlers.add_result(result, arrival, EventRef(result.type, result.id))

    def last_moves(self, causes: dict[Subject, EventRef]) -> LastMoves:
        """What was put off is no correction, so a grade's cause is the event that last moved it."""
        pool, states = self._pool, {}
        for subject in causes:
            head = pool.players.find_or_blank(subject)
            start = max(head.sealed_rows, head_page_index(head) - 1)
            rows = (
                list(pool.timelines.counted_rows(head, start, head.count)) if isinstance(subject, str) else []
            )
            if rows:
                states[subject] = rows[-1].before
                if (arrival := keys.unpack(rows[-1].key)[1]) is not None:
                    causes[subject] = EventRef(pool.journal[arrival].type, pool.journal[arrival].id)
        return causes, states

    def can_skip_history(self) -> bool:
        """Whether the pool has no rows yet, and its grades need none."""
        pool = self._pool
        needs_rows = pool.kind != "games" or pool.meta.sealed_until is not None or pool.rulebook.base.calendar
        if pool.config.inactive_days:
            return False
        return (
            bool(self._put_off) and not needs_rows and not any(head.count for head in pool.players.everyone())
        )

    def rate_without_history(self) -> LastMoves:
        """Leave only each player's last state. Nothing can follow but reading grades and lists."""
        pool = self._pool
        loop = RatingLoop(pool.rulebook, given_grades(pool))
        last_steps: dict[Subject, Step] = {}
        for step in loop.run(counted_results(pool, in_memory=True), pool.horizon()):
            if type(step[4]) is not str:
                for subject, entry in zip(step[2], step[4], strict=False):
                    if entry is not None:
                        last_steps[subject] = step
        causes, states = self._updates.take_pending(), {}
        for subject, (_, event, subjects, before, _) in last_steps.items():
            head = pool.players.for_update(subject)
            head.state, head.at = loop.states[subject], event.at
            causes[subject], states[subject] = EventRef(event.type, event.id), before[subjects.index(subject)]
        everyone = {head.subject: EventRef("pool", None) for head in pool.players.everyone()}
        self._worklist.discard()
        pool.meta.scans, self._put_off, self.has_skipped_history = [], [], True
        return everyone | causes, states
