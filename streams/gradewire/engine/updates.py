"""Keeps the grade topics and the leaderboards equal to the grades that stand."""

from collections.abc import Mapping, Sequence

from msgspec import structs

from gradewire.engine.agenda import Agenda
from gradewire.engine.grades import AWAITING_LIST, Published, as_provisional, from_json, published, to_json
from gradewire.engine.running import Running
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead, Cause, Standing
from gradewire.engine.tables import Batch, Board
from gradewire.events.results import Game, Result
from gradewire.events.times import to_datetime
from gradewire.systems.base import AnySystem, Subject

_PUBLIC: tuple[Board, Board] = "all", "official"
_PRIVATE: tuple[Board, Board] = "all.private", "official.private"


class Announcer:
    def __init__(self, pool_state: PoolState, agenda: Agenda, running: Running) -> None:
        self._pool_state = pool_state
        self._agenda = agenda
        self._running = running
        self._pool = pool_state.name
        self._rows = pool_state.rows
        self.batch = Batch()
        self.new_list: Mapping[str, Standing] | None = None
        """In a list system, the official grades that the next `show` must bring in, for everyone."""

    def show(self, subjects: dict[Subject, Cause], version: int, resend: bool = False) -> None:
        """Publish whatever has changed for these subjects."""
        if self._pool_state.meta.running:
            companions = self._running.companions(subjects)
            subjects = {companion: subjects[one] for companion, one in companions.items()} | subjects
        horizon = self._pool_state.horizon()
        self._pool_state.players.fetch(subjects)
        for subject, cause in subjects.items():
            if isinstance(subject, str):
                self._show(self._pool_state.players.head(subject), subject, horizon, version, cause, resend)
        self.new_list = None

    def show_moved(self, heads: Sequence[AnyHead], rule: AnySystem, result: Result, version: int) -> None:
        """A quicker `show`, for the players whom a result of the pool's latest day has just moved.

        It serves only a pool with no calendar and no running session.
        """
        pool, name, at = self._pool, rule.name, result.at
        batch, boards = self.batch, self._rows.changes.boards
        moment, cause = to_datetime(at), Cause("game" if type(result) is Game else "session", result.id)
        for head in heads:
            player = head.subject
            if type(player) is not str:
                continue
            reading = rule.read(head.state, at)
            grade, official, previous = float(reading.grade), reading.official, head.grade
            if previous is None:
                previous = rule.read(head.origin, at).grade
            status, played, why = "official" if official else "provisional", reading.played, reading.details
            value = to_json(
                Published(pool, player, name, status, grade, previous, played, moment, version, cause, why)
            )
            key = f"{pool}/{player}".encode()
            everyone, officials = _PRIVATE if head.profile and head.profile.private else _PUBLIC
            head.grade = boards[everyone][player] = grade
            if official:
                batch.official.append((key, value, version))
                boards[officials][player] = grade
                if head.provisional:
                    batch.provisional.append((key, None, version))
                head.official, head.provisional = value, None
            else:
                batch.provisional.append((key, value, version))
                if head.official:
                    batch.official.append((key, None, version))
                    boards[officials][player] = None
                head.official, head.provisional = None, value
            if rule.ages:
                self._agenda.add(head, rule.due(head.state, at))

    def rank(self, head: AnyHead, ranked: bool = True) -> None:
        """Put a player on the boards that their privacy calls for, or take them off."""
        boards, player = self._pool_state.rows.changes.boards, str(head.subject)
        everyone, officials = _PRIVATE if head.profile and head.profile.private else _PUBLIC
        boards[everyone][player] = head.grade if ranked else None
        boards[officials][player] = from_json(head.official).grade if ranked and head.official else None

    def _show(
        self, head: AnyHead, player: str, horizon: int, version: int, cause: Cause, resend: bool
    ) -> None:
        pool_state = self._pool_state
        live = self._live(head, player, horizon)
        official = head.official
        if pool_state.rulebook.base.calendar is None:
            official = self._encode(head, official, live if live and live.official else None, version, cause)
            wanted = self._with_running(head, player, horizon) or (None if official else live)
        else:
            if self.new_list is not None:
                official = self._encode(head, official, self.new_list.get(player), version, cause)
            wanted = as_provisional(live, AWAITING_LIST) if live and not _is_listed(live, official) else None
        provisional = self._encode(head, head.provisional, wanted, version, cause)
        if resend:
            official, provisional = (
                value and _restamped(value, version, cause) for value in (official, provisional)
            )
        elif official is head.official and provisional is head.provisional:
            return
        key = f"{self._pool}/{player}".encode()
        if resend or official is not head.official:
            self.batch.official.append((key, official, version))
        if resend or provisional is not head.provisional:
            self.batch.provisional.append((key, provisional, version))
        current = provisional or official
        head.official, head.provisional = official, provisional
        head.grade = from_json(current).grade if current else None
        pool_state.players.dirty[player] = head
        self.rank(head)

    def _live(self, head: AnyHead, player: str, horizon: int) -> Standing | None:
        state = self._pool_state.graded_state(head, head.state, horizon)
        return None if state is None else self._read(head, player, state, head.at, horizon)

    def _with_running(self, head: AnyHead, player: str, horizon: int) -> Standing | None:
        overlay = self._running.overlay(head) if self._pool_state.meta.running else None
        if overlay is None:
            return None
        state, session = overlay
        standing = self._read(head, player, state, max(session.at, head.at or session.at), horizon)
        standing.official = False
        standing.details = standing.details | {
            "provisional": "a session is still running",
            "running": session.id,
        }
        return standing

    def _read(
        self, head: AnyHead, player: str, state: object, moved_at: int | None, horizon: int
    ) -> Standing:
        at = horizon if moved_at is None else max(horizon, moved_at)
        rule = self._pool_state.rulebook.at(at)
        if rule.ages:
            self._agenda.add(head, rule.due(state, at))
        return self._pool_state.standing(player, state, moved_at, horizon)

    def _encode(
        self, head: AnyHead, old: bytes | None, standing: Standing | None, version: int, cause: Cause
    ) -> bytes | None:
        """A standing as JSON. It is the very `old` object if that says the same."""
        if standing is None:
            return None
        pool_state = self._pool_state
        grade = published(pool_state.name, pool_state.config.system, standing, head.grade, version, cause)
        if old is not None:
            was = from_json(old)
            if was.grade == grade.grade and from_json(to_json(_delivered_as(grade, was))) == was:
                return old
            if standing.official:
                grade.previous = was.grade
        before = (pool_state.timelines.before or {}).get(head.subject)
        if before is None and head.grade is None:
            before = head.origin
        if before is not None and head.at is not None and not (standing.official and self.new_list):
            grade.previous = pool_state.rulebook.at(head.at).read(before, head.at).grade
        return to_json(grade)


def _is_listed(live: Standing, official: bytes | None) -> bool:
    listed = from_json(official) if official else None
    return listed is not None and (listed.grade, listed.played) == (live.grade, live.played)


def _delivered_as(grade: Published, other: Published) -> Published:
    return structs.replace(grade, previous=other.previous, version=other.version, cause=other.cause)


def _restamped(value: bytes, version: int, cause: Cause) -> bytes:
    return to_json(structs.replace(from_json(value), version=version, cause=cause))
