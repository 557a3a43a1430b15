"""The English Chess Federation's three-digit grade, as it stood in 2009, for standardplay and rapidplay."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from gradewire.events.results import Game
from gradewire.events.times import format_date
from gradewire.systems.base import Forecast, Reading, Start
from gradewire.systems.ecf_cards import PAST_SEASONS, Card, EcfSettings, Entry, Given, Met, Open, Season
from gradewire.systems.ecf_estimate import Link, estimate
from gradewire.systems.ecf_grading import Grading
from gradewire.systems.periods import ListSystem, bounded, carried_in, same_grade, with_particulars


class Row(NamedTuple):
    grade: float
    listed: bool
    details: dict[str, Any]


class Ecf(ListSystem[Card, Entry]):
    """The English Chess Federation's three-digit grade of 2009."""

    name = "ecf"
    settings_type = EcfSettings
    state_type = Card
    entry_type = Entry
    closes_together = True
    settings: EcfSettings

    def __init__(self, settings: EcfSettings) -> None:
        super().__init__(settings)
        self.grading = Grading(settings)
        tables = (*settings.categories, *(settings.junior_categories or ()))
        self._memory_months = max(settings.fill_months, settings.recent_months, *(c.months for c in tables))

    # A game.

    def rate(self, result: Game, before: Sequence[Card]) -> tuple[Entry, Entry]:
        at, end = result.at, self.list_after(result.at)
        a, b = (self._grade(card, at) for card in before)
        id_a, id_b = (
            player if self._is_new(card, grade, end) else None
            for player, card, grade in zip((result.a, result.b), before, (a, b), strict=True)
        )
        return Entry(at, a, b, result.score, id_b, first=True), Entry(at, b, a, 1 - result.score, id_a)

    def _is_new(self, card: Card, grade: float | None, end: int) -> bool:
        """Juniors count as new players each season."""
        return grade is None or self.grading.is_junior(card.born, end)

    def add(self, state: Card, entry: Entry) -> Card:
        if entry.season:
            return self._with_season(state, entry.season)
        state = self._closed(state, entry.at)
        if state.given and state.given.at is None:
            state = self._dated(state, state.given, self.list_before(entry.at))
        season = state.open or Open(self.list_after(entry.at), entry.own)
        met = {other[:2]: other for other in season.met}
        key = entry.opponent, entry.grade
        games, score = met[key][2:] if key in met else (0, 0.0)
        met[key] = Met(*key, games + 1, score + entry.score)
        season = season._replace(met=tuple(met.values()), last=(entry.grade, entry.score))
        return replace(state, played=state.played + 1, open=season)

    # The end of a season.

    def close(self, end: int, states: Mapping[str, Card]) -> dict[str, Entry]:
        """Estimate starting grades for new players, then grade everyone's games."""
        seasons = {player: card.open for player, card in states.items() if card.open and card.open.end == end}
        new = {
            p for p, season in seasons.items() if season.met and self._is_new(states[p], season.grade, end)
        }
        known = {player: season.grade for player, season in seasons.items()}
        links = {p: [self._link(met, new, known) for met in s.met] for p, s in seasons.items() if p in new}
        estimates = estimate(links, self.settings.anchor, self.settings.iterations)
        known |= {player: found.grade for player, found in estimates.items()}
        entries = {}
        for player, season in seasons.items():
            against = [(self._grade_of(met, known), met) for met in season.met]
            graded = self.grading.season(season, known[player], against)
            if found := estimates.get(player):
                graded = graded._replace(
                    starting=found.grade, unanchored=found.unanchored, settled=found.settled
                )
            entries[player] = Entry(end, season=graded)
        return entries

    def _link(self, met: Met, new: set[str], known: Mapping[str, float | None]) -> Link:
        if met.opponent in new:
            return Link(met.opponent, met.games, self.grading.points(0, met))
        return Link(None, met.games, self.grading.points(self._grade_of(met, known), met))

    def _grade_of(self, met: Met, known: Mapping[str, float | None]) -> float:
        """An ungraded opponent who was left behind when a player moved in counts at the anchor."""
        grades = (None if met.opponent is None else known.get(met.opponent), met.grade, self.settings.anchor)
        return next(grade for grade in grades if grade is not None)

    def _with_season(self, state: Card, season: Season) -> Card:
        kept = [s for s in state.seasons if s.end < season.end < self.list_later(s.end, self._memory_months)]
        state = replace(state, seasons=(*kept[1 - PAST_SEASONS :], season), open=None)
        return replace(state, given=None) if self.grading.category(state, season.end) else state

    def _so_far(self, state: Card, season: Open) -> Season:
        """Between lists only games against graded opponents count."""
        against = [(grade, met) for met in season.met if (grade := self._meanwhile(met.grade)) is not None]
        if not against or not self._is_new(state, season.grade, season.end):
            return self.grading.season(season, season.grade, against)
        points = sum(self.grading.points(grade, met) for grade, met in against)
        starting = round(bounded(points / sum(met.games for _, met in against)), 4)
        return self.grading.season(season, starting, against)._replace(starting=starting)

    def _meanwhile(self, grade: float | None) -> float | None:
        return self.settings.ungraded_as if grade is None else grade

    def _closed(self, state: Card, at: int) -> Card:
        """A season that ended without `close`, as in a dry run, stands as it did between lists."""
        if state.open and state.open.end <= at:
            return self._with_season(state, self._so_far(state, state.open))
        return state

    # A reading.

    def _row(self, state: Card, date: int) -> Row:
        """The player's line in the list of a date, from their graded seasons."""
        given = state.given
        grade, details = self.grading.grade(state, date)
        if given and (
            given.at is None or date <= given.at or (date < (given.until or date) and not details["category"])
        ):
            return Row(given.grade, True, details | {"given_grade": given.grade})
        listed = details["category"] is not None
        if state.seasons and (grade is None or not listed):  # An ungraded player keeps their last figure.
            grade, working = self.grading.grade(state, state.seasons[-1].end)
            details = working | self.grading.standing(state, date)
        if grade is None:
            grade = self.settings.anchor if given is None else given.grade
        return Row(float(grade), listed, details)

    def _grade(self, state: Card, at: int) -> float | None:
        """The grade on the list in force, or None for an ungraded player."""
        state = self._closed(state, at)
        if state.open:
            return state.open.grade
        row = self._row(state, self.list_before(at))
        return row.grade if row.listed else None

    def read(self, state: Card, at: int) -> Reading:
        state = self._closed(state, at)
        if state.open and state.open.met:
            return self._live(state, state.open)
        since = self.since(state, at)
        if state.open and state.open.grade is not None:  # Set during the season, with no game since.
            details = self.grading.grade(state, self.list_before(at))[1] | {"given_grade": state.open.grade}
            return Reading(state.open.grade, state.played, True, details)
        date, last = self.list_before(at), max(self.turns(state), default=None)
        grade, listed, details = self._row(state, date if last is None else min(date, last))
        if last is None:
            del details["junior"]  # It belongs to a season, and there is none yet.
        if not listed:
            details["provisional"] = "ungraded: too few games for a category"
        return Reading(grade, state.played, listed, details, since)

    def _live(self, state: Card, season: Open) -> Reading:
        so_far = self._so_far(state, season)
        grade, details = self.grading.grade(self._with_season(state, so_far), season.end)
        waiting = sum(met.games for met in season.met if self._meanwhile(met.grade) is None)
        whole = self._with_season(state, so_far._replace(games=so_far.games + waiting))
        details |= self.grading.standing(whole, season.end) | {"games_waiting": waiting}
        if season.last:
            own = season.grade if so_far.starting is None else so_far.starting
            opponent, score = season.last
            details["last_game"] = self.grading.game(own, self._meanwhile(opponent), score)
        details["provisional"] = f"until the list of {format_date(season.end)}"
        if grade is None or not so_far.games:
            grade = self._row(state, self.list_before(season.end - 1)).grade
        return Reading(grade, state.played, self._row(whole, season.end).listed, details)

    def turns(self, state: Card) -> Iterator[int]:
        """Every list while the player has games that it looks back on."""
        given = state.given
        ends = [season.end for season in (*state.seasons[-1:], state.open) if season]
        if ends:
            date, last = max(ends), self.list_later(max(ends), self._memory_months)
            while date <= last:
                yield date
                date = self.list_after(date)
        if given and given.until is not None and all(given.until > end for end in ends):
            yield given.until

    def expect(self, gap: float) -> float:
        """The expected percentage is 50 + the difference in grades."""
        return max(0, min(1, 0.5 + self.grading.within_reach(0, gap) / (2 * self.settings.win_points)))

    def gap(self, first: Card, second: Card, at: int, neutral: bool) -> float:
        return self._or_anchor(self._grade(first, at)) - self._or_anchor(self._grade(second, at))

    def forecast(self, entry: Entry) -> Forecast | None:
        if not entry.first:
            return None
        own, opponent = self._or_anchor(entry.own), self._or_anchor(entry.grade)
        established = entry.own is not None and entry.grade is not None
        return Forecast(own - opponent, entry.score, (own + opponent) / 2, established)

    def _or_anchor(self, grade: float | None) -> float:
        return self.settings.anchor if grade is None else grade

    # A grade from elsewhere.

    def start(self, start: Start) -> Card:
        state = carried_in(Card, start)
        if start.grade is None or (start.state and self._shows(state, start.grade)):
            return state
        return Card(state.played, state.born, Given(float(start.grade), games=state.played))

    def _shows(self, state: Card, grade: float) -> bool:
        """Whether this is a grade that the state gives. If not, someone has set another since the export."""
        dates = list(self.turns(state))
        dates.append(min(dates, default=1) - 1)
        return any(same_grade(self.read(state, date).grade, grade) for date in dates)

    def reset(self, state: Card, start: Start, at: int) -> Card:
        """Every game so far counts at the set grade, so that none drags it back."""
        assert start.grade is not None
        grade, state = float(start.grade), with_particulars(self._closed(state, at), start)
        mean = grade - self.grading.increment(state.born, self.list_after(at))
        seasons = tuple(Season(season.end, season.games, season.games * mean) for season in state.seasons)
        season = state.open
        if season:
            games = season.games + sum(met.games for met in season.met)
            season = Open(season.end, grade, games=games, points=games * mean)
        unknown = state.played if not seasons and not season else 0
        state = replace(state, seasons=seasons, open=season)
        return self._dated(state, Given(grade, games=unknown), self.list_before(at))

    def _dated(self, state: Card, given: Given, date: int) -> Card:
        """Put a given grade on the list of a date, with the games that it stands for in the season before."""
        if games := min(given.games, self.settings.fill_games):
            mean = given.grade - self.grading.increment(state.born, date)
            state = replace(state, seasons=(Season(date, games, games * mean),))
        months = 1 if self.grading.category(state, date) else self.settings.fill_months
        return replace(state, given=Given(given.grade, date, self.list_later(date, months)))
