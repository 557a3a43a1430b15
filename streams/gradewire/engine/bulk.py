"""Rates many results that come in any order of date. This is how files are rated with no servers.

The loader is the service's processor with two changes. New results are deferred and then rated in order of
date, so results that are out of order need no corrections. Each player is published once, at the end.
"""

from collections.abc import Iterable
from math import inf
from typing import Any

from gradewire.engine.admission import Admitted, Change
from gradewire.engine.handlers import Decision, results
from gradewire.engine.jobs.scheduler import Budget
from gradewire.engine.loop_input import counted_results, given_grades
from gradewire.engine.participants import participants_of
from gradewire.engine.processor import PoolProcessor, refuse_without_pool
from gradewire.engine.rating import RuleFailed
from gradewire.engine.state import keys
from gradewire.engine.state.journal import is_standing_result
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.rows import Rows
from gradewire.engine.state.schema import EventRef
from gradewire.engine.state.timeline_pages import head_page_index
from gradewire.engine.tables import Batch, Outcome, Store
from gradewire.events.models import EraseEvent
from gradewire.events.parse import Record
from gradewire.events.results import Result
from gradewire.systems.base import Subject
from gradewire.systems.loop import RatingLoop

LastMoves = tuple[dict[Subject, EventRef], dict[Subject, Any]]
"""The event that last moved each subject, and their state before it."""


def load(store: Store, records: Iterable[Record], last: bool) -> Batch:
    """Rate the records, finish all background work, and return the output and changes as one batch.

    `last` promises that only grades and lists will be read afterwards, so the history may be left out.
    """
    batch, budget, loaders = Batch(), Budget.unlimited(), dict[str, _Loader]()
    for record in records:
        if not record.pool:
            batch.outcomes.append(refuse_without_pool(record, batch))
            continue
        if (loader := loaders.get(record.pool)) is None:
            pool = PoolState(Rows(record.pool, store), "games", writing=True)
            loader = loaders[record.pool] = _Loader(pool, store)
        batch.outcomes.append(loader.take(record, budget))
    for loader in loaders.values():
        loader.finish(keep_history=not last)
        loader.end_batch(batch)
    batch.refused.sort()
    return batch


class _Loader(PoolProcessor):
    def __init__(self, pool: PoolState, store: Store) -> None:
        super().__init__(pool, store)
        self._deferred: list[int] = []  # Arrival numbers.

    def take(self, record: Record, budget: Budget) -> Outcome:
        item = record.item
        if not isinstance(item, Result) and (type(item) is EraseEvent or self.pool.meta.sealed_until):
            self.run_jobs(inf)  # Admission of these records depends on the players' timelines.
        return super().take(record, budget)

    def run_jobs(self, budget: float) -> int:
        self._rate_in_order()
        rows = super().run_jobs(budget)
        super()._publish()
        return rows

    def finish(self, keep_history: bool) -> None:
        if keep_history or not self._can_skip_history():
            self._rate_in_order()
            super().run_jobs(inf)
            causes, states_before = self._last_moves(self.context.updates.take_pending())
        else:
            try:
                causes, states_before = self._rate_without_history()
            except Exception:  # Rate again by the slower path, which sets the pool aside with the cause.
                if self.pool.fingerprint is None:  # Only a plug-in is expected to raise.
                    raise
                return self.finish(keep_history=True)
        try:
            self.context.updates.publish(causes, states_before)
        except RuleFailed as failure:
            self._set_aside(failure)

    def _publish(self) -> None:
        """Publish nothing, because nobody reads the grades between two records."""

    def _handle(self, record: Record, admitted: Admitted) -> Decision:
        pool = self.pool
        if type(admitted) is not Change or admitted.old or pool.meta.set_aside:
            return super()._handle(record, admitted)
        if (result := admitted.new) is None or not is_standing_result(result):
            return super()._handle(record, admitted)
        self._deferred.append(admitted.arrival)
        cause = EventRef(result.type, result.id)
        results.note_time(self.context, result.at, cause)
        self.context.date.request_calendar_lists(cause)
        if result.rated and not pool.meta.has_identities:
            return "rated", None
        unrated = participants_of(pool, result).unrated
        return "unrated" if unrated else "rated", unrated

    def _rate_in_order(self) -> None:
        arrivals, self._deferred = set(self._deferred), []
        events = ((arrival, self.pool.journal[arrival]) for arrival in sorted(arrivals))
        placed = sorted(
            (one.at, one.sequence, arrival, one) for arrival, one in events if is_standing_result(one)
        )
        for _, _, arrival, result in placed:
            results.add(self.context, result, arrival, EventRef(result.type, result.id))

    def _last_moves(self, causes: dict[Subject, EventRef]) -> LastMoves:
        """Give each grade the event that last moved it as its cause, as if the results had come in order."""
        pool, states = self.pool, {}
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

    def _can_skip_history(self) -> bool:
        """Whether the pool has no timeline rows yet, and its grades can be computed without any."""
        pool, meta = self.pool, self.pool.meta
        needs_rows = pool.kind != "games" or meta.sealed_until is not None or pool.rulebook.base.calendar
        has_jobs = meta.due_lists or meta.next_config or meta.deletion or meta.erasure
        if needs_rows or has_jobs or pool.config.inactive_days or not self._deferred:
            return False
        return not any(head.count for head in pool.players.everyone())

    def _rate_without_history(self) -> LastMoves:
        """Rate with the fast loop, and store only each player's last state.

        The pool can take no more events.
        """
        pool = self.pool
        loop = RatingLoop(pool.rulebook, given_grades(pool))
        last_moves: dict[Subject, tuple[Any, Any]] = {}  # The event, and the subject's state before it.
        steps = loop.run(counted_results(pool, in_memory=True), pool.horizon())
        for _, event, subjects, before, entries in steps:
            if type(entries) is not str:
                for index, entry in enumerate(entries):
                    if entry is not None:
                        last_moves[subjects[index]] = event, before[index]
        causes, states = self.context.updates.take_pending(), {}
        for subject, (event, state_before) in last_moves.items():
            head = pool.players.for_update(subject)
            head.state, head.at = loop.states[subject], event.at
            causes[subject], states[subject] = EventRef(event.type, event.id), state_before
        everyone = {head.subject: EventRef("pool", None) for head in pool.players.everyone()}
        self.context.worklist.discard()
        pool.meta.scans, pool.meta.unfinished, pool.stores_events = [], None, False
        return everyone | causes, states
