"""A pool remembers whether its sheets put the day or the month first, once a sender has said so."""

from dataclasses import replace

from gradewire.ingest.delivery.deliver import deliver_events
from gradewire.ingest.delivery.destination import Destination
from gradewire.ingest.delivery.pools import new_id
from gradewire.ingest.delivery.report import DeliveryReport
from gradewire.ingest.formats.items import ReadOptions


def with_usual_date_order(options: ReadOptions, service: Destination) -> ReadOptions:
    """Add the order of the pool that the options name. It serves only a sheet that does not show its own."""
    view = service.view(options.pool) if options.pool and options.day_first is None else None
    return replace(options, usual_day_first=view.config.day_first) if view else options


def remember_date_order(options: ReadOptions, report: DeliveryReport, service: Destination) -> None:
    """After a delivery: keep the order that its sender chose, if a file's dates needed one."""
    pool, day_first = options.pool, options.day_first
    if pool is None or day_first is None or all(file.reading.day_first is None for file in report.files):
        return
    view = service.view(pool)
    if view and view.meta.exists and view.config.day_first != day_first:
        event = {"type": "pool", "pool": pool, "id": new_id("pool"), "day_first": day_first}
        deliver_events([event], service, "order of dates")
