"""`gradewire backup`, `restore` and `copy`"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from gradewire.cli.options import with_settings
from gradewire.cli.output import format_option, printable, say, show
from gradewire.ops import backup as backups
from gradewire.settings import Settings
from gradewire.systems.phrases import count


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@format_option
@with_settings("kafka")
def backup(file: Path, format_: str, settings: Settings) -> None:
    """Write every pool's events, and the tokens, to a file. The service can go on running.

    What was deleted or erased is left out.
    """
    if file.exists() and not file.is_file():
        raise click.BadParameter("give an ordinary file, since it is replaced whole", param_hint="FILE")
    _report(format_, backups.back_up(settings, file, say))


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@format_option
@with_settings("kafka", "redis", "topics")
def restore(file: Path, format_: str, settings: Settings) -> None:
    """Send a backup's events and tokens to a prefix that has none. Its workers then rate them."""
    _report(format_, _restore(settings, file))


@click.command()
@click.argument("new_prefix")
@format_option
@with_settings("kafka", "redis", "topics")
def copy(new_prefix: str, format_: str, settings: Settings) -> None:
    """Copy every pool and token to an unused prefix, without what was deleted or erased.

    Stop the senders first: what they send once the copy has begun stays under the old prefix.
    """
    target = replace(settings, prefix=new_prefix)
    backups.check_unused(target)
    with TemporaryDirectory() as folder:
        file = Path(folder, "backup.jsonl.gz")
        if unrouted := backups.back_up(settings, file, say).unrouted:
            raise click.ClickException(
                f"nothing was copied, since {count(unrouted, 'record')} had yet to reach their pools: stop "
                "the senders, and let a worker catch up"
            )
        _report(format_, _restore(target, file))


def _restore(settings: Settings, file: Path) -> backups.BackupContents:
    try:
        contents = backups.restore(settings, file)
    except backups.BackupError as error:
        raise click.ClickException(printable(str(error))) from None
    say(f"The events are in Kafka. Workers with --prefix {settings.prefix} rate them.")
    return contents


def _report(format_: str, contents: backups.BackupContents) -> None:
    show(format_, ("pool", "events"), sorted(contents.events.items()))
    say(f"It has {count(len(contents.events), 'pool')} and {count(len(contents.tokens), 'token')}.")
    if contents.unrouted:
        say(f"Note: it lacks {count(contents.unrouted, 'record')} that had yet to reach their pools.")
