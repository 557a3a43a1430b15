"""A pool's system, and the settings in force at each time."""

import json
from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from msgspec import structs

from gradewire.engine.state.schema import Config
from gradewire.events.fields import Kind
from gradewire.events.models import PoolEvent
from gradewire.events.times import EARLIEST, LATEST, format_date
from gradewire.systems import DEFAULT_SYSTEM, make_system, system_type
from gradewire.systems.base import AnySystem, Start
from gradewire.systems.conversions import convert


class Rulebook:
    def __init__(self, config: Config) -> None:
        """Raises ValueError for settings that the system does not take."""
        settings = config.settings
        self.base = _system(config.system, json.dumps(settings))
        self.has_dates = bool(config.changes)
        self._dates: list[int] = []
        self._rules = [self.base]
        for date, change in sorted(config.changes, key=lambda dated: dated[0]):
            settings = settings | change
            rule = _system(config.system, json.dumps(settings))
            if rule.calendar != self.base.calendar:
                raise ValueError(
                    f"the calendar cannot change from {format_date(date)}: leave out effective_at"
                )
            self._dates.append(date)
            self._rules.append(rule)

    def at(self, time: int | None) -> AnySystem:
        if not self._dates or time is None:
            return self.base
        return self._rules[bisect_right(self._dates, time)]

    def span_around(self, time: int) -> tuple[int, int]:
        """From when and until when the settings at a time are in force."""
        dates = [EARLIEST, *self._dates, LATEST]
        index = bisect_right(self._dates, time)
        return dates[index], dates[index + 1]

    def differs_from(self, other: "Rulebook") -> int | None:
        """The first time at which two rulebooks rate differently."""
        for time in sorted({EARLIEST, *self._dates, *other._dates}):
            mine, theirs = self.at(time), other.at(time)
            if mine.name != theirs.name or mine.settings != theirs.settings:
                return time
        return None


@lru_cache(maxsize=1024)
def _system(name: str, settings: str) -> AnySystem:
    return make_system(name, json.loads(settings))


def converted(start: Start, scale: str | None, rule: AnySystem) -> Start:
    """A grade on the rule's scale. Raises ValueError if the rule cannot start from it."""
    if scale is not None and start.grade is not None:
        start = structs.replace(start, grade=convert(scale, start.grade, rule.name))
    rule.start(start)
    return start


def usable(start: Start, scale: str | None, rule: AnySystem) -> Start:
    """As `converted`, less what was written for a system that the pool has since left."""
    if scale is None and start == Start(start.grade, start.played, start.born):
        return start
    for attempt in start, structs.replace(start, state=None), Start(start.grade, start.played, start.born):
        with suppress(ValueError):
            return converted(attempt, scale, rule)
    return Start(born=start.born)


def fold_config(kind: Kind, events: Iterable[PoolEvent], checking: PoolEvent | None = None) -> Config:
    """Apply `pool` events in order. One that a void has left invalid is passed over.

    Raises ValueError if the event being checked is invalid.
    """
    config = Config(DEFAULT_SYSTEM[kind])
    for event in events:
        try:
            config = _configured(config, kind, event)
        except ValueError:
            if event is checking:
                raise
    return config


def _configured(config: Config, kind: Kind, event: PoolEvent) -> Config:
    shown = event.model_dump(include={"title", "hidden", "hide_provisional"}, exclude_none=True)
    config = structs.replace(config, **shown)
    if event.system not in (None, config.system):
        assert event.system is not None
        if (needs := system_type(event.system).kind) != kind:
            raise ValueError(
                f"{event.system} rates {needs}, but this pool is rated by {kind}: use a new pool"
            )
        if event.effective_at is not None:
            raise ValueError(
                f"the system, now {config.system}, can change only for all time: leave out effective_at"
            )
        config = structs.replace(config, system=event.system, settings={}, changes=[])
    if event.settings is not None:
        if event.effective_at is None:
            config.settings = event.settings
        else:
            config.changes = [*config.changes, (event.effective_at, event.settings)]
    Rulebook(config)
    return config
