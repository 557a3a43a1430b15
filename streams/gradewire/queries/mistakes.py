"""Finds dates and lists that are in the future, probably by mistake, and says how to undo them."""

from gradewire.engine.state.id_index import id_of
from gradewire.engine.state.journal import date_of
from gradewire.events.odd_dates import CLOCK_SLACK
from gradewire.events.times import LATEST, format_date
from gradewire.queries.view import PoolView

_PAGES_SEARCHED = 64


def ahead_of_the_clock(view: PoolView, now: int) -> list[str]:
    """Warnings if the pool's date or latest list is in the future. Each continues from "pool NAME"."""
    found, journal, since = [], view.pool_state.journal, now + CLOCK_SLACK
    if view.status.date is not None and view.status.date > since:
        pages = [number for number, _ in journal.pages_between(view.status.date, LATEST)[:_PAGES_SEARCHED]]
        ids = (
            id_of(one, arrival)
            for arrival, one in journal.events_in(pages)
            if date_of(one) == view.status.date
        )
        remedy = f"`gradewire void {view.name} {next(ids, 'ID')}` takes back what moved it"
        found.append(f"has the date {format_date(view.status.date)}, which is ahead of the clock: {remedy}")
    if view.status.listed_until is not None and view.status.listed_until > since:
        remedy = f"if that is a mistake, {withdrawing_lists_after(view, now)}"
        found.append(f"has a list of {format_date(view.status.listed_until)}, ahead of the clock: {remedy}")
    return found


def withdrawing_lists_after(view: PoolView, time: int) -> str | None:
    """A sentence with the command that withdraws the lists after a time. None if there are no such lists."""
    dates = [format_date(date) for date in sorted({one.until for one in view.editions() if one.until > time})]
    if len(dates) < 2:
        return f"`gradewire withdraw {view.name} {dates[0]}` withdraws it" if dates else None
    return f"`gradewire withdraw {view.name} {dates[-1]} --since {dates[0]}` withdraws {len(dates):,} lists"
