"""Sessions that are not final. Each is rated over the final states, and enters no timeline."""

from collections.abc import Iterable
from typing import Any

from gradewire.engine.participants import Participants, entries_for, seat
from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead
from gradewire.events.results import Session
from gradewire.systems.base import Subject


class Running:
    def __init__(self, pool_state: PoolState) -> None:
        self._pool_state = pool_state
        self._sessions: dict[Subject, list[int]] | None = None  # Each player's, by arrival number.
        self._rated: dict[int, dict[Subject, Any]] = {}

    def forget(self) -> None:
        """The sessions, or the identities of their players, have changed."""
        self._sessions = None

    def players(self) -> Iterable[Subject]:
        return self._by_player().keys()

    def companions(self, subjects: Iterable[Subject]) -> dict[Subject, Subject]:
        """Everyone who shares a session with one of these changed subjects, and with whom."""
        self._rated.clear()
        sessions = self._by_player()
        shared = {arrival: subject for subject in subjects for arrival in sessions.get(subject, ())}
        return {head.subject: one for arrival, one in shared.items() for head in self._seat(arrival).heads}

    def overlay(self, head: AnyHead) -> tuple[Any, Session] | None:
        """A player's state if their running sessions were final, and the last of those sessions."""
        state, last = head.state, None
        for arrival in self._by_player().get(head.subject, ()):
            if (entry := self._entries(arrival)[head.subject]) is not None:
                last = self._session(arrival)
                rule = self._pool_state.rulebook.at(last.at)
                state = rule.add(state or self._pool_state.start_of(head, rule), entry)
        return None if last is None else (state, last)

    def _by_player(self) -> dict[Subject, list[int]]:
        if self._sessions is None:
            running = self._pool_state.meta.running
            self._pool_state.journal.fetch(running)
            self._sessions = {}
            for arrival in sorted(
                running, key=lambda arrival: keys.of_result(self._session(arrival), arrival)
            ):
                for head in self._seat(arrival).heads:
                    if isinstance(head.subject, str):
                        self._sessions.setdefault(head.subject, []).append(arrival)
        return self._sessions

    def _entries(self, arrival: int) -> dict[Subject, Any]:
        if arrival not in self._rated:
            seating = self._seat(arrival)
            rule = self._pool_state.rulebook.at(seating.result.at)
            before = [head.state or self._pool_state.start_of(head, rule) for head in seating.heads]
            entries = zip(seating.heads, entries_for(seating, rule, before), strict=True)
            self._rated[arrival] = {head.subject: entry for head, entry in entries}
        return self._rated[arrival]

    def _seat(self, arrival: int) -> Participants:
        return seat(self._pool_state, self._session(arrival))

    def _session(self, arrival: int) -> Session:
        session = self._pool_state.journal[arrival]
        assert isinstance(session, Session)
        return session
