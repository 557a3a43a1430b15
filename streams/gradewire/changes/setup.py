"""Setting up a pool, editing a player, publishing a list, and moving a pool's date on."""

from collections.abc import Container
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from gradewire import limits
from gradewire.changes.base import BaseChange, ChangeError, ChangePlan, EventFields, PlayerRef, find_player
from gradewire.events.fields import Figure, Id, Kind, Played, Text, Time, Year
from gradewire.events.times import format_date
from gradewire.queries.descriptions import describe_fields, name_and_id
from gradewire.queries.setup import dated_settings_events
from gradewire.queries.view import PoolView
from gradewire.systems import DEFAULT_SYSTEM

_Days = Annotated[int, Field(ge=0, le=limits.KEEP_DAYS)]


class PoolChange(BaseChange):
    """Creates or changes a pool. Any field that is left out keeps its value."""

    type: Literal["pool"] = "pool"
    title: Text | None = None
    system: Id | None = None
    """A new system rates the whole pool again, and starts from its default settings."""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """The settings to change. The other settings keep their values."""
    unset: list[str] = Field(default_factory=list)
    """Settings that get their defaults again."""
    effective_at: Time | None = Field(None, title="From")
    """Change the settings only from this date. With no date, a changed setting applies to every result."""
    hidden: bool | None = Field(None, title="Hide the pool from the public")
    hide_provisional: bool | None = Field(None, title="Hide provisional grades")
    monthly_lists: bool | None = Field(None, title="Publish a list a week after each month or period ends")
    day_first: bool | None = Field(None, title="Order of dates")
    """How to read a date such as 3/4/26, where a sheet does not show its order."""
    inactive_days: _Days | None = Field(None, title="Days until a player is inactive")
    """A player with no result for this many days leaves the leaderboards. 0 turns that off."""
    keep_days: _Days | None = Field(None, title="Days until a result is sealed")
    """A sealed result still counts, but can never be corrected. 0 turns sealing off."""

    @model_validator(mode="after")
    def _dates_only_new_settings(self) -> Self:
        if self.effective_at is not None and (self.unset or not self.settings):
            raise ValueError("a change from a date must give some setting a value, and unset none")
        return self

    def plan(self, view: PoolView) -> ChangePlan:
        is_same_system = self.system in (None, view.config.system)
        if is_same_system:
            config = view.config
            event = self._event(
                view.name, config.settings, {name for _, some in config.changes for name in some}
            )
            revisions, notes = self._without_dated_values(view)
        else:
            event, revisions = self._event(view.name, {}), []
            notes = [f"all of {view.name} is rated again, by {self.system}"]
        notes += self._sealing_notes()
        if self.keep_days is not None and view.status.sealed_until is not None:
            notes.append(f"the results before {format_date(view.status.sealed_until)} stay sealed")
        return ChangePlan([event, *revisions], [f"Set {self._in_words()}"], notes)

    def plan_for_new_pool(self, pool: str, kind: Kind) -> ChangePlan:
        event = {"system": DEFAULT_SYSTEM[kind]} | self._event(pool, {})
        notes = [f"pool {pool} is new, and uses {event['system']}", *self._sealing_notes()]
        return ChangePlan([event], [f"Make pool {pool}, with {self._in_words() or 'the defaults'}"], notes)

    def _sealing_notes(self) -> list[str]:
        if not self.keep_days:
            return []
        return [f"results over {self.keep_days:,} days old are sealed for good, and cannot be corrected"]

    def _without_dated_values(self, view: PoolView) -> tuple[list[EventFields], list[str]]:
        """Return the events and notes that remove any dated values of the settings being changed.

        A dated value would otherwise override a setting that is given with no date.
        """
        names = {*self.settings, *self.unset} if self.effective_at is None else set()
        events, notes = list[EventFields](), []
        for id_, old in dated_settings_events(view):
            settings = old.settings or {}
            if old.effective_at is not None and (dropped := names & settings.keys()):
                kept = {name: value for name, value in settings.items() if name not in dropped}
                fields = old.model_dump(mode="json", exclude_none=True)
                events.append(fields | {"id": id_, "revision": old.revision + 1, "settings": kept or None})
                values = describe_fields({name: settings[name] for name in sorted(dropped)})
                notes.append(f"the change to {values} from {format_date(old.effective_at)} is dropped")
        return events, notes

    def _event(self, pool: str, settings: dict[str, JsonValue], dated: Container[str] = ()) -> EventFields:
        """Build the pool event. With no date it replaces all of the pool's `settings`, so it repeats the kept
        ones.

        `dated` names the settings that have dated values.
        """
        if unknown := [name for name in self.unset if name not in settings and name not in dated]:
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
    player: PlayerRef
    new: bool = False
    """The pool does not know this id yet."""
    name: Text | None = None
    club: Text | None = None
    born: Year | None = Field(None, title="Year of birth")
    private: bool | None = Field(None, title="Private: hidden from the public")
    grade: Figure | None = None
    """The starting grade, or with a date the grade from then on."""
    effective_at: Time | None = Field(None, title="From")
    """With no date, all of the player's results count on top of the grade."""
    scale: Id | None = None
    played: Played | None = Field(None, title="Games or boards behind it")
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
    until: Time = Field(title="Date")
    """The list covers the results played before this date."""

    def plan(self, view: PoolView) -> ChangePlan:
        summary = f"Publish the official list over the results played before {format_date(self.until)}"
        return ChangePlan([self.model_dump(mode="json")], [summary])


class TickChange(BaseChange):
    """Moves a quiet pool's date on, so that grades age and periods close."""

    type: Literal["tick"] = "tick"
    at: Time | None = Field(None, title="To")
    """With no date, today."""

    def plan(self, view: PoolView) -> ChangePlan:
        date = datetime.now(UTC).date().isoformat() if self.at is None else format_date(self.at)
        return ChangePlan([{"type": "tick", "at": date}], [f"Move the pool's date on to {date}"])
