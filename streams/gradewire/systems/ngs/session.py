"""Works out each subject's par and session value, from a session and the grades before it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, NamedTuple

from pydantic import Field

from gradewire import limits
from gradewire.events.results import Pair
from gradewire.events.times import DAY
from gradewire.rules import Packed, Session, Subject
from gradewire.systems.fields import Weight
from gradewire.systems.ngs.settings import NgsSettings
from gradewire.systems.ngs.window import WindowGrade
from gradewire.systems.rounding import bounded, to_precision

SEATS_AT_A_TABLE = 4

Value = Annotated[float, Field(ge=-1e18, le=1e18)]  # A starting grade on few boards has a large value.
Boards = Annotated[int, Field(ge=1, le=limits.PAIRS * limits.BOARDS * 2)]


class NgsEntry(Packed, frozen=True, omit_defaults=True):
    """One subject's session. Over several rounds, each figure is a mean weighted by boards."""

    day: Annotated[int, Field(ge=-(10**6), le=10**6)]
    boards: Boards
    value: Value
    score: Value
    par: Value
    field: Value
    partner: Value | None = None  # None for a partnership.
    level: Value | None = None  # The pair's mean grade. Only one of its players has it, for the forecast.
    established: bool = False
    weight: Weight | None = None


class _RoundFigures(NamedTuple):
    boards: int
    value: float
    score: float
    par: float
    field: float
    partner: float
    level: float


def partnership(pair: Pair) -> tuple[str, str] | None:
    first, second = pair.players[0], pair.players[-1]
    if first is None or second is None or first == second:
        return None
    return (first, second) if first < second else (second, first)


def par(settings: NgsSettings, grades: Sequence[float], field: float) -> float:
    """Par = 50 + (own + partner) / 2 − field strength. An individual's partner is the field's mean."""
    partner = grades[1] if len(grades) == 2 else field
    return settings.average + (grades[0] + partner) / 2 - field


def why_not_graded(session: Session, settings: NgsSettings) -> str | None:
    """Return why the whole session is not graded, or None if it is."""
    seats = [(player, pair.round) for pair in session.pairs if pair.boards for player in pair.players]
    if not seats:
        return "no pair has played a board"
    tables = max(Counter(round_ for _, round_ in seats).values()) / SEATS_AT_A_TABLE
    if tables < settings.min_tables:
        return f"the session has {tables:g} tables, and needs {settings.min_tables:g}"
    identified = sum(player is not None for player, _ in seats) / len(seats)
    if identified < settings.min_identified:
        return f"{identified:.0%} of the players are identified, and {settings.min_identified:.0%} must be"
    return None


