"""Passes each sheet of a file to the reader for its kind, or asks the sender if a sheet is ambiguous."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from time import time_ns

from gradewire.events.models import PlayerEvent
from gradewire.events.parse import check
from gradewire.events.results import Result
from gradewire.ingest.formats.describe import describe
from gradewire.ingest.formats.items import (
    Answer,
    FileItem,
    FileWarning,
    ParsedEvent,
    UnknownFormatError,
    UnreadableError,
)
from gradewire.ingest.formats.sheets.completion import completed
from gradewire.ingest.formats.sheets.games import read_games
from gradewire.ingest.formats.sheets.headings import SheetKind
from gradewire.ingest.formats.sheets.placings import read_placings
from gradewire.ingest.formats.sheets.players import read_players
from gradewire.ingest.formats.sheets.proposals import check_complete
from gradewire.ingest.formats.sheets.sessions import read_sessions
from gradewire.ingest.formats.sheets.sheet import Choice, DoubtError, Sheet
from gradewire.ingest.formats.sheets.unused_columns import check_unused_columns, hints
from gradewire.ingest.formats.sheets.whole_mapping import (
    check_mapping,
    summary_of,
    whole_mapping,
    with_choice,
)
from gradewire.ingest.formats.summary import ReadingSummary

_READERS: dict[SheetKind, Callable[[list[Sheet]], Iterator[FileItem]]] = {
    "games": read_games,
    "placings": read_placings,
    "sessions": read_sessions,
    "players": read_players,
}
_MOST_ANSWERS = 5
_MOST_TRIALS = 30


def read_sheets(sheets: list[Sheet]) -> Iterator[FileItem]:
    """Yield the items of a file's sheets. Only sheets of one kind are read.

    A sheet of grades next to results is skipped, because it probably shows the grades after those results.
    """
    if not sheets:
        raise UnknownFormatError(
            "the sheet has no headings: add a first row such as date, white, black, result"
        )
    sheets = list(map(completed, sheets))
    usable = [sheet for sheet in sheets if sheet.layout.is_complete]
    if all(sheet.layout.kind == "players" for sheet in usable):
        # The sender may mean another tab, which holds results but needs a mapping.
        likely = [
            sheet
            for sheet in sheets
            if sheet not in usable and (sheet.layout.has_sides or "date" in sheet.layout.columns)
        ]
        usable = likely[:1] or usable or [max(sheets, key=lambda sheet: len(sheet.sample))]
    kind = min(
        (sheet.layout.kind for sheet in usable), key=lambda kind: (kind == "players", kind == "placings")
    )
    chosen = [sheet for sheet in usable if sheet.layout.kind == kind]
    yield from map(summary_of, chosen)
    check_mapping(chosen)
    for sheet in chosen:
        try:
            _first_result(sheet)
        except DoubtError as doubt:
            raise _question(sheet, doubt) from None
        for text, choice in hints(sheet):
            if changed := with_choice(sheet, choice):
                yield FileWarning(0, text, {"mapping": whole_mapping(changed).to_json()})
    try:
        yield from _READERS[kind](chosen)
    except DoubtError as doubt:  # A row after the sample raised it.
        raise _question(chosen[0], doubt) from None
    for sheet in sheets:
        if sheet.layout.is_complete and sheet.layout.kind != kind:
            yield FileWarning(
                0, f"sheet {sheet.tab!r} holds {sheet.layout.kind} and was not read: send it by itself"
            )
        elif sheet not in usable and sheet.layout.has_sides:
            yield FileWarning(0, f"sheet {sheet.tab!r} has no column of results and was not read")
        elif sheet not in usable and sheet.sample:
            yield ReadingSummary(
                notes=[f"The tab {sheet.tab[:60]!r} has no known headings, and was not read."]
            )


def _first_result(sheet: Sheet) -> str | None:
    """Read the sheet's first rows as a trial, and describe the first result. Raises `DoubtError`.

    The trial has no effect on the file.
    """
    check_complete(sheet)
    check_unused_columns(sheet)
    options = replace(
        sheet.file.options,
        fallback_pool="trial",
        usual_day_first=sheet.file.options.usual_day_first is not False,
    )
    trial = replace(sheet, file=replace(sheet.file, options=options, spellings={}), rest=iter(()))
    names: dict[str, str] = {}
    try:
        for item in _READERS[sheet.layout.kind]([trial]):
            event = (
                check(item.fields, "games", time_ns() // 1_000).item if type(item) is ParsedEvent else None
            )
            if isinstance(event, Result):
                return describe(event, names)
            if isinstance(event, PlayerEvent):
                names[event.player] = name = event.name or event.player
                if sheet.layout.kind == "players":
                    return f"{name} has {'no grade' if event.grade is None else f'{event.grade:g}'}"
    except DoubtError:
        raise
    except UnreadableError:  # The real reading reports it.
        return "not known yet"
    return None


def _question(sheet: Sheet, doubt: DoubtError) -> UnreadableError:
    answers = list(islice(_answers(sheet, doubt.choices, [], iter(range(_MOST_TRIALS))), _MOST_ANSWERS))
    text = f"sheet {sheet.tab!r}: {doubt}" if sheet.tab else str(doubt)
    is_unknown = not answers and len(sheet.layout.columns) < 2
    needs = None if answers else "mapping"
    return (UnknownFormatError if is_unknown else UnreadableError)(text, 0, needs, answers)


def _answers(
    sheet: Sheet, choices: Sequence[Choice], labels: list[str], trials: Iterator[int]
) -> Iterator[Answer]:
    """Yield an answer for each complete mapping that reads the sheet without a further question.

    Each mapping that is tried consumes one item of `trials`, which bounds the search.
    """

    def after(choice: Choice) -> Iterator[Answer]:
        if next(trials, None) is None or not (changed := with_choice(sheet, choice)):
            return
        try:
            if first := _first_result(changed := completed(changed)):
                label = ". ".join([*labels, choice.label])
                yield Answer(
                    label, {"mapping": whole_mapping(changed).to_json()}, f"the first result is: {first}"
                )
        except DoubtError as doubt:
            yield from _answers(changed, doubt.choices, [*labels, choice.label], trials)

    branches = list(map(after, choices))
    for branch in branches:  # Each choice is offered once, before any is offered in a second form.
        yield from islice(branch, 1)
    yield from chain(*branches)
