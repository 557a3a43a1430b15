"""`gradewire end-transactions`."""

import click

from gradewire.cli.options import with_settings
from gradewire.cli.output import say
from gradewire.ops.admin.transactions import end_hanging
from gradewire.settings import Settings


@click.command("end-transactions")
@with_settings("kafka", "redis")
def end_transactions(settings: Settings) -> None:
    """End the hanging transactions that `status` reports.

    The workers may keep running. No result is lost, but one batch's grades may be published twice.
    """
    for sentence in end_hanging(settings):
        say(sentence)
    say("No transaction is hanging.")
