"""A pool's events, for another installation.

They come from Kafka and not from the tables: a published list depends on which corrections had arrived
before it, and only the log keeps that order.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from gradewire.engine.partition import Engine
from gradewire.engine.tables import MemoryTable, Outcome
from gradewire.events.models import PlayerEvent
from gradewire.events.parse import Item, Refusal
from gradewire.events.results import Result
from gradewire.events.times import format_time
from gradewire.ingest.delivery.line import Line
from gradewire.kafka.homes import Claim


def events_of(line: Line, claim: Claim, end: int, names: Mapping[str, str | None]) -> Iterator[bytes]:
    """A line of JSON for each event before an offset that the pool took. `names` are the players' now."""
    table, router = MemoryTable(), line.router(claim)
    times: dict[str, int] = {}
    engine = Engine(table, claim.kind)
    for messages in map(router.unpack, line.scan(claim.home, end)):
        routes = router.route(messages, router.parse(messages))
        batch = engine.run(routes.here, declared_only=routes.declared_only)
        table.write(batch.changes)
        engine.stored(batch)
        values = {message.offset: message.value or b"" for message in messages}
        for record, outcome in zip(routes.here, batch.outcomes, strict=True):
            if outcome not in ("refused", "slice"):
                fields = json.loads(values[record.offset].decode("utf-8-sig"))
                _make_portable(fields, record.item, outcome, names, times)
                yield json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def _make_portable(
    fields: dict[str, Any],
    item: Item,
    outcome: Outcome,
    names: Mapping[str, str | None],
    times: dict[str, int],
) -> None:
    """Say what the topic and the record's timestamp said, and leave out a name that no longer stands."""
    assert not isinstance(item, Refusal)
    if isinstance(item, Result):
        fields["type"] = item.type
        if not item.dated:
            repeat = outcome in ("duplicate", "voided") and item.id in times
            times[item.id] = times[item.id] if repeat else item.at
            fields["played_at"] = format_time(times[item.id])
    elif isinstance(item, PlayerEvent) and item.name not in (None, names.get(item.player)):
        del fields["name"]
