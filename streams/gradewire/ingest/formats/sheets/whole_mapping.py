"""Expresses a sheet's reading as a complete mapping, and checks that each part of a mapping has an effect."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from gradewire.ingest.formats.items import UnreadableError
from gradewire.ingest.formats.mapping import ColumnMapping, headings_key
from gradewire.ingest.formats.sheets.headings import FIELDS, KNOWN, is_field_of
from gradewire.ingest.formats.sheets.layout import SheetLayout, column_named, layout_of
from gradewire.ingest.formats.sheets.sheet import Choice, Sheet
from gradewire.ingest.formats.summary import ColumnUse, ReadingSummary, SheetColumn, SheetView, some_of

_ROWS_SHOWN = 5
_VALUES_KEPT = 12
_FIELDS_FOR = {  # A convention has an effect only on a sheet with one of these fields.
    "first-side": "player_a players_a number_a",
    "highest": "score_a points points_1",
    "lowest": "score_a points points_1",
    "level": "score_a score",
    "listed": "player_a players_a number_a",
    "shared": "place result points",
    "decimal": "score_a points points_1",
}


def whole_mapping(sheet: Sheet) -> ColumnMapping:
    """Return a mapping that names every column in use, and so reproduces exactly this layout."""
    layout, given = sheet.layout, sheet.layout.mapping
    by_place = sorted(layout.columns.items(), key=lambda column: column[1])
    read_as = list(given.read_as)
    if "winner" in given.columns and layout.is_winner_first:
        read_as.append("first-side-wins")
    values = {field: meanings for field, meanings in given.values.items() if field in layout.columns}
    columns = {field: layout.label(index) for field, index in by_place}
    return _without_extras(layout.headings, ColumnMapping(columns, values, list(given.ignore), read_as))


def with_choice(sheet: Sheet, choice: Choice) -> Sheet | None:
    """Return the sheet as it is read after a choice, or None if the choice does not suit the sheet."""
    old, label = whole_mapping(sheet), sheet.layout.label
    old = ColumnMapping(ignore=old.ignore) if choice.is_whole else old
    named = {field: label(index) for field, index in choice.columns.items()}
    ignored = list(map(label, choice.ignore))
    kept = {field: name for field, name in old.columns.items() if name not in (*named.values(), *ignored)}
    columns = kept | named
    mapping = ColumnMapping(
        columns,
        old.values | {field: meanings for field, meanings in choice.values.items() if meanings},
        [name for name in dict.fromkeys(old.ignore + ignored) if name not in columns.values()],
        [*old.read_as, choice.read_as] if choice.read_as else old.read_as,
    )
    layout = layout_of(sheet.layout.headings, mapping)
    return (
        replace(sheet, layout=layout)
        if layout and layout.is_complete and not _ineffective_fields(layout)
        else None
    )


def _without_extras(headings: list[str], mapping: ColumnMapping) -> ColumnMapping:
    """Extend the mapping to ignore any further column that would be read because of its known heading."""
    while layout := layout_of(headings, mapping):
        named = {*mapping.columns.values(), *mapping.ignore}
        if not (extras := set(map(layout.label, layout.columns.values())) - named):
            break
        mapping.ignore += sorted(extras)
    return mapping


def _ineffective_fields(layout: SheetLayout) -> list[str]:
    """Return the fields to which the mapping gives a column, but which the layout does not read from it."""
    found = layout.columns | {"winner": layout.columns.get("winner", layout.columns.get("player_a", -1))}
    found |= {"loser": found.get("loser", found.get("player_b", -1))}
    return [
        field
        for field, name in layout.mapping.columns.items()
        if not is_field_of(layout.kind, field) or found.get(field) != column_named(layout.headings, name)
    ]


def check_mapping(sheets: list[Sheet]) -> None:
    """Raises `UnreadableError` if any part of the sender's mapping has no effect."""
    mapping = sheets[0].file.options.mapping
    layout = next((sheet.layout for sheet in sheets if sheet.layout.mapping == mapping), sheets[0].layout)
    for name in (*mapping.columns.values(), *mapping.ignore):
        if column_named(layout.headings, name) is None:
            raise _misfit_error(f"there is no heading {name!r} among {listed(layout.headings)}")
    for field in mapping.columns:
        if not any(is_field_of(kind, field) for kind in KNOWN):
            raise _misfit_error(
                f"{field!r} is not one of {', '.join(FIELDS)}, nor numbered like set_3 or player_a2"
            )
    for field in _ineffective_fields(layout) if layout.is_complete and mapping else ():
        raise _misfit_error(f"{field} would have no effect in a sheet with {', '.join(layout.columns)}")
    for field in mapping.values.keys() - layout.columns.keys():
        raise _misfit_error(f"values are given for {field}, but no column holds that field")
    if any(field.startswith(("player", "name", "number", "finisher")) for field in mapping.values):
        raise _misfit_error(
            "players' names are not mapped, as an erasure could not reach them there: merge the players"
        )
    for convention in mapping.read_as if layout.is_complete else ():
        if not _has_effect(convention, layout.columns):
            raise _misfit_error(
                f"{convention} would have no effect in a sheet with {', '.join(layout.columns)}"
            )


