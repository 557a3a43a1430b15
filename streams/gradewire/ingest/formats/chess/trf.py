"""FIDE's tournament report (TRF), and the Krause layout before it. Each game is on both players' lines."""

from collections.abc import Iterator

from gradewire.ingest.formats.chess.trf_lines import (
    TrfPlayer,
    TrfRound,
    event_dates,
    parse_entry,
    round_dates,
)
from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.games import Competitor, GameBuilder, unpaired, unrated
from gradewire.ingest.formats.ids import digest, name_source, stem
from gradewire.ingest.formats.items import FileItem, FileWarning, IncompleteError, NotGraded, UnreadableError
from gradewire.ingest.formats.outcomes import PENALTY, UNFINISHED, GameOutcome
from gradewire.ingest.formats.players import tidy
from gradewire.ingest.formats.rounds import parse_round

_OUTCOMES = {
    ("1", "0"): GameOutcome(1),
    ("=", "="): GameOutcome(0.5),
    ("0", "1"): GameOutcome(0),
    ("+", "-"): GameOutcome(1, "forfeit"),
    ("-", "+"): GameOutcome(0, "forfeit"),
    ("-", "-"): GameOutcome(0, "double forfeit"),
    ("0", "0"): GameOutcome(0, "double forfeit"),
    ("=", "0"): GameOutcome(1, PENALTY),
    ("0", "="): GameOutcome(0, PENALTY),
    ("1", "="): GameOutcome(1, PENALTY),
    ("=", "1"): GameOutcome(0, PENALTY),
    ("w", "l"): GameOutcome(1, "not rated"),
    ("d", "d"): GameOutcome(0.5, "not rated"),
    ("l", "w"): GameOutcome(0, "not rated"),
    ("", ""): UNFINISHED,
}
_POINTS = {"1": 1, "w": 1, "+": 1, "=": 0.5, "d": 0.5}
_BYES = set("hfu+1=")
_OWN_POINT_SYSTEMS = {"XXS", "BBW", "BBD", "162", "299"}


def read(file: OpenFile) -> Iterator[FileItem]:
    header: dict[str, tuple[int, str]] = {}
    entries: dict[int, TrfPlayer] = {}
    faults, lines = [], file.content.text().replace("\xa0", " ").split("\n")
    for line, text in enumerate(lines, 1):
        if not text.startswith("001"):
            header.setdefault(text[:3], (line, text))
            continue
        try:
            entry = parse_entry(line, text)
            if entries.setdefault(entry.rank, entry) is not entry:
                raise ValueError(f"starting rank {entry.rank} is on line {entries[entry.rank].line} too")
        except ValueError as error:
            faults.append(file.fault(line, str(error), cut_short=line == len(lines)))
    if not entries and not faults:
        raise IncompleteError("the file has no players yet: their lines start with 001")
    yield from _Tournament(file, header, entries, lines_lost=bool(faults)).items()
    yield from faults


