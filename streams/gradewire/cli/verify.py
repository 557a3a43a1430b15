"""`gradewire verify`"""

import sys
import time
from collections.abc import Iterator, Mapping
from typing import get_args

import click

from gradewire.cli.options import with_settings
from gradewire.cli.output import format_option, say, show, show_json, show_text
from gradewire.cli.remote import require_servers
from gradewire.cli.service import caveat, query_pool
from gradewire.cli.values import POOL
from gradewire.engine.tables import Board, PoolChanges
from gradewire.ingest.delivery.offline import collector_paused
from gradewire.queries import verify as recomputing
from gradewire.queries.pool import VisiblePool
from gradewire.queries.view import PoolView
from gradewire.settings import Settings
from gradewire.store.reader import PoolTables

_SHOWN = 100
_WAIT_SECONDS = 3_600


class _Unsettled(Exception):
    """The pool is working in slices, so its tables are not yet meant to be exact."""


@click.command()
@click.argument("pool", type=POOL)
@format_option
@with_settings("redis")
def verify(pool: str, format_: str, settings: Settings) -> None:
    """Recompute a pool from its results, and compare. Exits 1 on a difference."""
    require_servers("verify")
    with collector_paused():
        verdict, held_still = _check_when_settled(settings, pool)
    differences = verdict.differences
    if format_ == "json":
        counts = {name: getattr(verdict, name) for name in ("events", "subjects", "rows")}
        show_json({"pool": pool, "equal": not differences, **counts, "differences": differences})
    elif format_ == "csv":
        show("csv", ["difference"], zip(differences))
    else:
        more = [f"and {len(differences) - _SHOWN:,} more"] * (len(differences) > _SHOWN)
        checked = f"{verdict.events:,} events, {verdict.subjects:,} grades and {verdict.rows:,} history rows"
        outcome = f"differences: {len(differences):,}" if differences else "all equal"
        show_text([*differences[:_SHOWN], *more, f"{pool}: recomputed {checked}; {outcome}"])
    if not held_still:
        say("Note: results arrived meanwhile, so their players' grades and the rankings were not compared.")
    if differences:
        say("`gradewire rebuild` makes the tables again from Kafka.")
    sys.exit(int(bool(differences)))


def _check_when_settled(settings: Settings, pool: str) -> tuple[recomputing.Verdict, bool]:
    deadline, is_waiting = time.monotonic() + _WAIT_SECONDS, False
    while time.monotonic() < deadline:
        try:
            return query_pool(settings, pool, _check)
        except _Unsettled:
            if not is_waiting:
                say(f"Waiting for pool {pool} to finish correcting or sealing.")
            is_waiting = True
            time.sleep(0.5)
    raise click.ClickException(f"pool {pool} was still being corrected after an hour: try when it is quieter")


def _check(pool: VisiblePool) -> tuple[recomputing.Verdict, bool]:
    """Rankings and counters cover the whole pool, so they compare only if it held still."""
    view, tables = pool.view, pool.snapshot.tables
    if view.meta.set_aside:
        raise click.ClickException(f"{caveat(pool)}. Mend that before you verify it")
    if view.is_working_in_slices:
        raise _Unsettled
    rankings = {board: _ranking(tables, board) for board in get_args(Board)}
    tally, now = tables.tally(), PoolView.open(tables, view.name)
    held_still = now is not None and now.meta == view.meta
    verdict = recomputing.verify(view)
    pool.snapshot.run([])  # Starts again if a correction landed while the rankings were read.
    if held_still:
        verdict.differences += _compare(
            rankings, tally if verdict.has_counters else verdict.expected.tally, verdict.expected
        )
    return verdict, held_still and not verdict.moved_on


def _ranking(tables: PoolTables, board: Board) -> dict[str, float]:
    with tables.client() as client:
        return {
            member.decode(): score
            for member, score in client.zscan_iter(tables.board_key(board), count=5_000)
        }


def _compare(
    rankings: Mapping[Board, Mapping[str, float]], tally: Mapping[str, int], expected: PoolChanges
) -> Iterator[str]:
    for board, stored in rankings.items():
        right = expected.boards[board]
        for member in sorted(stored.keys() | right.keys()):
            if stored.get(member) != right.get(member):
                yield f"{member!r}: index {board} has {stored.get(member)}, and not {right.get(member)}"
    for name in sorted(tally.keys() | expected.tally.keys()):
        if tally.get(name, 0) != expected.tally.get(name, 0):
            yield f"counter {name} is {tally.get(name, 0)}, and should be {expected.tally.get(name, 0)}"
