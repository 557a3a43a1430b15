"""A pool's system, with the settings in force at each time."""

import json
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

from gradewire.events.times import EARLIEST, LATEST, format_date
from gradewire.systems import make_system
from gradewire.systems.base import AnySystem


class Rulebook:
    def __init__(
        self,
        system: str,
        settings: Mapping[str, Any],
        changes: Sequence[tuple[int, Mapping[str, Any]]] = (),
    ) -> None:
        """Each of `changes` is a time, and the settings that apply from then on.

        Raises ValueError for any setting that the system refuses.
        """
        self.base = _cached_system(system, json.dumps(settings))
        self.has_dates = bool(changes)
        self._dates: list[int] = []
        self._rules = [self.base]
        for date, change in sorted(changes, key=lambda dated: dated[0]):
            settings = {**settings, **change}
            rule = _cached_system(system, json.dumps(settings))
            if rule.calendar != self.base.calendar:
                raise ValueError(
                    f"the calendar cannot change from {format_date(date)}: leave out effective_at"
                )
            self._dates.append(date)
            self._rules.append(rule.following(self._rules[-1], date))

    @classmethod
    def of(cls, rule: AnySystem) -> "Rulebook":
        """Return a rulebook that uses one rule at all times."""
        rulebook = cls.__new__(cls)
        rulebook.base, rulebook.has_dates, rulebook._dates, rulebook._rules = rule, False, [], [rule]
        return rulebook

    @cached_property
    def ages(self) -> bool:
        """Whether grades can change with the date alone, under the settings of any time."""
        return any(rule.ages for rule in self._rules)

    def at(self, time: int | None) -> AnySystem:
        if not self._dates or time is None:
            return self.base
        return self._rules[bisect_right(self._dates, time)]

    def next_change_after(self, time: int) -> int:
        return next((date for date in self._dates if date > time), LATEST)

    def _pairs_with(self, other: "Rulebook") -> list[tuple[int, AnySystem, AnySystem]]:
        """Return each time at which either rulebook changes, with both rules from then on."""
        times = sorted({EARLIEST, *self._dates, *other._dates})
        return [(time, self.at(time), other.at(time)) for time in times]

    def differs_from(self, other: "Rulebook") -> int | None:
        """Return the first time at which two rulebooks rate differently, or None if they never do."""
        for time, mine, theirs in self._pairs_with(other):
            if mine.name != theirs.name or mine.settings != theirs.settings:
                return time
        return None

    def stores_rows_like(self, other: "Rulebook") -> bool:
        """Return whether states and entries made under this rulebook mean the same under `other`."""
        return all(
            (mine.name, mine.calendar) == (theirs.name, theirs.calendar)
            and all(
                getattr(mine.settings, one) == getattr(theirs.settings, one) for one in mine.forecast_settings
            )
            for _, mine, theirs in self._pairs_with(other)
        )


@lru_cache(maxsize=1024)
def _cached_system(name: str, settings: str) -> AnySystem:
    return make_system(name, json.loads(settings))
