"""`gradewire shadow` and `compare`"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, astuple, fields
from functools import partial
from itertools import islice
from typing import Any

import click

from gradewire.analysis.errors import AnalysisError
from gradewire.cli.export import exported_events
from gradewire.cli.files import progress_line
from gradewire.cli.options import with_settings
from gradewire.cli.output import as_table, format_option, say, show, show_json, show_text
from gradewire.cli.service import connected, read_pool
from gradewire.cli.values import POOL, SYSTEM, TIME, settings_of
from gradewire.engine.state.schema import Config, StoredInstruction
from gradewire.events.fields import Kind
from gradewire.events.shadows import for_shadow, link, marker
from gradewire.events.times import format_date, format_time, parse_time
from gradewire.ingest.delivery.deliver import deliver_events
from gradewire.ingest.delivery.offline import collector_paused
from gradewire.queries.shadows import is_shadow_of
from gradewire.queries.view import PoolView
from gradewire.settings import Settings
from gradewire.store.reader import Reader
from gradewire.systems import make_system
from gradewire.systems.phrases import count

Event = dict[str, Any]

_EVENTS_A_DELIVERY = 20_000
_REASONS_SHOWN = 5


@click.command()
@click.argument("pool", type=POOL)
@click.argument("new", type=POOL)
@click.option("--system", type=SYSTEM, help="The copy's system. Default: the pool's, with its settings.")
@click.option("--set", "set_", multiple=True, metavar="NAME=VALUE", help="Change a setting in the copy.")
@format_option
@with_settings("kafka", "redis")
def shadow(
    pool: str, new: str, system: str | None, set_: tuple[str, ...], format_: str, settings: Settings
) -> None:
    """Copy POOL to the hidden pool NEW, to try other settings or another system there.

    Run it again, with no flags, to copy what POOL has taken since.
    """
    config, kind = read_pool(settings, pool, lambda view: (view.config, view.kind))
    setup = _setup(pool, new, config, kind, _config_of_shadow(settings, pool, new), system, settings_of(set_))
    outcomes, reasons = Counter[str](), Counter[str]()
    with exported_events(settings, pool) as lines, connected(settings) as live, progress_line() as progress:
        for receipt in deliver_events([*setup, link(pool, new)], live(), "shadow").files[0].receipts:
            if receipt.status == "refused":
                raise click.ClickException(f"nothing was copied: {receipt.reason}")
        is_same_system = read_pool(settings, new, lambda view: view.config.system) == config.system
        events = _copies(map(json.loads, lines), new, is_same_system)
        while some := list(islice(events, _EVENTS_A_DELIVERY)):
            lacking = read_pool(settings, new, partial(_without_repeated_instructions, some))
            outcomes += Counter(duplicate=len(some) - len(lacking))
            for receipt in deliver_events(lacking, live(), "shadow", progress).files[0].receipts:
                outcomes[receipt.status] += 1
                reasons.update([str(receipt.reason)] * (receipt.status == "refused"))
    show(format_, ("status", "events"), outcomes.most_common())
    for reason, times in reasons.most_common(_REASONS_SHOWN):
        say(f"Refused {count(times, 'time')}: {reason}")
    say(f"Pool {new} is a hidden copy of {pool}. See `gradewire compare {pool} {new}`.")
    click.get_current_context().exit(int(bool(reasons)))


def _config_of_shadow(settings: Settings, pool: str, new: str) -> Config | None:
    """Return the shadow's configuration, or None if the shadow has not been set up yet."""
    with Reader(settings) as reader:
        view = PoolView.open(reader, new)
        if view is None or not view.status.exists:
            return None
        if not is_shadow_of(view, pool):
            raise click.ClickException(
                f"pool {new} exists, and is not a shadow of {pool}: choose another name"
            )
        return view.config if len(view.config.events) > 1 else None  # A relay may have sent only the marker.


