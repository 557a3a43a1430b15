"""Parses a game's result, and decides whether the game counts. All formats share these rules."""

import re
from typing import NamedTuple

from gradewire.ingest.formats.values import DASHES, is_blank, parse_number


class GameOutcome(NamedTuple):
    score: float
    """The first player's score."""
    unrated: str | None = None
    """Why the game does not count."""
    margin: float | None = None


UNFINISHED = GameOutcome(0, "unfinished")
PENALTY = "penalty"
"""The reason given for not rating a game whose scores do not add up to 1, as in ½-0."""

_OUTCOMES = {
    spelling: outcome
    for outcome, spellings in {
        # Excel takes 1-0 for a month and 1:0 for a time of day.
        GameOutcome(1): "w win won beat beats bt defeated a h home white whitewins homewin 1 "
        "jan-00 01-00-00 1-00-00",
        GameOutcome(0): "l loss lost lose lostto b away black blackwins awaywin 0 00-01-00 0-01-00",
        GameOutcome(0.5): "d draw drawn drew tie tied t x = =-= remis 0.5",
        GameOutcome(1, "forfeit"): "+ +- +-- +/- 1f 1-0f 1f-0f 1-0ff 1-f 1-0(f) 1-0def 1-0forfeit w/o wo",
        GameOutcome(0, "forfeit"): "-+ --+ -/+ 0f 0-1f 0f-1f 0-1ff f-1 0-1(f) 0-1def 0-1forfeit forfeit",
        GameOutcome(0, "double forfeit"): "0-0 --- -/- 0f-0f 0-0f 0-0ff f-f",
        UNFINISHED: "* adjourned postponed cancelled abandoned unfinished",
    }.items()
    for spelling in spellings.split()
}
_FORFEIT = re.compile(
    r"(?<!time )forfeit(?!s on time)|unplayed|default|walk.?over|no.?show|disqualif|kampflos|forfait"
    r"|\b(?:w[/.]?o|ff|dq|dsq)\b|\bdef\.?$",
    re.IGNORECASE,
)
_NOT_PLAYED_YET = ("cancelled", "canceled", "postponed", "scheduled", "not played", "pending", "adjourned")
_LICHESS_CASUAL = re.compile(
    r"casual (?:ultrabullet|bullet|blitz|rapid|classical|correspondence|chess960|crazyhouse|atomic|antichess"
    r"|horde|three-check|king of the hill|racing kings|from position) (?:game|tournament|swiss)"
).match
_SCORE_PAIR = re.compile(r"(\d{1,6}) ?[-:/] ?(\d{1,6})", re.ASCII)
_SHOOT_OUT = re.compile(rf"{_SCORE_PAIR.pattern} ?(?:on )?p(?:ens?|so|enalties)?\b", re.ASCII)
_POINTS = "-?(?:[0-9]|1[0-5])"  # A higher number may be a set of tennis: 16 for 1-6.
_LOSERS_POINTS = re.compile(rf"{_POINTS}(, ?| ){_POINTS}(?:\1{_POINTS}){{1,5}}")
_AS_A_DATE = re.compile(r"\d\d?-[a-z]{3}|[a-z]{3}-\d\d?|\d\d?[/.]\d\d?[/.]\d{4}|\d{4}-\d\d-\d\d(?:t.*)?")
_MOST_GAMES_TO_WIN = 4
_VERDICT_AND_SCORE = re.compile(r"(w|won|win|l|lost|loss)[ ,(]+\d+[-:]\d[-:\d ,()]*")
_ASIDES = re.compile(r"\([^()]*\)|\b(?:a\.?e\.?t|ot|so|n\.?v)\b\.?")
_RETIRED = re.compile(r"\b(?:ret|retd|rtd|retired)\b")


