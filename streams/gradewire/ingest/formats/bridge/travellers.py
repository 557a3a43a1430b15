"""Travellers: each board's results, turned into percentages or IMPs and checked against the totals."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import fmean, median

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.bridge.session import ParsedPair
from gradewire.ingest.formats.items import FileWarning, UnreadableError
from gradewire.ingest.formats.values import parse_number

# Law 78B: the least difference in points that is worth 1, 2, 3 ... 24 IMPs.
_IMP_SCALE = (
    *(20, 50, 90, 130, 170, 220, 270, 320, 370, 430, 500, 600),
    *(750, 900, 1100, 1300, 1500, 1750, 2000, 2250, 2500, 3000, 3500, 4000),
)
_IMPS_FOR_TEN_PERCENT = 3  # Law 12C2: average plus is 60%, or 3 IMPs.
_ADJUSTED = re.compile(r"A(\d\d)(\d\d)|(\d\d)%?/(\d\d)%?")
_PERCENT_TOLERANCE = 1.5  # Programs factor boards with fewer results in different ways.
_IMP_TOLERANCE = 0.5
_LEAST_TOP = 0.01
_SUMMED_RATIO = 1.5


@dataclass
class TravellerLine:
    """One table's result on one board."""

    board: str
    ns: tuple[ParsedPair, ...]
    ew: tuple[ParsedPair, ...]
    score: str = ""
    """North-South's table score, as written."""
    points: tuple[float, float] | None = None
    """Each side's matchpoints or IMPs."""
    round: int = 0


def _award(lines: list[TravellerLine], scoring: str) -> list[TravellerLine]:
    """Return the lines that have a result, with points as percentages, or as IMPs per comparison."""
    boards: dict[str, list[TravellerLine]] = defaultdict(list)
    for line in lines:
        boards[line.board].append(line)
    if any(len(board) > limits.TABLES for board in boards.values()):
        raise UnreadableError(f"a board has over the limit of {limits.TABLES:,} results")
    if scoring == "matchpoints":
        return [line for board in boards.values() for line in _as_percentages(board)]
    return _as_imps(list(boards.values()), scoring)


def points_by_pair(lines: Iterable[TravellerLine]) -> dict[ParsedPair, list[float]]:
    points: dict[ParsedPair, list[float]] = defaultdict(list)
    for line in lines:
        for side, value in zip((line.ns, line.ew), line.points or (), strict=False):
            for pair in side:
                points[pair].append(value)
    return dict(points)


def total(points: list[float], scoring: str) -> float:
    return fmean(points) if scoring == "matchpoints" else sum(points)


class Travellers:
    """A session's traveller lines, and the points that each pair scored on each board."""

    def __init__(self, lines: list[TravellerLine], scoring: str) -> None:
        self._scoring, self._as_written = scoring, points_by_pair(lines)
        self.lines = _award(lines, scoring)
        self.points = points_by_pair(self.lines)
        self._most_boards = max(map(len, self.points.values()), default=0)

    def reconcile(self, pair: ParsedPair) -> Iterator[FileWarning]:
        """Set a pair's boards and score from its stated total and its travellers. Warn if the two disagree.

        For matchpoints the stated percentage is used. For IMPs the travellers are used, because a stated
        total may have been scaled up for a sit-out.
        """
        stated, counted = pair.score, total(self.points[pair], self._scoring)
        pair.boards = boards = len(self.points[pair])
        if stated is None:
            pair.score = counted
        elif self._scoring == "matchpoints":
            if abs(stated - counted) > _PERCENT_TOLERANCE:
                yield _disagreement(pair, f"{stated:.2f}%", f"{counted:.2f}%", "the total")
        elif abs(stated - counted) > _IMP_TOLERANCE:
            pair.score = counted
            other_totals = (counted * self._most_boards / boards, sum(self._as_written.get(pair, [counted])))
            is_average = abs(stated - counted / boards) <= 0.01
            if not is_average and all(abs(stated - other) > _IMP_TOLERANCE for other in other_totals):
                yield _disagreement(pair, f"{stated:.2f} IMPs", f"{counted:.2f}", "the travellers")


