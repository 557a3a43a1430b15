"""A system's settings in a reader's words."""

from datetime import datetime
from typing import Any, NamedTuple

from gradewire.events.times import EARLIEST, to_datetime
from gradewire.queries.view import PoolView
from gradewire.systems.phrases import number

_LARGEST_ROUNDED = 1e15  # A rejected record may hold any number, or infinity.


class SettingValue(NamedTuple):
    since: datetime | None
    """None for the value that holds from the pool's start."""
    lines: list[str]
    """A list has a line for each item."""


class DescribedSetting(NamedTuple):
    label: str
    meaning: str
    values: list[SettingValue]
    """Oldest first."""


def described_settings(view: PoolView) -> list[DescribedSetting]:
    """Each setting that has ever had a value, with its values over time."""
    fields = type(view.rule.settings).model_fields
    values: dict[str, list[SettingValue]] = {name: [] for name in fields}
    for time in sorted({EARLIEST, *(time for time, _ in view.config.changes)}):
        for name, value in view.rule_at(time).settings.model_dump(mode="json", warnings=False).items():
            lines = [value_in_words(item) for item in (value if isinstance(value, list) else [value])]
            if not values[name] or values[name][-1].lines != lines:
                values[name].append(SettingValue(None if time == EARLIEST else to_datetime(time), lines))
    return [
        DescribedSetting(label_of(name), fields[name].description or "", over_time)
        for name, over_time in values.items()
        if len(over_time) > 1 or over_time[0].lines not in ([], ["none"])
    ]


def label_of(name: str) -> str:
    words = _words_of(name)
    return words[:1].upper() + words[1:]


def value_in_words(value: Any) -> str:
    if isinstance(value, dict):
        parts = (
            f"{_words_of(name)} {value_in_words(item)}" for name, item in value.items() if item is not None
        )
        return ", ".join(parts)
    if isinstance(value, list):
        return "; ".join(map(value_in_words, value))
    if isinstance(value, bool) or value is None:
        return {True: "yes", False: "no", None: "none"}[value]
    return number(value, 4) if isinstance(value, float) and abs(value) < _LARGEST_ROUNDED else str(value)


def _words_of(name: str) -> str:
    return " ".join("K" if word == "k" else word for word in name.split("_"))
