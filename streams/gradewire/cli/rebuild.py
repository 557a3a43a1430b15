"""`gradewire rebuild`."""

import click

from gradewire.cli.options import with_settings
from gradewire.cli.output import format_option, say, show
from gradewire.ops.admin import rebuild as rebuilding
from gradewire.settings import Settings


@click.command()
@format_option
@with_settings("kafka", "redis")
def rebuild(settings: Settings, format_: str) -> None:
    """Restore the tables from Kafka, rate the open results again, and publish any grade that changes.

    Run it with the workers running. A partition's pools cannot be read while it is restored. It is safe to
    interrupt, and to run again.
    """
    show(format_, rebuilding.Rebuilt._fields, rebuilding.rebuild(settings, say))
