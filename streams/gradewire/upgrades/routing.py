"""Reads the input that an earlier release processed, accepting and refusing the same records as it did."""

import json
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from gradewire import limits
from gradewire.checkpoint import FORMAT
from gradewire.engine.kinds import kind_of
from gradewire.events.fields import Kind
from gradewire.events.models import PoolEvent
from gradewire.events.parse import Record, Refusal, refuse
from gradewire.events.results import Result
from gradewire.events.times import DAY, midnight
from gradewire.kafka import batches
from gradewire.kafka.fetching import Message
from gradewire.kafka.homes import Claim, FormatStart, Homes
from gradewire.kafka.rejected import fields_of
from gradewire.kafka.routing import FORWARDED, Router, Routes, kind_meant_for
from gradewire.settings import Home
from gradewire.systems import DEFAULT_SYSTEM
from gradewire.upgrades.events import as_understood

_FROM_RELEASE_1 = b"1"  # A fourth word in the forwarding header.


def router_for(home: Home, homes: Homes, claims: Mapping[str, Claim] | None = None) -> Router:
    """Return a router for a partition's input, whichever releases wrote it.

    Pass `claims` to route only some pools.
    """
    claims = homes.claims if claims is None else claims
    if (start := homes.format_starts.get((home, FORMAT))) is None:
        return Router(home, claims)
    start_of_2 = homes.format_starts.get((home, 2))
    return UpgradedRouter(home, claims, start, start_of_2.offset if start_of_2 else start.offset)


class UpgradedRouter(Router):
    def __init__(self, home: Home, claims: Mapping[str, Claim], start: FormatStart, start_of_2: int) -> None:
        super().__init__(home, claims)
        self._start = start
        self._start_of_2 = start_of_2
        self._systems: dict[str, str] = {}  # For each pool, the last system that a `pool` event named.
        self._seals = SealKeeper()

    def read(self, messages: Sequence[Message]) -> tuple[Sequence[Message], list[Record]]:
        if not messages or messages[0].offset >= self._start.end:
            return super().read(messages)
        kept: list[Message] = []
        records: list[Record] = []
        for message in self._unpacked(messages):
            if found := self._read_one(message):
                kept.append(found[0])
                records.append(found[1])
        return kept, records

    def route(self, messages: Sequence[Message], records: Sequence[Record]) -> Routes:
        """Route as usual, but do not forward an old refused record, which its home might now accept."""
        routes = super().route(messages, records)
        if records and records[0].offset < self._start.offset:
            refused = {
                one.offset for one in records if type(one.item) is Refusal and one.offset < self._start.offset
            }
            routes.forwards = [one for one in routes.forwards if one.message.offset not in refused]
        return routes

    def _unpacked(self, messages: Sequence[Message]) -> list[Message]:
        """Unpack the oversized batches that release 1 accepted, since it had no limit on their size."""
        unpacked: list[Message] = []
        for message in messages:
            if isinstance(message.value, batches.OversizedBatch) and message.offset < self._start_of_2:
                unpacked += batches.unpack(message.value)
            else:
                unpacked.append(message)
        return unpacked

    def _read_one(self, message: Message) -> tuple[Message, Record] | None:
        """Parse a record as its release did. Returns None for a `slice`, release 2's background record."""
        message, format_ = self._with_format(message)
        fields = _fields_of(message) if message.offset < self._start.end else None
        if fields and fields.get("type") == "slice":
            return None
        if fields is None or format_ == FORMAT:
            return message, super().read([message])[1][0]
        kind, pool = kind_meant_for(message, self._home), fields.get("pool")
        system = self._systems.get(pool if isinstance(pool, str) else "", DEFAULT_SYSTEM[kind])
        try:
            understood = as_understood(fields, kind, format_, system)
        except ValueError as error:
            return message, refuse(fields, str(error), message.timestamp * 1000, message.offset)
        if understood != fields:
            value = json.dumps(understood, ensure_ascii=False, separators=(",", ":"))
            message = _changed(message, value=value.encode(errors="surrogatepass"))
        (record,) = super().read([message])[1]
        record.forwarded_from = None  # Earlier releases took a record as often as it was forwarded.
        if format_ == 1:
            self._refuse_other_kind(record)
        if isinstance(record.item, PoolEvent) and record.item.system:
            self._systems[record.pool] = record.item.system
        record.sent = self._seals.timestamp_for(record)
        return message, record

    def _with_format(self, message: Message) -> tuple[Message, int]:
        """Return the message, and the storage format of the release that processed it."""
        words = (dict(message.headers).get(FORWARDED) or b"").split()
        if message.offset < self._start.end and words[3:] == [_FROM_RELEASE_1]:
            headers = dict(message.headers) | {FORWARDED: b" ".join(words[:3])}
            return _changed(message, headers=list(headers.items())), 1
        if message.offset >= self._start.offset:
            return message, FORMAT
        return message, 1 if message.offset < self._start_of_2 else 2

    def _refuse_other_kind(self, record: Record) -> None:
        """Refuse a game for a pool of sessions, or the reverse, as release 1 did before the pool saw it."""
        kind: Kind | None = kind_of(record.item)
        if (claim := self._claims.get(record.pool)) and kind not in (None, claim.kind):
            reason = f"pool {claim.pool} is rated by {claim.kind}, and this is for {kind}: use another pool"
            record.item = Refusal(reason, record.item.id)


class SealKeeper:
    """Keeps each pool's seal from moving sooner than release 2 moved it, so that no result is lost.

    If a day's first result was sent before that day began, release 2 did not move the seal for the day's
    other results. Giving those results a timestamp from the day before has the same effect.
    """

    def __init__(self) -> None:
        self._days_begun_early: dict[str, int] = {}

    def timestamp_for(self, record: Record) -> int:
        if isinstance(result := record.item, Result):
            day = midnight(result.at)
            if record.sent < day:
                self._days_begun_early[record.pool] = day
            elif self._days_begun_early.get(record.pool) == day and record.sent < day + DAY:
                return day - 1
        return record.sent


def _fields_of(message: Message) -> dict[str, Any] | None:
    if not message.value or type(message.value) is not bytes or len(message.value) > limits.RECORD_BYTES:
        return None
    return fields_of(message.value)


def _changed(message: Message, **changes: Any) -> Message:
    fields = {name: getattr(message, name) for name in ("offset", "timestamp", "key", "value", "headers")}
    return SimpleNamespace(**fields | changes)
