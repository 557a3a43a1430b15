"""Reads PGN one game at a time. The moves are skipped."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.dates import parse_date, with_time
from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.games import GameBuilder, unpaired, unrated
from gradewire.ingest.formats.ids import digest
from gradewire.ingest.formats.items import FileItem, FileWarning, RepeatedGame
from gradewire.ingest.formats.outcomes import (
    UNFINISHED,
    GameOutcome,
    is_casual,
    parse_outcome,
    why_status_is_unrated,
)
from gradewire.ingest.formats.players import fold, tidy
from gradewire.ingest.formats.rounds import RoundOrder
from gradewire.ingest.formats.tags import STARTS_A_TAG, split_tags
from gradewire.ingest.formats.values import Memo, T, parse_rating

_ENDING = re.compile(
    r"(?:^|[\s})])(1-0|0-1|1/2-1/2|½-½|0-0|1/2-0|0-1/2|½-0|0-½|\*|[+-][-/:][+-])\s*(?:\{[^}]*\})?$"
)
_MARKS = re.compile("[{};]")
_LICHESS = re.compile(r"https?://lichess\.org/(?!training|analysis)([A-Za-z0-9]{8})(?:/white|/black)?")
_CHESS_COM = re.compile(r"https?://(?:www\.)?chess\.com/(?:game/(live|daily)|(live|daily)/game)/(\d+)")
_TAG_NAME = re.compile(r"\[\s*(\w*)")
_NOT_MOVES = re.compile(r"\{[^}]*\}|\d+\.+|[\s!?]|1-0|0-1|1/2-1/2|\*")
_is_past_the_opening = re.compile(r"\b(?:[1-9]\d|\d{3})\.").search
_USED_TAGS = (
    *("event", "site", "link", "date", "utcdate", "utctime", "eventdate", "endtime", "round", "result"),
    *("termination", "white", "black", "whitefideid", "blackfideid", "whiteelo", "blackelo"),
)
_REMEMBERED_GAMES = 200_000


@dataclass(slots=True)
class _PgnGame:
    line: int
    tags: dict[str, str] = field(default_factory=dict)
    last_moves: str = ""
    # Kept only if the game has an EndTime tag, to derive its id from.
    moves: list[str] = field(default_factory=list)
    broken_line: int = 0  # The line of an unterminated tag that the game needs.
    unneeded_broken_line: int = 0
    is_last: bool = False

    @property
    def ending(self) -> str:
        match = _ENDING.search(self.last_moves[-200:])
        is_castling = match and match[1] == "0-0" and self.tags.get("result", "0-0") != "0-0"
        return match[1] if match and not is_castling else ""


def read(file: OpenFile) -> Iterator[FileItem]:
    reader = _GameReader(file)
    before: _PgnGame | None = None
    for game in _games(file.content.lines()):
        # Some files have no moves or no endings at all, so the game before shows what to expect.
        lacks_ending = game.is_last and not game.ending and bool(before.ending if before else game.last_moves)
        try:
            if game.broken_line:
                raise ValueError(f"the tag on line {game.broken_line} does not end")
            if lacks_ending and not game.last_moves:
                raise ValueError("its last game has no moves and no ending")
            yield from reader.items(game)
            if lacks_ending and before:
                raise ValueError("its last game's moves do not end")
        except ValueError as error:
            cut_short = game.is_last and not game.ending and bool(lacks_ending or file.content.unended_line)
            yield file.fault(game.line, error, cut_short=cut_short)
        before = game


def _games(lines: Iterator[str]) -> Iterator[_PgnGame]:
    """Split lines into games. A new game starts at a tag that follows moves, or that repeats a tag."""
    game: _PgnGame | None = None
    in_comment = False
    for line, text in enumerate(lines, 1):
        if not (text := text.strip()) or text[0] in "%;":
            continue
        if text[0] == "[" and (not in_comment or text.startswith('[Event "')):
            in_comment = False
            tags, text = split_tags(text)
            broken = bool(text and STARTS_A_TAG(text))
            for name, value in [*tags, ("", "")] if broken else tags:
                if game is None or game.last_moves or (name and name in game.tags):
                    if game:
                        yield game
                    game = _PgnGame(line)
                if not name and _may_be_needed(text):
                    game.broken_line = line
                elif not name:
                    game.unneeded_broken_line = line
                elif len(game.tags) < limits.PGN_TAGS:
                    game.tags[name] = value
            if broken or not text or text[0] == ";":
                continue
        if ";" in text:
            text = _without_remark(text, in_comment)
        if "{" in text or "}" in text:
            in_comment = text.rfind("{") > text.rfind("}")
        if game and text and not (game.last_moves and text[0] not in "123456789" and game.ending):
            game.last_moves = text
            if "endtime" in game.tags and len(game.moves) < limits.PGN_MOVE_LINES:
                game.moves.append(text[:10_000])
    if game:
        game.is_last = True
        yield game


def _may_be_needed(broken_tag: str) -> bool:
    """Whether an unterminated tag could be one that we read, or could be hiding one."""
    name = _TAG_NAME.match(broken_tag)[1].lower()  # type: ignore[index]
    return name in _USED_TAGS or '"' not in broken_tag or "[" in broken_tag[1:]


def _without_remark(text: str, in_comment: bool) -> str:
    """Remove a rest-of-line comment, which starts at a semicolon outside braces."""
    for mark in _MARKS.finditer(text):
        if mark[0] != ";":
            in_comment = mark[0] == "{"
        elif not in_comment:
            return text[: mark.start()].rstrip()
    return text


class _GameReader:
    """Turns each game's tags into an event."""

    def __init__(self, file: OpenFile) -> None:
        self._file = file
        self._games = GameBuilder(file)
        self._dates = Memo(lambda text: parse_date(text, file.options.day_first))
        self._sequences = Memo(RoundOrder().sequence)
        self._lines_by_game: dict[int, int] = {}

    def items(self, game: _PgnGame) -> Iterator[FileItem]:
        tags, line, file, games = game.tags, game.line, self._file, self._games
        for colour in ("white", "black"):
            if colour not in tags:
                raise ValueError(f"the game has no {colour.title()} tag")
        score, why_unrated, _ = _outcome(game)
        site_id = _site_id(tags)
        event_start = _leniently(self._dates.__getitem__, tags.get("eventdate", ""))
        when = _when(tags, self._dates, online=site_id is not None) or event_start or file.options.date
        a, b = (games.side(line, tags[side], tags.get(f"{side}fideid", "")) for side in ("white", "black"))
        if a.absent or b.absent:
            yield unpaired(line, a, b)
            return
        event, round_ = tidy(tags.get("event", "")).strip("?"), tags.get("round", "").strip("?-")
        source = games.begin(when, event, a, b)
        place = fold(f"{event}\n{tags.get('site', '')}")
        key = "\n".join([games.scope, when or source, place, round_, a.key, b.key])
        id_ = site_id or games.make_id(when[:10] if when else "", key)
        # The end time and the moves give an id that is unique across downloads.
        if not site_id and tags.get("endtime"):
            moves = _NOT_MOVES.sub("", " ".join(game.moves))
            id_ = key = digest(key, tags["endtime"], moves)
            file.has_exact_ids = True
        if not site_id and (first_line := self._first_line(game, key)) != line:
            text = f"{a.name} v {b.name} is the game on line {first_line} again"
            yield RepeatedGame(line, text)
            return
        result = file.event(
            line,
            "game",
            id=id_,
            source=source,
            played_at=when,
            sequence=self._sequences[round_] or None,
            player_a=a.player,
            player_b=b.player,
            score=score,
            event=event[:200] or None,
            event_start=event_start,
            rating_a=_leniently(parse_rating, tags.get("whiteelo", "")),
            rating_b=_leniently(parse_rating, tags.get("blackelo", "")),
        )
        yield from games.introduce()
        yield from unrated(result, why_unrated, a, b) if why_unrated else [result]
        if when is None:
            yield from games.undated(line)
        if game.unneeded_broken_line:
            yield FileWarning(game.unneeded_broken_line, "the tag does not end: the game is read without it")
        if not why_unrated and game.ending not in ("", "*") and parse_outcome(game.ending).score != score:
            text = f"the Result is {tags['result']} but the moves end in {game.ending}: using the Result"
            yield FileWarning(line, text)

    def _first_line(self, game: _PgnGame, key: str) -> int:
        """Return the line on which this game first appears in the file.

        A short game with no EndTime is never treated as a repeat, since the same few moves may be played
        twice.
        """
        if not game.tags.get("endtime") and not _is_past_the_opening(game.last_moves):
            return game.line
        if len(self._lines_by_game) == _REMEMBERED_GAMES:
            self._lines_by_game.clear()
        ending = game.ending if game.tags.get("endtime") else game.last_moves
        return self._lines_by_game.setdefault(hash((key, ending)), game.line)


