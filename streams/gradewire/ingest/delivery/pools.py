"""Gives each pool its kind, and the system and settings that the sender asked for."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from secrets import token_hex
from typing import Any

from gradewire.engine.kinds import kind_of
from gradewire.events.fields import Kind
from gradewire.events.models import PlayerEvent
from gradewire.events.parse import Refusal
from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.outgoing import OutgoingEvent, outgoing_event
from gradewire.ingest.delivery.report import FileReport
from gradewire.systems import DEFAULT_SYSTEM, SYSTEMS, make_system, system_type

MOST_HELD = 200_000


class UnsuitableSystemError(ValueError):
    """The sender's system or settings do not suit a pool. None of the pool's events has been sent."""


class PoolSetup:
    """Sets up each pool before its first events are sent.

    A new pool's first event fixes its kind permanently. So events that suit either kind are held back until
    the kind is known. Unless the sender names a system, a new pool takes the system of its exported grades.
    """

    def __init__(self, destination: Destination, options: SendOptions) -> None:
        self.destination = destination
        self.options = options
        self._held: defaultdict[str, list[OutgoingEvent]] = defaultdict(list)
        self._systems: dict[str, str] = {}
        self.kinds: dict[str, Kind] = {}

    def admit(self, chunk: list[OutgoingEvent]) -> list[OutgoingEvent]:
        """Return the events that can be sent now, in order, and hold back the others."""
        if {outgoing.record.pool for outgoing in chunk} <= self.kinds.keys():
            return chunk
        return [admitted for outgoing in chunk for admitted in self._admit(outgoing)]

    def prepare(self, pool: str, report: FileReport) -> list[OutgoingEvent]:
        """Return the event, if any, that gives an existing pool the sender's system and settings.

        It is sent even if the file holds nothing new.
        """
        kind = self.destination.kind(pool) if pool and pool not in self.kinds else None
        return list(self._open(pool, kind, report)) if kind else []

    def release(self) -> list[OutgoingEvent]:
        """Return all the events still held back. Their pools' kinds are unknown, and so are guessed."""
        return [
            outgoing
            for pool, held in [*self._held.items()]
            for outgoing in self._open(pool, _likely_kind(held), held[0].report)
        ]

    def _admit(self, outgoing: OutgoingEvent) -> Iterator[OutgoingEvent]:
        pool, item = outgoing.record.pool, outgoing.record.item
        if pool in self.kinds:
            yield outgoing
            return
        kind = None if pool in self._held or not pool else self.destination.kind(pool)
        if kind is None and isinstance(item, Refusal):
            outgoing.close("refused", item.reason)
            return
        self._held[pool].append(outgoing)
        exported_from = outgoing.parsed.system if outgoing.parsed else None
        if kind is None and self.options.system is None and exported_from and exported_from in SYSTEMS:
            self._systems[pool] = exported_from
        system = self._systems.get(pool, self.options.system)
        kind = kind or kind_of(item) or (system_type(system).kind if system else None)
        if kind or len(self._held[pool]) == MOST_HELD:
            yield from self._open(pool, kind or "games", outgoing.report)

    def _open(self, pool: str, kind: Kind, report: FileReport) -> Iterator[OutgoingEvent]:
        held = self._held.pop(pool, [])
        if event := self._pool_event(pool, kind):
            yield outgoing_event(report, 0, event)
        self.kinds[pool] = kind
        yield from held

    def _pool_event(self, pool: str, kind: Kind) -> dict[str, Any] | None:
        options, files_system = self.options, self._systems.get(pool)
        if options.pool not in (None, pool) and (options.system or options.settings):
            raise UnsuitableSystemError(
                f"the system and its settings are for pool {options.pool}, but the file sends its events "
                f"to pool {pool}. Take the pool out of the file, or choose pool {pool}"
            )
        if files_system and files_system != DEFAULT_SYSTEM[kind] and system_type(files_system).kind == kind:
            options = replace(options, system=files_system)
        if options.system is None and not options.settings:
            return None
        # With no id, the engine drops a repeat of this event.
        id_ = new_id("pool") if self.destination.readable else None
        event = {"type": "pool", "pool": pool, "id": id_, "system": options.system}
        self.destination.catch_up(pool, kind)
        view = self.destination.view(pool)
        config = view.config if view and view.status.exists else None
        system = options.system or (config.system if config else DEFAULT_SYSTEM[kind])
        settings = (config.settings if config and config.system == system else {}) | dict(options.settings)
        if system in SYSTEMS and system_type(system).kind != kind:
            raise UnsuitableSystemError(
                f"{system} does not rate {kind}, which pool {pool} holds: choose another system"
            )
        if options.system or self.destination.readable:
            try:
                make_system(system, settings)
            except ValueError as error:
                raise UnsuitableSystemError(str(error)) from None
        if config and (config.system, config.settings) == (system, settings):
            return None
        return event | ({"settings": settings} if options.settings else {})


def _likely_kind(held: list[OutgoingEvent]) -> Kind:
    """Guess a pool's kind from its player events.

    Only exported bridge grades have `sessions` in their state.
    """
    states = (item.state or {} for outgoing in held if isinstance(item := outgoing.record.item, PlayerEvent))
    return "sessions" if "sessions" in next(states, {}) else "games"


def new_id(type_: str) -> str:
    return f"{type_}-{token_hex(5)}"
