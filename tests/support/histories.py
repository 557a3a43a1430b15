"""Histories of every kind of event, over so few players, ids and dates that they keep colliding."""

from datetime import date, timedelta
from functools import partial

from gradewire.systems import make_system, system_type
from gradewire.systems.base import MATCH_SYSTEMS, Start

RESULTS = ("game", "match", "session")

DECAY = {"decay": {"after_days": 3, "per_week": 5, "above": 1450}}

# For each system: settings for all time, settings that may change from a date, and grades on its scale.
CHOICES = {
    "elo": (
        [
            {"official_games": 3, "advantage": 40, "margin_scale": 2},
            {"k": 20, "rounding": True, "official_games": 2},
        ],
        [{"k": 10}, DECAY, {"decay": None}],
        (1400, 2450),
    ),
    "glicko2": ([{}, {"advantage": 30}], [{"advantage": 60}, DECAY], (1400, 2000)),
    "weng-lin": ([{"unequal_sides": True}, {"official_games": 2, "precision": 2}], [{"tau": 1}], (0, 30)),
    "elo-season": ([{}, {"auto_publish": True}], [{}], (1900, 2450)),
    "fide": ([{}, {"auto_publish": True, "period_months": 6}], [{}], (1450, 2700)),
    "fide-2001": ([{}, {"auto_publish": True}], [{}], (2050, 2450)),
    "ecf": ([{}, {"auto_publish": True}], [{}], (100, 190)),
    "ngs": (
        [{"official_boards": 40}, {"official_boards": 20, "window": 100}],
        [{"official_boards": 70}],
        (44, 61),
    ),
    "ngs-ebu": ([{}, {"official_boards": 40}], [{"official_boards": 70}], (44, 61)),
    "performance-grade": ([{"official_boards": 40}], [{"official_boards": 70}], (44, 61)),
}

# The settings that release 1 did not know, to add to those above.
NEW_SETTINGS = {
    "elo": [
        {"precision": 0},
        {"precision": 1, "unequal_sides": True},
        {"unequal_sides": True},
        DECAY,
        DECAY | {"floor": 1495},
    ],
    "glicko2": [{"precision": 0}, {"precision": 2}, DECAY | {"floor": 1400, "official_games": 4}],
    "weng-lin": [{"floor": -1, "decay": {"after_days": 0, "per_week": 0.5}}],
    "ngs": [{"precision": 1}],
    "ngs-ebu": [{"precision": 0}],
    "performance-grade": [{"precision": 2}],
}


