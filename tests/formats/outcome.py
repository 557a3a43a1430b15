"""Reads a file's content, and sorts what comes out."""

import json
from dataclasses import dataclass

from gradewire.events.parse import Refusal, check
from gradewire.events.times import parse_time
from gradewire.ingest.formats.items import (
    FileError,
    FileWarning,
    IncompleteFile,
    NotGraded,
    ParsedEvent,
    RawEvent,
    ReadOptions,
)
from gradewire.ingest.formats.mapping import ColumnMapping, parse_mapping
from gradewire.ingest.formats.reading import ParsedFile, read_bytes

NOW = parse_time("2030-01-01")


@dataclass
class Outcome:
    reading: ParsedFile
    items: list

    @property
    def events(self):
        events = [item for item in self.items if isinstance(item, ParsedEvent | RawEvent)]
        return [item.fields if isinstance(item, ParsedEvent) else json.loads(item.value) for item in events]

    @property
    def games(self):
        return [event for event in self.events if "player_a" in event]

    @property
    def results(self):
        return [(game["player_a"], game["player_b"], game["score"]) for game in self.games]

    @property
    def players(self):
        events = [event for event in self.events if event.get("type") == "player"]
        return {
            e["player"]: {k: v for k, v in e.items() if k not in ("type", "pool", "player")} for e in events
        }

    @property
    def sessions(self):
        return [event for event in self.events if "pairs" in event]

    @property
    def session(self):
        (session,) = self.sessions
        return session

    def of_pairs(self, field):
        return [pair.get(field) for pair in self.session["pairs"]]

    @property
    def ids(self):
        return [event["id"] for event in self.events if "id" in event]

    @property
    def reasons(self):
        return [item.why for item in self.items if isinstance(item, NotGraded)]

    @property
    def doubts(self):
        return [item.text for item in self.items if isinstance(item, FileWarning)]

    @property
    def faults(self):
        return [f"{item.line}: {item.text}" for item in self.items if isinstance(item, FileError)]

    @property
    def fault(self):
        (fault,) = self.faults
        return fault

    @property
    def answers(self):
        return [answer for item in self.items if isinstance(item, FileError) for answer in item.answers]

    @property
    def incomplete(self):
        return any(isinstance(item, IncompleteFile) for item in self.items)

    @property
    def refusals(self):
        checked = [check(event, "games", NOW).item for event in self.events]
        return [item.reason for item in checked if isinstance(item, Refusal)]


def read(content, name="results", columns=None, **options):
    options = {"mapping": ColumnMapping(columns or {})} | options
    data = content.encode() if isinstance(content, str) else content
    reading = read_bytes(name, data, ReadOptions(**{"pool": "club", **options}))
    return Outcome(reading, list(reading))


def clean(content, name="results", **options):
    """For a file that must give no error and no warning, and only events that the engine takes."""
    outcome = read(content, name, **options)
    assert outcome.faults + outcome.doubts + outcome.refusals == []
    return outcome


def accepted(content, answer=0, **options):
    """For a sheet that is asked about: how it is read with one of the answers."""
    asked = read(content, **options)
    assert asked.events == []
    return clean(content, mapping=parse_mapping(asked.answers[answer].options["mapping"]), **options)
