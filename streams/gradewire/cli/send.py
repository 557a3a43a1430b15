"""`gradewire send`"""

import sys
from dataclasses import replace
from pathlib import Path

import click

from gradewire.cli import confirming
from gradewire.cli.connection import Connection, with_connection
from gradewire.cli.files import Files, tell, with_files
from gradewire.cli.output import format_option, say, show, show_json
from gradewire.cli.questions import answer_to
from gradewire.cli.watch import watch
from gradewire.ingest.delivery.chunks import FileChunks, odd_dates_in
from gradewire.ingest.delivery.live import WAIT_SECONDS
from gradewire.ingest.delivery.report import DeliveryReport, FileReport

_RECEIPT_COLUMNS = ("line", "status", "reason", "pool", "type", "id")


@click.command()
@with_files
@click.option("--dry-run", is_flag=True, help="Tell what would happen, and send nothing.")
@click.option("--running", is_flag=True, help="The sessions are still being played.")
@click.option(
    "--watch", "folder", type=click.Path(exists=True, file_okay=False), help="Send as files change."
)
@click.option(
    "--wait",
    type=click.FloatRange(0),
    default=WAIT_SECONDS,
    help="Seconds to wait for a worker that makes no progress.",
)
@click.option("-v", "--verbose", is_flag=True, help="Name every event, with what became of it.")
@format_option
@with_connection("kafka", "redis")
def send(
    files: Files,
    connection: Connection,
    *,
    dry_run: bool,
    running: bool,
    folder: str | None,
    wait: float,
    verbose: bool,
    format_: str,
) -> None:
    """Send files to the service, and report what became of their events.

    FILE may be a folder, or - for standard input. A file sent again changes nothing. If a file may be
    either more results or a correction, a terminal asks, and a script needs --add or --replaces.
    """
    if bool(files.paths) == bool(folder):
        raise click.UsageError("give either files or --watch FOLDER")
    if folder and (files.options.id or files.options.add or files.options.replaces):
        raise click.UsageError("--id, --add and --replaces are about one file, and cannot go with --watch")
    files = replace(files, send_options=replace(files.send_options, running=running))
    if not (dry_run or "-" in files.paths) and confirming.is_at_a_terminal():
        _confirm_odd_dates(files)
    with connection.sender(dry_run, wait, verbose) as send_files:
        if folder:
            watch(Path(folder), files, send_files)
        report = send_files(files)
        for place, file in enumerate(report.files):
            while file.question and (options := answer_to(file)):
                files = files.answered(file.name, options)
                again = send_files(replace(files, paths=[file.name]))
                file = report.files[place] = again.files[0]
                report.caveats = list(dict.fromkeys(report.caveats + again.caveats))
    _print(report, format_, verbose)
    if dry_run:
        say("This was a dry run: nothing was sent.")
    sys.exit(int(report.failed))


def _confirm_odd_dates(files: Files) -> None:
    """Ask before sending a date that looks mistyped. Only each file's first chunk is checked, for speed."""
    paths = [path for path in files.paths if not Path(path).is_fifo()]  # A pipe can be read only once.
    for file in replace(files, paths=paths).read():
        for outgoing, warning in odd_dates_in(next(iter(FileChunks(file, FileReport(file.name))), [])):
            return confirming.confirm_date(f"{file.name}:{outgoing.line}: {warning}")
    return None


def _print(report: DeliveryReport, format_: str, verbose: bool) -> None:
    tell(report, verbose and format_ == "table")
    if format_ == "json":
        show_json({"counts": report.counts, "files": report.files, "caveats": report.caveats})
    elif format_ == "csv":
        rows = (
            (file.name, *(getattr(receipt, field) for field in _RECEIPT_COLUMNS))
            for file in report.files
            for receipt in file.receipts
        )
        show("csv", ("file", *_RECEIPT_COLUMNS), rows)
