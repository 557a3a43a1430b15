"""`gradewire demo`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from gradewire.settings import SettingsError


def say(message: str) -> None:
    click.echo(message, err=True)


@contextmanager
def running_locally() -> Iterator[None]:
    """Exit quietly on an interrupt, and with a plain message if this machine cannot run the servers."""
    if os.name != "posix":
        raise click.ClickException(
            "This command needs Linux or macOS. On Windows, use WSL or Docker Compose."
        )

    from gradewire.ops.local.process import LocalError
    from gradewire.ops.local.service import until_interrupted

    try:
        with until_interrupted():
            yield
    except BrokenPipeError:
        raise  # Click exits quietly when the reader closes the pipe.
    except (LocalError, SettingsError, OSError) as error:
        raise click.ClickException(str(error)) from None


@click.command()
@click.option(
    "--seconds",
    type=click.IntRange(min=1),
    metavar="N",
    help="Stop after this long of live play. Default: run until Ctrl-C.",
)
@click.option(
    "--http", envvar="GRADEWIRE_HTTP", metavar="HOST:PORT", help="The dashboard. Default: a free port."
)
def demo(seconds: int | None, http: str | None) -> None:
    """Start everything, feed it made-up results, and show grades moving.

    Runs Kafka, Redis, a worker and the API in a temporary folder, and leaves nothing behind.
    """
    with running_locally():
        from gradewire.ops.local.demo.run import run_demo

        run_demo(seconds, http, say)
