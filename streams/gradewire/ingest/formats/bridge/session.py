"""Turns a parsed bridge session into events. All the readers of sessions use it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gradewire.ingest.formats.file import OpenFile
from gradewire.ingest.formats.items import FileItem, FileWarning, NotGraded
from gradewire.ingest.formats.players import fold, number_of, player_named, tidy
from gradewire.ingest.formats.summary import ReadingSummary, SessionHeading

USUAL_BOARDS = 24
_PARTNERS = re.compile(r"[&/;]|\s(?:and|-|–)\s", re.IGNORECASE)
_GUEST_NUMBER = "88888888"
_NOBODY = {
    "guest",
    "visitor",
    "unknown",
    "phantom",
    "sit out",
    "sitout",
    "missing",
    "bye",
    "nn",
    "n.n.",
    "gjest",
}


@dataclass
class PairMember:
    name: str = ""
    number: str = ""
    club: str = ""
    guest: bool = False
    exempt: bool = False
    code: str | None = None
    """A member id that contains letters. Only sheets set it: scoring programs put free text in `number`."""


@dataclass(eq=False)
class ParsedPair:
    label: str
    seats: list[PairMember]
    line: int
    score: float | None = None
    boards: int | None = None
    field: str | None = None
    round: int | None = None


@dataclass
class ParsedSession:
    id: str
    line: int
    date: str | None
    title: str
    scoring: str
    pairs: list[ParsedPair] = field(default_factory=list)
    sequence: int = 0
    unrated: tuple[str, str] | None = None
    """Why the session is not graded: a short label, and the full reason."""
    pool: str | None = None
    club: str | None = None
    terms: dict[str, Any] = field(default_factory=dict)
    """The event's `weight` and `attributes`."""


def direction_of(text: str) -> str | None:
    letters = "".join(filter(str.isalpha, fold(text)))
    if letters in ("ns", "northsouth", "nz"):
        return "NS"
    return "EW" if letters in ("ew", "eastwest", "ow", "eo", "øv", "öv") else None


def split_partners(text: str) -> list[str]:
    """Split "Ann Lee & Bob Ray" into names. A hyphen with no spaces is a separator only as a last resort."""
    names = _PARTNERS.split(text)
    if len(names) == 1 and text.count("-") == 1:
        names = text.split("-")
    return [name.strip() for name in names]


def field_named(*parts: str | None) -> str | None:
    return " ".join(part for part in parts if part) or None


def session_items(file: OpenFile, session: ParsedSession) -> Iterator[FileItem]:
    """Yield the session's player events, its summary, its own event, and any warnings."""
    file.kind, file.source = "sessions", file.source or session.id
    seated = [(pair, [_player_in(seat, file) for seat in pair.seats]) for pair in session.pairs]
    seats = [
        (seat, player) for pair, players in seated for seat, player in zip(pair.seats, players, strict=True)
    ]
    for player, seat in {player: seat for seat, player in seats if player}.items():
        name, club = _name_of(seat), tidy(seat.club) or None
        if (name and fold(name) != fold(player)) or club:
            yield file.event(session.line, "player", pool=session.pool, player=player, name=name, club=club)
    exempt = sorted({player for seat, player in seats if player and seat.exempt})
    too_many_exempt = not any(set(exempt) <= set(players) for _, players in seated)
    title, club = tidy(session.title)[:200] or None, tidy(session.club or "")[:200] or None
    yield ReadingSummary(sessions=[SessionHeading(title, club, session.date, len(session.pairs))])
    yield file.event(
        session.line,
        "session",
        pool=session.pool,
        id=session.id,
        source=file.source,
        played_at=session.date,
        sequence=session.sequence or None,
        event=title,
        scoring=session.scoring,
        pairs=[_pair_fields(pair, players) for pair, players in seated],
        exempt=None if too_many_exempt else exempt or None,
        rated=False if session.unrated else None,
        reason=session.unrated and session.unrated[1],
        **session.terms,
    )
    if session.unrated:
        yield NotGraded(session.line, *session.unrated, session.id)
    if exempt and too_many_exempt:
        yield FileWarning(
            session.line, f"only one player or pair may be exempt, so none is: {', '.join(exempt)}"
        )
    if session.date is None:
        yield FileWarning(
            session.line,
            "a session with no date counts as played when it is sent, unless it is given one",
            needs="date",
        )
    yield from _guests(seated)


def assume_boards(session: ParsedSession) -> Iterator[FileWarning]:
    """Give each pair that has a score but no count of boards the highest count in the session.

    If no pair has a count, assume `USUAL_BOARDS` and yield a warning.
    """
    lacking = [pair for pair in session.pairs if pair.boards is None]
    usual = max((pair.boards or 0 for pair in session.pairs), default=0)
    for pair in lacking:
        pair.boards = 0 if pair.score is None else usual or USUAL_BOARDS
    if not usual and any(pair.boards for pair in lacking):
        yield FileWarning(
            session.line, f"the file does not say how many boards were played: taking {USUAL_BOARDS}"
        )


def _name_of(seat: PairMember) -> str | None:
    key = fold(seat.name)
    nobody = not any(map(str.isalnum, key)) or key.rstrip("0123456789 ").strip("()") in _NOBODY
    return None if nobody else tidy(seat.name)


def _player_in(seat: PairMember, file: OpenFile) -> str | None:
    number, name = number_of(seat.number), _name_of(seat)
    if seat.guest or number == _GUEST_NUMBER:
        return None
    return number or seat.code or (player_named(name, file.spellings) if name else None)


def _pair_fields(pair: ParsedPair, players: list[str | None]) -> dict[str, Any]:
    score = None if pair.score is None else round(pair.score, 4)
    fields = {
        "players": players,
        "score": score,
        "boards": pair.boards,
        "field": pair.field,
        "round": pair.round,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _guests(seated: list[tuple[ParsedPair, list[str | None]]]) -> Iterator[NotGraded]:
    reported: set[int] = set()
    for pair, players in seated:
        for seat, player in zip(pair.seats, players, strict=True):
            if (
                player is None and id(seat) not in reported
            ):  # A Swiss pair keeps its seats from round to round.
                reported.add(id(seat))
                yield NotGraded(
                    pair.line, "guest", f"{_name_of(seat) or 'a player'} of pair {pair.label} is a guest"
                )
