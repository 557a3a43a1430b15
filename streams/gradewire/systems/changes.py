"""Changes to a grade that come from no result: a set grade, an adjustment, and a new season."""

from contextlib import suppress
from typing import Any

from msgspec import structs

from gradewire.systems.base import AnySystem, Start
from gradewire.systems.conversions import convert


class GradeChange(Start, frozen=True):
    """An adjustment has `by`, and a new season has `keep`. With neither, it sets the grade."""

    by: float | None = None
    keep: float | None = None

    @property
    def has_effect(self) -> bool:
        return not (self.grade is None and self.by is None and self.keep is None)


def apply_change(rule: AnySystem, state: Any, change: GradeChange, at: int) -> Any:
    if change.by is not None:
        return rule.adjust(state, change.by, at)
    if change.keep is not None:
        return rule.new_season(state, change.keep, at)
    return rule.reset(state, change, at)


def on_rule_scale(start: Start, scale: str | None, rule: AnySystem) -> Start:
    """Convert a given grade from `scale` to the rule's scale. Raises ValueError if the rule refuses it."""
    if scale is not None and start.grade is not None:
        start = structs.replace(start, grade=convert(scale, start.grade, rule.name))
    rule.start(start)
    return start


def usable_start(start: Start, scale: str | None, rule: AnySystem) -> Start:
    """Convert as `on_rule_scale` does, but drop whatever the rule refuses.

    The start may have been written for a system that the pool no longer uses.
    """
    basic = Start(start.grade, start.played, start.born)
    if scale is None and start == basic:
        return start
    for attempt in start, structs.replace(start, state=None), basic:
        with suppress(ValueError):
            return on_rule_scale(attempt, scale, rule)
    return Start(born=start.born)


def set_grade(start: Start, scale: str | None, rule: AnySystem) -> GradeChange:
    return GradeChange(*structs.astuple(usable_start(start, scale, rule)))