class _Tournament:
    def __init__(
        self,
        file: OpenFile,
        header: dict[str, tuple[int, str]],
        entries: dict[int, TrfPlayer],
        lines_lost: bool,
    ) -> None:
        self._file, self._header, self._entries, self._lines_lost = file, header, entries, lines_lost
        self._games = GameBuilder(file)
        self._title = self._header_text("012")[:200]
        round_line = header.get("132", (0, ""))[1]
        try:
            start, end = event_dates(
                self._header_text("042"), self._header_text("052"), round_line, file.options.day_first
            )
        except ValueError as error:
            if file.options.date is None:
                raise UnreadableError(f"{error}, or give the file a date", header["042"][0], "date") from None
            start, end = file.options.date, None
        self._dates = round_dates(round_line, start, end)
        self._start = start or next(filter(None, self._dates), end) or file.options.date
        file.has_exact_ids = bool(self._title and self._start)
        name_source(file, self._title, self._start, "" if self._title and self._start else stem(file))
        self._sides: dict[int, Competitor] = {}
        self._last_rank = max(entries, default=0)
        self._cut_short = False

    def items(self) -> Iterator[FileItem]:
        yield from self._players()
        date = self._start
        for index in range(max((len(entry.rounds) for entry in self._entries.values()), default=0)):
            date = (self._dates[index] if index < len(self._dates) else None) or date
            for entry in self._entries.values():
                if index < len(entry.rounds):
                    yield from self._round(entry, index, date)
        if self._start is None:
            yield from self._games.undated(0)
        if not self._header.keys() & _OWN_POINT_SYSTEMS:
            yield from self._totals()
        if self._cut_short:
            stated = parse_round(self._header_text("062")) or "its"
            yield self._file.fault(0, f"it has {len(self._entries)} of {stated} players", cut_short=True)

    def _header_text(self, code: str) -> str:
        return tidy(self._header.get(code, (0, ""))[1][3:])

    def _players(self) -> Iterator[FileItem]:
        lines: dict[str, int] = {}
        for rank, entry in self._entries.items():
            side = self._sides[rank] = self._games.side(entry.line, entry.name, entry.number, entry.born)
            yield from self._games.introduce()
            if not side.absent and lines.setdefault(side.key, entry.line) != entry.line:
                yield FileWarning(
                    entry.line, f"{side.player!r} is on line {lines[side.key]} too: both count as one player"
                )

    def _round(self, entry: TrfPlayer, index: int, date: str | None) -> Iterator[FileItem]:
        own, where = entry.rounds[index], f"round {index + 1}"
        if not own.opponent:
            if own.result in _BYES:
                yield NotGraded(entry.line, "bye", f"{tidy(entry.name)} had a bye in {where}")
            return
        opponent = self._entries.get(own.opponent)
        if opponent is None:
            if own.opponent > self._last_rank and not self._lines_lost:
                self._cut_short = True
            elif not self._lines_lost:
                yield self._file.fault(entry.line, f"{where}: there is no player {own.opponent}")
            return
        other = opponent.round(index)
        if other.opponent != entry.rank or opponent is entry:
            text = f"{where}: the game against player {own.opponent} is not on line {opponent.line}"
            yield self._file.fault(entry.line, text, cut_short=self._stops_at(opponent, index))
        elif _is_first(entry, own, opponent, other):
            yield from self._game(entry, opponent, index, date)

    def _stops_at(self, entry: TrfPlayer, index: int) -> bool:
        return (
            entry.rank == self._last_rank and index >= len(entry.rounds) - 1 and not entry.round(index).result
        )

    def _game(self, white: TrfPlayer, black: TrfPlayer, index: int, date: str | None) -> Iterator[FileItem]:
        results = white.rounds[index].result, black.rounds[index].result
        if results not in _OUTCOMES:
            own, other = results
            text = f"round {index + 1}: the result {own!r} disagrees with {other!r} on line {black.line}"
            cut_short = self._stops_at(white, index) or self._stops_at(black, index)
            yield self._file.fault(white.line, text, cut_short=cut_short)
            return
        a, b = self._sides[white.rank], self._sides[black.rank]
        if a.absent or b.absent:
            yield unpaired(white.line, a, b)
            return
        score, why_unrated, _ = _OUTCOMES[results]
        event = self._file.event(
            white.line,
            "game",
            id=digest(self._file.source, index + 1, *sorted([a.key, b.key])),
            source=self._file.source,
            played_at=date,
            sequence=index + 1,
            player_a=a.player,
            player_b=b.player,
            score=score,
            neutral=None if white.rounds[index].colour == "w" else True,
            event=self._title or None,
            event_start=self._start,
            rating_a=white.rating,
            rating_b=black.rating,
        )
        yield from unrated(event, why_unrated, a, b) if why_unrated else [event]

    def _totals(self) -> Iterator[FileWarning]:
        for entry in self._entries.values():
            won = sum(_POINTS.get(round_.result, 0) for round_ in entry.rounds if round_.opponent)
            byes = sum(not round_.opponent for round_ in entry.rounds)  # The points for a bye vary.
            if entry.points and not won <= entry.points <= won + byes:
                yield FileWarning(
                    entry.line, f"{tidy(entry.name)} has {entry.points:g} points, but results worth {won:g}"
                )


def _is_first(entry: TrfPlayer, own: TrfRound, opponent: TrfPlayer, other: TrfRound) -> bool:
    """Whether `entry` is the game's first player: White, or with no colours the lower starting rank."""
    return (own.colour != "w", entry.rank) < (other.colour != "w", opponent.rank)