def by_match(lines: list[TravellerLine], scoring: str) -> list[ParsedPair]:
    """Split a Swiss event into matches.

    Returns a result for each pair in each match, which is its own field.
    """
    matches: dict[tuple[int, ParsedPair, ParsedPair], list[TravellerLine]] = defaultdict(list)
    for line in lines:
        if line.ns and line.ew:
            one, other = sorted((line.ns[0], line.ew[0]), key=lambda pair: pair.label)
            matches[line.round, one, other].append(line)
    results: list[ParsedPair] = []
    seated: set[tuple[int, ParsedPair]] = set()
    for (round_, one, other), played in sorted(matches.items(), key=lambda match: match[0][0]):
        while {(round_, one), (round_, other)} & seated:  # A triangle: two short matches in one round.
            round_ += 1000
        seated |= {(round_, one), (round_, other)}
        field = f"round {round_}: {one.label} v {other.label}"[:200]
        for pair, points in points_by_pair(played).items():
            score = total(points, scoring)
            results.append(replace(pair, score=score, boards=len(points), field=field, round=round_))
    return results


def _disagreement(pair: ParsedPair, stated: str, counted: str, used: str) -> FileWarning:
    names = " and ".join(seat.name.strip() or "?" for seat in pair.seats)
    return FileWarning(
        pair.line,
        f"pair {pair.label} ({names}) has a total of {stated}, but {counted} on the travellers: using {used}",
    )


def _as_percentages(board: list[TravellerLine]) -> list[TravellerLine]:
    given = [line.points for line in board if line.points]
    top = median(sum(points) for points in given) if given else 0
    if top >= _LEAST_TOP:
        return [
            replace(line, points=(100 * line.points[0] / top, 100 * line.points[1] / top))
            for line in board
            if line.points and any(line.points)
        ]
    scores = sorted(score for line in board if (score := _table_score(line)) is not None)
    awarded = []
    for line in board:
        if (score := _table_score(line)) is not None:
            halves = bisect_left(scores, score) + bisect_right(scores, score) - 1
            share = 50 * halves / (len(scores) - 1) if len(scores) > 1 else 50
            awarded.append(replace(line, points=(share, 100 - share)))
        elif adjusted := _adjusted(line):
            awarded.append(replace(line, points=adjusted))
    return awarded


def _as_imps(boards: list[list[TravellerLine]], scoring: str) -> list[TravellerLine]:
    computed = [_cross_imps(board) for board in boards]
    summed = scoring == "cross-imps" and _are_summed(boards, computed)
    awarded = []
    for board, imps in zip(boards, computed, strict=True):
        comparisons = max(len(board) - 1, 1) if summed else 1
        for line, own in zip(board, imps, strict=True):
            if line.points:
                awarded.append(
                    replace(line, points=(line.points[0] / comparisons, line.points[1] / comparisons))
                )
            elif own is not None:
                awarded.append(replace(line, points=(own, -own)))
            elif adjusted := _adjusted(line):
                ns, ew = ((share - 50) / 10 * _IMPS_FOR_TEN_PERCENT for share in adjusted)
                awarded.append(replace(line, points=(ns, ew)))
    return awarded


def _are_summed(boards: list[list[TravellerLine]], computed: list[list[float | None]]) -> bool:
    """Whether the file sums each board's cross-IMPs instead of averaging them.

    The table scores show which.
    """
    given = averaged = summed = 0.0
    for board, imps in zip(boards, computed, strict=True):
        for line, own in zip(board, imps, strict=True):
            if line.points and own is not None:
                given += abs(line.points[0])
                averaged += abs(own)
                summed += abs(own) * (len(board) - 1)
    return given > _SUMMED_RATIO * averaged and abs(given - summed) < 0.1 * summed


def _cross_imps(board: list[TravellerLine]) -> list[float | None]:
    scores = [_table_score(line) for line in board]
    counts = Counter(score for score in scores if score is not None)
    comparisons = max(counts.total() - 1, 1)
    imps = {own: sum(_imps(own - other) * count for other, count in counts.items()) for own in counts}
    return [None if score is None else imps[score] / comparisons for score in scores]


def _imps(difference: float) -> int:
    imps = bisect_right(_IMP_SCALE, abs(difference))
    return imps if difference > 0 else -imps


def _table_score(line: TravellerLine) -> float | None:
    if line.score.upper().startswith("PASS"):
        return 0
    try:
        return None if "%" in line.score else parse_number(line.score)
    except ValueError:
        return None


def _adjusted(line: TravellerLine) -> tuple[float, float] | None:
    match = _ADJUSTED.fullmatch(line.score.upper())
    return (float(match[1] or match[3]), float(match[2] or match[4])) if match else None
