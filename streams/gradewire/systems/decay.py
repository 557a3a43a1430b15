"""Decay: a player who stays idle loses some points every week.

A state keeps the grade that its last entry left, and `decays_on`: the day, counted from 1970, of its next
loss. The losses are worked out whenever the state is read or used, so an idle week writes no history.
"""

from abc import abstractmethod
from copy import copy
from math import ceil
from typing import Annotated, Any, Self

from msgspec import structs
from pydantic import Field

from gradewire import limits
from gradewire.events.fields import NUMBER, Figure
from gradewire.events.times import DAY, LATEST
from gradewire.rules import GameSystem, Reading, SystemSettings
from gradewire.systems.base import E, S

_WEEK = 7
_NEVER = LATEST // DAY


class Decay(SystemSettings):
    after_days: Annotated[int, Field(ge=0, le=limits.KEEP_DAYS), NUMBER]
    """The idle days before decay begins."""
    per_week: Annotated[float, Field(ge=0.001, le=10_000), NUMBER]
    """The points that a player loses for each whole idle week after those days."""
    above: Figure | None = None
    """Decay takes no grade below this one."""


class CarriedDecay(SystemSettings):
    """What an export says of a player's decay."""

    grade: Figure
    """The grade before the losses from `decays_on` onward."""
    decays_on: Annotated[int, Field(ge=-(10**6), le=10**6)]


class DecayingSystem(GameSystem[S, E]):
    """A system whose settings have `decay` and `floor`, and whose states have `decays_on`."""

    takes_advantage = takes_weight = True

    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        self._decay: Decay | None = settings.decay
        self._turned_on: int | None = None  # When decay began, if it has not always been in force.
        if self._decay:
            self.ages = True
            bounds = self._decay.above, settings.floor, -limits.GRADE
            self._lowest = float(max(bound for bound in bounds if bound is not None))

    @abstractmethod
    def _stored_grade(self, state: S) -> float:
        """Return the grade in the state, before any losses that have since fallen due."""

    @abstractmethod
    def _with_grade(self, state: S, grade: float) -> S:
        """Return the same state with another grade, which is not rounded."""

    def following(self, earlier: Self, at: int) -> Self:
        """Record when decay was turned on, because idle days before that do not count."""
        if not self._decay:
            return self
        rule = copy(self)
        rule._turned_on = earlier._turned_on if earlier._decay else at
        return rule

    def _first_loss_after(self, at: int) -> int | None:
        """Return `decays_on` for a player whose last result is at this time."""
        return at // DAY + self._decay.after_days + _WEEK if self._decay else None

    def _next_loss(self, state: Any) -> int:
        days = state.decays_on, None if self._turned_on is None else self._first_loss_after(self._turned_on)
        return max((day for day in days if day is not None), default=_NEVER)

    def _weeks_lost(self, state: S, at: int) -> int:
        return max(0, (at // DAY - self._next_loss(state)) // _WEEK + 1)

    def _decayed(self, state: S, at: int) -> S:
        """Return the state after every loss that is due by time `at`."""
        if not self._decay or not (weeks := self._weeks_lost(state, at)):
            return state
        grade, decays_on = self._stored_grade(state), self._next_loss(state) + weeks * _WEEK
        lower = max(self._lowest, self.rounded(grade - weeks * self._decay.per_week))
        return structs.replace(
            self._with_grade(state, lower) if lower < grade else state, decays_on=decays_on
        )

    def entering(self, state: S, at: int, advantage: float | None = None) -> S:
        state = self._decayed(state, at)
        return self._with_grade(state, self._stored_grade(state) + advantage) if advantage else state

    def _with_decay(self, reading: Reading, state: S, at: int) -> Reading:
        """Subtract the losses that are due from a reading of the stored grade."""
        grade = self._stored_grade(self._decayed(state, at))
        if self._decay and grade < reading.grade:
            weeks_to_the_lowest = ceil((reading.grade - self._lowest) / self._decay.per_week)
            weeks = min(self._weeks_lost(state, at), weeks_to_the_lowest)
            last_loss = (self._next_loss(state) + (weeks - 1) * _WEEK) * DAY
            reading.details["decay"] = round(reading.grade - grade, 10)
            reading.grade = grade
            reading.since = last_loss if reading.since is None else max(last_loss, reading.since)
        return reading

    def due(self, state: S, at: int) -> int | None:
        if not self._decay:
            return None
        state = self._decayed(state, at)
        day = self._next_loss(state)
        return day * DAY if day < _NEVER and self._stored_grade(state) > self._lowest else None

    def _decays_on_once_set(
        self, state: Any, at: int | None, grade: float, carried: CarriedDecay | None
    ) -> Any:
        """Return `decays_on` for a grade that is set at time `at`, or for a starting grade if `at` is None.

        An exported grade already includes some losses, which must not be taken twice.
        """
        if not self._decay:
            return None
        day = _NEVER  # A starting grade has no date, so its idle days cannot be counted.
        if carried:
            weeks_taken = round((carried.grade - grade) / self._decay.per_week)
            day = min(carried.decays_on + max(0, weeks_taken) * _WEEK, _NEVER)
        elif at is not None:
            day = self._next_loss(state)
        if at is None:
            return day
        if day == _NEVER:
            return self._first_loss_after(at)
        return day + max(0, (at // DAY - day) // _WEEK + 1) * _WEEK

    def _carry_decay(self, state: Any) -> dict[str, Any]:
        if not self._decay or (day := self._next_loss(state)) >= _NEVER:
            return {}
        return {"decay": {"grade": self._stored_grade(state), "decays_on": day}}
