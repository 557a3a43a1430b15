"""`gradewire verify`"""

import sys
import time

import click

from gradewire.cli.connection import Connection, with_connection
from gradewire.cli.output import format_option, say, show, show_json, show_text
from gradewire.cli.values import POOL
from gradewire.queries.verification import Verification

_SHOWN = 100
_WAIT_SECONDS = 3_600


@click.command()
@click.argument("pool", type=POOL)
@format_option
@with_connection("redis")
def verify(pool: str, format_: str, connection: Connection) -> None:
    """Recompute a pool from its results, and compare. Exits 1 on a difference."""
    verdict = _verify_when_settled(connection, pool)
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
    if not verdict.held_still:
        say("Note: results arrived meanwhile, so their players' grades and the rankings were not compared.")
    if differences:
        say("`gradewire rebuild` makes the tables again from Kafka.")
    sys.exit(int(bool(differences)))


def _verify_when_settled(connection: Connection, pool: str) -> Verification:
    deadline, is_waiting = time.monotonic() + _WAIT_SECONDS, False
    while time.monotonic() < deadline:
        if (verdict := connection.verify(pool)).settled:
            return verdict
        if not is_waiting:
            say(f"Waiting for pool {pool} to finish correcting or sealing.")
        is_waiting = True
        time.sleep(0.5)
    raise click.ClickException(f"pool {pool} was still being corrected after an hour: try when it is quieter")
