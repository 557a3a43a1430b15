"""gradewire api"""

import click

from gradewire import logs
from gradewire.cli.options import with_settings
from gradewire.settings import Settings


@click.command()
@with_settings("kafka", "redis", "http", "api", "logs")
def api(settings: Settings) -> None:
    """Serve the HTTP API and the dashboard.

    It keeps no state, so any number can run. Writes are off without a token. Each flag is also a
    variable: --token is GRADEWIRE_TOKEN.
    """
    from gradewire.web.server import serve

    logs.configure(settings.log_format)
    serve(settings)
