"""Bridge sessions that are not final.

Each is rated from the players' stored states, and enters no timeline.
"""

from collections.abc import Iterable
from typing import Any

from gradewire.engine.participants import Participants, participants_of
from gradewire.engine.rating import rate_result
from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead, StoredInstruction
from gradewire.events.results import Result
from gradewire.systems.base import Subject


class RunningSessions:
    def __init__(self, pool: PoolState) -> None:
        self._pool = pool
        self._by_player: dict[Subject, list[int]] | None = None  # Arrival numbers, in rating order.
        self._entries: dict[int, dict[Subject, Any]] = {}

    def forget(self) -> None:
        """Drop the index of sessions by player.

        Call this when the sessions or their players' identities change.
        """
        self._by_player = None

    def players(self) -> Iterable[Subject]:
        return self._sessions_by_player().keys()

    def affected_by(self, changed: Iterable[Subject]) -> dict[Subject, Subject]:
        """Map everyone in a running session with one of the `changed` subjects to that subject."""
        self._entries.clear()
        sessions = self._sessions_by_player()
        shared = {arrival: subject for subject in changed for arrival in sessions.get(subject, ())}
        return {
            other: one for arrival, one in shared.items() for other in self._participants(arrival).subjects
        }

    def state_so_far(self, head: AnyHead) -> tuple[Any, Result] | None:
        """Return a player's state as if their running sessions were final, and the last of those sessions."""
        state, last = head.state, None
        for arrival in self._sessions_by_player().get(head.subject, ()):
            if (entry := self._entries_of(arrival)[head.subject]) is not None:
                last = self._session(arrival)
                rule = self._pool.rulebook.at(last.at)
                state = rule.add(state or self._pool.start_of(head, rule), entry)
        return None if last is None else (state, last)

    def _sessions_by_player(self) -> dict[Subject, list[int]]:
        if self._by_player is None:
            self._pool.journal.fetch(self._pool.meta.running)
            self._by_player = {}
            for arrival in sorted(self._pool.meta.running, key=self._key):
                for subject in self._participants(arrival).subjects:
                    if isinstance(subject, str):
                        self._by_player.setdefault(subject, []).append(arrival)
        return self._by_player

    def _entries_of(self, arrival: int) -> dict[Subject, Any]:
        if arrival not in self._entries:
            pool, participants = self._pool, self._participants(arrival)
            heads = list(map(pool.players.find_or_blank, participants.subjects))
            rule, states = pool.rulebook.at(participants.result.at), [head.state for head in heads]
            rows = rate_result(pool, rule, participants, self._key(arrival), heads, states)
            self._entries[arrival] = {head.subject: entry for head, _, entry, _ in rows}
        return self._entries[arrival]

    def _participants(self, arrival: int) -> Participants:
        return participants_of(self._pool, self._session(arrival))

    def _key(self, arrival: int) -> bytes:
        return keys.of_result(self._session(arrival), arrival)

    def _session(self, arrival: int) -> Result:
        session = self._pool.journal[arrival]
        assert not isinstance(session, StoredInstruction)
        return session
