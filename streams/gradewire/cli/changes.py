"""What the grading officer's commands share: make events from a look at the pool, then send or rehearse."""

import functools
from collections.abc import Callable
from math import inf
from typing import Any

import click

from gradewire.cli.options import with_settings
from gradewire.cli.output import Row, format_option, say, show
from gradewire.cli.service import connected, read_pool
from gradewire.cli.values import POOL
from gradewire.events.times import format_date
from gradewire.ingest.delivery.deliver import deliver_events
from gradewire.ingest.delivery.offline import OfflineService
from gradewire.ingest.delivery.pools import new_id
from gradewire.ingest.delivery.report import DeliveryReport, Receipt
from gradewire.queries.snapshot import consistently
from gradewire.queries.view import PoolView
from gradewire.settings import Settings
from gradewire.store.reader import Reader

Event = dict[str, Any]

_MOVE_COLUMNS = ("player", "name", "before", "after", "change", "played_before", "played_after")


class Change:
    def __init__(self, settings: Settings, pool: str, dry_run: bool, format_: str) -> None:
        self.settings, self.pool, self.format = settings, pool, format_
        self._dry_run = dry_run

    def make(self, compose: Callable[[PoolView], list[Event]]) -> None:
        """`compose` looks at the pool, and may refuse."""
        self.submit(read_pool(self.settings, self.pool, compose))

    def submit(self, events: list[Event]) -> None:
        events = [{"pool": self.pool, "id": new_id(event["type"])} | event for event in events]
        if self._dry_run:
            self._rehearse(events)
            return
        with connected(self.settings) as live:
            report = deliver_events(events, live())
        receipts = _accepted(report)
        show(self.format, ("type", "id", "status"), ((one.type, one.id, one.status) for one in receipts))
        for caveat in report.caveats:
            say(f"Note: {caveat}")

    def _rehearse(self, events: list[Event]) -> None:
        with Reader(self.settings) as reader:
            tables = reader.pool(self.pool)

            def rehearse() -> tuple[list[Row], list[str]]:
                offline = OfflineService(tables or reader)
                _accepted(deliver_events(events, offline))
                before, after = PoolView.open(reader, self.pool), offline.view(self.pool)
                assert after is not None
                players = [key.decode().partition("/")[2] for key in offline.touched]
                return _moves(before, after, players), _new_lists(before, after)

            moves, lists = consistently(tables, rehearse) if tables else rehearse()
        if moves or self.format != "table":
            show(self.format, _MOVE_COLUMNS, moves)
        for line in lists:
            say(line)
        players = f"{len(moves):,} player{'s' * (len(moves) != 1)}"
        say(f"This was a dry run: {players} would move, and nothing was sent.")


def changes_a_pool(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add POOL, --dry-run, --format and the servers' flags, and pass the command a `Change`."""

    @functools.wraps(command)
    def run(pool: str, dry_run: bool, format_: str, settings: Settings, **given: Any) -> Any:
        return command(Change(settings, pool, dry_run, format_), **given)

    own = run.__dict__.pop("__click_params__", [])
    dry_run = click.option("--dry-run", is_flag=True, help="Show who would move, and send nothing.")
    decorated = dry_run(format_option(with_settings("kafka", "redis")(run)))
    decorated.__dict__["__click_params__"] += own  # So that help lists the command's own flags first.
    return click.argument("pool", type=POOL)(decorated)


def given_fields(**fields: object) -> Event:
    return {name: value for name, value in fields.items() if value is not None}


def _accepted(report: DeliveryReport) -> list[Receipt]:
    receipts = report.files[0].receipts
    if refused := [receipt for receipt in receipts if receipt.status == "refused"]:
        rest = f" (the other {len(receipts) - len(refused)} were accepted)" * (len(receipts) > len(refused))
        raise click.ClickException("; ".join(dict.fromkeys(str(one.reason) for one in refused)) + rest)
    return receipts


def _moves(before: PoolView | None, after: PoolView, players: list[str]) -> list[Row]:
    """The largest first."""
    earlier = {player.id: player.current for player in before.players(players)} if before else {}
    later = {player.id: player for player in after.players(players)}
    moves: list[tuple[float, Row]] = []
    for id_ in sorted(players):
        old, new = earlier.get(id_), later[id_].current if id_ in later else None
        (was, played), (now, plays) = ((one.grade, one.played) if one else (None, None) for one in (old, new))
        if (was, played) != (now, plays):
            name = later[id_].profile.name if id_ in later else None
            change = None if was is None or now is None else now - was
            moves.append(
                (inf if change is None else abs(change), (id_, name, was, now, change, played, plays))
            )
    return [row for _, row in sorted(moves, key=lambda move: -move[0])]


def _new_lists(before: PoolView | None, after: PoolView) -> list[str]:
    known = before.editions() if before else []
    return [
        f"The list of {format_date(one.until)} would have {one.players:,} players in edition {one.edition}"
        + (f", and {one.changed:,} rows would differ." if one.edition > 1 else ".")
        for one in after.editions()
        if one not in known
    ]
