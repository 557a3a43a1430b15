"""Setting up a pool, editing a player, publishing a list, and moving a pool's date on."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from gradewire import limits
from gradewire.changes.base import BaseChange, ChangeError, ChangePlan, EventFields, find_player
from gradewire.events.fields import Figure, Id, Kind, Played, Text, Time, Year
from gradewire.events.times import format_date
from gradewire.queries.descriptions import describe_fields, name_and_id
from gradewire.queries.view import PoolView
from gradewire.systems import DEFAULT_SYSTEM


class PoolChange(BaseChange):
    """Makes or changes a pool. What it leaves out stays as it was."""

    type: Literal["pool"] = "pool"
    system: Id | None = None
    """A new system re-rates the whole pool, and starts from its default settings."""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """Only those that are to change."""
    unset: list[str] = Field(default_factory=list)
    """Settings that get their defaults again."""
    effective_at: Time | None = None
    """Change the settings only from this date."""
    title: Text | None = None
    hidden: bool | None = None
    hide_provisional: bool | None = None
    monthly_lists: bool | None = None
    day_first: bool | None = None
    keep_days: Annotated[int, Field(ge=0, le=limits.KEEP_DAYS)] | None = None
    inactive_days: Annotated[int, Field(ge=0, le=limits.KEEP_DAYS)] | None = None

    @model_validator(mode="after")
    def _dates_only_new_settings(self) -> Self:
        if self.effective_at is not None and (self.unset or not self.settings):
            raise ValueError("a change from a date must give some setting a value, and unset none")
        return self

    def plan(self, view: PoolView) -> ChangePlan:
        is_same_system = self.system in (None, view.config.system)
        event = self._event(view.name, view.config.settings if is_same_system else {})
        notes = [] if is_same_system else [f"all of {view.name} is rated again, by {self.system}"]
        notes += self._sealing_notes()
        if self.keep_days is not None and view.meta.sealed_until is not None:
            notes.append(f"the results before {format_date(view.meta.sealed_until)} stay sealed")
        return ChangePlan([event], [f"Set {self._in_words()}"], notes)

    def plan_for_new_pool(self, pool: str, kind: Kind) -> ChangePlan:
        event = {"system": DEFAULT_SYSTEM[kind]} | self._event(pool, {})
        notes = [f"pool {pool} is new, and uses {event['system']}", *self._sealing_notes()]
        return ChangePlan([event], [f"Make pool {pool}, with {self._in_words() or 'the defaults'}"], notes)

    def _sealing_notes(self) -> list[str]:
        if not self.keep_days:
            return []
        return [f"results over {self.keep_days:,} days old are sealed for good, and cannot be corrected"]

    def _event(self, pool: str, settings: dict[str, JsonValue]) -> EventFields:
        """`settings` are those that the pool has, which an event without a date replaces whole."""
        if unknown := [name for name in self.unset if name not in settings]:
            raise ChangeError(f"pool {pool} does not set {unknown[0]}")
        event = self.model_dump(mode="json", exclude_none=True, exclude={"settings", "unset"})
        if self.settings or self.unset:
            kept = {name: value for name, value in settings.items() if name not in self.unset}
            event["settings"] = kept | self.settings if self.effective_at is None else self.settings
        return event

    def _in_words(self) -> str:
        fields = self.model_dump(mode="json", exclude_none=True, exclude={"type", "settings", "unset"})
        return describe_fields(self.settings | dict.fromkeys(self.unset, "its default") | fields)


class PlayerChange(BaseChange):
    """Sets the details or the grade of a player. A null drops a detail."""

    type: Literal["player"] = "player"
    player: Id
    """An id, or a name that only one player has."""
    new: bool = False
    """The pool does not know this id yet."""
    name: Text | None = None
    club: Text | None = None
    born: Year | None = None
    private: bool | None = None
    grade: Figure | None = None
    """The starting grade, or with effective_at the grade from then on."""
    effective_at: Time | None = None
    scale: Id | None = None
    played: Played | None = None
    deviation: Figure | None = None

    def plan(self, view: PoolView) -> ChangePlan:
        fields = self.model_dump(mode="json", exclude_unset=True, exclude={"type", "player", "new"})
        if not fields:
            raise ChangeError("this changes nothing about the player")
        player = view.player(self.player) if self.new else find_player(view, self.player, "; --new adds one")
        who = name_and_id(player) if player else f"the new player {self.player}"
        event = {"type": "player", "player": player.id if player else self.player} | fields
        return ChangePlan([event], [f"Give {who} {describe_fields(fields)}"])


class PublishChange(BaseChange):
    """Freezes the official list over the results played before a date."""

    type: Literal["publish"] = "publish"
    until: Time

    def plan(self, view: PoolView) -> ChangePlan:
        summary = f"Publish the official list over the results played before {format_date(self.until)}"
        return ChangePlan([self.model_dump(mode="json")], [summary])


class TickChange(BaseChange):
    """Moves a quiet pool's date on, so that grades age and periods close."""

    type: Literal["tick"] = "tick"
    at: Time | None = None
    """Today by default."""

    def plan(self, view: PoolView) -> ChangePlan:
        date = datetime.now(UTC).date().isoformat() if self.at is None else format_date(self.at)
        return ChangePlan([{"type": "tick", "at": date}], [f"Move the pool's date on to {date}"])
