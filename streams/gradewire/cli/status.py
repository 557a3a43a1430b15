"""`gradewire status`."""

import math
from collections.abc import Iterator, Sequence

import click
from msgspec import Struct
from msgspec.structs import astuple

from gradewire.cli.options import with_settings
from gradewire.cli.output import Row, as_table, format_option, printable, say, show, show_json, show_text
from gradewire.ops.admin.status import Lag, PoolLine, Status, read_status
from gradewire.settings import Settings

_TABLE_POOLS = 30


@click.command()
@format_option
@with_settings("kafka", "redis")
def status(settings: Settings, format_: str) -> None:
    """Show the workers, the lag, and the pools with their memory, and name unsafe settings.

    Exits 1 if a server is away, no worker is ready or a transaction hangs.
    As CSV it prints each partition's lag.
    """
    found = read_status(settings)
    if format_ == "json":
        show_json(found)
    elif format_ == "csv":
        show("csv", _columns(Lag), map(astuple, found.partitions))
    else:
        show_text(_report(found))
    for problem in found.problems:
        say(f"Error: {problem}")
    if found.problems:
        raise SystemExit(1)


def _report(found: Status) -> Iterator[str]:
    """Yield the report's lines.

    If there is a problem, omit empty sections: their server may not have answered.
    """
    sections = [
        (found.workers, _workers),
        (found.partitions, _lag),
        (found.pools, _pools),
        (found.unsafe, _unsafe),
    ]
    for rows, section in sections:
        if rows or not found.problems:
            yield from section(found)


def _workers(found: Status) -> Iterator[str]:
    rows = [(*astuple(one)[:-1], one.problems[0] if one.problems else "ready") for one in found.workers]
    yield from _section(
        f"Workers: {len(rows)}", ["worker", "version", "address", "partitions", "state"], rows
    )


def _lag(found: Status) -> Iterator[str]:
    behind = [one for one in found.partitions if one.lag]
    heading = f"Lag: {sum(one.lag for one in behind):,} offsets in {len(found.partitions)} partitions"
    yield from _section(heading, _columns(Lag), list(map(astuple, behind)))


def _pools(found: Status) -> Iterator[str]:
    largest = sorted(found.pools, key=lambda one: -(one.memory_bytes or 0))[:_TABLE_POOLS]
    rows = [
        (*astuple(one)[:-1], None if one.memory_bytes is None else _size(one.memory_bytes))
        for one in sorted(largest, key=lambda one: one.pool)
    ]
    total = len(found.pools) + found.more_pools
    shown = f", of which {len(rows)} of the largest are shown" if len(rows) < total else ""
    yield from _section(f"Pools: {total:,}{shown}", [*_columns(PoolLine)[:-1], "memory"], rows)
    if found.notices:
        yield from (printable(f"Pool {one.pool} {one.notice}") for one in found.notices)
        yield ""


def _size(bytes_: int) -> str:
    return f"{bytes_ / 1e6:,.1f} MB" if bytes_ >= 1e6 else f"{math.ceil(bytes_ / 1e3):,} kB"


def _unsafe(found: Status) -> Iterator[str]:
    yield f"Unsafe settings: {len(found.unsafe)}"
    for unsafe in found.unsafe:
        yield f"  {unsafe.subject.capitalize()}: {unsafe.problem}"
        yield f"    {', '.join(unsafe.places)}"


def _section(heading: str, columns: list[str], rows: Sequence[Row]) -> list[str]:
    return [heading, *(f"  {line}" for line in as_table(columns, rows) if rows), ""]


def _columns(kind: type[Struct]) -> list[str]:
    return list(kind.__struct_fields__)
