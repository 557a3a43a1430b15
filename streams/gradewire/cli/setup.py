"""`gradewire pool`, `player`, `publish` and `tick`"""

from datetime import UTC, datetime
from typing import Any

import click

from gradewire.cli.changes import Change, Event, changes_a_pool, given_fields
from gradewire.cli.output import say, show_fields
from gradewire.cli.service import find_player, read_pool
from gradewire.cli.values import TEXT, TIME, settings_of
from gradewire.events.times import EARLIEST, format_date
from gradewire.queries.view import PoolView
from gradewire.store.reader import Reader
from gradewire.systems import DEFAULT_SYSTEM, SYSTEMS


@click.command()
@changes_a_pool
@click.option("--system", type=click.Choice(list(SYSTEMS)), metavar="NAME", help="Re-rates the whole pool.")
@click.option("--set", "set_", multiple=True, metavar="NAME=VALUE", help="Change a setting.")
@click.option("--unset", multiple=True, metavar="NAME", help="Give a setting its default again.")
@click.option("--from", "effective_at", type=TIME, help="Change the settings only from this date.")
@click.option("--title", type=TEXT, help="The name that pages show.")
@click.option("--hidden/--shown", default=None, help="Whether only the token's holder sees it over HTTP.")
@click.option("--hide-provisional/--show-provisional", default=None, help="The same, for provisional grades.")
def pool(change: Change, set_: tuple[str, ...], unset: tuple[str, ...], **flags: Any) -> None:
    """Make or change a pool. With no flags, show it."""
    event, settings = given_fields(**flags), settings_of(set_)
    if not (event or settings or unset):
        show_fields(change.format, read_pool(change.settings, change.pool, _pool_fields))
        return
    if "effective_at" in event and (unset or not settings):
        raise click.UsageError("--from goes with --set, and not with --unset")
    with Reader(change.settings) as reader:
        view = PoolView.open(reader, change.pool)
    if view is None or not view.meta.exists:
        event.setdefault("system", DEFAULT_SYSTEM[view.kind if view else "games"])
        say(f"Pool {change.pool} is new, and uses {event['system']}.")
    kept = view.config.settings if view and event.get("system") in (None, view.config.system) else {}
    if unknown := [name for name in unset if name not in kept]:
        raise click.ClickException(f"pool {change.pool} does not set {unknown[0]}")
    if settings or unset:
        rest = {name: value for name, value in kept.items() if name not in unset}
        event["settings"] = settings if "effective_at" in event else rest | settings
    change.submit([{"type": "pool"} | event])


@click.command()
@changes_a_pool
@click.argument("who", metavar="PLAYER", type=TEXT)
@click.option("--name", type=TEXT)
@click.option("--drop-name", is_flag=True, help="Remove the name from every table.")
@click.option("--club", type=TEXT)
@click.option("--born", type=int, metavar="YEAR")
@click.option("--private/--public", default=None, help="Whether the player is hidden over HTTP.")
@click.option("--grade", type=float, help="The starting grade.")
@click.option("--from", "effective_at", type=TIME, help="Set that grade from this date instead.")
@click.option("--scale", type=TEXT, help="A conversion to apply to that grade.")
@click.option("--played", type=int, help="The games or boards behind that grade.")
@click.option("--deviation", type=float, help="That grade's deviation, in Glicko-2.")
@click.option("--new", is_flag=True, help="The pool does not know this id yet.")
def player(change: Change, who: str, drop_name: bool, new: bool, **flags: Any) -> None:
    """Set a player's details or grade. With no flags, show them."""
    if drop_name and flags["name"]:
        raise click.UsageError("give --name or --drop-name, not both")
    fields = given_fields(**flags) | ({"name": None} if drop_name else {})
    if not fields:
        show_fields(
            change.format, read_pool(change.settings, change.pool, lambda view: _player_fields(view, who))
        )
        return

    def compose(view: PoolView) -> list[Event]:
        found = who if new else find_player(view, who, "; --new adds one").id
        return [{"type": "player", "player": found} | fields]

    change.make(compose)


@click.command()
@changes_a_pool
@click.argument("until", metavar="DATE", type=TIME)
def publish(change: Change, until: str) -> None:
    """Freeze the official list over the results played before DATE.

    After a correction, publishing the same date makes its next edition.
    """
    change.make(lambda view: [{"type": "publish", "until": until}])


@click.command()
@changes_a_pool
@click.argument("at", metavar="[DATE]", type=TIME, required=False)
def tick(change: Change, at: str | None) -> None:
    """Move a quiet pool's date on, to today by default, so that grades age and periods close."""
    change.make(lambda view: [{"type": "tick", "at": at or datetime.now(UTC).date().isoformat()}])


def _pool_fields(view: PoolView) -> dict[str, object]:
    config, editions = view.config, view.editions()
    return {
        "pool": view.name,
        "title": config.title,
        "system": config.system,
        "settings": config.settings,
        "settings_from": [{"from": format_date(at), "settings": some} for at, some in config.changes] or None,
        "hidden": config.hidden,
        "hide_provisional": config.hide_provisional,
        "date": None if view.meta.date is None else format_date(view.meta.date),
        "events": view.meta.arrivals,
        "running": [session.id for session in view.running()] or None,
        "last_list": format_date(editions[-1].until) if editions else None,
    }


def _player_fields(view: PoolView, who: str) -> dict[str, object]:
    found = find_player(view, who)
    profile, current, official, since = (
        found.profile,
        found.current,
        found.official,
        found.profile.excluded_since,
    )
    return {
        "player": found.id,
        "name": profile.name,
        "club": profile.club,
        "born": profile.start.born,
        "private": profile.private,
        "starting_grade": profile.start.grade,
        "grade": current and current.grade,
        "status": current and current.status,
        "official_grade": official and official.grade,
        "played": current and current.played,
        "merged_into": found.merged_into,
        "excluded_since": None if since is None else "the start" if since == EARLIEST else format_date(since),
    }
