"""Adds to a layout the date, round, match id or weight columns that can be recognised only by their cells."""

import re
from dataclasses import replace

from msgspec import structs

from gradewire.ingest.formats.rounds import count_knockout_stages
from gradewire.ingest.formats.sheets.cells import holds, is_date, is_number
from gradewire.ingest.formats.sheets.headings import is_field_of, plain
from gradewire.ingest.formats.sheets.layout import SheetLayout, layout_of
from gradewire.ingest.formats.sheets.sheet import Sheet
from gradewire.ingest.formats.values import parse_number

_DATE_HEADING = re.compile(r"(?!.*(?:birth|born|dob)).*(?:date|time|day|when|datum|start|end|ed(?:at|on)$)")
_STAGE_HEADING = re.compile(r"stage|phase|round|bracket|match|fixture")
_LARGEST_USUAL_WEIGHT = 10


def _is_usual_weight(text: str) -> bool:
    """Whether a cell is a plausible result weight, and not kilograms or a class such as "Heavyweight"."""
    return (parse_number(text) or 0) <= _LARGEST_USUAL_WEIGHT


_TERMS = {"weight": _is_usual_weight, "advantage": is_number}


def completed(sheet: Sheet) -> Sheet:
    layout, mapped = _as_matches(sheet) or sheet.layout, sheet.layout.mapping.columns
    columns, headings = dict(layout.columns), [plain(heading) for heading in layout.headings]
    if layout.kind != "players" and "date" not in columns:
        for index in [
            columns[field] for field in ("time", "event_start") if field in columns
        ] + layout.unused:
            if _DATE_HEADING.match(headings[index]) and holds(sheet, index, is_date):
                columns["date"] = index
                columns = {field: at for field, at in columns.items() if at != index or field != "time"}
                break
    for index in layout.unused if layout.kind == "games" else ():
        if _STAGE_HEADING.search(headings[index]) and count_knockout_stages(sheet.values(index)) > 1:
            columns.setdefault("round", index)
    for index in layout.unused:
        is_term = (field := headings[index]) in _TERMS and is_field_of(layout.kind, field)
        if is_term and (holds(sheet, index, _TERMS[field], tenths=5) or not sheet.values(index)):
            columns.setdefault(field, index)
    if layout.kind == "placings" and {"time", "place"} <= columns.keys() and "time" not in mapped:
        # With a row for each player, a match's start time repeats across rows. If most times differ, they are
        # finishing times.
        times = sheet.values(columns["time"])
        if 3 * len(set(times)) > 2 * len(times) >= len(sheet.sample):
            del columns["time"]
    return replace(sheet, layout=replace(layout, columns=columns))


def _as_matches(sheet: Sheet) -> SheetLayout | None:
    """Return a layout of placings if a sheet of players repeats its "id" as often as a match id would."""
    layout = sheet.layout
    ids = sheet.values(layout.columns["player"]) if layout.heading("player") == "id" else []
    if layout.kind != "players" or not ids or 3 * len(set(ids)) > 2 * len(ids):
        return None
    found = layout_of(
        layout.headings, structs.replace(layout.mapping, columns=layout.mapping.columns | {"id": "id"})
    )
    return replace(found, mapping=layout.mapping) if found and found.kind == "placings" else None
