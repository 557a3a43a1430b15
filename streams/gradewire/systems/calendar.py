"""The periods of a list system."""

from dataclasses import dataclass

from gradewire.events.times import month_of, month_start


@dataclass(frozen=True)
class Calendar:
    """Periods of whole months that divide the year. Each ends at the midnight that starts the next."""

    months: int
    first_month: int = 1
    grace_days: int | None = None
    """If set, a list is published automatically once the pool's date is this far past the period's end."""

    def period(self, at: int) -> int:
        """Return the number of the period that contains a time. Periods are numbered consecutively."""
        return (month_of(at) - self.first_month + 1) // self.months

    def start(self, period: int) -> int:
        return month_start(period * self.months + self.first_month - 1)

    def end(self, period: int) -> int:
        return self.start(period + 1)

    def end_after(self, at: int) -> int:
        return self.end(self.period(at))
