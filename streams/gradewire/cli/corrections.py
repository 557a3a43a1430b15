"""`gradewire void`, `exclude`, `merge` and `undo`"""

from itertools import islice

import click

from gradewire.cli.changes import Change, Event, changes_a_pool, given_fields
from gradewire.cli.output import show
from gradewire.cli.service import find_player, read_pool
from gradewire.cli.values import TEXT, TIME
from gradewire.engine.state.id_index import FOR_GOOD
from gradewire.engine.state.schema import StoredInstruction
from gradewire.events.results import to_event
from gradewire.ingest.delivery.players import FROM_FILES
from gradewire.queries.view import PoolView

# A file's results take their revisions from `send`, which may use the clock. This is above them all.
_ABOVE_ANY_FILE = 2**52
_CHANGES_LISTED = 20

_reason = click.option("--reason", type=TEXT, help="Why, for the record.")


@click.command()
@changes_a_pool
@click.argument("ids", metavar="ID...", type=TEXT, nargs=-1, required=True)
@_reason
@click.option(
    "--for-good", is_flag=True, help="Cancel every revision, even one to come. It cannot be undone."
)
def void(change: Change, ids: tuple[str, ...], reason: str | None, for_good: bool) -> None:
    """Cancel results, and re-rate all that followed from them."""

    def compose(view: PoolView) -> list[Event]:
        events = []
        for id_, (slot, _) in zip(ids, view.lookup(list(ids)), strict=True):
            revision = None
            if not for_good:
                if slot is None:
                    raise click.ClickException(
                        f"{_no_such(view, id_)}: --for-good cancels one that is to come"
                    )
                from_a_file = not isinstance(slot, StoredInstruction) and slot.source is not None
                revision = max(slot.revision, _ABOVE_ANY_FILE * from_a_file)
            events.append(given_fields(type="void", id=id_, revision=revision, reason=reason))
        return events

    change.make(compose)


@click.command()
@changes_a_pool
@click.argument("player", type=TEXT)
@click.option("--since", type=TIME, help="Only results from this date. Default: all of them.")
@_reason
def exclude(change: Change, player: str, since: str | None, reason: str | None) -> None:
    """Unrate a player's results, also those that arrive later."""
    fields = given_fields(type="exclude", since=since, reason=reason)
    change.make(lambda view: [fields | {"player": find_player(view, player).id}])


@click.command()
@changes_a_pool
@click.argument("player", type=TEXT)
@click.argument("into", type=TEXT)
def merge(change: Change, player: str, into: str) -> None:
    """Count PLAYER's results as INTO's. Refused if the two have met."""

    def compose(view: PoolView) -> list[Event]:
        one, other = find_player(view, player).id, find_player(view, into).id
        if view.identity(one) != view.identity(other) and (met := _meetings(view, one, other)):
            how = "played each other in game" if view.kind == "games" else "both played in session"
            raise click.ClickException(
                f"{one} and {other} {how} {met[0]}: if they are one person, void it first"
            )
        return [{"type": "merge", "player": one, "into": other}]

    change.make(compose)


@click.command()
@changes_a_pool
@click.argument("id_", metavar="[ID]", type=TEXT, required=False)
def undo(change: Change, id_: str | None) -> None:
    """Take back a merge, an exclusion or another change, or restore a voided result.

    With no ID, list the pool's latest changes.
    """
    if id_ is None:
        show(
            change.format, ("id", "type", "content"), read_pool(change.settings, change.pool, _latest_changes)
        )
    else:
        change.make(lambda view: [_opposite(view, id_)])


def _opposite(view: PoolView, id_: str) -> Event:
    ((slot, dossier),) = view.lookup([id_])
    if dossier.voided_through >= FOR_GOOD:
        raise click.ClickException(f"{id_} was cancelled for good: send it again under another id")
    if slot is None:
        raise click.ClickException(f"{_no_such(view, id_)}: `gradewire undo {view.name}` lists its changes")
    if isinstance(slot, StoredInstruction):
        if slot.voided:
            raise click.ClickException(f"{id_} is already undone")
        return {"type": "void", "id": id_, "revision": slot.revision}
    if not slot.voided:
        raise click.ClickException(f"{id_} is a result that stands: `gradewire void` cancels it")
    return to_event(slot, view.name) | {"revision": dossier.voided_through + 1}


def _latest_changes(view: PoolView) -> list[tuple[str | None, str, str]]:
    """Without the details that files brought, which would crowd out the rest."""
    made = (
        event
        for event in view.instructions()
        if event.id and event.type not in ("publish", "resend") and not event.id.startswith(FROM_FILES)
    )
    naming = {"type", "id", "pool", "revision"}
    return [
        (event.id, event.type, event.model_dump_json(exclude=naming, exclude_unset=True))
        for event in islice(made, _CHANGES_LISTED)
    ]


def _meetings(view: PoolView, one: str, other: str) -> list[str]:
    mine, theirs = ([row.cause for row in view.history(view.identity(player))] for player in (one, other))
    shared = {cause.id for cause in theirs if cause.type in ("game", "session")}
    return [cause.id for cause in mine if cause.id and cause.id in shared]


def _no_such(view: PoolView, id_: str) -> str:
    return f"pool {view.name} has no event {id_!r}"
