"""Moves a pool's date, and starts what follows from it: fading, closes, and lists by the calendar."""

from gradewire import limits
from gradewire.engine import lists
from gradewire.engine.closes import closing_calendar, ends_between
from gradewire.engine.jobs.scans import Scans
from gradewire.engine.list_calendar import list_calendar
from gradewire.engine.state import keys
from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.schema import DueList, EventRef
from gradewire.engine.state.worklist import Worklist
from gradewire.engine.updates import Updates
from gradewire.events.models import WithdrawEvent
from gradewire.events.times import DAY, LATEST, midnight


class PoolDate:
    def __init__(self, pool: PoolState, worklist: Worklist, scans: Scans, updates: Updates) -> None:
        self._pool = pool
        self._worklist = worklist
        self._scans = scans
        self._updates = updates

    def reach(self, date: int, cause: EventRef) -> None:
        """Move the pool's date forward to `date`. An earlier date changes nothing."""
        meta = self._pool.meta
        if meta.date is None or date > meta.date:
            if (
                meta.date is not None
                and date // DAY == meta.date // DAY
                and not self._pool.rulebook.has_dates
            ):
                meta.date = date  # Nothing depends on the time of day.
            else:
                self.move_to(date, cause)

    def move_to(self, date: int | None, cause: EventRef) -> None:
        was = self._pool.horizon()
        self._pool.meta.date = date
        if date is None or date < was:
            self._rewind_calendar()
        self._follow_horizon(was, cause)

    def withdraw_lists(self, event: WithdrawEvent, cause: EventRef) -> None:
        """Withdraw the lists that the event covers. The pool goes on as if they had never been published."""
        pool, meta, was = self._pool, self._pool.meta, self._pool.horizon()
        self._updates.announce_withdrawal(lists.withdraw(pool, event), cause)
        meta.due_lists = [due for due in meta.due_lists if not event.covers(due.until)]
        newest = max(lists.list_dates(pool), default=None)
        if newest != meta.listed_until:
            meta.listed_until = newest
            if pool.rulebook.base.calendar:
                self._scans.start("relist", cause)
        self._rewind_calendar()
        self._follow_horizon(was, cause)

    def forget_first_result(self, at: int, cause: EventRef) -> None:
        """Find the pool's earliest result again, because a result at this time was voided or moved.

        The calendar's lists start from the earliest result, and a mistyped year must not leave them there.
        """
        pool, meta = self._pool, self._pool.meta
        has_listed_or_sealed = meta.auto_listed_until is not None or meta.sealed_until is not None
        if at == meta.earliest and not has_listed_or_sealed and list_calendar(pool):
            meta.earliest = min((one.at for one in pool.journal.results_between(at, LATEST)), default=None)
            if pool.config.inactive_days:
                self._scans.start("show", cause)

    def request_list(self, until: int, cause: EventRef) -> None:
        meta, was = self._pool.meta, self._pool.horizon()
        is_newest = meta.listed_until is None or until >= meta.listed_until
        if is_newest:
            meta.listed_until = until
            self._follow_horizon(was, cause)
        meta.due_lists.append(DueList(until, is_newest, cause))

    def request_calendar_lists(self, cause: EventRef) -> None:
        """In a pool that publishes lists by itself, request each list whose grace period has ended."""
        meta, calendar = self._pool.meta, list_calendar(self._pool)
        if not calendar or calendar.grace_days is None or meta.date is None or meta.earliest is None:
            return
        if meta.next_config:  # This method is called again once the new system is in force.
            return
        first = calendar.period(meta.earliest if meta.auto_listed_until is None else meta.auto_listed_until)
        open_period = calendar.period(meta.date - calendar.grace_days * DAY)
        if calendar is not self._pool.rulebook.base.calendar and cause.type in ("pool", "void"):
            first = max(first, open_period - 1)  # Turning `monthly_lists` on does not list all of the past.
        for period in range(first, open_period)[-limits.LISTS_AT_ONCE :]:
            meta.auto_listed_until = calendar.end(period)
            if meta.sealed_until is None or meta.auto_listed_until >= meta.sealed_until:
                self.request_list(meta.auto_listed_until, cause)

    def _rewind_calendar(self) -> None:
        """Let the calendar publish a list again when it is due, if it came too early and was withdrawn."""
        meta, calendar = self._pool.meta, list_calendar(self._pool)
        if not calendar or calendar.grace_days is None or meta.auto_listed_until is None:
            return
        passed = (
            None
            if meta.date is None
            else calendar.start(calendar.period(meta.date - calendar.grace_days * DAY))
        )
        dates = (one.edition.until for one in lists.withdrawn_editions(self._pool))
        early = [
            date for date in dates if (passed is None or passed < date) and date <= meta.auto_listed_until
        ]
        if early:
            meta.auto_listed_until = (
                None if passed is None else calendar.start(calendar.period(min(early) - 1))
            )

    def _follow_horizon(self, was: int, cause: EventRef) -> None:
        """Start the work that follows from the horizon having moved from `was`, forward or back."""
        pool, now = self._pool, self._pool.horizon()
        has_new_settings = pool.rulebook.at(was) is not pool.rulebook.at(now)
        if has_new_settings or ((pool.rulebook.ages or pool.config.inactive_days) and now < midnight(was)):
            self._scans.start("show", cause)
        self._scans.publish_due(cause)
        calendar = closing_calendar(pool)
        if calendar and (reopened := calendar.end_after(now)) <= was:
            self._scans.start("reopen", cause, pool.first_open_key(reopened))
        for end in ends_between(pool, was, now):
            self._worklist.add(keys.first_at(end), cause)
