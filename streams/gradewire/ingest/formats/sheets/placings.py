"""Sheets of matches among several sides: a row for each match, or a row for each player."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Any

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.dates import with_time
from gradewire.ingest.formats.games import Competitor, GameBuilder, team_of
from gradewire.ingest.formats.ids import game_key
from gradewire.ingest.formats.items import FileItem, FileWarning, NotGraded, UnreadableError
from gradewire.ingest.formats.outcomes import parse_outcome
from gradewire.ingest.formats.players import fold, split_team, tidy
from gradewire.ingest.formats.rounds import RoundOrder, parse_round
from gradewire.ingest.formats.sheets.date_order import with_date_order
from gradewire.ingest.formats.sheets.sheet import Sheet
from gradewire.ingest.formats.summary import ReadingSummary
from gradewire.ingest.formats.values import Memo, is_blank, parse_flag, parse_number, parse_rated, unguarded

_PLACE = re.compile(r"(?:=|t-?|#)? ?(\d{1,6})(?:[.,]0+|\.|st|nd|rd|th)? ?=?")
_UNPLACED = ("dnf", "ret", "retired", "r", "dsq", "dq", "disqualified", "nc", "out", "ex", "\\n")
_DID_NOT_START = ("dns", "dnq", "dnpq", "dna", "dnp", "wd", "withdrawn", "absent")
_OF_THE_MATCH = ("id", "date", "time", "event", "round", "table", "pool")


@dataclass(slots=True)
class _Entrant:
    competitor: Competitor
    rank: float
    """Lower is better: a place, or points made negative. Infinite for one who did not finish."""
    team: str = ""


@dataclass(slots=True)
class _ParsedMatch:
    line: int
    cells: dict[str, str]
    when: str | None
    entrants: list[_Entrant] = field(default_factory=list)
    has_a_bad_row: bool = False


def read_placings(sheets: list[Sheet]) -> Iterator[FileItem]:
    games, days_of_ids = GameBuilder(sheets[0].file), dict[str, str]()
    for sheet in sheets:
        sheet, dates, said = with_date_order(sheet)
        yield from said
        yield from _PlacingRows(sheet, games, dates, days_of_ids).read()


class _PlacingRows:
    def __init__(
        self, sheet: Sheet, games: GameBuilder, dates: Memo[str | None], days_of_ids: dict[str, str]
    ) -> None:
        self._sheet, self._games, self._dates, self._days_of_ids = sheet, games, dates, days_of_ids
        self._columns = sheet.layout.columns
        self._sequences = Memo(
            RoundOrder(sheet.values(self._columns["round"]) if "round" in self._columns else ()).sequence
        )
        self._places, self._teams = Memo(_parse_place), Memo(self._team)
        self._by_points = any(field.startswith("points") for field in self._columns)

    def read(self) -> Iterator[FileItem]:
        if self._by_points:
            yield ReadingSummary(notes=["More points place higher."])
        if "winner" in self._columns:
            yield ReadingSummary(notes=["Each plays alone: the winner is first, and the others tie."])
        is_per_player = bool(self._columns.keys() & {"player", "number"})
        matches: dict[tuple[str, ...], _ParsedMatch] = {}
        above: dict[str, str] = {}
        for count, (line, row) in enumerate(self._sheet.rows):
            if is_per_player and count == limits.GROUPED_ROWS:
                raise UnreadableError(f"the sheet is over the limit of {limits.GROUPED_ROWS:,} rows", line)
            match = None
            try:
                if not any(row) or (len(row) > 1 and not any(row[1:]) and row[0].startswith("#")):
                    continue
                cells = dict.fromkeys(self._columns, "") | self._sheet.cells(row)
                if is_per_player and not any(cells.get(field, "").strip() for field in ("id", "date")):
                    # People write what names a match on its first row only.
                    cells |= {
                        field: above[field]
                        for field in _OF_THE_MATCH
                        if field in above and not cells.get(field)
                    }
                if is_per_player and self._sheet.is_filler(row):
                    continue
                above, key = cells, tuple(cells.get(field, "").strip() for field in _OF_THE_MATCH)
                if (match := matches.get(key)) is None:
                    match = _ParsedMatch(line, cells, self._when(cells))
                    if is_per_player:
                        matches[key] = match
                self._sheet.fit(line, row)
                match.entrants += self._entrants(line, cells)
                if not is_per_player:
                    yield from self._items(match)
            except ValueError as error:
                if match:
                    match.has_a_bad_row = True
                yield from self._sheet.errors(line, row, error)
        yield from self._gathered(list(matches.values()))

    def _when(self, cells: dict[str, str]) -> str | None:
        day = self._dates[cells.get("date", "")] or self._sheet.file.options.date
        if day is None and "date" in self._columns:
            raise ValueError("the date is missing: fill it in, or give --date")
        return with_time(day, cells["time"]) if cells.get("time") else day

    def _entrants(self, line: int, cells: dict[str, str]) -> Iterator[_Entrant]:
        for competitor, text in self._placed(line, cells):
            rank = self._rank(text)
            if rank is not None and competitor.absent:
                raise ValueError("a player is missing")
            if rank is not None:
                yield _Entrant(competitor, rank, fold(cells.get("team", "")))

    def _placed(self, line: int, cells: dict[str, str]) -> Iterator[tuple[Competitor, str]]:
        """Each side of a row, with the text of its place or points."""
        if "winner" in self._columns and fold(cells["winner"]) not in (
            fold(cell) for name, cell in cells.items() if name.startswith("player_") and cell
        ):
            raise ValueError("the winner is none of the row's players")
        if "sides" in self._columns:
            separator = next((mark for mark in "|;" if mark in cells.get("sides", "")), ",")
            sides = cells.get("sides", "").split(separator)
            ranks = cells.get("places", cells.get("points", "")).split(separator)
            if len(sides) != len(ranks):
                raise ValueError(f"the row has {len(sides)} sides and {len(ranks)} places: part both with |")
            yield from zip(map(self._teams.__getitem__, sides), ranks, strict=True)
        elif self._columns.keys() & {"player", "number"}:
            number = cells.get("number", "")
            competitor = self._games.side(line, cells.get("player", number), number)
            yield (
                competitor,
                next(cells.get(name, "") for name in ("place", "result", "points") if name in self._columns),
            )
        for name, cell in cells.items():
            role, _, place = name.partition("_")
            if role == "finisher" and not is_blank(cell):
                yield self._teams[cell], place
            elif role == "player" and place and not is_blank(cell):
                competitor = self._games.side(line, cell, cells.get(f"number_{place}", ""))
                by_winner = "1" if fold(cell) == fold(cells.get("winner", "")) else "2"
                yield competitor, cells.get(f"place_{place}", cells.get(f"points_{place}", by_winner))

    def _team(self, text: str) -> Competitor:
        names = text.split("+") if "sides" in self._columns and "+" in text else split_team(text)
        return team_of([self._games.named[name] for name in names])

    def _rank(self, text: str) -> float | None:
        """None for one who did not start."""
        plain = text.strip().lower()
        if plain in _DID_NOT_START or plain in _UNPLACED:
            return inf if plain in _UNPLACED else None
        if "result" in self._columns:
            return 3 - 2 * _score_of(text)
        if not self._by_points:
            return self._places[plain]
        if (points := parse_number(text)) is None:
            raise ValueError("a player's points are missing")
        return -points

    def _gathered(self, matches: list[_ParsedMatch]) -> Iterator[FileItem]:
        """The matches of a sheet with a row for each player, once it is known who was on a side with whom."""
        if not matches:
            return
        side_key, said = self._sides_by(matches)
        yield from said
        for match in matches:
            if match.has_a_bad_row:  # Without that row, the others' places would mean something else.
                yield self._sheet.file.fault(
                    match.line, "the match is left out, as one of its rows cannot be read"
                )
                continue
            sides = defaultdict(list)
            for index, entrant in enumerate(match.entrants):
                sides[{"team": entrant.team or index, "place": entrant.rank}.get(side_key, index)].append(
                    entrant
                )
            match.entrants = [self._side_of(members) for members in sides.values()]
            try:
                yield from self._items(match)
            except ValueError as error:
                yield self._sheet.file.fault(match.line, str(error))

    def _sides_by(self, matches: list[_ParsedMatch]) -> tuple[str, list[FileItem]]:
        """Whether players are on one side by "team" or by "place", or each by themselves."""
        whole = [match for match in matches if not match.has_a_bad_row]
        if "team" in self._columns:
            ranks = [{(one.team, one.rank) for one in match.entrants if one.team} for match in whole]
            differing = sum(len(teams) > len(dict(teams)) for teams in ranks)
            if not differing:
                return "team", []
            if self._by_points:
                return "team", [FileWarning(0, "team-mates have different points: a side has their sum")]
            if 2 * differing < len(whole):
                return "team", [
                    FileWarning(
                        0, f"in {differing:,} matches team-mates have different places: a side has the best"
                    )
                ]
            return "", [ReadingSummary(notes=["Team-mates have different places, so each plays alone."])]
        sizes = [Counter(entrant.rank for entrant in match.entrants).values() for match in whole]
        decided = [size for size in sizes if len(size) > 1]
        shared = sum(min(size) > 1 for size in decided)
        if "result" in self._columns and all(min(size) > 1 or max(size) == 1 for size in decided) and shared:
            return "place", [ReadingSummary(notes=["The winners are one side, and the losers the other."])]
        if 2 * shared > len(decided):
            return "place", [ReadingSummary(notes=["Players who share a place are one side."])]
        return "", []

    def _side_of(self, members: list[_Entrant]) -> _Entrant:
        ranks = [member.rank for member in members]
        rank = sum(ranks) if self._by_points and len(set(ranks)) > 1 else min(ranks)
        return _Entrant(team_of([member.competitor for member in members]), rank)

    def _items(self, match: _ParsedMatch) -> Iterator[FileItem]:
        games, cells, when, entrants = self._games, match.cells, match.when, match.entrants
        if len(entrants) < 2:
            raise ValueError(
                "the match has only one side: check its id and date, or add a column headed team"
            )
        event = tidy(unguarded(cells.get("event", "")))
        rated = parse_rated(cells.get("rated", ""))
        source = games.begin(when, event, *(entrant.competitor for entrant in entrants))
        result = games.file.event(
            match.line,
            "match",
            pool=cells.get("pool", "").strip() or None,
            id=self._id(match, source),
            source=source,
            played_at=when,
            event=event or None,
            sequence=self._sequences[cells.get("round", "")] or None,
            rated=False if rated is False else None,
        )
        result.fields |= _sides(entrants)
        yield from games.introduce()
        yield result
        if rated is False:
            yield NotGraded(match.line, "not rated", "the sheet marks it as not rated", result.fields["id"])
        if when is None:
            yield from games.undated(match.line)

    def _id(self, match: _ParsedMatch, source: str) -> str:
        """The sheet's own id if that names one match, or else an id that does not depend on the places."""
        games, cells, day = self._games, match.cells, (match.when or "")[:10]
        label, table, round_ = (cells.get(field, "").strip() for field in ("id", "table", "round"))
        heading = self._sheet.layout.heading("id")
        occasion = f"{day}\n{round_}\n{table}\n{cells.get('event', '')}"
        if label and heading.endswith("id") and self._days_of_ids.setdefault(label, occasion) == occasion:
            return f"{games.scope}:{label}" if games.scope else label
        is_per_player = bool(self._columns.keys() & {"player", "number"})
        players = (
            ""
            if label or (is_per_player and cells.get("event"))
            else " | ".join(sorted(one.competitor.key for one in match.entrants))
        )
        key = game_key(
            games.scope,
            match.when or source,
            fold(cells.get("event", "")),
            parse_round(round_),
            fold(f"{label}|{table}"),
            players,
        )
        return games.make_id(day, key)


