"""The publisher, which keeps the grade topics and the leaderboards equal to the current grades.

Each pool counts its own versions. Everything that is published together has the same version, which is higher
than any that the pool has published before.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime
from math import isfinite
from typing import Any, NamedTuple

from msgspec import structs

from gradewire import limits
from gradewire.engine import lists
from gradewire.engine.activity import inactive_from
from gradewire.engine.agenda import Agenda
from gradewire.engine.grades import AWAITING_LIST, Published, as_provisional, from_json, to_json
from gradewire.engine.profiles import moves_in, set_grade_keys
from gradewire.engine.rating import NOT_THE_RULES_FAULT, RuleFailed
from gradewire.engine.running import RunningSessions
from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead, Correction, Edition, EventRef, Standing
from gradewire.engine.tables import Board, Output, Update
from gradewire.events.times import format_time, to_datetime
from gradewire.systems.base import Subject
from gradewire.systems.rounding import is_visible

_PUBLIC: tuple[Board, Board] = "all", "official"
_PRIVATE: tuple[Board, Board] = "all.private", "official.private"
_INACTIVE: tuple[Board, Board] = "inactive", "inactive"
_INACTIVE_PRIVATE: tuple[Board, Board] = "inactive.private", "inactive.private"


class _Rewrite(NamedTuple):
    """A correction has reached the end of a player's timeline, and replaced their state."""

    player: str
    old_state: Any
    new_state: Any
    correction: Correction
    """Its `change` is computed when the grade is published."""


