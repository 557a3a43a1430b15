"""Unused columns that would matter in any kind of sheet: ids and ratings."""

import re

from gradewire.ingest.formats.players import lettered_id_of
from gradewire.ingest.formats.sheets.headings import plain
from gradewire.ingest.formats.sheets.sheet import Sheet
from gradewire.ingest.formats.values import parse_figure

_OF_A_PLAYER = re.compile(
    r"player|white|black|winner|loser|opponent|member|user|fide|ebu|ecf|uscf|licen[cs]e"
)
_ID_HEADING = re.compile(r"(?:id|code|number|licen[cs]e)\d?$")
_RATING_HEADING = re.compile(r"rating|elo|grade|rtg|dwz|mmr|glicko|uscf|ecf|fide")
_RATING_AFTER_HEADING = re.compile(r"new|after|post|change|diff|delta|prob|perf|peak")
_USUAL_RATINGS = (500, 3500)


def looks_like_ids(sheet: Sheet, index: int, values: list[str]) -> str | None:
    kind, fields, heading = (
        sheet.layout.kind,
        sheet.layout.columns.keys(),
        plain(sheet.layout.headings[index]),
    )
    if fields & {"number", "number_a", "number_1"} or {"player", "name"} <= fields:
        return None
    are_codes = all(len(value) > 4 and (value.isdigit() or lettered_id_of(value)) for value in values)
    if (kind == "players" or _OF_A_PLAYER.search(heading)) and (
        _ID_HEADING.search(heading) or (are_codes and kind != "players")
    ):
        field = {"players": "player", "placings": "number"}.get(kind, "number_a")
        return f"looks like players' ids, which tell namesakes apart: --column {field}=HEADING reads it"
    return None


def looks_like_ratings(sheet: Sheet, index: int, values: list[str]) -> str | None:
    layout, heading = sheet.layout, plain(sheet.layout.headings[index])
    try:
        highest = max(parse_figure(value) or 0 for value in values)
    except ValueError:
        return None
    low, high = _USUAL_RATINGS
    lacks_grades = layout.kind == "players" and "grade" not in layout.columns
    is_likely = (_RATING_HEADING.search(heading) and 20 <= highest <= high) or (
        lacks_grades and low <= highest <= high
    )
    if not is_likely or _RATING_AFTER_HEADING.search(heading) or "rating_b" in layout.columns:
        return None
    if layout.kind == "players":
        return "looks like grades: --column grade=HEADING reads it"
    if layout.kind == "games" and not layout.has_teams:
        return "looks like ratings: --column rating_a=HEADING or rating_b=HEADING reads it"
    return "looks like ratings: to start from them, send them as a sheet of grades"