class SessionGrader:
    """Grades one session."""

    def __init__(
        self, session: Session, before: Mapping[Subject, WindowGrade], settings: NgsSettings
    ) -> None:
        self._session = session
        self._before = before
        self._settings = settings
        self._rounds: defaultdict[Subject, list[_RoundFigures]] = defaultdict(list)
        self._forecasters: dict[Subject, bool] = {}

    def entries(self) -> dict[Subject, NgsEntry]:
        for pair, field in self._pairs_and_field_strengths():
            score = self._percentage(pair)
            self._grade_players(pair, score, field)
            self._grade_partnership(pair, score, field)
        return {subject: self._entry(subject, rounds) for subject, rounds in self._rounds.items()}

    def pars(self) -> list[tuple[float, float]]:
        """Return each pair's par and percentage, whether or not its players' grades move."""
        return [
            (par(self._settings, self._grades(pair), field), self._percentage(pair))
            for pair, field in self._pairs_and_field_strengths()
        ]

    def _pairs_and_field_strengths(self) -> Iterator[tuple[Pair, float]]:
        """Yield each pair with the mean grade of the other pairs in its field. A lone pair is skipped."""
        for pairs in self._session.fields:
            weights = [pair.boards if self._settings.weigh_field else 1 for pair in pairs]
            parts = [
                weight * sum(self._grades(pair)) / len(pair.players)
                for pair, weight in zip(pairs, weights, strict=True)
            ]
            total, all_weight = sum(parts), sum(weights)
            for pair, part, weight in zip(pairs, parts, weights, strict=True):
                yield pair, (total - part) / (all_weight - weight)

    def _grades(self, pair: Pair) -> list[float]:
        guest = float(self._settings.start)
        return [guest if player is None else self._before[player].grade for player in pair.players]

    def _percentage(self, pair: Pair) -> float:
        settings, scoring = self._settings, self._session.scoring
        if scoring == "matchpoints":
            return pair.score
        worth = settings.butler_percent if scoring == "butler" else settings.cross_imp_percent
        return settings.average + worth * pair.score / pair.boards

    def _grade_players(self, pair: Pair, score: float, field: float) -> None:
        settings, grades = self._settings, self._grades(pair)
        pair_par, level = par(settings, grades, field), sum(grades) / len(grades)
        moving = [(seat, name) for seat, name in enumerate(pair.players) if name and self._moves(pair, seat)]
        for seat, player in moving:
            if settings.value == "par":
                value = grades[seat] + settings.gain * (score - pair_par)
            else:
                value = score + field - settings.average
            partner = grades[1 - seat] if len(grades) == 2 else field
            self._rounds[player].append(
                _RoundFigures(pair.boards, value, score, pair_par, field, partner, level)
            )
        if moving:
            official = all(self._has_boards(player, settings.official_boards) for player in pair.players)
            self._forecasters.setdefault(min(player for _, player in moving), official)

    def _moves(self, pair: Pair, seat: int) -> bool:
        settings, player = self._settings, pair.players[seat]
        if player in self._session.exempt:
            return False
        if len(pair.players) == 1:
            return True
        partner = pair.players[1 - seat]
        if partner is None and not settings.grade_with_guest:
            return False
        mature = settings.mature_boards is not None and self._has_boards(player, settings.mature_boards)
        return not (mature and settings.novice_boards) or self._has_boards(partner, settings.novice_boards)

    def _has_boards(self, player: str | None, boards: int) -> bool:
        return player is not None and self._before[player].boards >= min(boards, self._settings.window)

    def _grade_partnership(self, pair: Pair, score: float, field: float) -> None:
        """With a gain of 1, a partnership's value is its score + field strength − 50."""
        both = partnership(pair)
        if both and not any(player in self._session.exempt for player in both):
            own = self._before[both].grade
            own_par = par(self._settings, (own, own), field)
            value = own + self._settings.partnership_gain * (score - own_par)
            self._rounds[both].append(_RoundFigures(pair.boards, value, score, own_par, field, own, own))

    def _entry(self, subject: Subject, rounds: list[_RoundFigures]) -> NgsEntry:
        mean = rounds[0] if len(rounds) == 1 else _mean_by_boards(rounds)
        return NgsEntry(
            self._session.at // DAY,
            mean.boards,
            # A large gain can make grades run away, so the value is bounded.
            to_precision(bounded(mean.value), self._settings.precision),
            mean.score,
            mean.par,
            mean.field,
            mean.partner if isinstance(subject, str) else None,
            mean.level if subject in self._forecasters else None,
            self._forecasters.get(subject, False),
            None if self._session.weight is None else self._weight(subject),
        )

    def _weight(self, subject: Subject) -> float:
        """A partnership has the mean of its players' weights."""
        weight_of = self._session.weight_of
        return weight_of(subject) if isinstance(subject, str) else sum(map(weight_of, subject)) / 2


def _mean_by_boards(rounds: list[_RoundFigures]) -> _RoundFigures:
    boards, *figures = zip(*rounds, strict=True)
    total = sum(boards)
    means = (sum(n * figure for n, figure in zip(boards, column, strict=True)) / total for column in figures)
    return _RoundFigures(total, *means)
