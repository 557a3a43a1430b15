"""When a pool's rows are rated and its grades shown.

An on-time result is rated and shown at once. Corrections wait for the end of the batch, or for a list or a
change of settings, and show only their net change. Each record shows a player at most once, at version
2 * offset + 1, and the end of the batch once more, at the version after its last record's.
"""

from collections.abc import Iterable
from itertools import count
from typing import cast

from gradewire import limits
from gradewire.engine import lists
from gradewire.engine.agenda import Agenda
from gradewire.engine.closes import carried_end, closing_calendar, ends_between
from gradewire.engine.corrections import Rerate
from gradewire.engine.lane import rate_in_order
from gradewire.engine.participants import Participants, entries_for, seat, starting_states
from gradewire.engine.running import Running
from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import AnyHead, Cause, Config, Standing
from gradewire.engine.tables import Batch, Outcome
from gradewire.engine.updates import Announcer
from gradewire.events.parse import Record
from gradewire.events.results import Game, Result, Session
from gradewire.events.times import DAY, EARLIEST, midnight
from gradewire.systems.base import Subject


def version_of(offset: int) -> int:
    return 2 * offset + 1


class Grading:
    def __init__(self, pool_state: PoolState) -> None:
        self.pool_state = pool_state
        self.rerate = Rerate(pool_state)
        self._agenda = Agenda(pool_state)
        self._running = Running(pool_state)
        self.announcer = Announcer(pool_state, self._agenda, self._running)
        self.version = 0
        self.unrated = False  # Whether the last result given to `rate` counts for nobody.
        self._quiet = False
        self._now: dict[Subject, Cause] = {}  # To show after this record.
        self._later: dict[Subject, Cause] = {}  # To show once the corrections are settled.
        self._everyone_later: Cause | None = None
        self._resending = False

    def start_batch(self, batch: Batch, quiet: bool) -> None:
        self.announcer.batch = batch
        self._quiet = quiet
        self.pool_state.timelines.before = {} if quiet else None

    def end_record(self, cause: Cause) -> None:
        if self.pool_state.rulebook.base.calendar:
            self._publish_due_lists(cause)
        if self._now:
            now, self._now = self._now, {}
            self.announcer.show(now, self.version, self._resending)
            self._resending = False

    def end_batch(self, last: bool = False) -> None:
        """The history need not be whole after the `last` batch."""
        self.version += 1
        self.rerate.may_skip_history = last
        self._settle()
        now, self._now = self._now, {}
        self.announcer.show(now, self.version)
        self._agenda.flush()

    def touch(self, subject: Subject, cause: Cause) -> None:
        self._now[subject] = cause

    # Results

    def rate_games(self, records: list[Record], first: int) -> list[Outcome]:
        """Rate new games with arrival numbers from `first` on, in a pool with no calendar."""
        games = cast(list[Game], [record.item for record in records])
        if self._quiet:
            self.version = version_of(records[-1].offset)
            return self._put_off(games, with_opener=first == 1)
        outcomes: list[Outcome] = ["rated"] * len(games)
        queue = zip(games, count(first), [version_of(record.offset) for record in records], strict=False)
        while unusual := rate_in_order(
            self.pool_state, queue, *self._uneventful(), self.announcer.show_moved
        ):
            game, arrival, self.version = unusual
            cause = Cause("game", game.id)
            self.rate(game, arrival, cause)
            self.end_record(cause)
            outcomes[arrival - first] = "unrated" if self.unrated else "rated"
        self.version = version_of(records[-1].offset)
        return outcomes

    def _uneventful(self) -> tuple[int, int]:
        """The times at which a game needs nothing but to be rated and shown."""
        meta, rulebook = self.pool_state.meta, self.pool_state.rulebook
        if meta.date is None or meta.earliest is None:
            return EARLIEST, EARLIEST
        since, until = rulebook.span_around(meta.date)
        if rulebook.base.ages:
            since, until = max(since, midnight(meta.date)), min(until, midnight(meta.date) + DAY)
        return max(since, meta.earliest), until

    def _put_off(self, games: list[Game], with_opener: bool) -> list[Outcome]:
        """Leave games to one pass in order of date.

        The game that opened the pool was rated alone. With it the pass starts from nothing, which is quicker.
        """
        meta, times, cause = self.pool_state.meta, [game.at for game in games], Cause("game", games[-1].id)
        earliest = min(times)
        meta.earliest = earliest if meta.earliest is None else min(earliest, meta.earliest)
        self.rerate.sweep_from(meta.earliest if with_opener else earliest, cause)
        self.reach(max(times), cause)
        self.end_record(cause)
        if meta.has_identities:
            return ["unrated" if seat(self.pool_state, game).unrated else "rated" for game in games]
        return ["rated" if game.rated else "unrated" for game in games]

    def rate(self, result: Result, arrival: int, cause: Cause, revised: bool = False) -> None:
        """Rate a final result now if it is on time, and otherwise with the corrections."""
        pool_state, meta, at = self.pool_state, self.pool_state.meta, result.at
        if meta.earliest is None or at < meta.earliest:
            meta.earliest = at
        closing = (meta.date is None or at > meta.date) and self.reach(at, cause)
        key = keys.of_result(result, arrival)
        seating = seat(pool_state, result)
        self.unrated = seating.unrated is not None
        if revised or closing or self._is_late(seating, key):
            self.rerate.add(key, cause)
            if closing:
                self._settle()
            return
        rule = pool_state.rulebook.at(at)
        before = [head.state for head in seating.heads]
        if not all(before):
            before = starting_states(pool_state, seating, key, rule, before)
        append, moved = pool_state.timelines.append, []
        for head, state, entry in zip(seating.heads, before, entries_for(seating, rule, before), strict=True):
            append(head, key, at, rule, state, entry)
            if entry is not None:
                moved.append(head)
        for head in seating.benched:
            append(head, key, at, rule, None, None)
        self.unrated = not moved
        if self._quiet:
            self._later.update((head.subject, cause) for head in moved)
        else:
            self._show_moved(moved, result, cause)

    def _is_late(self, seating: Participants, key: bytes) -> bool:
        """Whether one of its own players has a later row, or its period has closed."""
        for head in seating.heads:
            if head.last >= key:
                return True
        if seating.benched and any(head.last >= key for head in seating.benched):
            return True
        rule = self.pool_state.rulebook.base
        if rule.closes_together and rule.calendar:
            return rule.calendar.end_after(seating.result.at) <= self.pool_state.horizon()
        return False

    def _show_moved(self, heads: list[AnyHead], result: Result, cause: Cause) -> None:
        pool_state, date, at = self.pool_state, self.pool_state.meta.date, result.at
        rule = pool_state.rulebook.at(date)
        same_day = at == date or not rule.ages or (date is not None and at // DAY == date // DAY)
        if same_day and not (rule.calendar or pool_state.meta.running or self._now):
            self.announcer.show_moved(heads, rule, result, self.version)
        else:
            self._now.update((head.subject, cause) for head in heads)

    def set_running(self, arrival: int, session: Session, running: bool, cause: Cause) -> None:
        meta = self.pool_state.meta
        meta.running = [other for other in meta.running if other != arrival] + [arrival] * running
        self._running.forget()
        self._now.update((head.subject, cause) for head in seat(self.pool_state, session).heads)

    def reseat_running(self, cause: Cause) -> None:
        """Called before and after identities change, to show both the old players and the new."""
        self._running.forget()
        self._later.update(dict.fromkeys(self._running.players(), cause))

    # The pool's date

    def reach(self, date: int, cause: Cause) -> bool:
        """Move the pool's date on, if this is later. Gives whether that left a period to close."""
        meta = self.pool_state.meta
        if meta.date is not None and date <= meta.date:
            return False
        rulebook = self.pool_state.rulebook
        if meta.date is not None and date // DAY == meta.date // DAY and not rulebook.has_dates:
            meta.date = date
            return False
        return self.move_date(date, cause)

    def move_date(self, date: int | None, cause: Cause) -> bool:
        was = self.pool_state.horizon()
        self.pool_state.meta.date = date
        return self._follow_horizon(was, cause)

    def _follow_horizon(self, was: int, cause: Cause) -> bool:
        pool_state, now = self.pool_state, self.pool_state.horizon()
        rule = pool_state.rulebook.base
        if pool_state.rulebook.at(was) is not pool_state.rulebook.at(now) or (
            rule.ages and now < midnight(was)
        ):
            self._everyone_later = cause
        self._now.update(dict.fromkeys(self._agenda.take_due(now), cause))
        calendar = closing_calendar(pool_state)
        if calendar and (reopened := calendar.end_after(now)) <= was:
            for head in pool_state.players.everyone():
                self.rerate.mark(head, keys.first_at(reopened), cause)
            self._settle()
        ends = ends_between(pool_state, was, now)
        for end in ends:
            self.rerate.add(keys.first_at(end), cause)
        return bool(ends)

    def carry_in(self, head: AnyHead, cause: Cause) -> None:
        """A player who moved in part-way through a period takes part in its close."""
        if (end := carried_end(self.pool_state, head)) is not None:
            self.pool_state.meta.carried_ends = sorted({*self.pool_state.meta.carried_ends, end})
            self.rerate.add(keys.first_at(end), cause)

    # Lists and settings

    def publish(self, until: int, cause: Cause) -> None:
        pool_state, was = self.pool_state, self.pool_state.horizon()
        newest = pool_state.meta.listed_until is None or until >= pool_state.meta.listed_until
        if newest:
            pool_state.meta.listed_until = until
            self._follow_horizon(was, cause)
        self._settle()
        if notice := lists.freeze(pool_state, until, self.version, cause):
            pool_state.meta.epoch = self.version
            self.announcer.batch.lists.append((pool_state.name.encode(), notice))
            if newest and pool_state.rulebook.base.calendar:
                self.relist(lists.official_grades(pool_state), cause)

    def _publish_due_lists(self, cause: Cause) -> None:
        meta, calendar = self.pool_state.meta, self.pool_state.rulebook.base.calendar
        if not calendar or calendar.grace_days is None or meta.date is None or meta.earliest is None:
            return
        first = calendar.period(meta.earliest if meta.auto_listed_until is None else meta.auto_listed_until)
        open_period = calendar.period(meta.date - calendar.grace_days * DAY)
        for period in range(first, open_period)[-limits.LISTS_AT_ONCE :]:
            meta.auto_listed_until = calendar.end(period)
            self.publish(meta.auto_listed_until, cause)

    def relist(self, official: dict[str, Standing], cause: Cause) -> None:
        self.announcer.new_list = official
        self._now = dict.fromkeys(self._subjects(), cause) | self._now

    def configure(self, config: Config, cause: Cause) -> None:
        pool_state = self.pool_state
        since = pool_state.rulebook.differs_from(config.rulebook())
        if since is None:
            pool_state.configure(config)
            return
        self._settle()
        self.rerate.reopen_everyone(keys.BEGINNING if since == EARLIEST else keys.first_at(since), cause)
        new_system = config.system != pool_state.config.system
        pool_state.configure(config)
        self._running.forget()
        for head in pool_state.players.everyone():
            self.carry_in(head, cause)
        self._everyone_later = cause
        self._settle()
        if new_system and pool_state.rulebook.base.calendar and pool_state.meta.subjects:
            self.relist(lists.official_grades(pool_state), cause)

    def resend(self, players: list[str], cause: Cause) -> None:
        self._now.update(dict.fromkeys(players, cause))
        self._resending = bool(players)

    # Settling

    def _settle(self) -> None:
        """Run the waiting corrections. Those whom they reached are shown after this record."""
        if not (self.rerate or self._later or self._everyone_later):
            return
        everyone = dict.fromkeys(self._subjects(), self._everyone_later) if self._everyone_later else {}
        self._now = everyone | self._later | self._now | self.rerate.run()
        self._later, self._everyone_later = {}, None
        self.pool_state.meta.epoch = self.version

    def _subjects(self) -> Iterable[Subject]:
        return (head.subject for head in self.pool_state.players.everyone())
