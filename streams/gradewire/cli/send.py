"""`gradewire send`"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import click

from gradewire.cli import confirming
from gradewire.cli.files import Files, progress_line, tell, with_files
from gradewire.cli.options import with_settings
from gradewire.cli.output import format_option, say, show, show_json
from gradewire.cli.service import connected
from gradewire.cli.watch import watch
from gradewire.ingest.delivery.chunks import FileChunks, odd_dates_in
from gradewire.ingest.delivery.date_order import remember_date_order, with_usual_date_order
from gradewire.ingest.delivery.deliver import deliver
from gradewire.ingest.delivery.live import WAIT_SECONDS
from gradewire.ingest.delivery.report import DeliveryReport, FileReport, Receipt
from gradewire.ingest.formats.items import UnreadableError
from gradewire.settings import Settings

_RECEIPT_COLUMNS = ("line", "status", "reason", "pool", "type", "id")

Sender = Callable[[Files], DeliveryReport]


@click.command()
@with_files
@click.option("--dry-run", is_flag=True, help="Tell what would happen, and send nothing.")
@click.option("--running", is_flag=True, help="The sessions are still being played.")
@click.option(
    "--watch", "folder", type=click.Path(exists=True, file_okay=False), help="Send as files change."
)
@click.option("--url", envvar="GRADEWIRE_URL", help="Send through the API at this address.")
@click.option("--token", envvar="GRADEWIRE_TOKEN", help="The API's token.")
@click.option(
    "--wait", type=click.FloatRange(0), default=WAIT_SECONDS, help="Seconds to wait on a still worker."
)
@click.option("-v", "--verbose", is_flag=True, help="Name every event, with what became of it.")
@format_option
@with_settings("kafka", "redis")
def send(
    files: Files,
    settings: Settings,
    *,
    dry_run: bool,
    running: bool,
    folder: str | None,
    url: str | None,
    token: str | None,
    wait: float,
    verbose: bool,
    format_: str,
) -> None:
    """Send files to the service, and report what became of their events.

    FILE may be a folder, or - for standard input. A file sent again changes nothing, and a corrected one
    replaces the first.
    """
    if bool(files.paths) == bool(folder):
        raise click.UsageError("give either files or --watch FOLDER")
    if folder and files.options.id:
        raise click.UsageError("--id names one file, and cannot go with --watch")
    if url and not token:
        raise click.UsageError("--url needs the API's token: give --token, or set GRADEWIRE_TOKEN")
    files = replace(files, send_options=replace(files.send_options, running=running))
    if not (dry_run or "-" in files.paths) and confirming.is_at_a_terminal():
        _confirm_odd_dates(files)
    sender = _by_http(url, token, dry_run) if url and token else _by_kafka(settings, dry_run, wait, verbose)
    with sender as send_files:
        if folder:
            watch(Path(folder), files, send_files)
        report = send_files(files)
    _print(report, format_, verbose)
    if dry_run:
        say("This was a dry run: nothing was sent.")
    sys.exit(int(report.failed))


def _confirm_odd_dates(files: Files) -> None:
    """Only each file's first events are looked at, so that a large one is not read twice."""
    paths = [path for path in files.paths if not Path(path).is_fifo()]  # A look would use a pipe up.
    for file in replace(files, paths=paths).read():
        for outgoing, warning in odd_dates_in(next(iter(FileChunks(file, FileReport(file.name))), [])):
            return confirming.confirm_date(f"{file.name}:{outgoing.line}: {warning}")
    return None


@contextmanager
def _by_kafka(settings: Settings, dry_run: bool, wait: float, every_event: bool) -> Iterator[Sender]:
    with connected(settings) as live:

        def send_files(files: Files) -> DeliveryReport:
            to = live(wait).rehearsal() if dry_run else live(wait)
            files = replace(files, options=with_usual_date_order(files.options, to))
            with progress_line() as progress:
                report = deliver(files.read(), to, files.send_options, every_event, progress)
            remember_date_order(files.options, report, to)
            return report

        yield send_files


@contextmanager
def _by_http(url: str, token: str, dry_run: bool) -> Iterator[Sender]:
    from gradewire.ingest.delivery.remote import UploadRefusedError, upload  # httpx is slow to import.
    from gradewire.ingest.delivery.upload import Upload

    def send_file(path: str, files: Files) -> DeliveryReport:
        try:
            name, data = files.bytes_of(path)
            asked = Upload.of(name, files.options, files.send_options, dry_run)
            return upload(url, token, data, asked, lambda why: say(f"{name}: {why}; trying again"))
        except (UploadRefusedError, UnreadableError, OSError) as error:
            reason = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
            return DeliveryReport(
                [FileReport(path, counts={"refused": 1}, receipts=[Receipt(0, "refused", reason)])]
            )

    def send_files(files: Files) -> DeliveryReport:
        reports = [send_file(path, files) for path in files.each()]
        return DeliveryReport(
            [file for report in reports for file in report.files],
            [*dict.fromkeys(pool for report in reports for pool in report.pools)],
            [*dict.fromkeys(caveat for report in reports for caveat in report.caveats)],
        )

    yield send_files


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
