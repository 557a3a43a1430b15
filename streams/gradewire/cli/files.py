"""The flags shared by all commands that read files, and the printing of their reports."""

import functools
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

import click

from gradewire.cli.mapping_flags import mapping_from, mappings_by_file
from gradewire.cli.output import printable, say
from gradewire.cli.questions import answer_to, remedy_of, tell_question
from gradewire.cli.values import POOL, SYSTEM, TEXT, TIME, settings_of
from gradewire.ingest.delivery.offline import OfflineService
from gradewire.ingest.delivery.options import SendOptions
from gradewire.ingest.delivery.pools import UnsuitableSystemError
from gradewire.ingest.delivery.report import DeliveryReport, FileReport, Remark, summary
from gradewire.ingest.formats.content import text_encoding
from gradewire.ingest.formats.items import Options, ReadOptions, TypedAnswer
from gradewire.ingest.formats.mapping import Convention, parse_mapping
from gradewire.ingest.formats.reading import (
    JSON_FORMATS,
    STANDARD_INPUT,
    ParsedFile,
    files_in,
    is_read_from_folders,
    open_when_free,
    read,
    read_bytes,
)
from gradewire.ingest.progress import Progress

Command = Callable[..., Any]

DEFAULT_POOL = "default"
_REMARKS_SHOWN = 10
_FILES_SHOWN_IN_FULL = 5
_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 10.0


@dataclass(frozen=True)
class Files:
    paths: Sequence[str]
    options: ReadOptions
    send_options: SendOptions
    data: bytes | None = None
    """The content of the only path, if it has been read already."""
    own: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The options that override the shared ones for particular files, by path."""

    def options_for(self, path: str) -> ReadOptions:
        return replace(self.options, **self.own.get(path, {}))

    def answered(self, path: str, options: Options) -> "Files":
        changes = {
            name: parse_mapping(str(value)) if name == "mapping" else value for name, value in options.items()
        }
        return replace(self, own={**self.own, path: {**self.own.get(path, {}), **changes}})

    def read(self) -> Iterator[ParsedFile]:
        if self.data is not None:
            return iter([read_bytes(self.paths[0], self.data, self.options)])
        return read(self.paths, self.options, self.options_for)

    def bytes_of(self, path: str) -> tuple[str, bytes]:
        """Return a file's name and content. Raises `UnreadableError` and `OSError`."""
        if path == STANDARD_INPUT:
            return "standard input", sys.stdin.buffer.read()
        if self.data is not None:
            return printable(path), self.data
        with open_when_free(Path(path), self.options.lock_seconds) as stream:
            return printable(path), stream.read()

    def each(self) -> list[str]:
        """Return the paths, with each folder replaced by the files under it."""
        inside = (files_in(Path(path)) if os.path.isdir(path) else [] for path in self.paths)
        return [
            str(file) for path, files in zip(self.paths, inside, strict=True) for file in files or (path,)
        ]

    def rate(self, grades_only: bool = False) -> tuple[OfflineService, DeliveryReport]:
        """Rate the files in memory, and print their report on standard error."""
        offline, paths = OfflineService(), self.each()
        files = replace(self, paths=paths, options=replace(self.options, fallback_pool=DEFAULT_POOL))
        with progress_line() as progress:
            report = offline.rate(
                files.read(), self.send_options, progress, len(paths) if grades_only else None
            )
        # One answer may change the later files' questions, so all are rated again after each.
        asking = next((file for file in report.files if file.question), None)
        if asking and (options := answer_to(asking)):
            return self.answered(asking.name, options).rate(grades_only)
        for view in filter(None, map(offline.view, report.pools)):
            if view.status.set_aside:
                raise click.ClickException(
                    f"pool {view.name} cannot be rated: {printable(view.status.set_aside)}"
                )
        tell(report)
        return offline, report


