"""Matches a file's players to a pool's players. Warns if one person may have two ids, or two people one."""

import shlex
from collections import Counter, defaultdict
from typing import Any

from gradewire.events.models import PlayerEvent
from gradewire.events.results import Result
from gradewire.ingest.delivery.outgoing import OutgoingEvent
from gradewire.ingest.formats.players import could_be_one_person, loose_name, spelling_key
from gradewire.ingest.formats.summary import ReadingSummary
from gradewire.queries.view import Player, PoolView

_MOST_WARNINGS = 100


class PlayerIdentities:
    """Maps the player ids in a command's files to the ids that one pool uses."""

    def __init__(self, pool: str) -> None:
        self._pool = pool
        self.names: dict[str, str] = {}
        """The names of the players seen so far, by id. Players who have only an id are left out."""
        self._ids: dict[str, str] = {}  # Maps each id in the files to the pool's id.
        self._remapped: set[str] = set()  # The ids in the files that map to a different id.
        self._by_spelling: dict[str, str] = {}
        self._by_loose_name: defaultdict[str, list[str]] = defaultdict(list)
        self._graded_by_name: defaultdict[str, set[str]] = defaultdict(set)
        self._has_read_the_pool = False
        self._warned_of: set[tuple[str, str]] = set()

    def apply(self, view: PoolView | None, chunk: list[OutgoingEvent]) -> None:
        """Replace the player ids in the chunk's events with the pool's ids."""
        items = [outgoing.record.item for outgoing in chunk]
        details = {
            item.player: item
            for one in chunk
            if type(item := one.record.item) is PlayerEvent and _players_in(one)
        }
        given = {
            player for event in items if isinstance(event, Result) for player in event.players
        } | details.keys()
        if new := {id_ for id_ in given if id_ not in self._ids}:
            self._resolve_ids(view, chunk, new, details)
        for outgoing in chunk if details or not given.isdisjoint(self._remapped) else ():
            if not self._remapped.isdisjoint(_players_in(outgoing)):
                assert isinstance(outgoing.content, dict)
                outgoing.amend(**self._with_pools_ids(outgoing.content))
            if type(item := outgoing.record.item) is PlayerEvent and item.name:
                self._check_name(outgoing, item.player, item.name)

    def _resolve_ids(
        self,
        view: PoolView | None,
        chunk: list[OutgoingEvent],
        new: set[str],
        details: dict[str, PlayerEvent],
    ) -> None:
        for player in view.players(new) if view else ():
            self._ids[player.id] = player.id
            if player.profile.name:
                self.names.setdefault(player.id, player.profile.name)
        if view and any(id_ not in self._ids for id_ in new) and not self._has_read_the_pool:
            self._has_read_the_pool = True
            for player in view.players():
                self._add_stored(player)
        namesakes = Counter(spelling_key(event.name) for event in details.values() if event.name)
        unresolved = {id_ for id_ in new if id_ not in self._ids}
        for outgoing in chunk:
            if not unresolved:
                break
            for id_ in _players_in(outgoing):
                if id_ in unresolved:
                    unresolved.remove(id_)
                    event = details.get(id_)
                    self._ids[id_] = self._existing_id(outgoing, id_, event, namesakes) or self._add_new(
                        outgoing, id_, event
                    )
                    if self._ids[id_] != id_:
                        self._remapped.add(id_)

    def _existing_id(
        self, outgoing: OutgoingEvent, id_: str, event: PlayerEvent | None, namesakes: Counter[str]
    ) -> str | None:
        """Return the id that the pool already has for this player, or None if the player is new.

        An id matches another spelling of itself. A starting grade that has an id and a name also matches
        games that give only the name, unless two players share the name.
        """
        key = spelling_key(id_)
        if known := self._by_spelling.get(key):
            return known
        name = spelling_key(event.name) if event and event.name else key
        if event and event.grade is not None and name != key and namesakes[name] == 1:
            known = self._by_spelling.get(name)
        elif name == key and len(self._graded_by_name.get(key, ())) == 1:
            (known,) = self._graded_by_name[key]
        if known:
            outgoing.report.reading.add(
                ReadingSummary(notes=["Starting grades and games are matched by name."])
            )
        return known

    def _add_stored(self, player: Player) -> None:
        self._add(player.id, player.profile.name, has_a_grade=player.profile.start.grade is not None)

    def _add_new(self, outgoing: OutgoingEvent, id_: str, event: PlayerEvent | None) -> str:
        name = event.name if event else None
        for other in self._add(id_, name, has_a_grade=event is not None and event.grade is not None):
            if not (_has_own_id(id_, name) and _has_own_id(other, self.names.get(other))):
                # Keep a real id, such as a member number, in preference to a name. Otherwise keep the older
                # id.
                merged, kept = (other, id_) if _has_own_id(id_, name) else (id_, other)
                command = shlex.join(["gradewire", "merge", self._pool, merged, kept])
                text = f"{_label(id_, name)} and {_label(other, self.names.get(other))} count as two players"
                self._warn(
                    outgoing, (id_, other), f"{text}. If they are one, an officer can merge them", command
                )
                break
        return id_

    def _add(self, id_: str, name: str | None, has_a_grade: bool) -> list[str]:
        """Index a player. Returns the ids of the players already indexed whose names are nearly the same."""
        self._by_spelling.setdefault(spelling_key(id_), id_)
        if name:
            self.names.setdefault(id_, name)
            if has_a_grade:
                self._graded_by_name[spelling_key(name)].add(id_)
        loose = loose_name(name or id_)
        if not any(map(str.isalpha, loose)):
            return []
        others = [other for other in self._by_loose_name[loose][:10] if other != id_]
        self._by_loose_name[loose].append(id_)
        return others

    def _check_name(self, outgoing: OutgoingEvent, id_: str, name: str) -> None:
        held = self.names.setdefault(id_, name)
        if held != name and not could_be_one_person(held, name):
            text = f"{id_} is {name!r} here, but was {held!r} before, and both count as one player"
            self._warn(
                outgoing, (id_, name), f"{text}: if they are two, give one another id and send the file again"
            )

    def _warn(
        self, outgoing: OutgoingEvent, about: tuple[str, str], text: str, command: str | None = None
    ) -> None:
        if about not in self._warned_of and len(self._warned_of) < _MOST_WARNINGS:
            self._warned_of.add(about)
            is_last = len(self._warned_of) == _MOST_WARNINGS
            outgoing.warn(text + ". Further names are not checked" * is_last, command)

    def _with_pools_ids(self, fields: dict[str, Any]) -> dict[str, Any]:
        id_of = self._ids.get
        changes: dict[str, Any] = {
            name: id_of(fields[name]) for name in ("player", "player_a", "player_b") if name in fields
        }
        for name in fields.keys() & {"pairs", "sides"}:
            changes[name] = [part | {"players": [*map(id_of, part["players"])]} for part in fields[name]]
        if isinstance(fields.get("weight"), dict):
            changes["weight"] = {id_of(player): weight for player, weight in fields["weight"].items()}
        if "exempt" in fields:
            changes["exempt"] = [*map(id_of, fields["exempt"])]
        return changes


def _players_in(outgoing: OutgoingEvent) -> list[str]:
    item = outgoing.record.item
    if isinstance(item, PlayerEvent):
        return (
            []
            if item.state is not None or (outgoing.parsed and outgoing.parsed.has_exact_id)
            else [item.player]
        )
    return list(item.players) if isinstance(item, Result) else []


def _has_own_id(id_: str, name: str | None) -> bool:
    """Whether the player has an id that is not just their name, such as a member number."""
    return name is not None and spelling_key(name) != spelling_key(id_)


def _label(id_: str, name: str | None) -> str:
    return f"{name!r} ({id_})" if _has_own_id(id_, name) else repr(id_)
