"""gradewire worker"""

import logging

import click

from gradewire import logs
from gradewire.cli.ending import run_and_exit
from gradewire.cli.options import with_settings
from gradewire.settings import Settings


@click.command()
@with_settings("kafka", "redis", "http", "topics", "group", "logs")
def worker(settings: Settings) -> None:
    """Run one stream processor.

    It makes any missing topics, and serves /metrics, /healthz and /readyz. Start more to share the
    partitions. Each flag is also a variable: --kafka is GRADEWIRE_KAFKA.
    """
    from gradewire.worker.service import run

    logs.configure(settings.log_format)
    run_and_exit(lambda: run(settings), logging.getLogger(__name__))
