"""Runs a rule over results in the order given, with no engine."""

from gradewire.events.results import Game, Match, MatchSide, Pair, Session
from gradewire.events.times import parse_time
from gradewire.systems import make_system
from gradewire.systems.base import Start
from gradewire.systems.loop import entries_for
from tests.support import rig

MONDAY = parse_time("2026-01-05")


class Table:
    def __init__(self, system, settings=None, **starts):
        self.rule = make_system(system, settings or {})
        self.states = {player: self.rule.start(start) for player, start in starts.items()}
        self.at = MONDAY

    def state(self, subject):
        return self.states.get(subject) or self.rule.start(Start())

    def rate(self, result):
        """Each subject's entry, or why the result is not rated."""
        self.at = result.at
        subjects = self.rule.subjects(result)
        entries = entries_for(self.rule, result, [self.state(subject) for subject in subjects])
        if isinstance(entries, str):
            return entries
        moved = {subject: entry for subject, entry in zip(subjects, entries, strict=True) if entry}
        self.states |= {subject: self.rule.add(self.state(subject), e) for subject, e in moved.items()}
        return moved

    def game(self, a, b, score, at=MONDAY, **more):
        return self.rate(Game("g", at, a, b, float(score), **more))

    def session(self, *pairs, at=MONDAY, **more):
        return self.rate(Session("s", at, pairs, **more))

    def read(self, subject, at=None):
        return self.rule.read(self.state(subject), self.at if at is None else at)

    def grade(self, subject, at=None):
        return self.read(subject, at).grade


def pair(names, score, boards=24, **more):
    """A dash is a guest."""
    return Pair(tuple(None if name == "-" else name for name in names.split()), float(score), boards, **more)


def match(order):
    """As `rig.match` reads it."""
    sides = rig.match("m", order)["sides"]
    return Match("m", MONDAY, tuple(MatchSide(tuple(side["players"]), side["place"]) for side in sides))
