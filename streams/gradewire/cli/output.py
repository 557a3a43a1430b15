"""Prints commands' output: data on standard output, and messages on standard error.

Control characters in users' text are escaped.
"""

import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gradewire.ingest.export.sheets import Row, as_csv, as_json, text_of

if TYPE_CHECKING:
    from pydantic import BaseModel

__all__ = ["Row"]  # Commands import this type from here.

FORMATS = ("table", "csv", "json")

# Control characters can send commands to a terminal, and bidirectional marks can reorder a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

format_option = click.option(
    "--format", "format_", type=click.Choice(FORMATS), default="table", help="How to print. Default: table."
)


def show(format_: str, columns: Sequence[str], rows: Iterable[Row], places: int = 2) -> None:
    """Print rows. A table rounds floats to `places`, while CSV and JSON keep full precision."""
    if format_ == "json":
        show_json([dict(zip(columns, row, strict=True)) for row in rows])
    elif format_ == "csv":
        save(None, as_csv(columns, rows))
    else:
        show_text(as_table(columns, rows, places))


def show_models(format_: str, model: "type[BaseModel]", items: "Iterable[BaseModel]") -> None:
    """Print a row for each item, with a column for each of the model's fields."""
    columns = list(model.model_fields)
    show(format_, columns, ([getattr(item, column) for column in columns] for item in items))


def show_fields(format_: str, fields: Mapping[str, object]) -> None:
    """Print one record. As a table, it has a line for each field that has a value."""
    if format_ == "json":
        show_json(fields)
    elif format_ == "csv":
        show("csv", list(fields), [list(fields.values())])
    else:
        rows = [
            (
                name.replace("_", " ").capitalize(),
                f"{value:.2f}" if isinstance(value, float) else text_of(value),
            )
            for name, value in fields.items()
            if value is not None and value != {}
        ]
        show_text(as_table(("", ""), rows)[1:])


def show_json(value: object) -> None:
    save(None, as_json(value))


def show_text(lines: Iterable[str]) -> None:
    _write_text(sys.stdout, "".join(f"{printable(line)}\n" for line in lines))


def say(line: str) -> None:
    """Print one line on standard error."""
    _write_text(sys.stderr, f"{printable(line)}\n")


def save(path: str | None, data: bytes | Iterable[bytes]) -> None:
    """Write bytes to a file, or to standard output if `path` is None."""
    pieces = [data] if isinstance(data, bytes) else data
    if path is None:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.buffer.flush()
        return
    try:
        with Path(path).open("wb") as file:
            file.writelines(pieces)
    except OSError as error:
        raise click.ClickException(f"{path} cannot be written: {error.strerror}") from None


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def as_table(columns: Sequence[str], rows: Iterable[Row], places: int = 2) -> list[str]:
    """Format rows as lines of a table. Empty columns are left out, and numbers are aligned right."""
    rows = list(rows)
    shown = []
    for index, heading in enumerate(columns):
        cells = [row[index] for row in rows]
        texts = [
            f"{cell:.{places}f}" if isinstance(cell, float) else printable(text_of(cell)) for cell in cells
        ]
        if any(texts) or not rows:
            numeric = all(cell is None or type(cell) in (int, float) for cell in cells)
            shown.append(_padded([heading.replace("_", " ").capitalize(), *texts], numeric))
    return ["  ".join(line).rstrip() for line in zip(*shown, strict=True)]


def _padded(texts: list[str], right: bool) -> list[str]:
    widths = [len(text) if text.isascii() else sum(map(_width, text)) for text in texts]
    widest = max(widths)
    gaps = (" " * (widest - width) for width in widths)
    return [gap + text if right else text + gap for text, gap in zip(texts, gaps, strict=True)]


def _width(char: str) -> int:
    return 0 if unicodedata.combining(char) else 2 if unicodedata.east_asian_width(char) in "WF" else 1


def _write_text(stream: Any, text: str) -> None:
    encoding = stream.encoding or "utf-8"  # On Windows a redirected stream has a code page.
    stream.write(text.encode(encoding, errors="backslashreplace").decode(encoding))
    stream.flush()
