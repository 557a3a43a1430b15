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
    import uvicorn

    from gradewire.web.app import create_app

    logs.configure(settings.log_format)
    host, port = settings.http_address(8000)
    uvicorn.run(create_app(settings), host=host, port=port, log_config=None)