def _misfit_error(text: str) -> UnreadableError:
    return UnreadableError(f"the mapping does not fit: {text}")


def listed(headings: list[str]) -> str:
    return some_of([repr(cell.strip()[:30]) for cell in headings if cell.strip()], most=20)


def summary_of(sheet: Sheet) -> ReadingSummary:
    layout, mapping = sheet.layout, whole_mapping(sheet)
    field_at = {index: field for field, index in layout.columns.items()}
    written = replace(sheet, layout=replace(layout, mapping=ColumnMapping()))
    columns = []
    for index, heading in enumerate(layout.headings):
        counts = Counter(cell[:60] for cell in written.values(index))
        if heading.strip() or counts:
            cells = [row[index].strip()[:60] for row in written.sample[:_ROWS_SHOWN]]
            commonest = [value for value, _ in counts.most_common(_VALUES_KEPT)]
            columns.append(
                SheetColumn(layout.label(index), field_at.get(index), cells, commonest, len(counts))
            )
    is_remembered = bool(layout.mapping) and not sheet.file.options.mapping
    notes = ["The mapping is the one that this pool remembers for these headings."] * is_remembered
    if layout.lowest_wins and not layout.is_winner_first:
        notes.append(f"The lowest “{layout.score_heading}” is the best.")
    return ReadingSummary(
        columns=[ColumnUse(column.heading, column.field) for column in columns if column.field],
        unused_columns=[column.heading for column in columns if not column.field],
        notes=notes,
        sheet=SheetView(
            layout.kind if layout.is_complete else None,
            headings_key(layout.headings),
            columns,
            mapping,
            "pool" if is_remembered else "sender" if layout.mapping else "headings",
        ),
    )


def fitting_part(mapping: ColumnMapping, sheet: SheetView) -> ColumnMapping:
    """Return the part of a mapping that suits one sheet, when the mapping was given for several files.

    `sheet` shows how the sheet is read with no mapping.
    """
    headings = [column.heading for column in sheet.columns]
    columns = {field: name for field, name in mapping.columns.items() if _is_among(headings, name)}
    layout = layout_of(headings, ColumnMapping(mapping.columns))
    if sheet.kind and not (layout and layout.is_complete and not _ineffective_fields(layout)):
        # The mapping is for another layout, at least in part, so it only fills this sheet's gaps.
        unused = [column.heading for column in sheet.columns if not column.field]
        columns = {
            field: name
            for field, name in columns.items()
            if is_field_of(sheet.kind, field)
            and _is_among(unused, name)
            and field not in sheet.mapping.columns
        }
    fields = {*columns, *sheet.mapping.columns}
    is_meant = bool(columns) or not mapping.columns
    return ColumnMapping(
        columns,
        {field: values for field, values in mapping.values.items() if field in fields and is_meant},
        [name for name in mapping.ignore if _is_among(headings, name) and is_meant],
        [one for one in mapping.read_as if is_meant and _has_effect(one, fields)],
    )


def _is_among(headings: list[str], name: str) -> bool:
    return column_named(headings, name) is not None


def _has_effect(convention: str, fields: Collection[str]) -> bool:
    needed = next((needed for start, needed in _FIELDS_FOR.items() if convention.startswith(start)), "")
    return not needed or any(field in fields for field in needed.split())
