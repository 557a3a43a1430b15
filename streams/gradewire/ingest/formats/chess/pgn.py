"""PGN, one game at a time. The moves are passed over."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.dates import parse_date, with_time
from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.games import GameBuilder, unpaired, unrated
from gradewire.ingest.formats.items import FileItem, FileWarning
from gradewire.ingest.formats.players import fold, tidy
from gradewire.ingest.formats.tags import STARTS_A_TAG, split_tags
from gradewire.ingest.formats.values import (
    UNFINISHED,
    GameOutcome,
    Memo,
    T,
    parse_outcome,
    parse_rating,
    parse_round,
)

_ENDING = re.compile(r"(?:^|[\s})])(1-0|0-1|1/2-1/2|½-½|0-0|\*|[+-][-/:][+-])\s*(?:\{[^}]*\})?$")
_MARKS = re.compile("[{};]")
_LICHESS = re.compile(r"https?://lichess\.org/(?!training|analysis)([A-Za-z0-9]{8})(?:/white|/black)?")
_CHESS_COM = re.compile(r"https?://(?:www\.)?chess\.com/(?:game/(live|daily)|(live|daily)/game)/(\d+)")
_UNPLAYED = re.compile(r"(?<!time )forfeit(?!s on time)|unplayed|default|walkover|no.show", re.IGNORECASE)


@dataclass(slots=True)
class _PgnGame:
    line: int
    tags: dict[str, str] = field(default_factory=dict)
    last_moves: str = ""
    broken_line: int = 0
    is_last: bool = False

    @property
    def ending(self) -> str:
        match = _ENDING.search(self.last_moves[-200:])
        is_castling = match and match[1] == "0-0" and self.tags.get("result", "0-0") != "0-0"
        return match[1] if match and not is_castling else ""


def read(file: OpenFile) -> Iterator[FileItem]:
    games = GameBuilder(file)
    dates = Memo(lambda text: parse_date(text, file.options.day_first))
    before: _PgnGame | None = None
    for game in _games(file.content.lines()):
        # Some files have no moves or no endings at all, so the game before shows what to expect.
        lacks_ending = game.is_last and not game.ending and bool(before.ending if before else game.last_moves)
        try:
            if game.broken_line:
                raise ValueError(f"the tag on line {game.broken_line} does not end")
            if lacks_ending and not game.last_moves:
                raise ValueError("its last game has no moves and no ending")
            yield from _items(games, game, dates)
            if lacks_ending and before:
                raise ValueError("its last game's moves do not end")
        except ValueError as error:
            cut_short = game.is_last and not game.ending and bool(lacks_ending or file.content.unended_line)
            yield file.fault(game.line, str(error), cut_short=cut_short)
        before = game


def _games(lines: Iterator[str]) -> Iterator[_PgnGame]:
    """A game ends at a tag that follows moves, or that it has already."""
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
                if not name:
                    game.broken_line = line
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
    if game:
        game.is_last = True
        yield game


def _without_remark(text: str, in_comment: bool) -> str:
    """A semicolon outside braces starts a remark that runs to the end of its line."""
    for mark in _MARKS.finditer(text):
        if mark[0] != ";":
            in_comment = mark[0] == "{"
        elif not in_comment:
            return text[: mark.start()].rstrip()
    return text


def _items(games: GameBuilder, game: _PgnGame, dates: Memo[str | None]) -> Iterator[FileItem]:
    tags, line, file = game.tags, game.line, games.file
    for colour in ("white", "black"):
        if colour not in tags:
            raise ValueError(f"the game has no {colour.title()} tag")
    score, why_unrated, _ = _outcome(game)
    site_id = _site_id(tags)
    event_start = _leniently(dates.__getitem__, tags.get("eventdate", ""))
    when = _when(tags, dates, online=site_id is not None) or event_start or file.options.date
    a, b = (games.side(line, tags[colour], tags.get(f"{colour}fideid", "")) for colour in ("white", "black"))
    if a.absent or b.absent:
        yield unpaired(line, a, b)
        return
    event, round_ = tidy(tags.get("event", "")).strip("?"), tags.get("round", "").strip("?-")
    source = games.begin(when, event, a, b)
    key = "\n".join(
        [games.scope, when or source, fold(f"{event}\n{tags.get('site', '')}"), round_, a.key, b.key]
    )
    result = file.event(
        line,
        "game",
        id=site_id or games.make_id(when[:10] if when else "", key),
        source=source,
        played_at=when,
        sequence=parse_round(round_) or None,
        player_a=a.player,
        player_b=b.player,
        score=score,
        event=event[:200] or None,
        event_start=event_start,
        rating_a=_leniently(parse_rating, tags.get("whiteelo", "")),
        rating_b=_leniently(parse_rating, tags.get("blackelo", "")),
    )
    yield from games.introduce()
    yield from unrated(line, result.fields, why_unrated, a, b) if why_unrated else [result]
    if when is None:
        yield from games.undated(line)
    if not why_unrated and game.ending not in ("", "*") and parse_outcome(game.ending).score != score:
        yield FileWarning(
            line, f"the Result is {tags['result']} but the moves end in {game.ending}: using the Result"
        )


def _outcome(game: _PgnGame) -> GameOutcome:
    tags = game.tags
    if "result" not in tags and not game.ending:
        raise ValueError("the game has no Result tag")
    outcome = parse_outcome(tags.get("result") or game.ending)
    termination = tags.get("termination", "")
    if outcome is UNFINISHED or not termination:
        return outcome
    if _UNPLAYED.search(termination) and " won " not in termination:
        return GameOutcome(outcome.score, "forfeit")
    if tags.get("event", "").lower().startswith("casual ") and _site_id(tags):
        return GameOutcome(outcome.score, "casual")
    return outcome


def _site_id(tags: dict[str, str]) -> str | None:
    if match := _LICHESS.fullmatch(tags.get("site", "")):
        return f"lichess-{match[1]}"
    if match := _CHESS_COM.match(tags.get("link", "")):
        return f"chess.com-{match[1] or match[2]}-{match[3]}"
    return None


def _when(tags: dict[str, str], dates: Memo[str | None], online: bool) -> str | None:
    """A broadcast's UTCDate is when its page was made, so off the board's own site Date comes first."""
    local, utc = dates[tags.get("date", "")], dates[tags.get("utcdate", "")]
    if utc and (online or local in (None, utc)):
        return with_time(utc, tags.get("utctime", ""))
    return local


def _leniently(parse: Callable[[str], T], text: str) -> T | None:
    """For a tag that a game can do without."""
    try:
        return parse(text)
    except ValueError:
        return None
