"""`gradewire export`"""

from typing import TYPE_CHECKING

import click

from gradewire.cli.grades import with_choice, write_grades
from gradewire.cli.options import with_settings
from gradewire.cli.output import save, show
from gradewire.cli.remote import require_servers, was_typed, with_api
from gradewire.cli.service import read_pool
from gradewire.cli.values import POOL
from gradewire.errors import ServiceError
from gradewire.events.times import format_date
from gradewire.ingest.delivery.offline import collector_paused
from gradewire.ingest.export.grades import GradeChoice, lines_of
from gradewire.queries.view import PoolView
from gradewire.settings import Settings
from gradewire.store.reader import Reader

if TYPE_CHECKING:
    from gradewire.ingest.api_client import ApiClient


@click.command()
@click.argument("pool", type=POOL)
@with_choice
@click.option("--lists", is_flag=True, help="Name the published lists and their editions.")
@click.option("--events", is_flag=True, help="The pool's events as JSON lines, for another installation.")
@with_api
@with_settings("redis", "kafka")
def export(
    pool: str,
    choice: GradeChoice,
    format_: str,
    output: str | None,
    lists: bool,
    events: bool,
    settings: Settings,
    api: "ApiClient | None",
) -> None:
    """Print every player's current grade from the service.

    As CSV, xlsx or JSON they carry each player's whole state, and `send` takes them as starting grades.
    """
    if lists + events + any(choice) > 1:
        raise click.UsageError("--lists and --events go with no other choice of grades")
    if (lists or events) and was_typed("url"):
        raise click.UsageError("--lists and --events need Kafka and Redis, and cannot go with --url")
    if lists or events:
        require_servers("export --lists" if lists else "export --events")
    if lists:
        if output or format_ == "xlsx":
            raise click.UsageError("--lists prints a table, CSV or JSON on standard output")
        show(format_, ("list", "edition", "system", "players", "changed"), read_pool(settings, pool, _lists))
    elif events:
        _export_events(settings, pool, output)
    elif api:
        query = {name.removesuffix("_"): value for name, value in choice._asdict().items() if value}
        write_grades(format_, output, api.get(f"/pools/{pool}/export", state=format_ != "table", **query))
    else:
        with collector_paused():
            lines = read_pool(settings, pool, lambda view: lines_of(view, choice, format_ != "table"))
            write_grades(format_, output, lines)


def _lists(view: PoolView) -> list[tuple[object, ...]]:
    return [
        (format_date(one.until), one.edition, one.system, one.players, one.changed) for one in view.editions()
    ]


def _export_events(settings: Settings, pool: str, output: str | None) -> None:
    from gradewire.kafka.cluster import KafkaCluster
    from gradewire.kafka.homes import Homes
    from gradewire.ops.event_export import events_of  # Kafka's client is slow to import.

    with KafkaCluster(settings, sends=False) as kafka, Reader(settings) as reader:
        homes = Homes(kafka)
        claim = homes.find(pool)
        end = reader.cursor(claim.home) if claim else 0
        read_pool(settings, pool, lambda view: None)  # Says so if there is no such pool.
        if claim is None:
            raise ServiceError(f"Kafka at {settings.kafka} does not hold pool {pool}: check --kafka")
        save(output, events_of(kafka, homes, claim, end))
