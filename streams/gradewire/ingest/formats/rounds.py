"""The order of rounds that have names: qualifiers, numbered rounds, and then the knockout stages."""

import re
from collections.abc import Iterable

from gradewire.ingest.formats.players import without_accents

_QUALIFYING = -100
_FINAL = 10_000  # A knockout round's sequence is this, minus the number of players left.
_LOSERS_FINAL = 20_000
_LAST = 30_000

_SHORT_ROUND = re.compile(r"r ?(\d{1,4})")
_PLAYERS_LEFT = re.compile(r"(?:round of|last|top|ro|l) ?(\d{1,4})\b")
_MATCHES_LEFT = re.compile(r"\b1/(\d{1,3})\b")
_QUALIFIER = re.compile(r"q ?\d|qual|prelim|vorrunde")
_STAGES = (  # The first match decides, since "semi-final" contains "final".
    (re.compile(r"\bgrand final|\bgf\b|play.?off$|tie.?break|armageddon"), _LAST),
    (re.compile(r"achtel|huitieme|octavos|eighth.?final"), _FINAL - 16),
    (re.compile(r"\bqf|quart|viertel|cuartos|kwart"), _FINAL - 8),
    (re.compile(r"\bsf|semi|halbf|demi|halve"), _FINAL - 4),
    (re.compile(r"^br$|bronze|(?:third|3rd).place"), _FINAL - 3),
    (re.compile(r"^f$|\bfinal"), _FINAL - 2),
)


def parse_round(text: str) -> int:
    """Return the first number in "3", "3.1" or "Round 3", or 0 if there is none."""
    match = re.search("[0-9]{1,9}", text)
    return int(match[0]) if match else 0


def count_knockout_stages(names: Iterable[str]) -> int:
    """Count the different knockout stages, such as a semi-final and a final, among these rounds."""
    sequences = map(RoundOrder().sequence, filter(lambda name: any(map(str.isalpha, name)), set(names)))
    return len({sequence for sequence in sequences if sequence > _FINAL // 2})


class RoundOrder:
    """Gives each round of one file its `sequence`."""

    def __init__(self, sample: Iterable[str] = ()) -> None:
        """`sample` has the rounds of the file's first rows."""
        names = map(_SHORT_ROUND.fullmatch, map(_plain, sample))
        self._short_rounds = {int(match[1]) for match in names if match}

    def sequence(self, text: str) -> int:
        name = _plain(text)
        if match := _SHORT_ROUND.fullmatch(name):
            self._short_rounds.add(number := int(match[1]))
            return _FINAL - number if self._counts_players_left(number) else number
        if match := _PLAYERS_LEFT.match(name):
            return _FINAL - int(match[1])
        if (match := _MATCHES_LEFT.search(name)) and int(match[1]).bit_count() == 1:
            return _FINAL - 2 * int(match[1])
        for pattern, sequence in _STAGES:
            if pattern.search(name):
                is_losers_bracket = sequence < _LAST and re.search(r"\b(?:losers?|lower)\b", name)
                return sequence - _FINAL + _LOSERS_FINAL if is_losers_bracket else sequence
        return parse_round(name) + (_QUALIFYING if _QUALIFIER.match(name) else 0)

    def _counts_players_left(self, number: int) -> bool:
        """Whether a name such as R16 means the round of 16. It does not if the file also has R15 or R17."""
        if number.bit_count() != 1 or {number - 1, number + 1} & self._short_rounds:
            return False
        return number >= 16 or (2 * number in self._short_rounds and self._counts_players_left(2 * number))


def _plain(text: str) -> str:
    return without_accents(text[:100].strip().lower())
