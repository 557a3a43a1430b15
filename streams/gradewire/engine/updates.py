"""Keeps the grade topics and the leaderboards equal to the grades that stand.

A record publishes each player at most once, at version 2 × offset + 1. Where a batch finishes its corrections
with no slices, their net change is published at its end, at the version after its last record's.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import structs

from gradewire.engine import lists
from gradewire.engine.activity import inactive_from
from gradewire.engine.agenda import Agenda
from gradewire.engine.grades import AWAITING_LIST, Published, as_provisional, from_json, published, to_json
from gradewire.engine.rating import NOT_THE_RULES_FAULT, NewRow, RuleFailed, check_grade
from gradewire.engine.running import RunningSessions
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead, EventRef, Standing
from gradewire.engine.tables import Batch, Board
from gradewire.events.times import to_datetime
from gradewire.systems.base import AnySystem, Subject

_PUBLIC: tuple[Board, Board] = "all", "official"
_PRIVATE: tuple[Board, Board] = "all.private", "official.private"
_INACTIVE: tuple[Board, Board] = "inactive", "inactive"
_INACTIVE_PRIVATE: tuple[Board, Board] = "inactive.private", "inactive.private"


def version_of(offset: int) -> int:
    return 2 * offset + 1


class Updates:
    """Collects the subjects whose grades may have changed, and publishes those that have."""

    def __init__(self, pool: PoolState, agenda: Agenda, running: RunningSessions) -> None:
        self._pool = pool
        self._agenda = agenda
        self._running = running
        self._moved: dict[Subject, EventRef] = {}
        self._corrected: dict[Subject, EventRef] = {}
        self._resent: set[str] = set()
        self._has_new_list = False

    def moved(self, subject: Subject, cause: EventRef) -> None:
        self._moved[subject] = cause

    def corrected(self, subject: Subject, cause: EventRef) -> None:
        self._corrected[subject] = cause

    def resend(self, players: list[str], cause: EventRef) -> None:
        self._moved.update(dict.fromkeys(players, cause))
        self._resent.update(players)

    def follow_newest_list(self, subjects: Iterable[Subject], cause: EventRef) -> None:
        """In a list system: these subjects' official grades become those of the newest list."""
        for subject in subjects:
            self._moved.setdefault(subject, cause)
        self._has_new_list = True

    def take_pending(self) -> dict[Subject, EventRef]:
        """Hand over everyone who is still to be published."""
        pending = self._corrected | self._moved
        self._corrected, self._moved = {}, {}
        return pending

    def end_record(self, version: int, batch: Batch, with_corrected: bool) -> None:
        if with_corrected and self._corrected:
            self.publish(self.take_pending(), version, batch)
        elif self._moved:
            causes, self._moved = self._moved, {}
            self.publish(causes, version, batch)

    def publish(
        self,
        causes: dict[Subject, EventRef],
        version: int,
        batch: Batch,
        states_before: Mapping[Subject, Any] | None = None,
    ) -> None:
        """Publish whatever has changed for these subjects. Raises `RuleFailed` after trying them all.

        With `states_before`, a grade's `previous` is read from those, and is not the grade last published.
        """
        pool, failure = self._pool, None
        if pool.meta.running:
            affected = self._running.affected_by(causes)
            causes = {other: causes[one] for other, one in affected.items()} | causes
        official_list = lists.official_grades(pool) if self._has_new_list else None
        horizon, head_of = pool.horizon(), pool.players.find_or_add
        if len(causes) > 2:
            pool.players.fetch(causes)
        for player, cause in causes.items():
            if type(player) is str:
                try:
                    before = states_before.get(player) if states_before else None
                    self._publish(
                        head_of(player), player, horizon, version, cause, batch, official_list, before
                    )
                except NOT_THE_RULES_FAULT:
                    raise
                except Exception as error:
                    failure = RuleFailed("a player", horizon, error)
        self._has_new_list = False
        self._resent.clear()
        if failure:
            raise failure

    def publish_rated(
        self, rows: Sequence[NewRow], rule: AnySystem, at: int, version: int, cause: EventRef, batch: Batch
    ) -> None:
        """A quicker `publish` for `engine.live`. Raises `RuleFailed`.

        These grades are sure to have changed, and no list or running session has a say in them.
        """
        pool, moment = self._pool, to_datetime(at)
        name, system, boards = pool.name, rule.name, pool.rows.changes.boards
        for head, before, entry, after in rows:
            player = head.subject
            if type(player) is not str:
                continue
            if pool.config.inactive_days:
                self._follow_activity(head, at)
            if entry is None:
                continue
            try:
                reading = rule.read(after, at)
                grade, previous = float(reading.grade), head.grade
                check_grade(grade)
            except Exception as error:
                raise RuleFailed("a player", at, error) from error
            if previous is None:
                previous = rule.read(before, at).grade
            status, played, details = (
                "official" if reading.official else "provisional",
                reading.played,
                reading.details,
            )
            value = to_json(
                Published(
                    name, player, system, status, grade, previous, played, moment, version, cause, details
                )
            )
            key = f"{name}/{player}".encode()
            everyone, officials = _PUBLIC if head.profile is None else _boards_of(head)
            head.grade = boards[everyone][player] = grade
            if reading.official:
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
                self._agenda.add(head, rule.due(after, at))

    def rank(self, head: AnyHead, ranked: bool = True) -> None:
        """Put a player on the boards that their privacy calls for, or take them off."""
        boards, player = self._pool.rows.changes.boards, str(head.subject)
        everyone, officials = _boards_of(head)
        boards[officials][player] = from_json(head.official).grade if ranked and head.official else None
        boards[everyone][player] = head.grade if ranked else None

    def _follow_activity(self, head: AnyHead, horizon: int) -> None:
        """Take a player off the leaderboards or put them back, and note the day to look again."""
        due = inactive_from(self._pool, head)
        is_inactive = due is not None and due <= horizon
        if not is_inactive:
            self._agenda.add(head, due)
        if is_inactive and self._pool.meta.running:
            is_inactive = head.subject not in self._running.players()
        if is_inactive != head.is_inactive:
            self.rank(head, ranked=False)
            head.is_inactive, self._pool.players.changed[head.subject] = is_inactive, head
            self.rank(head)

    def _publish(
        self,
        head: AnyHead,
        player: str,
        horizon: int,
        version: int,
        cause: EventRef,
        batch: Batch,
        official_list: Mapping[str, Standing] | None,
        before: Any,
    ) -> None:
        pool, official = self._pool, head.official
        if pool.config.inactive_days or head.is_inactive:
            self._follow_activity(head, horizon)
        state = pool.graded_state(head, head.state, horizon)
        live = None if state is None else self._read(head, player, state, head.at, horizon)
        if pool.rulebook.base.calendar is None:
            listed = live if live and live.official else None
            official = self._encode(head, official, listed, version, cause, before)
            unofficial = self._so_far(head, player, horizon) if pool.meta.running else None
            unofficial = unofficial or (None if listed else live)
        else:
            listed = None if official_list is None else official_list.get(player)
            if official_list is not None:
                official = self._encode(head, official, listed, version, cause, is_list=True)
            unofficial = (
                as_provisional(live, AWAITING_LIST) if live and not _is_listed(live, official) else None
            )
        provisional = self._encode(head, head.provisional, unofficial, version, cause, before)

        is_resent = player in self._resent
        if is_resent:
            official, provisional = (
                one and _restamped(one, version, cause) for one in (official, provisional)
            )
        elif official is head.official and provisional is head.provisional:
            return
        key, boards = f"{pool.name}/{player}".encode(), pool.rows.changes.boards
        everyone, officials = _boards_of(head)
        official_grade = listed.grade if listed else from_json(official).grade if official else None
        if is_resent or official is not head.official:
            batch.official.append((key, official, version))
            boards[officials][player] = official_grade
        if is_resent or provisional is not head.provisional:
            batch.provisional.append((key, provisional, version))
        head.official, head.provisional = official, provisional
        head.grade = boards[everyone][player] = unofficial.grade if unofficial else official_grade
        pool.players.changed[player] = head

    def _so_far(self, head: AnyHead, player: str, horizon: int) -> Standing | None:
        """The grade with the player's running sessions, if they have any."""
        found = self._running.state_so_far(head)
        if found is None:
            return None
        state, session = found
        moved_at = session.at if head.at is None else max(session.at, head.at)
        standing = self._read(head, player, state, moved_at, horizon)
        standing.official = False
        standing.details = standing.details | {
            "provisional": "a session is still running",
            "running": session.id,
        }
        return standing

    def _read(self, head: AnyHead, player: str, state: Any, moved_at: int | None, horizon: int) -> Standing:
        standing = self._pool.standing(player, state, moved_at, horizon)
        check_grade(standing.grade)
        if self._pool.rulebook.base.ages:
            at = horizon if moved_at is None else max(horizon, moved_at)
            self._agenda.add(head, self._pool.rulebook.at(at).due(state, at))
        return standing

    def _encode(
        self,
        head: AnyHead,
        old: bytes | None,
        standing: Standing | None,
        version: int,
        cause: EventRef,
        before: Any = None,
        is_list: bool = False,
    ) -> bytes | None:
        """A standing as JSON. It is the very `old` object if that says the same."""
        if standing is None:
            return None
        pool = self._pool
        grade = published(pool.name, pool.config.system, standing, head.grade, version, cause)
        # With one status only, `head.grade` is the old grade, so a change shows without decoding it.
        if old is not None and (head.grade == standing.grade or (head.official and head.provisional)):
            was = from_json(old)
            if was.grade == grade.grade and from_json(to_json(_delivered_as(grade, was))) == was:
                return old
            if standing.official:
                grade.previous = was.grade
        if before is None and head.grade is None:
            before = head.origin
        if before is not None and head.at is not None and not is_list:
            grade.previous = pool.rulebook.at(head.at).read(before, head.at).grade
        return to_json(grade)


def _boards_of(head: AnyHead) -> tuple[Board, Board]:
    """Everyone's board and the official one. For an inactive player they are the same."""
    is_private = head.profile is not None and head.profile.private
    if head.is_inactive:
        return _INACTIVE_PRIVATE if is_private else _INACTIVE
    return _PRIVATE if is_private else _PUBLIC


def _is_listed(live: Standing, official: bytes | None) -> bool:
    listed = from_json(official) if official else None
    return listed is not None and (listed.grade, listed.played) == (live.grade, live.played)


def _delivered_as(grade: Published, other: Published) -> Published:
    return structs.replace(grade, previous=other.previous, version=other.version, cause=other.cause)


def _restamped(value: bytes, version: int, cause: EventRef) -> bytes:
    return to_json(structs.replace(from_json(value), version=version, cause=cause))