def _setup(
    pool: str,
    new: str,
    config: Config,
    kind: Kind,
    existing: Config | None,
    system: str | None,
    given: dict[str, Any],
) -> list[Event]:
    """Return the `pool` events that create the shadow. It is not sealed, so its rules can change freely."""
    if existing:
        if system or given:
            raise click.ClickException(
                f"pool {new} is a shadow already: `gradewire pool {new}` changes its rules"
            )
        return [marker(pool, new)]
    system = system or config.system
    inherited, dated = (config.settings, config.changes) if system == config.system else ({}, [])
    try:
        if make_system(system, inherited | given).kind != kind:
            raise ValueError(f"{system} does not rate {kind}, which pool {pool} holds")
    except ValueError as error:
        raise click.ClickException(str(error)) from None
    shown = {name: getattr(config, name) for name in ("hide_provisional", "inactive_days", "day_first")}
    events: list[Event] = [{"system": system, "settings": inherited | given, **shown}]
    for at, change in dated:  # A setting given for the shadow overrides its dated values.
        if kept := {name: value for name, value in change.items() if name not in given}:
            events.append({"settings": kept, "effective_at": format_time(at)})
    return [marker(pool, new), *({"type": "pool", "pool": new} | event for event in events)]


def _copies(events: Iterable[Event], new: str, is_same_system: bool) -> Iterator[Event]:
    for event in events:
        if copy := for_shadow(event, new):
            if not is_same_system:  # Only the system that wrote a state can read it.
                copy.pop("state", None)
            yield copy


def _without_repeated_instructions(events: list[Event], shadow: PoolView) -> list[Event]:
    """Return the events without the instructions that the shadow already has.

    An erasure rewrites the instructions that name the player, so copying one again would be a conflict.
    """
    ids = [one["id"] for one in events if "id" in one and one["type"] not in ("game", "match", "session")]
    held = {
        (id_, stored.type, stored.revision)
        for id_, (stored, _) in zip(ids, shadow.lookup(ids), strict=True)
        if isinstance(stored, StoredInstruction)
    }
    return [one for one in events if (one.get("id"), one["type"], one.get("revision", 0)) not in held]


@click.command()
@click.argument("pool", type=POOL)
@click.argument("other", type=POOL)
@click.option("--since", type=TIME, help="Score the predictions from this date. Default: the later half.")
@click.option("--top", type=click.IntRange(1), default=10, help="How many players to list. Default: 10.")
@format_option
@with_settings("redis")
def compare(pool: str, other: str, since: str | None, top: int, format_: str, settings: Settings) -> None:
    """Show whose rank differs most between POOL and OTHER, and which predicts better. It changes nothing."""
    from gradewire.analysis.comparison import Mover, contest, movers  # Numpy is slow to import.
    from gradewire.analysis.health.history import PoolHistory

    def grades_and_rules(view: PoolView) -> Any:
        return list(filter(None, (one.current for one in view.players()))), view.pool_state.rulebook

    with collector_paused():
        (ours, own_rules), (theirs, other_rules) = (
            read_pool(settings, one, grades_and_rules) for one in (pool, other)
        )
        if own_rules.base.kind != other_rules.base.kind:
            raise click.ClickException(f"{pool} rates {own_rules.base.kind}, and {other} does not")
        moved, history = movers(ours, theirs), read_pool(settings, other, PoolHistory.of)
        try:
            found = contest(history, own_rules, other_rules, parse_time(since) if since else None)
        except AnalysisError as error:
            found, verdict = None, f"{str(error).capitalize()}."
    better = found and found.better and {"own": pool, "other": other}[found.better]
    scores = {pool: found.own, other: found.other} if found else {}
    if found:
        outcome = f"{better} predicts better" if better else "luck could explain the difference"
        verdict = f"On the results from {format_date(found.since)}, {outcome}. Lower is better."
    if format_ == "json":
        predictions = {name: one.model_dump(exclude={"baseline"}) for name, one in scores.items()}
        show_json({"movers": list(map(asdict, moved[:top])), "predictions": predictions, "better": better})
    else:
        show(format_, [field.name for field in fields(Mover)], map(astuple, moved[:top]))
    if format_ == "table" and scores:
        columns = "results", "brier_score", "log_loss", "par_error"
        rows = ([name, *(getattr(one, column) for column in columns)] for name, one in scores.items())
        show_text(["", *as_table(("pool", *columns), rows, places=4)])
    say(f"{count(len(moved), 'player')} of the {len(ours):,} in {pool} have a grade in {other} too.")
    say(verdict)
