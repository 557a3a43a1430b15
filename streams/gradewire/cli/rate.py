"""`gradewire rate`"""

import sys

import click

from gradewire.cli.files import Files, with_files
from gradewire.cli.grades import with_choice, write_grades
from gradewire.ingest.delivery.offline import collector_paused
from gradewire.ingest.export.grades import GradeChoice, lines_of


@click.command()
@with_files
@with_choice
def rate(files: Files, choice: GradeChoice, format_: str, output: str | None) -> None:
    """Rate files with no servers, and print every player's grade.

    FILE may be a folder, or - for standard input.
    """
    if not files.paths:
        raise click.UsageError("give a file, a folder, or - for standard input")
    with collector_paused():
        offline, report = files.rate(grades_only=not (choice.at or choice.partnerships or choice.season))
        views = filter(None, map(offline.view, sorted(report.pools)))
        write_grades(format_, output, [line for view in views for line in lines_of(view, choice)])
    sys.exit(int(report.failed))
