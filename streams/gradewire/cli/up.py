"""`gradewire up`."""

from pathlib import Path
from typing import Any

import click

from gradewire.cli.demo import running_locally, say
from gradewire.settings import Settings, require_long_token


@click.command()
@click.option(
    "--data",
    required=True,
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    metavar="DIR",
    help="The folder for the data and the logs. It is made if it is missing.",
)
@click.option("--kafka", envvar="GRADEWIRE_KAFKA", metavar="HOST:PORT", help="Where to run or find Kafka.")
@click.option("--redis", envvar="GRADEWIRE_REDIS", metavar="URL", help="Where to run or find Redis.")
@click.option("--http", envvar="GRADEWIRE_HTTP", metavar="HOST:PORT", help="Where the API listens.")
@click.option("--prefix", envvar="GRADEWIRE_PREFIX", help="Starts every topic, group and Redis key.")
@click.option("--token", envvar="GRADEWIRE_TOKEN", help="The bearer token that allows writes over HTTP.")
def up(data: Path, token: str | None, **flags: str | None) -> None:
    """Run the whole service on this machine, keeping its data.

    Starts Kafka, Redis, a worker and the API on loopback, and prints the variables that other commands need.
    The folder remembers its ports and prefix. Other GRADEWIRE_ variables reach the worker and the API.

    A Kafka or Redis that is already there on the first start is used instead of a new one.
    """
    given: dict[str, Any] = {name: value for name, value in flags.items() if value}
    with running_locally():
        from gradewire.ops.local.folder import Given
        from gradewire.ops.local.up import run_up

        Settings(**given)  # Refuses a malformed address before the folder remembers it.
        require_long_token(token)
        variables = {
            f"GRADEWIRE_{name.upper()}": value for name, value in {**given, "token": token}.items() if value
        }
        run_up(data, Given(**given), variables, say)
