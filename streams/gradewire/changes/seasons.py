"""Starting a season, and withdrawing lists."""

from typing import Annotated, Literal

from pydantic import Field

from gradewire.changes.base import BaseChange, ChangeError, ChangePlan
from gradewire.events.fields import Figure, Reason, Time
from gradewire.events.times import format_date, to_datetime
from gradewire.queries.seasons import seasons_of
from gradewire.queries.view import PoolView
from gradewire.systems.phrases import count


class SeasonChange(BaseChange):
    """Ends the season, and starts the next."""

    type: Literal["season"] = "season"
    at: Time = Field(title="Date")
    keep: Annotated[Figure, Field(ge=0, le=1, title="Share to keep")]
    """The share of each grade's distance from the starting grade that is kept, from 0 to 1."""

    def plan(self, view: PoolView) -> ChangePlan:
        date = format_date(self.at)
        if any(season.start == to_datetime(self.at) for season in seasons_of(view)):
            hint = f": `gradewire undo {view.name}` lists it"
            raise ChangeError(f"a season of pool {view.name} already starts on {date}", hint)
        summary = f"Start a season on {date}, keeping {self.keep:.0%} of each grade's distance from the start"
        return ChangePlan([self.model_dump(mode="json")], [summary])


class WithdrawChange(BaseChange):
    """Withdraws a list that was published by mistake. A record of it stays."""

    type: Literal["withdraw"] = "withdraw"
    until: Time = Field(title="The list's date")
    since: Time | None = Field(None, title="And all since")
    """Also withdraw the lists from this date up to the list's date."""
    reason: Reason | None = None

    def plan(self, view: PoolView) -> ChangePlan:
        since = self.until if self.since is None else self.since
        editions = [one for one in view.editions() if since <= one.until <= self.until]
        dates = {one.until for one in editions}
        span = " to ".join(map(format_date, dict.fromkeys((since, self.until))))
        if not dates:
            raise ChangeError(f"pool {view.name} has no list of {span}")
        summary = f"Withdraw {count(len(dates), 'list')} of {span}"
        notes = ["a withdrawal cannot be undone"]
        if len(editions) > len(dates):
            notes.append(f"all {len(editions):,} editions go, and not only the latest")
        return ChangePlan([self.model_dump(mode="json", exclude_none=True)], [summary], notes)
