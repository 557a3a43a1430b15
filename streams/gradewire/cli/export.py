"""`gradewire export`"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile

import click

from gradewire.cli.connection import Connection, with_connection
from gradewire.cli.grades import with_choice, write_grades
from gradewire.cli.output import save, say, show
from gradewire.cli.service import query_pool
from gradewire.cli.values import POOL
from gradewire.errors import ServiceError
from gradewire.events.times import format_date, to_micros
from gradewire.ingest.delivery.offline import collector_paused
from gradewire.ingest.export.grades import GradeChoice
from gradewire.queries.pool import VisiblePool
from gradewire.settings import Settings


@click.command()
@click.argument("pool", type=POOL)
@with_choice
@click.option("--lists", is_flag=True, help="Name the published lists and their editions.")
@click.option("--events", is_flag=True, help="The pool's events as JSON lines, for another installation.")
@with_connection("redis", "kafka")
def export(
    pool: str,
    choice: GradeChoice,
    format_: str,
    output: str | None,
    lists: bool,
    events: bool,
    connection: Connection,
) -> None:
    """Print every player's current grade from the service.

    As CSV, xlsx or JSON they carry each player's whole state, and `send` takes them as starting grades.
    """
    if lists + events + any(choice) > 1:
        raise click.UsageError("--lists and --events go with no other choice of grades")
    if lists:
        if output or format_ == "xlsx":
            raise click.UsageError("--lists prints a table, CSV or JSON on standard output")
        rows = (
            (format_date(to_micros(one.until)), one.edition, one.system, one.players, one.changed)
            for one in connection.editions(pool)
        )
        show(format_, ("list", "edition", "system", "players", "changed"), rows)
    elif events:
        with exported_events(connection.servers("export --events"), pool) as lines:
            save(output, lines)
    else:
        with collector_paused():
            write_grades(format_, output, connection.grades(pool, choice, with_state=format_ != "table"))


@contextmanager
def exported_events(settings: Settings, pool: str) -> Iterator[Iterable[bytes]]:
    """Yield the pool's events as an iterable of JSON lines."""
    from gradewire.kafka.cluster import KafkaCluster
    from gradewire.kafka.homes import Homes
    from gradewire.ops.event_export import export_events  # Kafka's client is slow to import.

    with KafkaCluster(settings, sends=False) as kafka, TemporaryFile() as file:
        homes = Homes(kafka)

        def write(visible: VisiblePool) -> set[str]:
            """Write the events to the file. A concurrent correction reruns this, so it prints nothing."""
            view, notes = visible.view, set[str]()
            if (claim := homes.find(pool)) is None:
                raise ServiceError(f"Kafka at {settings.kafka} does not hold pool {pool}: check --kafka")
            file.truncate(file.seek(0))
            file.writelines(
                export_events(kafka, homes, claim, view, visible.snapshot.progress.cursor, notes.add)
            )
            return notes

        for note in query_pool(settings, pool, write):
            say(note)
        file.seek(0)
        yield file
