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
    """Rebuild the tables from Kafka, and publish any grade that changes.

    Run it after an upgrade that corrects a rule, with the workers running. While a partition is replayed,
    its pools read as they were earlier. It is safe to interrupt, and to run again.
    """
    show(format_, rebuilding.Rebuilt._fields, rebuilding.rebuild(settings, say))
