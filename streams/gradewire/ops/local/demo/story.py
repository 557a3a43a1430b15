"""The demo's events. They depend only on the seed and the starting time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from random import Random

from gradewire.events.fields import Kind
from gradewire.events.times import DAY, SECOND, format_date, month_of, month_start, parse_time
from gradewire.ops.local.demo import bridge, chess, doubles
from gradewire.ops.local.demo.people import Event

KINDS: dict[str, Kind] = {chess.POOL: "games", bridge.POOL: "sessions", doubles.POOL: "games"}

_PAST = 182 * DAY
_BEATS_A_SECOND = 3
_BEATS_A_ROUND = 4
_BEATS_A_MATCH = 6
_BEATS_A_SESSION = 90
_EXCLUSION_BEAT = 19
_BEATS_BETWEEN_CORRECTIONS = 120
_FIRST_CORRECTION_BEAT = 42


@dataclass
class Beat:
    """The events to send `seconds` after the start. Each note is a pool's name and a line of news."""

    seconds: float
    events: list[Event] = field(default_factory=list)
    notes: list[tuple[str, str]] = field(default_factory=list)


class Story:
    """`history` is half a year of every pool up to `now`, in microseconds. `beats()` goes on from there."""

    def __init__(self, now: int, seed: int = 1) -> None:
        self._now = now
        self._random = Random(seed)
        self.site = chess.ChessSite(Random(f"chess {seed}"))
        self.club = bridge.BridgeClub(Random(f"bridge {seed}"))
        self.padel = doubles.DoublesClub(Random(f"doubles {seed}"))
        people = [*self.site.people, *self.club.people, *self.padel.people]
        self.names = {person.id: person.name for person in people}
        self._games = self.site.past_games(now - _PAST, now)
        sessions = self.club.past_sessions(now - _PAST, now)
        self.history = [
            *self.site.opening(),
            *_with_monthly_lists(self._games),
            *self.club.opening(),
            *_with_monthly_lists(sessions),
            *self.padel.opening(),
            *self.padel.past_matches(now - _PAST, now),
        ]

    def beats(self) -> Iterator[Beat]:
        """Yield beats for ever. The first 15 seconds hold a whole session, an exclusion and a correction."""
        rounds: Iterator[Event] = iter(())
        for number in count():
            beat = Beat(number / _BEATS_A_SECOND)
            at = self._now + int(beat.seconds * SECOND)
            beat.events.append(self.site.game(at, self.site.anyone()))
            if number % _BEATS_A_MATCH == 1:
                beat.events.append(self.padel.match(at))
            if number % _BEATS_A_SESSION == 0:
                rounds = self.club.session(at, "Club pairs", newcomers=True)
                beat.notes.append((bridge.POOL, "A session starts. Grades are provisional while it runs."))
            if number % _BEATS_A_ROUND == 0 and (session := next(rounds, None)):
                beat.events.append(session)
                if session["final"]:
                    beat.notes.append((bridge.POOL, "The scorer makes the session final."))
            if number == _EXCLUSION_BEAT:
                beat.events.append(self.site.exclusion())
                beat.notes.append(
                    (chess.POOL, f"{self.site.cheat.name} is caught using an engine, and is excluded.")
                )
            if number % _BEATS_BETWEEN_CORRECTIONS == _FIRST_CORRECTION_BEAT:
                self._correct_a_game(beat)
            yield beat

    def _correct_a_game(self, beat: Beat) -> None:
        recent = self._games[-60:]
        index = self._random.choice(
            [
                i
                for i, game in enumerate(recent)
                if game["score"] != 0.5 and self.site.cheat.id not in game.values()
            ]
        )
        game = recent[index]
        corrected = {**game, "score": 1 - game["score"], "revision": game.get("revision", 0) + 1}
        self._games[index - len(recent)] = corrected
        beat.events.append(corrected)
        white, black = self.names[game["player_a"]], self.names[game["player_b"]]
        beat.notes.append((chess.POOL, f"An earlier game, {white} v {black}, is corrected."))


def _with_monthly_lists(results: list[Event]) -> Iterator[Event]:
    month = month_of(parse_time(results[0]["played_at"]))
    for result in results:
        if month_of(parse_time(result["played_at"])) > month:
            month += 1
            until = format_date(month_start(month))
            yield {"type": "publish", "id": f"list-{until}", "pool": result["pool"], "until": until}
        yield result
