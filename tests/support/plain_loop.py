"""What a history of events must come to, worked out with nothing of the engine.

It keeps the events that stand, and for every question sorts them and loops over them from the start.
"""

from collections import Counter, defaultdict
from copy import deepcopy
from dataclasses import dataclass, field

from gradewire.events.models import MODELS
from gradewire.events.results import from_event
from gradewire.events.times import DAY, EARLIEST, format_time, parse_time
from gradewire.systems import make_system
from gradewire.systems.base import MATCH_SYSTEMS, Start
from gradewire.systems.conversions import convert

RESULTS = ("game", "match", "session")


class Unnamed:
    """Stands in for the id of an event that has none."""


@dataclass
class Outcome:
    states: dict = field(default_factory=dict)
    moved_at: dict = field(default_factory=dict)
    history: dict = field(default_factory=lambda: defaultdict(list))
    rated: set = field(default_factory=set)
    forecasts: list = field(default_factory=list)
    played_at: dict = field(default_factory=dict)
    season_start: int = EARLIEST
    final_tables: list = field(default_factory=list)


class PlainLoop:
    def __init__(self, default_system):
        self.default_system = default_system
        self.events = {}  # By id, in order of first arrival.
        self.voids = {}
        self.lists = {}  # Each date's editions, as (system, rows).
        self.withdrawn = []  # Each edition's date.
        self.auto_until = None
        self.earliest = None
        self.sealed_until = None
        self.sealed = Outcome()  # What the events before that came to.
        self.sealed_ratings = {}
        self.sealed_date = EARLIEST

    # Which events stand

    def take(self, event):
        """Gives False for an event that must be refused."""
        if "id" not in event:
            if self.repeats_the_last(event):
                return True
            event = event | {"id": Unnamed()}
        id_ = event["id"]
        if event["type"] == "void":
            through = event.get("revision", float("inf"))
            if through > self.voids.get(id_, -1):
                if any(other["id"] == id_ for other in self.standing("publish", "withdraw")):
                    return False
                old, date = self.events.get(id_), self.date()
                stood = old and self.stands(old)
                self.voids[id_] = through
                if stood and not self.stands(old):
                    self.take_back(old, date)
                self.publish_by_calendar()
            return True
        old, revision = self.events.get(id_), event.get("revision", 0)
        if old and old["type"] != event["type"]:
            return False
        if old and revision <= old.get("revision", 0):
            return revision < old.get("revision", 0) or content(old) == content(event)
        repeat = old and self.stands(old) and content(old) == content(event)
        if self.stands(event) and not repeat and not self.is_valid(event):
            return False
        stood, date = old and self.stands(old), self.date()
        self.events[id_] = event
        if self.stands(event) and not repeat:
            if stood:
                self.take_back(old, date)
            if event["type"] == "withdraw":
                for until in self.covered_by(event):
                    self.withdrawn += [until] * len(self.lists.pop(until))
                self.rewind_calendar()
            if event["type"] in RESULTS and event.get("final", True):
                self.earliest = min(
                    time_of(event), time_of(event) if self.earliest is None else self.earliest
                )
            if event["type"] == "publish":
                self.publish(parse_time(event["until"]))
            self.publish_by_calendar()
        return True

    def take_back(self, old, date_before):
        """What follows from an event's going, for a pool that publishes by its calendar."""
        calendar = self.rule(EARLIEST).calendar
        if not calendar or calendar.grace_days is None:
            return
        is_first = old["type"] in RESULTS and time_of(old) == self.earliest
        if is_first and self.auto_until is None and self.sealed_until is None:
            self.earliest = min(map(time_of, self.standing(*RESULTS)), default=None)
        if date_before in (parse_time(old[name]) for name in ("played_at", "at") if name in old):
            self.rewind_calendar()

    def rewind_calendar(self):
        calendar = self.rule(EARLIEST).calendar
        if calendar and calendar.grace_days is not None and self.auto_until is not None:
            passed = calendar.start(calendar.period(self.date() - calendar.grace_days * DAY))
            if early := [until for until in self.withdrawn if passed < until <= self.auto_until]:
                start = calendar.start(calendar.period(min(early) - 1))
                self.auto_until = None if self.date() == EARLIEST else start

    def covered_by(self, withdrawal):
        since, until = (parse_time(withdrawal.get(name, withdrawal["until"])) for name in ("since", "until"))
        return [date for date in self.lists if since <= date <= until]

    def inactive(self, players):
        days = [event["inactive_days"] for event in self.standing("pool") if "inactive_days" in event]
        if not days or not days[-1] or self.earliest is None:
            return set()
        running = [self.seated(event) for event in self.standing("session") if not event.get("final", True)]
        playing = {player for session in running for player in self.rule(EARLIEST).subjects(session)}
        played_at, cutoff = self.run().played_at, (self.horizon() // DAY - days[-1]) * DAY
        return {player for player in players if played_at.get(player, self.earliest) <= cutoff} - playing

    def present_at(self, event):
        """Everyone for whom a result is play, whether or not it is rated."""
        sent = from_event(MODELS[event["type"]](pool="p", **event), 0)
        people, result = set(map(self.who, sent.players)), self.seated(event)
        if result is None:
            return people
        return people - set(result.players) | set(self.rule(EARLIEST).subjects(result))

    def seal(self, now):
        """Call it after each event. It folds what is too old into `sealed`, and forgets those results."""
        days = [event["keep_days"] for event in self.standing("pool") if "keep_days" in event]
        if not days or not days[-1] or self.earliest is None:
            return
        until, rule = (min(self.date(), now) // DAY - days[-1]) * DAY, self.rule(EARLIEST)
        if rule.closes_together:
            until = rule.calendar.start(rule.calendar.period(until))
        if until <= (self.earliest if self.sealed_until is None else self.sealed_until):
            return
        old = [event for event in self.events.values() if event["type"] in RESULTS and time_of(event) < until]
        old = [event for event in old if event.get("final", True) or not self.stands(event)]
        players = {self.who(player) for event in old if self.stands(event) for player, _ in ratings_in(event)}
        self.sealed_ratings |= {player: self.first_rating(player) for player in players}
        self.sealed, self.sealed_until = self.run(until, rank=1), until
        self.sealed_date = max([self.sealed_date, *(time_of(event) for event in old if self.stands(event))])
        for event in old:
            del self.events[event["id"]]
            self.voids.pop(event["id"], None)
            self.sealed.rated.discard(event["id"])  # A later result may take the id.

    def repeats_the_last(self, event):
        """Whether an event with no id changes nothing, because the last on its subject says the same."""
        if event["type"] == "merge":
            return any(
                merge | {"id": 0, "revision": 0} == event | {"id": 0, "revision": 0}
                for merge in self.standing("merge")
            )
        types = {"pool": ["pool"], "player": ["player", "exclude"], "exclude": ["player", "exclude"]}
        alike = [
            other
            for other in self.events.values()
            if other["type"] in types.get(event["type"], ()) and other.get("player") == event.get("player")
        ]
        return (
            bool(alike) and type(alike[-1]["id"]) is Unnamed and alike[-1] == event | {"id": alike[-1]["id"]}
        )

    def stands(self, event):
        return event.get("revision", 0) > self.voids.get(event["id"], -1)

    def standing(self, *types):
        return [event for event in self.events.values() if event["type"] in types and self.stands(event)]

    def can_rate(self, at, sides):
        rule = self.rule(at)
        return rule.name in MATCH_SYSTEMS and (len(set(map(len, sides))) == 1 or rule.settings.unequal_sides)

    def can_count_terms(self, event):
        system = self.rule(EARLIEST).name
        counts_both = system in ("elo", "glicko2", "weng-lin")
        counts_weight = counts_both or system in ("ngs", "ngs-ebu", "performance-grade")
        return (counts_weight or "weight" not in event) and (counts_both or "advantage" not in event)

    def is_valid(self, event):
        if event["type"] == "withdraw":
            return bool(self.covered_by(event))
        if event["type"] in RESULTS and not self.can_count_terms(event):
            return False
        if event["type"] == "match":
            return self.can_rate(time_of(event), [side["players"] for side in event["sides"]])
        if event["type"] == "merge":
            into = {m["player"]: m["into"] for m in self.standing("merge") if m["id"] != event["id"]}
            target = event["into"]
            while target != event["player"] and target in into:
                target = into[target]
            return event["player"] not in into and target != event["player"]
        if event["type"] == "publish":
            calendar, until = self.rule(EARLIEST).calendar, parse_time(event["until"])
            return not calendar or calendar.start(calendar.period(until)) == until
        return True

    # What they say

    def rule(self, at):
        system, settings, dated = self.default_system, {}, []
        for event in self.standing("pool"):
            if event.get("system", system) != system:
                system, settings, dated = event["system"], {}, []
            if "effective_at" in event:
                dated.append((parse_time(event["effective_at"]), event["settings"]))
            else:
                settings = event.get("settings", settings)
        rule = make_system(system, settings)
        for date, change in sorted(dated, key=lambda item: item[0]):
            if date <= at:
                settings = settings | change
                rule = make_system(system, settings).following(rule, date)
        return rule

    def who(self, player):
        into = {merge["player"]: merge["into"] for merge in self.standing("merge")}
        while player in into:
            player = into[player]
        return player

    def is_excluded(self, player, at):
        return any(
            self.who(event["player"]) == player and parse_time(event.get("since", "1000-01-01")) <= at
            for event in self.standing("exclude")
        )

    def details(self, player):
        found = {}
        for event in self.standing("player"):
            if event["player"] == player:
                dated = ("grade", "played", "scale", "state") if "effective_at" in event else ()
                if "grade" in event and not dated:
                    found |= {"scale": None, "state": None}
                found |= {name: value for name, value in event.items() if name not in dated}
        return found

    def start(self, rule, player, rating=None):
        known = self.details(player)
        grade = rating if known.get("grade") is None else on_scale(known)
        grade = None if grade is None else float(grade)
        return rule.start(Start(grade, known.get("played"), known.get("born"), state=known.get("state")))

    def first_rating(self, player):
        if player in self.sealed_ratings:
            return self.sealed_ratings[player]
        results = sorted(
            self.standing("game", "match"), key=lambda one: (time_of(one), one.get("sequence", 0))
        )
        given = (rating for one in results for id_, rating in ratings_in(one) if self.who(id_) == player)
        return next(given, None)

    def date(self):
        results = [time_of(event) for event in self.standing(*RESULTS) if event.get("final", True)]
        return max([self.sealed_date, *results, *(parse_time(tick["at"]) for tick in self.standing("tick"))])

    def horizon(self):
        date = max(self.date(), self.sealed_until or EARLIEST)
        return max([date, *self.lists]) if self.rule(EARLIEST).calendar else date

    def seated(self, event):
        """A result under its players' true ids, or None if it counts for nobody."""
        at, weight = time_of(event), event.get("weight")
        if isinstance(weight, dict):
            if result := self.seated({name: value for name, value in event.items() if name != "weight"}):
                result.weight = {self.who(player): own for player, own in weight.items()}
            return result
        if event["type"] == "game":
            a, b = self.who(event["player_a"]), self.who(event["player_b"])
            if a == b or self.is_excluded(a, at) or self.is_excluded(b, at):
                return None
            return from_event(MODELS["game"](pool="p", **event | {"player_a": a, "player_b": b}), 0)
        if event["type"] == "match":
            sides = [side | {"players": list(map(self.who, side["players"]))} for side in event["sides"]]
            listed = Counter(player for side in sides for player in side["players"])
            out = {player for player in listed if listed[player] > 1 or self.is_excluded(player, at)}
            sides = [side for side in sides if not out & set(side["players"])]
            return from_event(MODELS["match"](pool="p", **event | {"sides": sides}), 0) if sides[1:] else None
        pairs = [pair | {"players": [p and self.who(p) for p in pair["players"]]} for pair in event["pairs"]]
        seats = Counter((player, pair.get("round")) for pair in pairs for player in pair["players"])
        for pair in pairs:
            if any(
                p and (seats[p, pair.get("round")] > 1 or self.is_excluded(p, at)) for p in pair["players"]
            ):
                pair["players"] = [None] * len(pair["players"])
        session = from_event(MODELS["session"](pool="p", **event | {"pairs": pairs, "exempt": []}), 0)
        session.exempt = tuple(self.who(player) for player in event.get("exempt", []))
        return session

    def entries(self, event, states):
        """(subject, state before, entry) for everyone whom a result moves."""
        result, rule = self.seated(event), self.rule(time_of(event))
        if result is None or not result.rated or not self.can_count_terms(event):
            return []
        if event["type"] == "match" and not self.can_rate(result.at, [side.players for side in result.sides]):
            return []
        subjects = rule.subjects(result)
        before = [states.get(one) or self.start(rule, one, self.first_rating(one)) for one in subjects]
        entries = rule.rate(result, before)
        moves = [] if isinstance(entries, str) else zip(subjects, before, entries, strict=True)
        return [move for move in moves if move[2] is not None]

    def run(self, until=None, rank=2):
        """The loop itself."""
        base, outcome = self.rule(EARLIEST), deepcopy(self.sealed)
        finals = [event for event in self.standing(*RESULTS) if event.get("final", True)]
        steps = [((time_of(event), 2, event.get("sequence", 0)), event) for event in finals]
        for event in self.standing("player", "adjust", "season"):
            if (at := event.get("effective_at", event.get("at"))) and parse_time(at) >= (
                self.sealed_until or EARLIEST
            ):
                steps.append(((parse_time(at), 1, 0), event))
        played_in = defaultdict(set)
        for event in finals if base.closes_together else []:
            if result := self.seated(event):
                played_in[base.calendar.end_after(result.at)] |= set(result.players)
        steps += [((end, 0, 0), {"type": "close", "id": None}) for end in played_in if end <= self.horizon()]

        def move(subject, state, at, event):
            outcome.states[subject], outcome.moved_at[subject] = state, at
            reading = self.rule(at).read(state, at)
            outcome.history[subject].append(
                (None if type(event["id"]) is Unnamed else event["id"], reading.grade, reading.played)
            )

        for (at, *order), event in sorted(steps, key=lambda step: step[0]):
            if until is not None and (at, order[0]) >= (until, rank):
                break
            rule, states = self.rule(at), outcome.states
            if event["type"] == "close":
                closing = {player: states[player] for player in sorted(played_in[at]) if player in states}
                for player, entry in self.rule(at - 1).close(at, closing).items() if closing else []:
                    move(player, rule.add(states[player], entry), at, event)
            elif event["type"] == "adjust":
                player = self.who(event["player"])
                move(
                    player,
                    rule.adjust(states.get(player) or self.start(rule, player), event["by"], at),
                    at,
                    event,
                )
            elif event["type"] == "season":
                played = {one for one, last in outcome.played_at.items() if last >= outcome.season_start}
                table = self.readings(outcome, at).items()
                outcome.final_tables.append(
                    {one: row["grade"] for one, row in table if one in played and isinstance(one, str)}
                )
                outcome.season_start = at
                for one, state in self.graded(states, at).items():
                    move(one, rule.new_season(state, event["keep"], at), at, event)
            elif event["type"] == "player":
                if self.who(player := event["player"]) == player:
                    start = Start(on_scale(event), event.get("played"), state=event.get("state"))
                    move(
                        player,
                        rule.reset(states.get(player) or self.start(rule, player), start, at),
                        at,
                        event,
                    )
            else:
                outcome.played_at |= dict.fromkeys(self.present_at(event), at)
                for subject, before, entry in self.entries(event, states):
                    move(subject, rule.add(before, entry), at, event)
                    outcome.rated.add(event["id"])
                    if forecast := rule.forecast(entry):
                        outcome.forecasts.append((forecast, at))
        return outcome

    def reading(self, state, moved_at, as_of):
        as_of = max(as_of, as_of if moved_at is None else moved_at)
        reading = self.rule(as_of).read(state, as_of)
        since = max((time for time in (moved_at, reading.since) if time is not None), default=None)
        return {
            "status": "official" if reading.official else "provisional",
            "grade": reading.grade,
            "played": reading.played,
            "at": None if since is None else format_time(since),
            "details": reading.details,
        }

    def graded(self, states, as_of):
        """The states of all who have a grade."""
        named = {event["player"] for event in self.standing("player")}
        starters = {p for p in named if self.details(p).get("grade") is not None and self.who(p) == p}
        states = {player: self.start(self.rule(as_of), player) for player in starters} | states
        return {one: state for one, state in states.items() if self.who(one) == one}

    def readings(self, outcome, as_of):
        states = self.graded(outcome.states, as_of)
        return {one: self.reading(state, outcome.moved_at.get(one), as_of) for one, state in states.items()}

    def publish(self, until):
        editions = self.lists.setdefault(until, [])
        readings = self.readings(self.run(until), until)
        rows = {p: row for p, row in readings.items() if isinstance(p, str) and row["status"] == "official"}
        if editions[-1:] != [(self.rule(until).name, rows)]:
            editions.append((self.rule(until).name, rows))

    def publish_by_calendar(self):
        calendar = self.rule(EARLIEST).calendar
        while calendar and calendar.grace_days is not None and self.earliest is not None:
            end = calendar.end_after(self.earliest if self.auto_until is None else self.auto_until)
            if end + calendar.grace_days * DAY > self.date():
                return
            self.auto_until = end
            if end >= (self.sealed_until or EARLIEST):
                self.publish(end)

    def topics(self):
        """What the official and the provisional topic must hold."""
        outcome, horizon, base = self.run(), self.horizon(), self.rule(EARLIEST)
        live = {one: row for one, row in self.readings(outcome, horizon).items() if isinstance(one, str)}
        if base.calendar:
            system, rows = self.lists[max(self.lists)][-1] if self.lists else (None, {})
            official = rows if system == base.name else {}
            moving = {p: row for p, row in live.items() if figure(row) != figure(official.get(p))}
            return official, {player: row | {"status": "provisional"} for player, row in moving.items()}
        official = {player: row for player, row in live.items() if row["status"] == "official"}
        provisional = {player: row for player, row in live.items() if player not in official}
        running = [event for event in self.standing("session") if not event.get("final", True)]
        ahead, moved_at = dict(outcome.states), dict(outcome.moved_at)
        for event in sorted(running, key=lambda event: (time_of(event), event.get("sequence", 0))):
            for subject, before, entry in self.entries(event, outcome.states):
                ahead[subject] = self.rule(time_of(event)).add(ahead.get(subject, before), entry)
                moved_at[subject] = max(time_of(event), moved_at.get(subject, EARLIEST))
                if isinstance(subject, str):
                    row = self.reading(ahead[subject], moved_at[subject], horizon)
                    provisional[subject] = row | {"status": "provisional"}
        return official, provisional


def content(event):
    return {name: value for name, value in event.items() if name != "revision"}


def ratings_in(event):
    """Each player of a game or a match, with any rating that it gives for them."""
    if event["type"] == "game":
        return [(event[f"player_{side}"], event.get(f"rating_{side}")) for side in "ab"]
    return [(player, None) for side in event.get("sides", []) for player in side["players"]]


def on_scale(event):
    return convert(event["scale"], event["grade"]) if event.get("scale") else float(event["grade"])


def time_of(event):
    return parse_time(event["played_at"])


def figure(row):
    return row and (row["grade"], row["played"])
