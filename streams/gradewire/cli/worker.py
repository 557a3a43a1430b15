"""gradewire worker"""

import logging
import os

import click

from gradewire import logs
from gradewire.cli.options import with_settings
from gradewire.errors import ServiceError
from gradewire.settings import Settings, SettingsError


@click.command()
@with_settings("kafka", "redis", "http", "worker", "logs")
def worker(settings: Settings) -> None:
    """Run one stream processor.

    It makes any missing topics, and serves /metrics, /healthz and /readyz. Start more to share the
    partitions. Each flag is also a variable: --kafka is GRADEWIRE_KAFKA.
    """
    from gradewire.worker.service import run

    logs.configure(settings.log_format)
    status = 1
    try:
        run(settings)
        status = 0
    except (ServiceError, SettingsError) as error:
        logging.getLogger(__name__).critical("Stopped: %s", error)
    except Exception:
        logging.getLogger(__name__).critical("Stopped by a fault", exc_info=True)
    # Python would wait for a thread in the middle of a re-rate, or for Faust's on a dead broker.
    os._exit(status)
