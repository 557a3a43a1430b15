"""PBN results: a TotalScoreTable, a ScoreTable for each board, or a record for each table's result."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from gradewire.ingest.formats.bridge.pbn_records import PbnRecord, Row, read_records
from gradewire.ingest.formats.bridge.session import (
    PairMember,
    ParsedPair,
    ParsedSession,
    assume_boards,
    direction_of,
    field_named,
    session_items,
    split_partners,
)
from gradewire.ingest.formats.bridge.travellers import TravellerLine, Travellers
from gradewire.ingest.formats.dates import parse_date, with_time
from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.ids import numbered, session_id, stem
from gradewire.ingest.formats.items import FileItem, FileWarning, IncompleteError, UnreadableError
from gradewire.ingest.formats.players import fold, number_of
from gradewire.ingest.formats.values import parse_number

_TOTAL_IMPS = ("totalscoreimp", "totalimp", "totalimps", "scoreimp", "totalscorebutler", "totalbutler", "imp")
_TOTAL_PERCENTAGE = ("totalpercentage", "totalscorepercentage", "scorepercentage", "percentage")
_PAIR_COUNT = re.compile(r'^% <META +name=(Pair|Phantom)Count +content="(\d{1,4})"', re.MULTILINE)


def read(file: OpenFile) -> Iterator[FileItem]:
    text = file.content.text()
    events: dict[tuple[str, str], list[PbnRecord]] = defaultdict(list)
    for record in read_records(text):
        events[record.tags.get("event", ""), record.tags.get("date", "")].append(record)
    played = [records for records in events.values() if any(map(_has_results, records))]
    if not played:
        raise IncompleteError("the file has no results yet: it needs a TotalScoreTable or ScoreTables")
    for count, records in enumerate(played, 1):
        session = _session_header(file, records)
        if file.options.id:
            session.id = numbered(file.options.id, count)
        remarks = list(_add_scored_pairs(session, records))
        if len(played) == 1 and records[-1].tables.keys() == {"totalscoretable"}:
            _check_pair_count(text, len(session.pairs))
        yield from session_items(file, session)
        yield from remarks


def _check_pair_count(text: str, pairs: int) -> None:
    """Raise `IncompleteError` if the totals have fewer pairs than the file's PairCount comment states."""
    counts = {name: int(number) for name, number in _PAIR_COUNT.findall(text)}
    expected = counts.get("Pair", 0) - counts.get("Phantom", 0)
    if pairs < expected and not text.endswith("\n\n"):
        raise IncompleteError(f"the file is cut short: it has {pairs} of {expected} pairs")


def _has_results(record: PbnRecord) -> bool:
    return bool(record.tables or record.problem or _record_as_row(record))


def _session_header(file: OpenFile, records: list[PbnRecord]) -> ParsedSession:
    tags, line = records[0].tags, records[0].line
    try:
        days = [parse_date(tags.get(name, ""), file.options.day_first) for name in ("date", "eventdate")]
    except ValueError as error:
        raise UnreadableError(f"Date: {error}", line) from None
    date = with_time(days[0] or days[1] or file.options.date, tags.get("time", ""))
    title = tags.get("event", "").strip("?#")
    parts = (tags.get(name) for name in ("site", "stage", "section", "session"))
    id_ = session_id(date, title, *parts, "" if title and date else stem(file))
    return ParsedSession(id_, line, date, title, _scoring(records), club=tags.get("site", "").strip("?#"))


def _scoring(records: list[PbnRecord]) -> str:
    declared = records[0].tags.get("scoring", "").lower()
    columns = " ".join(name for record in records for rows in record.tables.values() for name in rows[0][1])
    if re.match(r"mp|match", declared) or (
        "percentage" in columns and not re.search("imp|butler|cross", declared)
    ):
        return "matchpoints"
    if "butler" in declared + columns or "datum" in declared:
        return "butler"
    return "cross-imps" if re.search("imp|cross|cavendish", declared + columns) else "matchpoints"


def _add_scored_pairs(session: ParsedSession, records: list[PbnRecord]) -> Iterator[FileWarning]:
    totals = next(filter(None, (record.tables.get("totalscoretable") for record in records[::-1])), [])
    totals = [row for row in totals if "teamid" not in row[1] or "pairid" in row[1]]
    rows = [
        (record, row)
        for record in records
        for row in record.tables.get("scoretable") or _record_as_row(record)
    ]
    if problem := next((record.problem for record in records if record.problem), None):
        if not totals:
            raise problem
        yield FileWarning(problem.line, f"{problem}: using the totals unchecked")
        rows = []
    entries = _PbnPairs(totals, rows, session.scoring)
    travellers = Travellers([entries.line(*row) for row in rows], session.scoring)
    points = travellers.points
    session.pairs = list(entries.pairs.values())
    for pair in session.pairs:
        # Compare with the travellers only if they cover all of the pair's boards and the pair has no penalty.
        complete = (
            pair in points and pair.boards in (None, len(points[pair])) and pair not in entries.penalised
        )
        if complete or (pair in points and pair.score is None):
            yield from travellers.reconcile(pair)
        elif pair.score is None:
            pair.boards = 0
    if not any(seat.name or seat.number for pair in session.pairs for seat in pair.seats):
        raise UnreadableError("the results name no players: export them with names", session.line)
    if all(pair.score is None for pair in session.pairs):
        yield FileWarning(session.line, "no pair has a percentage, IMPs or table scores to be graded by")
    yield from assume_boards(session)


