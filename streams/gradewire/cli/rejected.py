"""`gradewire rejected`."""

import asyncio

import click

from gradewire.cli.options import with_settings
from gradewire.cli.output import format_option, save, say, show
from gradewire.cli.values import POOL
from gradewire.kafka.rejected import MOST_REJECTIONS, newest_rejections
from gradewire.ops.admin.mending import as_lines, find_mended
from gradewire.queries.rejections import without_the_forgotten
from gradewire.settings import Settings
from gradewire.store.reader import Reader

_LISTED = 50
_COLUMNS = ("at", "pool", "id", "mended", "reason", "origin", "record")


@click.command()
@click.option("--pool", type=POOL, help="Only this pool's records.")
@click.option(
    "--limit",
    type=click.IntRange(1, MOST_REJECTIONS),
    metavar="N",
    help=f"How many of the newest. Default: {_LISTED}, or with --events {MOST_REJECTIONS:,}.",
)
@click.option("--events", is_flag=True, help="Print those not yet mended, as lines to edit and send again.")
@format_option
@with_settings("kafka", "redis")
def rejected(settings: Settings, pool: str | None, limit: int | None, events: bool, format_: str) -> None:
    """List rejected records with their reasons, newest first.

    \b
    To send them again:
      gradewire rejected --events > mend.jsonl
      gradewire send mend.jsonl    # once the lines, or their pool, are mended
    """
    limit = limit or (MOST_REJECTIONS if events else _LISTED)
    rejections = asyncio.run(newest_rejections(settings, limit, *filter(None, [pool])))
    with Reader(settings) as reader:
        is_cut_short = len(rejections) == limit
        rejections = without_the_forgotten(reader, settings.topics, rejections)
        found = list(zip(rejections, find_mended(reader, rejections), strict=True))
    if events:
        lines = as_lines([one for one, mended in found if not mended])
        save(None, (f"{line}\n".encode() for line in lines))
    elif found or format_ != "table":
        rows = [(one.at, one.pool, one.id, mended, one.reason, one.origin, one.text) for one, mended in found]
        width = -1 if format_ == "table" else None  # A record is too long for a line.
        show(format_, _COLUMNS[:width], [row[:width] for row in rows])
    if not found:
        say("There are no rejected records.")
    elif is_cut_short:
        say(f"These are the newest {limit:,}. There may be more.")