def _encoding(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    try:
        return None if name is None else text_encoding(name)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


_OPTIONS = (
    click.argument("paths", metavar="FILE...", nargs=-1),
    click.option("--pool", type=POOL, help="The pool, for files that don't say."),
    click.option("--system", type=SYSTEM, help="The pool's system."),
    click.option("--set", "set_", multiple=True, metavar="NAME=VALUE", help="A setting of that system."),
    click.option("--id", "id_", type=TEXT, help="An id for the file. Default: derived from its content."),
    click.option("--column", multiple=True, metavar="FIELD=HEADING", help="Which column holds a field."),
    click.option(
        "--value", multiple=True, metavar="FIELD:CELL=MEANING", help="What a cell of a field means."
    ),
    click.option(
        "--ignore", multiple=True, metavar="HEADING", help="A column that has no bearing on results."
    ),
    click.option(
        "--read-as",
        multiple=True,
        type=click.Choice(get_args(Convention)),
        metavar="CONVENTION",
        help="A rule for the whole sheet, such as lowest-wins.",
    ),
    click.option("--add", is_flag=True, help="The results are all new, even if they look like earlier ones."),
    click.option(
        "--replaces", type=TEXT, metavar="NAME", help="Replace the latest earlier file with this name."
    ),
    click.option(
        "--typed",
        type=click.Choice(get_args(TypedAnswer)),
        help="Whether results that look like typed ones are the same results, or more.",
    ),
    click.option("--day-first/--month-first", default=None, help="How to read a date such as 03/04/2026."),
    click.option("--date", type=TIME, help="The date of results that have none."),
    click.option("--as-of", type=TIME, help="The date from which the files' grades hold."),
    click.option("--encoding", callback=_encoding, help="For text that is neither Unicode nor Western."),
)


def with_files(command: Command) -> Command:
    """Add FILE... and the flags about files to a command, and pass it `files`. There may be no paths."""

    @functools.wraps(command)
    def run(*args: Any, **given: Any) -> Any:
        paths, id_ = given.pop("paths"), given.pop("id_")
        is_several = len(paths) > 1 or any(map(os.path.isdir, paths))
        if is_several and id_:
            raise click.UsageError("--id names one file: give the files one at a time")
        if given["add"] and given["replaces"]:
            raise click.UsageError("give either --add or --replaces")
        if output := given.get("output"):
            _check_apart(output, paths)
        options = ReadOptions(
            id=id_,
            mapping=mapping_from(*map(given.pop, ("column", "value", "ignore", "read_as"))),
            **{
                name: given.pop(name)
                for name in ("pool", "day_first", "date", "as_of", "encoding", "add", "replaces", "typed")
            },
        )
        send_options = SendOptions(given.pop("system"), settings_of(given.pop("set_")), pool=options.pool)
        files = Files(paths, options, send_options)
        if is_several and options.mapping:
            files = replace(files, own=mappings_by_file(options, files.each()))
        if is_several and options.replaces:  # The files before the last may be the ones that it replaces.
            last = files.answered(files.each()[-1], {"replaces": options.replaces})
            files = replace(last, options=replace(options, replaces=None))
        try:
            return command(*args, files=files, **given)
        except UnsuitableSystemError as error:
            raise click.ClickException(str(error)) from None

    for option in reversed(_OPTIONS):
        option(run)
    return run


def _check_apart(output: str, paths: Sequence[str]) -> None:
    """Refuse an output path that would overwrite an input, or be read as an input the next time."""
    target = Path(output).resolve()
    for path in paths:
        source = Path(path).resolve()
        if target == source:
            raise click.UsageError(f"--output would overwrite {printable(path)}: give another file")
        if target.is_relative_to(source) and is_read_from_folders(target.name):
            raise click.UsageError(f"--output would be read with the folder {printable(path)}: move it")


def tell(report: DeliveryReport, everything: bool = False, prefix: str = "") -> None:
    """Print a report on standard error: refusals, warnings, a few remarks, counts and reading summaries."""
    shown_layouts: set[tuple[str, ...]] = set()
    for file in report.files:
        _tell_file(file, everything, prefix)
        layout = tuple(file.reading.layout_lines())
        if file.format not in JSON_FORMATS or everything:
            lines = [*(() if layout in shown_layouts else layout), *file.reading.content_lines()]
            for line in [" ".join(lines)] if len(report.files) > _FILES_SHOWN_IN_FULL and lines else lines:
                say(f"  {line}")
        shown_layouts.add(layout)
        if file.question:
            tell_question(file)
    if len(report.files) > 1:
        say(f"{len(report.files):,} files: {summary(report.counts)}")
    for caveat in report.caveats:
        say(f"Note: {caveat}")


def _tell_file(file: FileReport, everything: bool, prefix: str) -> None:
    remarks = 0
    for remark in [Remark(receipt, []) for receipt in file.receipts] if everything else file.remarks():
        receipt = remark.first
        urgent = receipt.status in ("refused", "warning")
        remarks += not urgent
        if urgent or everything or remarks <= _REMARKS_SHOWN:
            is_described = receipt.status in ("replaced", "withdrawn") and receipt.reason and not everything
            id_ = None if is_described else receipt.id
            what = " ".join(filter(None, (id_ and (receipt.type or "id"), id_, receipt.status)))
            text = ": ".join(filter(None, (file.place(receipt), what, receipt.reason)))
            say(text + (f" ({remark.others})" if remark.others else "") + remedy_of(receipt))
    if remarks > _REMARKS_SHOWN and not everything:
        say(f"{file.name}: and {remarks - _REMARKS_SHOWN:,} more such lines")
    causes = ", ".join(f"{why} {count:,}" for why, count in file.not_graded.items())
    say(
        f"{prefix}{file.name}: {summary(file.counts)}"
        + (f". Left out of the grades: {causes}" if causes else "")
    )


@contextmanager
def progress_line() -> Iterator[Progress]:
    """Yield a progress callback that prints nothing for the first second.

    After that it redraws one line in a terminal, or otherwise prints a line every ten seconds.
    """
    terminal, due, drawn = sys.stderr.isatty(), time.monotonic() + _QUIET_SECONDS, 0

    def progress(doing: str, done: int, total: int | None) -> None:
        nonlocal due, drawn
        if time.monotonic() < due or done == total:
            return
        due = time.monotonic() + (_REDRAW_SECONDS if terminal else _LOG_SECONDS)
        line = f"{printable(doing)[:60]}: " + (f"{min(done / total, 1):.0%}" if total else f"{done:,} bytes")
        if terminal:
            click.echo(f"\r{line:<{drawn}}", nl=False, err=True)
            drawn = len(line)
        else:
            say(line)

    try:
        yield progress
    finally:
        if drawn:
            click.echo(f"\r{' ' * drawn}\r", nl=False, err=True)
