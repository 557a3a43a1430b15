"""`gradewire backup`, `restore` and `copy`"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from gradewire.cli.options import with_settings
from gradewire.cli.output import format_option, printable, say, show
from gradewire.ops.backup import restoring
from gradewire.ops.backup.file import BackupContents
from gradewire.ops.backup.saving import back_up
from gradewire.settings import Settings
from gradewire.systems.phrases import count


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--from-redis", is_flag=True, help="Take the rows from Redis, if Kafka has lost a changelog.")
@format_option
@with_settings("kafka", "redis")
def backup(file: Path, from_redis: bool, format_: str, settings: Settings) -> None:
    """Write every pool, the events not yet rated, and the tokens to a file. The service can go on running.

    What was deleted or erased is left out.
    """
    if file.exists() and not file.is_file():
        raise click.BadParameter("give an ordinary file, since it is replaced whole", param_hint="FILE")
    _report(format_, back_up(settings, file, say, from_redis))


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@format_option
@with_settings("kafka", "redis", "topics")
def restore(file: Path, format_: str, settings: Settings) -> None:
    """Restore a backup under an unused prefix. Its workers then publish every grade."""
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
    restoring.check_unused(target)
    with TemporaryDirectory() as folder:
        file = Path(folder, "backup.jsonl.gz")
        gaps = back_up(settings, file, say).gaps
        _report(format_, replace(_restore(target, file), gaps=gaps))


def _restore(settings: Settings, file: Path) -> BackupContents:
    try:
        contents = restoring.restore(settings, file)
    except restoring.BackupError as error:
        raise click.ClickException(printable(str(error))) from None
    say(f"The pools are in Kafka. Workers with --prefix {settings.prefix} serve them.")
    return contents


def _report(format_: str, contents: BackupContents) -> None:
    show(format_, ("pool", "events"), sorted(contents.events.items()))
    say(f"It has {count(len(contents.events), 'pool')} and {count(len(contents.tokens), 'token')}.")
    for gap in contents.gaps:
        say(f"Note: {gap}, so any results there that had not been rated are missing. Send them again.")