def parse_outcome(text: str) -> GameOutcome:
    """Parse a result given as a word, the first player's score, both players' scores, or sets."""
    if is_blank(text):
        return UNFINISHED
    lower = text[:200].lower().translate(DASHES)
    plain = "".join(lower.replace(":", "-").split()).lstrip("'")
    plain = plain.replace("1/2", "½").replace("1\N{FRACTION SLASH}2", "½")
    if plain in _OUTCOMES:
        return _OUTCOMES[plain]
    if is_forfeit(lower):
        return GameOutcome(0 if plain.startswith("0") else 1, "forfeit")
    if verdict := _VERDICT_AND_SCORE.fullmatch(lower.strip()):  # The score may be written winner first.
        return _OUTCOMES[verdict[1]]
    if _RETIRED.search(lower):
        raise ValueError(f"{text.strip()[:60]!r} does not say who retired: add a column headed winner")
    if _AS_A_DATE.fullmatch(plain):
        raise ValueError(
            f"{text.strip()[:60]!r} is a date, which a spreadsheet makes of a score such as 3-1: "
            "format the column as text, and type it again"
        )
    if _LOSERS_POINTS.fullmatch(lower.strip()):
        return _from_losers_points(lower)
    try:
        scores = [parse_number(part, decimal_marks="") for part in re.split("(?<!e)-", plain)]
    except ValueError:
        scores = []
    match scores:
        case [float(score)] if score in (0, 0.5, 1):
            return GameOutcome(score)
        case [float(one), float(other)]:
            return GameOutcome(one) if one + other == 1 and one in (0, 0.5, 1) else compare(one, other)
    if outcome := _from_sets(lower):
        return outcome
    raise ValueError(f"{text.strip()[:60]!r} is not a result: write 1, 0.5, 0, 1-0, ½-½ or 0-1")


def compare(one: float, other: float) -> GameOutcome:
    if {one, other} in ({0, 0.5}, {0.5, 1}):
        return GameOutcome(float(one > other), PENALTY)
    return GameOutcome(1 if one > other else 0 if one < other else 0.5, None, abs(one - other))


def is_forfeit(text: str) -> bool:
    """Whether a remark says that the game was forfeited without play. A loss on time is not a forfeit."""
    return bool(_FORFEIT.search(text)) and " won " not in text


def why_status_is_unrated(status: str) -> str | None:
    """Return why a game with this status does not count, or None if it counts.

    The status is a PGN's Termination tag, or a sheet's cell that says how the game ended or what kind it was.
    """
    plain = status.strip().lower()
    if is_forfeit(plain):
        return "forfeit"
    return "unfinished" if plain in _NOT_PLAYED_YET else "casual" if plain in ("casual", "unrated") else None


def is_casual(event: str) -> bool:
    """Whether the event has Lichess's name for a casual game. A plain "Casual game" does not match."""
    return bool(_LICHESS_CASUAL(event.lower()))


def _from_losers_points(text: str) -> GameOutcome:
    """Parse table tennis shorthand, where "9, -7, 5" means 11-9, 7-11, 11-5."""
    was_won = [not sign for sign in re.findall(r"(-?)\d+", text)]
    won, lost = was_won.count(True), was_won.count(False)
    may_be_two_sets = (won, lost) == (4, 0)  # As in "4 6 3 6".
    if won == lost or was_won[-1] != (won > lost) or max(won, lost) > _MOST_GAMES_TO_WIN or may_be_two_sets:
        raise ValueError(f"{text.strip()[:60]!r} does not show who won: add a column headed winner")
    return compare(won, lost)


def _from_sets(text: str) -> GameOutcome | None:
    """Parse "6-4 3-6 7-6(5)", "2-1 (1-0)" or "1-1 (4-3 pens)".

    Text in round brackets is ignored, unless it is a shoot-out.
    """
    if shoot_out := _SHOOT_OUT.search(text):
        return GameOutcome(compare(int(shoot_out[1]), int(shoot_out[2])).score)
    bare = _ASIDES.sub(" ", text)
    sets = [(int(one), int(other)) for one, other in _SCORE_PAIR.findall(bare)]
    if not sets or _SCORE_PAIR.sub("", bare).strip(" ,;/|[]"):
        return None
    if len(sets) == 1:
        return compare(*sets[0])
    won, lost = sum(one > other for one, other in sets), sum(one < other for one, other in sets)
    if won == lost:
        raise ValueError(f"{text.strip()[:60]!r} is level in sets: add a column headed winner, or write draw")
    return compare(won, lost)
