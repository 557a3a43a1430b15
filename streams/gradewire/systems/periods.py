"""What every list system shares: a calendar, a state that can be exported, and readings by list date."""

import json
from abc import abstractmethod
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

from msgspec import structs
from pydantic import ConfigDict, Field

from gradewire import limits
from gradewire.events.fields import NUMBER
from gradewire.events.outputs import Grade
from gradewire.events.times import EARLIEST, LATEST, month_of, month_start, to_micros
from gradewire.rules import Display, GameSystem, Packed, Start, SystemSettings
from gradewire.systems.base import E, S
from gradewire.systems.calendar import Calendar
from gradewire.systems.carrying import carried, model_of
from gradewire.systems.display import Details
from gradewire.systems.phrases import number, outcome

# For settings.
PeriodMonths = Literal[1, 2, 3, 4, 6, 12]
Month = Annotated[int, Field(ge=1, le=12), NUMBER]
Months = Annotated[int, Field(ge=1, le=120), NUMBER]
Games = Annotated[int, Field(ge=1, le=200), NUMBER]
Points = Annotated[float, Field(ge=0, le=10_000), NUMBER]
Age = Annotated[int, Field(ge=0, le=120), NUMBER]

# For states. The bounds check an imported state, and are far outside what a pool can reach.
_SLACK = (LATEST - EARLIEST) // 100
Moment = Annotated[int, Field(ge=EARLIEST - _SLACK, le=LATEST + _SLACK)]
Count = Annotated[int, Field(ge=0, le=limits.PLAYED * 1000)]
Some = Annotated[int, Field(ge=1, le=limits.PLAYED * 1000)]
Sum = Annotated[float, Field(ge=-1e18, le=1e18)]

P = TypeVar("P", bound=Packed)


class PeriodSettings(SystemSettings):
    model_config = ConfigDict(validate_default=True)

    period_months: PeriodMonths = 12
    """The months from one list to the next: 1, 2, 3, 4, 6 or 12."""
    first_month: Month = 1
    """A month in which a period starts."""
    auto_publish: bool = False
    """Publish each list by itself as the pool's date passes."""
    grace_days: Annotated[int, Field(ge=0, le=366), NUMBER] = 7
    """With auto_publish, how long a list waits for late results."""


class ListDisplay(Display):
    idle_cause = "the ageing of old games"

    def is_listed(self, row: Grade, listed_until: int | None) -> bool:
        """Return whether a published list covers the row. A period's close has the list's own date."""
        if listed_until is None or row.at is None:
            return False
        at = to_micros(row.at)
        return at < listed_until or (at == listed_until and row.cause.type == "close")


class ListSystem(GameSystem[S, E]):
    """A list's date is the end of its period, and it is in force from then until the next list."""

    ages = True
    calendar: Calendar

    def __init__(self, settings: PeriodSettings) -> None:
        super().__init__(settings)
        grace_days = settings.grace_days if settings.auto_publish else None
        self.calendar = Calendar(settings.period_months, settings.first_month, grace_days)

    @abstractmethod
    def change_dates(self, state: S) -> Iterable[int]:
        """Return the dates of the lists at which the reading changes, if the player plays no more."""

    def due(self, state: S, at: int) -> int | None:
        turn = min((turn for turn in self.change_dates(state) if turn > at), default=None)
        return None if turn is None else self.list_after(turn - 1)  # A state may be from another calendar.

    def since(self, state: S, at: int) -> int | None:
        return max((turn for turn in self.change_dates(state) if turn <= at), default=None)

    def list_before(self, at: int) -> int:
        """Return the date of the list that is in force at a time."""
        return _period_at(self.calendar, month_of(at))[0]

    def list_after(self, at: int) -> int:
        """Return the date of the list that a game at this time counts for."""
        return _period_at(self.calendar, month_of(at))[1]

    def list_later(self, date: int, months: int) -> int:
        """Return the date of the first list that is at least `months` after the list of `date`."""
        return _period_at(self.calendar, month_of(date) + months - 1)[1]

    def carry(self, state: S) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(json.dumps(structs.asdict(state)))
        del fields["played"]
        return fields


@cache
def _period_at(calendar: Calendar, month: int) -> tuple[int, int]:
    period = calendar.period(month_start(month))
    return calendar.start(period), calendar.end(period)


def carried_in(state_type: type[P], start: Start) -> P:
    """Return the state in `start.state`, or a blank one, with `played` and `born` from `start`."""
    fields = dict(carried(model_of(state_type), start)) if start.state else {}
    return with_particulars(state_type(**fields), start)


def with_particulars(state: P, start: Start) -> P:
    given = {"played": start.played, "born": start.born}
    return structs.replace(state, **{name: value for name, value in given.items() if value is not None})


def same_grade(one: float, other: float) -> bool:
    """Return whether two grades agree to the two decimal places that a spreadsheet keeps."""
    return abs(one - other) < 0.01


def age(born: int | None, date: int) -> int | None:
    """Return the age that a player reaches in the last year of the period that ends at `date`."""
    return None if born is None else (month_of(date) - 1) // 12 - born


def describe_last_game(game: Details, opponent: float | None) -> str:
    """Return the first sentence of a list system's working."""
    whom = "an opponent with no rating" if opponent is None else f"an opponent rated {number(opponent)}"
    text = f"{outcome(game['score'])} {whom}"
    if "not_counted" in game:
        return f"{text}, which does not count: {game['not_counted']}."
    if game.get("counted_as", opponent) != opponent:
        text += f", counted as {number(game['counted_as'])}"
    return f"{text}, for {number(game['points'])} points." if "points" in game else f"{text}."