class Updates:
    """Collects the subjects whose grades may have changed, and publishes those that have."""

    def __init__(self, pool: PoolState, agenda: Agenda, running: RunningSessions, output: Output) -> None:
        self._pool = pool
        self._agenda = agenda
        self._running = running
        self._output = output
        self._moved: dict[Subject, EventRef] = {}
        self._corrected: dict[Subject, EventRef] = {}
        self._rewritten: list[_Rewrite] = []
        self._new_list: lists.OfficialGrades | None = None
        self._last_time: tuple[int | None, datetime | None] = None, None  # A result's players share it.

    def next_version(self) -> int:
        meta = self._pool.meta
        meta.version += 1
        return meta.version

    # Grades that may have changed

    def moved(self, subject: Subject, cause: EventRef) -> None:
        self._moved[subject] = cause

    def corrected(self, subject: Subject, cause: EventRef) -> None:
        self._corrected[subject] = cause

    def rewritten(self, head: AnyHead, old_state: Any, cause: EventRef) -> None:
        """Queue a player whose existing rows were rated again, and note the move as a correction."""
        self._corrected[head.subject] = cause
        if type(head.subject) is str and (unfinished := self._pool.meta.unfinished):
            correction = Correction(unfinished.sent, cause.type, 0.0, head.last)
            self._rewritten.append(_Rewrite(head.subject, old_state, head.state, correction))

    def forget_rewritten_states(self) -> None:
        """Drop the states that `rewritten` noted, because new settings could not read them."""
        self._rewritten = []

    def follow_newest_list(
        self, subjects: Iterable[Subject], grades: lists.OfficialGrades, cause: EventRef
    ) -> None:
        """Queue these subjects of a list system, to take their official grades from the newest list."""
        for subject in subjects:
            self._moved.setdefault(subject, cause)
        self._new_list = grades

    def take_pending(self) -> dict[Subject, EventRef]:
        """Return the queued subjects with their causes, and empty the queue."""
        pending, self._moved = self._moved, {}
        if self._corrected:
            pending, self._corrected, self._rewritten = self._corrected | pending, {}, []
        return pending

    def publish_pending(self) -> None:
        if self._moved or self._corrected:
            rewritten = self._rewritten
            self.publish(self.take_pending())
            if rewritten:
                self._record_corrections(rewritten)

    def publish(self, causes: dict[Subject, EventRef], states_before: Mapping[Subject, Any] = {}) -> None:
        """Publish whatever has changed for these subjects. Raises `RuleFailed` after trying them all.

        A subject in `states_before` gets its `previous` from that state, and not from the last published.
        """
        pool, failure = self._pool, None
        if pool.meta.running:
            affected = self._running.affected_by(causes)
            causes = {other: causes[one] for other, one in affected.items()} | causes
        official_list, self._new_list = self._new_list, None
        horizon, head_of = pool.horizon(), pool.players.find_or_add
        if len(causes) > 2:
            pool.players.fetch(causes)
        pool.meta.version += 1
        for player, cause in causes.items():
            if type(player) is str:
                try:
                    before = states_before.get(player) if states_before else None
                    self._publish(head_of(player), player, horizon, cause, official_list, before)
                except NOT_THE_RULES_FAULT:
                    raise
                except Exception as error:
                    failure = RuleFailed("a player", horizon, error)
        if failure:
            raise failure

    # Grades that have not changed

    def repeat(self, head: AnyHead, cause: EventRef, with_tombstones: bool = False) -> None:
        """Publish a player's grades again. `with_tombstones` also says which statuses the player lacks."""
        version = self.next_version()
        head.official, head.provisional = (
            grade and to_json(structs.replace(from_json(grade), version=version, cause=cause))
            for grade in (head.official, head.provisional)
        )
        for topic, grade in self._topics_of(head):
            if grade or with_tombstones:
                topic.append((self._key(head), grade, version))
                self._pool.players.changed[head.subject] = head

    def withdraw(self, heads: Iterable[AnyHead]) -> int:
        """Publish a tombstone for each grade that the topics hold of these subjects. Returns the version."""
        version = self.next_version()
        for head in heads:
            for topic, grade in self._topics_of(head):
                if grade:
                    topic.append((self._key(head), None, version))
        return version

    def rank(self, head: AnyHead, ranked: bool = True) -> None:
        """Put a player on the boards that their privacy calls for, or take them off."""
        boards, player = self._pool.rows.changes.boards, str(head.subject)
        everyone, officials = _boards_of(head)
        boards[officials][player] = from_json(head.official).grade if ranked and head.official else None
        boards[everyone][player] = head.grade if ranked else None

    # Notices of lists. Each edition has its own key, so compaction keeps the edition's latest notice.

    def announce(self, edition: Edition, changes: list[lists.Difference], **more: object) -> None:
        name = self._pool.name
        key = f"{name}/{format_time(edition.until)}/{edition.edition}".encode()
        notice = lists.notice(name, edition, changes[: limits.NOTICE_DIFFERENCES])
        self._output.lists.append((key, to_json(notice | more)))

    def announce_again(
        self, edition: Edition, changes: list[lists.Difference], cause: EventRef, **more: object
    ) -> None:
        self.announce(structs.replace(edition, version=self.next_version(), cause=cause), changes, **more)

    def announce_withdrawal(self, editions: Iterable[Edition], cause: EventRef) -> None:
        for edition in editions:
            self.announce_again(edition, [], cause, withdrawn=True)

    # One player

    def _publish(
        self,
        head: AnyHead,
        player: str,
        horizon: int,
        cause: EventRef,
        official_list: Mapping[str, Standing] | None,
        before: Any,
    ) -> None:
        pool, official, state = self._pool, head.official, head.state
        if pool.config.inactive_days or head.is_inactive:
            self._follow_activity(head, horizon)
        if state is None or head.into is not None:
            state = pool.graded_state(head, state, horizon)
        live = None if state is None else self._read(head, player, state, head.at, horizon)
        if pool.rulebook.base.calendar is None:
            listed = live if live and live.official else None
            official = self._encode(head, official, listed, cause, before) if listed else None
            unofficial = self._with_running(head, player, horizon) if pool.meta.running else None
            unofficial = unofficial or (None if listed else live)
        else:
            listed = None if official_list is None else official_list.get(player)
            if official_list is not None:
                official = self._encode(head, official, listed, cause, is_list=True) if listed else None
            unofficial = (
                as_provisional(live, AWAITING_LIST) if live and not _is_listed(live, official) else None
            )
        provisional = self._encode(head, head.provisional, unofficial, cause, before) if unofficial else None
        if official is head.official and provisional is head.provisional:
            return

        key, version, boards = f"{pool.name}/{player}".encode(), pool.meta.version, pool.rows.changes.boards
        everyone, officials = _boards_of(head) if head.profile or head.hidden or head.is_inactive else _PUBLIC
        official_grade = listed.grade if listed else from_json(official).grade if official else None
        if official is not head.official:
            self._output.official.append((key, official, version))
            boards[officials][player] = official_grade
        if provisional is not head.provisional:
            self._output.provisional.append((key, provisional, version))
        head.official, head.provisional = official, provisional
        head.grade = boards[everyone][player] = unofficial.grade if unofficial else official_grade
        pool.players.changed[player] = head

    def _record_corrections(self, rewrites: list[_Rewrite]) -> None:
        """Store in each head how far a correction moved the grade, if the move is large enough to show.

        The old and new states are read as of the same time, so fading and later results are not counted.
        """
        pool, horizon = self._pool, self._pool.horizon()
        for subject, old_state, new_state, correction in rewrites:
            head = pool.players.for_update(subject)
            at, earlier = max(horizon, head.at or horizon), head.correction
            rule = pool.rulebook.at(at)
            if old_state is None or new_state is None:  # There is nothing to compare, as under a new system.
                head.correction = None
                continue
            try:
                correction.change = rule.read(new_state, at).grade - rule.read(old_state, at).grade
            except Exception as error:
                raise RuleFailed("a player", at, error) from error
            places = rule.display.change_places
            if earlier and (
                # One correction may reach a player more than once.
                (earlier.at, earlier.cause) == (correction.at, correction.cause)
                # Corrections with no result between them add up, and may cancel out.
                or (correction.last_row <= earlier.last_row and is_visible(correction.change, places))
            ):
                correction.change += earlier.change
                head.correction = None
            if is_visible(correction.change, places):
                head.correction = correction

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

    def _with_running(self, head: AnyHead, player: str, horizon: int) -> Standing | None:
        """Return the standing that includes the player's running sessions, or None if they have none."""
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
        if not isfinite(standing.grade):
            raise ArithmeticError(f"the grade came out as {standing.grade}")
        if self._pool.rulebook.ages:
            at = horizon if moved_at is None else max(horizon, moved_at)
            self._agenda.add(head, self._pool.rulebook.at(at).due(state, at))
        return standing

    def _encode(
        self,
        head: AnyHead,
        old: bytes | None,
        standing: Standing,
        cause: EventRef,
        before: Any = None,
        is_list: bool = False,
    ) -> bytes:
        """Return a standing as a grade in JSON. If the grade is unchanged, return the same `old` object."""
        pool, at = self._pool, standing.at
        if at != self._last_time[0]:
            self._last_time = at, None if at is None else to_datetime(at)
        grade = Published(
            pool.name,
            standing.player,
            pool.config.system,
            "official" if standing.official else "provisional",
            standing.grade,
            head.grade,
            standing.played,
            self._last_time[1],
            pool.meta.version,
            cause,
            standing.details,
        )
        # With one status only, `head.grade` is the old grade, so a change shows without decoding it.
        if old is not None and (head.grade == standing.grade or (head.official and head.provisional)):
            was = from_json(old)
            if was.grade == grade.grade and from_json(to_json(_delivered_as(grade, was))) == was:
                return old
            if standing.official:
                grade.previous = was.grade
        if before is None and head.grade is None and not set_grade_keys(pool, head):
            before = head.origin
        if before is not None and head.at is not None and not is_list:
            grade.previous = pool.rulebook.at(head.at).read(before, head.at).grade
        if (
            cause.type == "player"
            and head.last
            and moves_in(pool, head, keys.unpack(head.last)[1], head.count == 1)
        ):
            grade.previous = None
        return to_json(grade)

    def _topics_of(self, head: AnyHead) -> list[tuple[list[Update], bytes | None]]:
        return [(self._output.official, head.official), (self._output.provisional, head.provisional)]

    def _key(self, head: AnyHead) -> bytes:
        return f"{self._pool.name}/{head.subject}".encode()


def _boards_of(head: AnyHead) -> tuple[Board, Board]:
    """Return a player's two boards: for all grades and for official ones. Inactive players have just one."""
    is_private = head.hidden or (head.profile is not None and head.profile.private)
    if head.is_inactive:
        return _INACTIVE_PRIVATE if is_private else _INACTIVE
    return _PRIVATE if is_private else _PUBLIC


def _is_listed(live: Standing, official: bytes | None) -> bool:
    listed = from_json(official) if official else None
    return listed is not None and (listed.grade, listed.played) == (live.grade, live.played)


def _delivered_as(grade: Published, other: Published) -> Published:
    return structs.replace(grade, previous=other.previous, version=other.version, cause=other.cause)
