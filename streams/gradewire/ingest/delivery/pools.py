"""Gives each pool its kind, and the system and settings that the sender asked for."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from secrets import token_hex
from typing import Any

from gradewire.engine.partition import kind_of
from gradewire.events.fields import Kind
from gradewire.events.models import PlayerEvent
from gradewire.events.parse import Refusal
from gradewire.ingest.delivery.parcels import Destination, Parcel, Terms, parcel_of
from gradewire.ingest.delivery.report import FileReport
from gradewire.systems import DEFAULT_SYSTEM, SYSTEMS, make_system, system_type

MOST_HELD = 200_000


class Unfit(ValueError):
    """The sender's system or settings do not suit a pool. None of the pool's events has been sent."""


class Pools:
    """A new pool's first event fixes its kind for good, so those that suit either kind are held back."""

    def __init__(self, destination: Destination, terms: Terms) -> None:
        self.destination = destination
        self.terms = terms
        self._held: defaultdict[str, list[Parcel]] = defaultdict(list)
        self._systems: dict[str, str] = {}
        self.kinds: dict[str, Kind] = {}

    def admit(self, parcels: list[Parcel]) -> list[Parcel]:
        """What can go now, in order."""
        if {parcel.record.pool for parcel in parcels} <= self.kinds.keys():
            return parcels
        return [admitted for parcel in parcels for admitted in self._admit(parcel)]

    def meet(self, pool: str, report: FileReport, system: str | None) -> list[Parcel]:
        """Set up a pool that exists, though its file may turn out to hold nothing new.

        A new pool takes the file's `system`, unless the sender names one.
        """
        kind = self.destination.kind(pool) if pool and pool not in self.kinds else None
        if kind is None and system in SYSTEMS and self.terms.system is None:
            self._systems.setdefault(pool, system)
        return list(self._open(pool, kind, report)) if kind else []

    def release(self) -> list[Parcel]:
        """All that is still held, for pools whose kind nothing told."""
        return [
            parcel
            for pool, held in [*self._held.items()]
            for parcel in self._open(pool, _likely_kind(held), held[0].report)
        ]

    def _admit(self, parcel: Parcel) -> Iterator[Parcel]:
        pool, item = parcel.record.pool, parcel.record.item
        if pool in self.kinds:
            yield parcel
            return
        kind = None if pool in self._held or not pool else self.destination.kind(pool)
        if kind is None and isinstance(item, Refusal):
            parcel.close("refused", item.reason)
            return
        self._held[pool].append(parcel)
        system = self._systems.get(pool, self.terms.system)
        kind = kind or kind_of(item) or (system_type(system).kind if system else None)
        if kind or len(self._held[pool]) == MOST_HELD:
            yield from self._open(pool, kind or "games", parcel.report)

    def _open(self, pool: str, kind: Kind, report: FileReport) -> Iterator[Parcel]:
        held = self._held.pop(pool, [])
        if event := self._pool_event(pool, kind):
            yield parcel_of(report, 0, event)
        self.kinds[pool] = kind
        yield from held

    def _pool_event(self, pool: str, kind: Kind) -> dict[str, Any] | None:
        terms, told = self.terms, self._systems.get(pool)
        if told and told != DEFAULT_SYSTEM[kind] and system_type(told).kind == kind:
            terms = replace(terms, system=told)
        if terms.system is None and not terms.settings:
            return None
        id_ = new_id("pool") if self.destination.readable else None  # With none, a repeat is dropped.
        event = {"type": "pool", "pool": pool, "id": id_, "system": terms.system}
        self.destination.catch_up(pool, kind)
        view = self.destination.view(pool)
        config = view.config if view and view.meta.exists else None
        system = terms.system or (config.system if config else DEFAULT_SYSTEM[kind])
        settings = (config.settings if config and config.system == system else {}) | dict(terms.settings)
        if system_type(system).kind != kind:
            raise Unfit(f"{system} does not rate {kind}, which pool {pool} holds: give another --system")
        if terms.system or self.destination.readable:
            try:
                make_system(system, settings)
            except ValueError as error:
                raise Unfit(str(error)) from None
        if config and (config.system, config.settings) == (system, settings):
            return None
        return event | ({"settings": settings} if terms.settings else {})


def _likely_kind(held: list[Parcel]) -> Kind:
    """An export of bridge grades carries each player's sessions."""
    states = (item.state or {} for parcel in held if isinstance(item := parcel.record.item, PlayerEvent))
    return "sessions" if "sessions" in next(states, {}) else "games"


def new_id(type_: str) -> str:
    return f"{type_}-{token_hex(5)}"