class _PbnPairs:
    def __init__(self, totals: list[Row], rows: list[tuple[PbnRecord, Row]], scoring: str) -> None:
        self._scoring, self._has_totals = scoring, bool(totals)
        self.pairs: dict[tuple[str, str, str], ParsedPair] = {}
        self.penalised: set[ParsedPair] = set()
        # A direction is only where a pair started, unless each direction numbers its pairs from 1.
        seats = Counter((cells.get("section"), cells["pairid"]) for _, cells in totals if cells.get("pairid"))
        if not totals:
            seats.update(
                (f"{record.line} {cells.get('section')}", cells[column])
                for record, (_, cells) in rows
                for column in ("pairid_ns", "pairid_ew")
                if cells.get(column)
            )
        self._two_winners = any(count > 1 for count in seats.values())
        self._sections = len({cells.get("section") for _, cells in totals or [row for _, row in rows]}) > 1
        for row in totals:
            self._add_total(row)

    def line(self, record: PbnRecord, row: Row) -> TravellerLine:
        cells = row[1]
        ns, ew = (self._seated(row, side) for side in ("ns", "ew"))
        score = cells.get("score_ns") or _negated(cells.get("score_ew", ""))
        if not score and cells.get("contract", "").lower().startswith("pass"):
            score = "0"
        points = None
        for column in ("percentage", "mp") if self._scoring == "matchpoints" else ("imp", "butler"):
            one, other = (_number(row, f"{column}_{side}") for side in ("ns", "ew"))
            whole = {"percentage": 100, "mp": None}.get(column, 0)
            if whole is not None and (one is None) != (other is None):
                one, other = (whole - (other or 0), other) if one is None else (one, whole - one)
            if points is None and one is not None and other is not None:
                points = (one, other)
        return TravellerLine(record.tags.get("board") or str(record.line), ns, ew, score, points)

    def _key(self, cells: dict[str, str], label: str, direction: str) -> tuple[str, str, str]:
        section = cells.get("section", "") if self._sections else ""
        return section, (direction_of(direction) or "") if self._two_winners else "", fold(label)

    def _add_total(self, row: Row) -> None:
        line, cells = row
        label = cells.get("pairid") or cells.get("playerid") or cells.get("names") or cells.get("name", "")
        key = self._key(cells, label, cells.get("direction", ""))
        score = _number(row, *(_TOTAL_PERCENTAGE if self._scoring == "matchpoints" else _TOTAL_IMPS))
        boards = _number(row, "nrboards", "boards")
        pair = ParsedPair(
            label, _seats(cells), line, score, None if boards is None else int(boards), field_named(*key[:2])
        )
        self.pairs[key if key not in self.pairs else (*key[:2], f"line {line}")] = pair
        if _number(row, "scorepenalty", "scorecarryover"):
            self.penalised.add(pair)

    def _seated(self, row: Row, side: str) -> tuple[ParsedPair, ...]:
        line, cells = row
        names = cells.get(f"names_{side}", "")
        label = cells.get(f"pairid_{side}") or names
        key = self._key(cells, label, side)
        if key not in self.pairs and label and not self._has_totals:
            self.pairs[key] = ParsedPair(label, _seats({"names": names}), line, field=field_named(*key[:2]))
        return (self.pairs[key],) if key in self.pairs else ()


def _record_as_row(record: PbnRecord) -> list[Row]:
    """If the record is one table's result, return it as the only row of a ScoreTable."""
    tags = record.tags
    cells = {"contract": tags.get("contract", "")}
    for tag, column in (("score", "score"), ("scoreimp", "imp"), ("scorepercentage", "percentage")):
        if match := re.match(r"(NS|EW)?\s*([-+\d.]+)", tags.get(tag, "").upper()):
            side = match[1] or ("EW" if tags.get("declarer", "").upper() in ("E", "W") else "NS")
            cells[f"{column}_{side.lower()}"] = match[2]
    for side, seats in (("ns", ("north", "south")), ("ew", ("east", "west"))):
        cells[f"names_{side}"] = " & ".join(sorted(tags.get(seat) or "?" for seat in seats))
    return [(record.line, cells)] if len(cells) > 3 else []


def _seats(cells: dict[str, str]) -> list[PairMember]:
    if "name" in cells and "names" not in cells:
        return [PairMember(cells["name"], cells.get("memberid", ""), cells.get("club", ""))]
    numbers = [cells.get(f"memberid{seat}", "") for seat in (1, 2)]
    names, clubs = split_partners(cells.get("names", "")), re.split(r"\s[-–]\s", cells.get("club", ""))
    if len(names) == 1:
        names = ["", *names] if numbers[1] and not numbers[0] else [*names, ""]
    elif len(names) > 2:
        names = ["", ""]
    clubs = clubs * 2 if len(clubs) == 1 else clubs if len(clubs) == 2 else ["", ""]
    has_members = any(f"memberid{seat}" in cells for seat in (1, 2))
    return [
        PairMember(name, number, club, guest=has_members and not number_of(number) and number[:1] in "+-")
        for name, number, club in zip(names, numbers, clubs, strict=True)
    ]


def _negated(score: str) -> str:
    return score[1:] if score.startswith("-") else score and f"-{score}"


def _number(row: Row, *columns: str) -> float | None:
    line, cells = row
    column = next((column for column in columns if cells.get(column)), "")
    try:
        return parse_number(cells.get(column, ""))
    except ValueError as error:
        raise UnreadableError(f"{column}: {error}", line) from None
