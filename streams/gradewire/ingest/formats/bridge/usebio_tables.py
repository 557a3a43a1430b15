"""A USEBIO session's participants and travellers."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean

from gradewire.ingest.formats.bridge.session import PairMember, ParsedPair, direction_of, field_named
from gradewire.ingest.formats.bridge.travellers import TravellerLine
from gradewire.ingest.formats.bridge.xml_tree import XmlElement
from gradewire.ingest.formats.players import number_of
from gradewire.ingest.formats.rounds import parse_round

_POINTS = {
    "matchpoints": ("MATCH_POINTS",),
    "butler": ("BUTLER_POINTS", "BUTLER_IMPS", "IMPS"),
    "cross-imps": ("CROSS_IMP_POINTS", "CROSS_IMPS", "IMPS"),
}
_COMPSCORE_DIRECTOR = "1"


class UsebioPairs:
    """The pairs of one session, and how its travellers refer to them."""

    def __init__(self, event: XmlElement, part: XmlElement, scoring: str, shared: bool) -> None:
        self._event, self._scoring = event, scoring
        self.pairs: list[ParsedPair] = []
        self.unknown: set[str] = set()
        self.byes: list[tuple[int, str]] = []
        self._labelled: dict[str, list[tuple[XmlElement, str | None, ParsedPair]]] = defaultdict(list)
        self._handicaps: dict[ParsedPair, float] = {}
        self._undirected: list[ParsedPair] = []
        sections = sections_of(part)
        for index, section in enumerate(sections, 1):
            name = (section.get("SECTION_ID") or str(index)) if len(sections) > 1 else None
            self._add(section, section.all("PARTICIPANTS"), name, part)
        if not self.pairs:
            self._add(part, part.all("PARTICIPANTS"), None, part)
        if not self.pairs:
            self._add(event, event.all("PARTICIPANTS", outside=("SESSION",)), None, part)
            if shared:
                self.drop_totals()  # The totals cover all the event's sessions.

    def find(self, section: XmlElement, label: str, side: str) -> tuple[ParsedPair, ...]:
        """Return the pair with this label, as a tuple of one, or an empty tuple if there is none.

        Each section and each direction may number its pairs from 1, so a pair in `section` and `side` is
        preferred.
        """
        key = _key(label)
        found = self._labelled.get(key) or self._labelled.get(key + side) or self._labelled.get(side + key)
        if not found:
            self.unknown |= {label[:20]} if key.strip("-") else set()
            return ()
        return (max(found, key=lambda entry: (entry[0] is section, entry[1] == side))[2],)

    def drop_totals(self) -> None:
        for pair in self.pairs:
            pair.score = None

    def remove_handicap(self, pair: ParsedPair, points: list[float] | None) -> None:
        """Subtract the handicap from the pair's percentage.

        The percentage may include half of HANDICAP, all of it or none. The value closest to the travellers'
        mean is used, or half is subtracted if there are no travellers.
        """
        if pair.score is not None and (handicap := self._handicaps.get(pair)):
            readings = [pair.score - handicap * share for share in (0.5, 1, 0, -0.5, -1)]
            pair.score = (
                min(readings, key=lambda score: abs(score - fmean(points))) if points else readings[0]
            )

    def settle_directions(self, lines: list[TravellerLine]) -> None:
        """With two winners, rank each pair that has no DIRECTION in the direction where it mostly sat."""
        sat_ns = Counter(pair for line in lines for pair in line.ns)
        sat_ew = Counter(pair for line in lines for pair in line.ew)
        for pair in self._undirected:
            if sat_ns[pair] != sat_ew[pair]:
                pair.field = field_named(pair.field, "NS" if sat_ns[pair] > sat_ew[pair] else "EW")

    def _add(
        self, section: XmlElement, lists: Iterator[XmlElement], name: str | None, part: XmlElement
    ) -> None:
        def setting(tag: str) -> XmlElement:
            return next((node for node in (section, part) if node.get(tag)), self._event)

        two_winners = setting("WINNER_TYPE").get("WINNER_TYPE") == "2"
        usual = setting("BOARDS_PLAYED").number("BOARDS_PLAYED")
        for participants in lists:
            nodes = list(participants.all("PAIR")) or list(participants.all("PLAYER", outside=("TEAM",)))
            for node in nodes:
                label = node.get("PAIR_NUMBER", "PLAYER_NUMBER", "PAIR_ID")
                direction = direction_of(node.get("DIRECTION")) or direction_of(label[-3:])
                boards = node.number("BOARDS_PLAYED") or usual
                pair = ParsedPair(
                    label, self._seats(node), node.line, self._total(node), int(boards) if boards else None
                )
                pair.field = field_named(name, direction if two_winners else None)
                self.pairs.append(pair)
                if two_winners and not direction and node.tag == "PAIR":
                    self._undirected.append(pair)
                self._labelled[_key(label)].append((section, direction, pair))
                if self._scoring == "matchpoints":
                    self._handicaps[pair] = node.number("HANDICAP") or 0

    def _total(self, node: XmlElement) -> float | None:
        if self._scoring == "matchpoints":
            return node.number("PERCENTAGE")
        in_victory_points = "VP" in self._event.get("MATCH_SCORING_METHOD", "SCORING_METHOD").upper()
        return node.number("PAIR_IMPS") if in_victory_points else node.number("PAIR_IMPS", "TOTAL_SCORE")

    def _seats(self, node: XmlElement) -> list[PairMember]:
        if node.tag == "PLAYER":
            return [self._seat(node)]
        seats = [self._seat(player) for player in node.all("PLAYER")]
        return [*seats, PairMember(), PairMember()][:2]

    def _seat(self, player: XmlElement) -> PairMember:
        number = player.get("NATIONAL_ID_NUMBER")
        if (
            number_of(number) == _COMPSCORE_DIRECTOR
            and "compscore" in self._event.get("PROGRAM_NAME").lower()
        ):
            number = ""
        name = player.get("PLAYER_NAME") or f"{player.get('FIRST_NAME')} {player.get('LAST_NAME', 'SURNAME')}"
        return PairMember(name.strip(), number, exempt=player.get("RATEABLE").upper() == "N")


def sections_of(part: XmlElement) -> list[XmlElement]:
    return list(part.all("SECTION", outside=("PARTICIPANTS",))) or [part]


def read_lines(part: XmlElement, entries: UsebioPairs, scoring: str) -> Iterator[TravellerLine]:
    sections = sections_of(part)
    for index, section in enumerate(sections if part in sections else [*sections, part]):
        for board in section.all("BOARD", outside=("MATCH", "HANDSET", "SECTION")):
            for node in board.all("TRAVELLER_LINE"):
                yield _line(
                    f"{index} {board.get('BOARD_NUMBER') or board.line}",
                    node,
                    node,
                    section,
                    entries,
                    scoring,
                )
        seen = set()  # A match between teams may be listed once for each team.
        for line in _match_lines(index, section, entries, scoring):
            key = (line.board, line.ns, line.ew, line.round)
            if key not in seen or not (line.ns and line.ew):
                seen.add(key)
                yield line


def _match_lines(
    index: int, section: XmlElement, entries: UsebioPairs, scoring: str
) -> Iterator[TravellerLine]:
    for match in section.all("MATCH", outside=("SECTION",)):
        round_ = parse_round(match.get("ROUND_NUMBER"))
        lines = [
            _line(
                f"{index} {board.get('BOARD_NUMBER') or board.line}", node, match, section, entries, scoring
            )
            for board in match.all("BOARD")
            for node in list(board.all("TRAVELLER_LINE")) or [board]
        ]
        present = [label for label in (match.get("NS_PAIR_NUMBER"), match.get("EW_PAIR_NUMBER")) if label]
        if present and not any(line.ns and line.ew for line in lines):
            entries.byes.append((match.line, f"round {round_}: no boards for {' v '.join(present)}"))
        for line in lines:
            line.round = round_
            yield line


def _line(
    board: str, node: XmlElement, match: XmlElement, section: XmlElement, entries: UsebioPairs, scoring: str
) -> TravellerLine:
    sides, points = [], []
    for side in ("NS", "EW"):
        pair = node.get(f"{side}_PAIR_NUMBER") or match.get(f"{side}_PAIR_NUMBER")
        labels = [pair] if pair else [node.get(f"{seat}_PLAYER_NUMBER") for seat in _seats_in(node, side)]
        sides.append(tuple(found for label in labels for found in entries.find(section, label, side)))
        points.append(node.number(*(f"{side}_{tag}" for tag in _POINTS[scoring])))
    ns, ew = points
    if scoring != "matchpoints" and ns is not None and ew is None:
        ew = -ns
    score = node.get("SCORE") or ("0" if node.get("CONTRACT").upper().startswith("PASS") else "")
    return TravellerLine(board, sides[0], sides[1], score, None if ns is None or ew is None else (ns, ew))


def _seats_in(line: XmlElement, side: str) -> str:
    """Return the letters of the side's seats that hold real players.

    An individual event that was scored as pairs names only North and East. South and West repeat them.
    """
    north, south, east, west = (line.get(f"{seat}_PLAYER_NUMBER") for seat in "NSEW")
    return side[0] if (south, west) == (f"{north}1", f"{east}2") else side


def _key(label: str) -> str:
    return "".join(label.upper().split()).lstrip("0")