class Author:
    def __init__(self, random, system):
        self.random, self.system = random, system
        self.kind = system_type(system).kind
        self.players = list("abcdefghijklmn"[: random.choice([3, 6] if self.kind == "games" else [8, 14])])
        self.day = date(2024, 5, 20)
        self.stride = random.choice([2, 20, 90])
        self.dated_settings = random.random() < 0.5  # Otherwise the system changes, which would refuse them.
        self.sent = []

    def history(self, length):
        settings = self.settings(self.system)
        events = [{"type": "pool", "id": "setup", "system": self.system, "settings": settings}]
        events[0] |= self.sometimes(0.5, inactive_days=self.random.choice([1, self.stride, 100]))
        writers = [self.result] * 12 + [self.repeat, self.revise, self.revise, self.void, self.void]
        writers += [self.player, self.player, self.merge, self.exclude, self.tick, self.publish, self.pool]
        writers += [self.resend, self.adjust, self.season, self.withdraw]
        while len(events) < length:
            event = self.random.choice(writers)() if self.sent else self.result()
            if (
                event["type"] not in (*RESULTS, "adjust", "season")
                and "id" not in event
                and self.random.random() < 0.2
            ):
                events += [event] * self.random.choice([1, 2])
                continue
            events.append({"id": f"e{len(events)}"} | event)
            if event["type"] != "void":
                self.sent.append(events[-1])
        return events

    def settings(self, system):
        settings = self.random.choice(CHOICES[system][0])
        if system in NEW_SETTINGS and self.random.random() < 0.5:
            return settings | self.random.choice(NEW_SETTINGS[system])
        return settings

    def date(self):
        if self.random.random() < 0.7:
            self.day = min(self.day + timedelta(self.random.choice([0, 1, self.stride])), date(2031, 1, 1))
            return self.day.isoformat()
        return (self.day - timedelta(self.random.randrange(self.stride * 8))).isoformat()

    def sometimes(self, chance, **fields):
        return fields if self.random.random() < chance else {}

    def grade(self):
        return self.random.randint(*CHOICES[self.system][2])

    def result(self, type_=None):
        if type_ is None:
            type_ = self.kind.removesuffix("s")
            if type_ == "game":  # The other systems get a few, to refuse.
                type_ = (
                    "match"
                    if self.random.random() < (0.4 if self.system in MATCH_SYSTEMS else 0.05)
                    else type_
                )
        event = getattr(self, type_)()
        event |= {"played_at": self.date() + self.random.choice(["", "", "T19:30:00Z"])}
        return (
            event
            | self.sometimes(0.3, event=self.random.choice(["Spring Open", "League"]))
            | self.sometimes(0.2, sequence=self.random.randint(1, 3))
            | self.sometimes(0.05, rated=False)
            | self.terms(event)
        )

    def terms(self, event):
        """A system that cannot count a weight or an advantage gets a few, to refuse."""
        groups = event.get("sides") or event.get("pairs") or [{"players": [event["player_b"]]}]
        player, system = groups[0]["players"][0], system_type(self.system)
        weight = self.random.choice([0, 0.5, 2, {player: 0.5} if player else 3])
        return (
            self.sometimes(0.2 if system.takes_weight else 0.02, weight=weight)
            | self.sometimes(
                0.2 if system.takes_advantage else 0.02, advantage=self.random.choice([-20, 3.5])
            )
            | self.sometimes(0.2, attributes={"board": self.random.choice([9, 19])})
        )

    def game(self):
        a, b = self.random.sample(self.players, 2)
        event = {"type": "game", "player_a": a, "player_b": b, "score": self.random.choice([0, 0.5, 1])}
        event |= self.sometimes(0.3, margin=self.random.randint(0, 5)) | self.sometimes(0.2, neutral=True)
        event |= self.sometimes(0.2, event_start=(self.day - timedelta(self.stride * 9)).isoformat())
        return event | self.sometimes(0.5, rating_a=self.grade()) | self.sometimes(0.3, rating_b=self.grade())

    def match(self):
        waiting, size = self.random.sample(self.players, len(self.players)), self.random.choice([1, 1, 2, 3])
        figure, sides = self.random.choice(["place", "points"]), []
        size = min(size, len(waiting) // 2)
        while len(sides) < 2 or (len(waiting) >= size and self.random.random() < 0.7):
            players, waiting = waiting[:size], waiting[size:]
            sides.append({"players": players, figure: self.random.randint(1, 3)})
        if waiting and self.random.random() < 0.2:
            sides[0]["players"].append(waiting[0])
        return {"type": "match", "sides": sides}

    def session(self):
        pairs = []
        size = self.random.choice([2, 2, 2, 1])
        for round_ in self.random.choice([[None], [None], [1, 2]]):
            seats = self.random.sample([*self.players, None], self.random.choice([4, 8, len(self.players)]))
            for index in range(0, len(seats), size):
                pair = {"players": seats[index : index + size], "score": self.random.randint(30, 70)}
                pair |= {"round": round_, "field": str(index // 4)} if round_ else {}
                pairs.append(pair | self.sometimes(0.1, boards=self.random.choice([0, 12])))
        scoring = self.random.choice(["matchpoints"] * 3 + ["cross-imps", "butler"])
        if scoring != "matchpoints":
            pairs = [pair | {"score": 0 if pair.get("boards") == 0 else pair["score"] - 50} for pair in pairs]
        host = [player for player in pairs[0]["players"][:1] if player]
        event = {"type": "session", "boards": 24, "pairs": pairs, "scoring": scoring}
        return event | self.sometimes(0.2, final=False) | self.sometimes(0.1, exempt=host)

    def repeat(self):
        return self.random.choice(self.sent)

    def revise(self):
        old = self.random.choice(self.sent)
        writer = partial(self.result, old["type"]) if old["type"] in RESULTS else getattr(self, old["type"])
        new = self.random.choice([writer(), writer(), old])
        if "played_at" in old and self.random.random() < 0.5:
            new = new | {"played_at": old["played_at"]}
        return new | {"id": old["id"], "revision": self.random.randint(0, 3)}

    def void(self):
        early = f"e{len(self.sent) + self.random.randint(1, 8)}"
        id_ = self.random.choice([early, self.sent[-1]["id"], *[self.random.choice(self.sent)["id"]] * 3])
        return {"type": "void", "id": id_} | self.sometimes(0.5, revision=self.random.randint(0, 2))

    def player(self):
        event = {"type": "player", "player": self.random.choice(self.players)}
        if self.random.random() < 0.6:
            event |= {"grade": self.grade()} | self.sometimes(0.5, played=40)
            event |= self.sometimes(0.5, effective_at=self.date())
            if self.dated_settings:  # A state or a scale suits one system only.
                event |= self.random.choice([{}, {}, self.exported(event["grade"]), self.on_another_scale()])
        event |= self.sometimes(0.3, name=self.random.choice(["Ann Example", "Émile Test", None]))
        return (
            event | self.sometimes(0.2, born=2012) | self.sometimes(0.2, private=self.random.random() < 0.7)
        )

    def exported(self, grade):
        rule = make_system(self.system, {})
        return {"played": 40, "state": rule.carry(rule.start(Start(float(grade), 40)))}

    def on_another_scale(self):
        if self.kind == "sessions":
            return {}
        if self.system == "ecf":
            return {"scale": "fide-to-ecf-2009", "grade": self.random.randint(1500, 2100)}
        return {"scale": "bcf-to-fide", "grade": self.random.randint(185, 220)}

    def resend(self):
        return {"type": "resend", "players": self.random.sample(self.players, 2)}

    def adjust(self):
        by = self.random.choice([-2, 1.5, 3])
        return {"type": "adjust", "player": self.random.choice(self.players), "by": by, "at": self.date()}

    def season(self):
        return {"type": "season", "at": self.date(), "keep": self.random.choice([0, 0.5, 1])}

    def merge(self):
        player, into = self.random.sample(self.players, 2)
        return {"type": "merge", "player": player, "into": into}

    def exclude(self):
        return {"type": "exclude", "player": self.random.choice(self.players)} | self.sometimes(
            0.7, since=self.date()
        )

    def tick(self):
        return {"type": "tick", "at": (self.day + timedelta(self.random.choice([1, 200, 1100]))).isoformat()}

    def publish(self):
        year, month = self.day.year + self.random.choice([-1, 0, 0, 1]), self.random.choice([1, 6, 7])
        return {"type": "publish", "until": f"{year}-{month:02}-01"}

    def withdraw(self):
        event = self.publish() | {"type": "withdraw"}
        return event | self.sometimes(0.7, since=self.date(), until="2040-01-01")

    def pool(self):
        if self.random.random() < 0.2:
            return {"type": "pool", "inactive_days": self.random.choice([0, 2, 30])}
        system = self.system
        if not self.dated_settings:
            system = self.random.choice([name for name in CHOICES if system_type(name).kind == self.kind])
        elif self.random.random() < 0.7:
            return {
                "type": "pool",
                "settings": self.random.choice(CHOICES[system][1]),
                "effective_at": self.date(),
            }
        return {"type": "pool", "system": system, "settings": self.settings(system)}


def history(random, system, longest=90):
    return Author(random, system).history(random.randint(2, longest))