def _sides(entrants: list[_Entrant]) -> dict[str, Any]:
    """The fields of a match, or those of a game if it is one against one, which every system can rate."""
    ranks = sorted(entrant.rank for entrant in entrants)
    places = {rank: place for place, rank in reversed(list(enumerate(ranks, 1)))}
    if len(entrants) == 2 and not any(entrant.competitor.members for entrant in entrants):
        a, b = entrants
        score = 0.5 + (places[b.rank] - places[a.rank]) / 2
        return {
            "type": "game",
            "player_a": a.competitor.player,
            "player_b": b.competitor.player,
            "score": score,
            "neutral": True,
        }
    return {"sides": [{"players": one.competitor.players, "place": places[one.rank]} for one in entrants]}


def _parse_place(text: str) -> int:
    if match := _PLACE.fullmatch(text):
        return int(match[1])
    what = f"{text[:60]!r} is not a place" if text else "a place is missing"
    raise ValueError(f"{what}: write 1, 2, 3 and so on, DNF for one who did not finish, or DNS")


def _score_of(text: str) -> float:
    """One player's result: win, loss or draw, or yes or no under "won"."""
    try:
        outcome = parse_outcome(text)
    except ValueError:
        return float(bool(parse_flag(text)))
    if outcome.unrated or outcome.margin is not None:
        raise ValueError(f"{text.strip()[:60]!r} is not a player's result: write win, loss or draw")
    return outcome.score
