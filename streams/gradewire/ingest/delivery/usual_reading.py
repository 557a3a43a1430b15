"""Stores and reuses a pool's options for reading sheets: the order of dates, and each layout's mapping."""

from dataclasses import replace
from typing import Any

from gradewire import limits
from gradewire.ingest.delivery.deliver import deliver_events
from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.pools import new_id
from gradewire.ingest.delivery.report import DeliveryReport
from gradewire.ingest.formats.items import ReadOptions
from gradewire.ingest.formats.summary import AS_ASKED
from gradewire.queries.sent import remembered_mappings

_ACCEPTED = {"rated", "unrated", "running", "replaced", "applied", "duplicate", "sent"}


def with_usual_reading(options: ReadOptions, service: Destination) -> ReadOptions:
    """Return the options with the pool's remembered choices added. The sender's own options take priority."""
    if view := service.view(options.pool) if options.pool else None:
        return replace(
            options, usual_day_first=view.config.day_first, usual_mappings=remembered_mappings(view)
        )
    return options


def remember_reading(options: ReadOptions, report: DeliveryReport, service: Destination) -> None:
    """Store in the pool the date order and mappings that the sender chose for the accepted files."""
    readings = [file.reading for file in report.files if _ACCEPTED & file.counts.keys()]
    mappings = {
        sheet.headings_key: text
        for sheet in (reading.sheet for reading in readings)
        if sheet and sheet.origin == "sender" and len(text := sheet.mapping.to_json()) <= limits.MAPPING_CHARS
        if options.usual_mappings.get(sheet.headings_key) != text
    }
    changes: dict[str, Any] = {"mappings": dict([*mappings.items()][: limits.MAPPINGS])} if mappings else {}
    for reading in readings:
        if reading.date_order_cause == AS_ASKED and reading.day_first != options.usual_day_first:
            changes["day_first"] = reading.day_first
    view = service.view(options.pool) if changes and options.pool else None
    if view and view.status.exists:
        event = {"type": "pool", "pool": options.pool, "id": new_id("pool"), **changes}
        deliver_events([event], service, "how to read its sheets")
