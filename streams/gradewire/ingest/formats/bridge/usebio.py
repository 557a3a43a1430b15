"""Reads the events and sessions of USEBIO 1.0 to 1.4, the XML that bridge scoring programs write."""

from collections.abc import Iterator

from gradewire.ingest.formats.bridge.session import ParsedSession, assume_boards, session_items
from gradewire.ingest.formats.bridge.travellers import Travellers, by_match
from gradewire.ingest.formats.bridge.usebio_tables import UsebioPairs, read_lines
from gradewire.ingest.formats.bridge.xml_tree import XmlElement, parse_xml
from gradewire.ingest.formats.dates import parse_date, with_time
from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.ids import numbered, session_id, stem
from gradewire.ingest.formats.items import FileItem, FileWarning, NotGraded, UnreadableError
from gradewire.ingest.formats.players import number_of
from gradewire.ingest.formats.rounds import parse_round

_REPEAT = "2"
_UNGRADED_CHARGES = {
    "11": "charge code 11 is not graded",
    "12": "charge code 12 is not graded",
    _REPEAT: "charge code 02 repeats sessions that were sent already",
}


def read(file: OpenFile) -> Iterator[FileItem]:
    root = parse_xml(file.content.text()).children[0]
    if root.tag != "USEBIO":
        raise UnreadableError(f"the XML is not USEBIO: its root is <{root.tag[:60]}>", root.line)
    club = next(root.all("CLUB", outside=("PARTICIPANTS",)), root)
    sessions = [
        (event, part, len(parts) > 1)
        for event in root.all("EVENT")
        for parts in [list(event.all("SESSION", outside=("PARTICIPANTS",))) or [event]]
        for part in parts
    ]
    if not sessions:
        raise UnreadableError("the file has no EVENT", root.line)
    ids: set[str] = set()
    for count, (event, part, shared) in enumerate(sessions, 1):
        session = _session_header(file, club, event, part)
        if file.options.id or session.id in ids:
            session.id = numbered(file.options.id or session.id, count)
        ids.add(session.id)
        file.kind, file.source = "sessions", file.source or session.id
        try:
            remarks = list(_add_scored_pairs(session, event, part, shared))
        except UnreadableError as error:
            yield file.fault(error.line, str(error))
            continue
        if session.pairs:
            yield from session_items(file, session)
        yield from remarks


def _session_header(file: OpenFile, club: XmlElement, event: XmlElement, part: XmlElement) -> ParsedSession:
    try:
        day = parse_date(
            part.get("DATE") or event.get("DATE", "START_DATE"), file.options.day_first is not False
        )
    except ValueError as error:
        raise UnreadableError(f"DATE: {error}", event.line) from None
    date = with_time(
        day or file.options.date, part.get("START_TIME", "TIME") or event.get("START_TIME", "TIME")
    )
    title, number = event.get("EVENT_DESCRIPTION", "TITLE"), part.get("SESSION_ID", "SESSION_NUMBER") or "1"
    charge = number_of(event.get("P2P_CHARGE_RATE")) or ""
    name = event.get("EVENT_IDENTIFIER", "EVENT_ID").lstrip("0")
    file.has_exact_ids = bool(name)
    if not name:
        section = next(part.all("SECTION"), part).get("SECTION_ID") or "A"
        name = f"{title}\n{section}\n{'' if title and date else stem(file)}"
    host = number_of(club.get("CLUB_ID_NUMBER")) or club.get("CLUB_NAME")
    # A repeat needs its own id. Otherwise it would replace the session that it repeats.
    id_ = session_id(date, host, name, number, charge == _REPEAT)
    unrated = ("charge code", _UNGRADED_CHARGES[charge]) if charge in _UNGRADED_CHARGES else None
    sequence = max(parse_round(number) - 1, 0)
    return ParsedSession(
        id_,
        part.line,
        date,
        title,
        _scoring(event, part),
        sequence=sequence,
        unrated=unrated,
        club=club.get("CLUB_NAME"),
    )


def _scoring(event: XmlElement, part: XmlElement) -> str:
    kind = event.get("EVENT_TYPE").upper()
    method = event.get("PAIRWISE_SCORING_METHOD") if "TEAM" in kind else event.get("BOARD_SCORING_METHOD")
    tags = {cell.tag for line in part.all("TRAVELLER_LINE") for cell in line.children if cell.text}
    for declared in (f"{kind} {method}".upper(), " ".join(tags), event.get("SCORING_METHOD").upper()):
        if "BUTLER" in declared:
            return "butler"
        if "IMP" in declared or "TEAM" in declared:
            return "cross-imps"
        if "MATCH_POINTS" in declared or "MP_" in declared:
            return "matchpoints"
    return "matchpoints"


def _add_scored_pairs(
    session: ParsedSession, event: XmlElement, part: XmlElement, shared: bool
) -> Iterator[FileWarning | NotGraded]:
    entries = UsebioPairs(event, part, session.scoring, shared)
    if not entries.pairs:
        if not any(event.all("TEAM")):
            raise UnreadableError("the event has no PARTICIPANTS", part.line)
        yield NotGraded(
            part.line, "no pairs", "the teams do not say who partnered whom: export them with pairs"
        )
        return
    travellers = Travellers(list(read_lines(part, entries, session.scoring)), session.scoring)
    lines, points = travellers.lines, travellers.points
    if entries.unknown:
        unknown = ", ".join(sorted(entries.unknown)[:10])
        yield FileWarning(
            part.line, f"the travellers name pairs that are not among the participants: {unknown}"
        )
    entries.settle_directions(lines)
    kind = event.get("EVENT_TYPE").upper()
    is_swiss = "SWISS" in kind or ("TEAM" not in kind and any(part.all("MATCH")))
    if is_swiss and (matches := by_match(lines, session.scoring)):
        session.pairs = matches
        yield from (NotGraded(line, "bye", text) for line, text in entries.byes)
        return
    if is_swiss and "TEAM" not in kind and session.scoring != "matchpoints":
        entries.drop_totals()  # The totals are victory points.
    for pair in entries.pairs:
        entries.remove_handicap(pair, points.get(pair))
        if pair in points:
            yield from travellers.reconcile(pair)
        elif pair.score is None or (points and not pair.score):
            pair.score, pair.boards = None, 0
    session.pairs = [
        pair for pair in entries.pairs if pair.boards != 0 or any(seat.name for seat in pair.seats)
    ]
    yield from assume_boards(session)
    if not any(pair.boards for pair in session.pairs):
        yield FileWarning(
            part.line, "no pair has a score that can be graded: the file needs travellers or totals"
        )
