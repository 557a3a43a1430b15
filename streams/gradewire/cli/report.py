"""`gradewire report`"""

from collections.abc import Iterator
from pathlib import Path
from textwrap import wrap

import click

from gradewire.analysis.health import pages, sections
from gradewire.analysis.health.models import Report
from gradewire.analysis.health.report import health_report
from gradewire.cli.analysed import analysing
from gradewire.cli.files import Files, with_files
from gradewire.cli.options import with_settings
from gradewire.cli.output import FORMATS, as_table, save, show_text
from gradewire.ingest.export.sheets import Row, as_csv, as_json
from gradewire.settings import Settings

_FORMATS = (*FORMATS, "html")
_WIDTH = 100
_LONGEST_BAR = 40


@click.command()
@with_files
@click.option("--format", "format_", type=click.Choice(_FORMATS), help="Default: by --output, or table.")
@click.option("--output", "-o", metavar="PATH", help="Write to a file, such as health.html.")
@with_settings("redis")
def report(files: Files, format_: str | None, output: str | None, settings: Settings) -> None:
    """Tell whether a pool's grades predict its results.

    Reads files, or with --pool alone a pool in the service.
    """
    suffix = Path(output or "").suffix.lower()[1:]
    format_ = format_ or (suffix if suffix in _FORMATS else "table")
    with analysing(files, settings) as analysed:
        found = analysed.read(lambda view: health_report(view, analysed.tally(), whole=True))
        if format_ == "table" and output is None:
            show_text(_lines(found))
        else:
            save(output, _as_bytes(found, format_))


def _as_bytes(found: Report, format_: str) -> bytes:
    if format_ == "json":
        return as_json(found)
    if format_ == "csv":
        return as_csv(("figure", "value"), _flat(found.model_dump()))
    return (pages.page(found) if format_ == "html" else "\n".join([*_lines(found), ""])).encode()


def _flat(value: object, *path: str) -> Iterator[Row]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flat(item, *path, str(key))
    else:
        yield ".".join(path), value


def _lines(found: Report) -> Iterator[str]:
    yield f"The health of {found.pool} ({found.system})"
    for finding in found.findings:
        yield from ("", *wrap(finding, _WIDTH))
    for section in sections.of(found):
        yield from ("", section.title, *as_table(section.headings, section.rows))
    if found.histogram:
        most = max(bar.players for bar in found.histogram)
        rows = [
            (f"{bar.low:g} to {bar.high:g}", bar.players, "#" * -(-bar.players * _LONGEST_BAR // most))
            for bar in reversed(found.histogram)
        ]
        yield from ("", "Players at each grade", *as_table(("Grade", "Players", ""), rows))
