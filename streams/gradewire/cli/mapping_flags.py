"""A sheet's mapping as flags: --column, --value, --ignore and --read-as."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from gradewire.cli.output import printable
from gradewire.cli.values import assignments
from gradewire.ingest.formats.items import ReadOptions
from gradewire.ingest.formats.mapping import ColumnMapping, Convention, parse_mapping
from gradewire.ingest.formats.reading import ParsedFile, read_bytes
from gradewire.ingest.formats.sheets.whole_mapping import fitting_part
from gradewire.ingest.formats.summary import ReadingSummary


def mapping_from(
    columns: Iterable[str], values: Iterable[str], ignore: Iterable[str], read_as: Iterable[Convention]
) -> ColumnMapping:
    meanings: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for text in values:
        field, _, rest = text.partition(":")
        cell, equals, meaning = rest.rpartition("=")
        if not (field.strip() and equals):
            raise click.UsageError(f"--value takes FIELD:CELL=MEANING, such as rated:U=no, not {text!r}")
        meanings[field.strip()][cell.strip()] = meaning.strip()
    mapping = ColumnMapping(assignments(columns, "--column"), dict(meanings), list(ignore), list(read_as))
    try:
        return parse_mapping(mapping.to_json())
    except ValueError as error:
        raise click.UsageError(printable(f"the mapping cannot be used: {error}")) from None


def flags_of(mapping: ColumnMapping) -> list[tuple[str, str]]:
    values = ((field, *pair) for field, meanings in mapping.values.items() for pair in meanings.items())
    return [
        *(("--column", f"{field}={heading}") for field, heading in mapping.columns.items()),
        *(("--value", f"{field}:{cell}={meaning}") for field, cell, meaning in values),
        *(("--ignore", heading) for heading in mapping.ignore),
        *(("--read-as", convention) for convention in mapping.read_as),
    ]


def mappings_by_file(options: ReadOptions, paths: list[str]) -> dict[str, dict[str, Any]]:
    """Return the part of the command's mapping that suits each file. A flag that suits none is an error."""
    # A pipe can be read only once, so it gets the whole mapping unchecked.
    parts = {path: part_for(options, path) if Path(path).is_file() else options.mapping for path in paths}
    used = {flag for part in parts.values() for flag in flags_of(part)}
    for flag, value in flags_of(options.mapping):
        if (flag, value) not in used:
            raise click.ClickException(printable(f"{flag} {value!r} has no effect on any of these files"))
    return {path: {"mapping": part} for path, part in parts.items()}


def part_for(options: ReadOptions, path: str, data: bytes | None = None) -> ColumnMapping:
    """Return the part of the options' mapping that suits a file, judged by its headings."""
    if not options.mapping:
        return options.mapping
    bare = replace(options, mapping=ColumnMapping(), fallback_pool="any")
    file = ParsedFile(path, Path(path), bare, {}) if data is None else read_bytes(path, data, bare)
    first = next(iter(file))
    sheet = first.sheet if isinstance(first, ReadingSummary) else None
    return fitting_part(options.mapping, sheet) if sheet else ColumnMapping()