def _outcome(game: _PgnGame) -> GameOutcome:
    tags = game.tags
    if "result" not in tags and not game.ending:
        raise ValueError("the game has no Result tag")
    outcome = parse_outcome(tags.get("result") or game.ending)
    if outcome is UNFINISHED:
        return outcome
    if why := why_status_is_unrated(tags.get("termination", "")):
        return GameOutcome(outcome.score, why)
    event = tags.get("event", "")
    if is_casual(event) or (event.lower().startswith("casual ") and _site_id(tags)):
        return GameOutcome(outcome.score, "casual")
    return outcome


def _site_id(tags: dict[str, str]) -> str | None:
    if match := _LICHESS.fullmatch(tags.get("site", "")):
        return f"lichess-{match[1]}"
    if match := _CHESS_COM.match(tags.get("link", "")):
        return f"chess.com-{match[1] or match[2]}-{match[3]}"
    return None


def _when(tags: dict[str, str], dates: Memo[str | None], online: bool) -> str | None:
    """Return when the game was played.

    A broadcast's UTCDate is the day that its page was created. So for a game that was not played online, Date
    takes priority.
    """
    local, utc = dates[tags.get("date", "")], dates[tags.get("utcdate", "")]
    if utc and (online or local in (None, utc)):
        return with_time(utc, tags.get("utctime", ""))
    return local


def _leniently(parse: Callable[[str], T], text: str) -> T | None:
    """Parse an optional tag. Returns None if its value is invalid."""
    try:
        return parse(text)
    except ValueError:
        return None
