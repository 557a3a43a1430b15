"""Columns that come in series: the members of two teams, the entrants of a match, and sets."""

import re
from collections import defaultdict
from itertools import groupby

from gradewire.ingest.formats.sheets.headings import NUMBER_WORDS, PLACE_WORDS, POINTS_WORDS

Columns = dict[str, int]
"""The index of each field's column."""

_Member = dict[str, int]
"""The columns of one player's name and id, under "player" and "number"."""


def _any_of(words: str) -> str:
    return "|".join(words.split())


_SIDES = {
    "a": "team1 teama t1 side1 sidea pair1 paira home hometeam white red winner winning winningteam a "
    "wplayer player1 playera p1 1",
    "b": "team2 teamb t2 side2 sideb pair2 pairb away awayteam visitor black blue loser losing losingteam "
    "lplayer b player2 playerb p2 2 opponent opp",
}
_SIDE_OF = {word: side for side, words in _SIDES.items() for word in words.split()}
_SIDE = f"(?P<side>{_any_of(' '.join(_SIDES.values()))})"
_ID = f"(?:name|(?P<id>{_any_of(NUMBER_WORDS)}|[a-z]{{1,8}}id))?"
_ROLE = r"(?P<member>\d\d?|[ab]|offen[cs]e|defen[cs]e|attack(?:er)?|defender|front|back|goalie|striker)"
_MEMBER_HEADINGS = (
    re.compile(f"{_SIDE}(?:player|p|name|member)?{_ROLE}{_ID}"),  # "Team 1 player 2", "winner2_name"
    re.compile(f"(?:player|p|name){_ROLE}{_SIDE}{_ID}"),  # "Player 2 team 1"
)
_PARTNER = "(?:partner|teammate|mate)"
_PARTNER_HEADINGS = (
    re.compile(f"(?:{_SIDE}s?|player|my)?{_PARTNER}{_ID}"),  # "Opponent's partner"
    re.compile(f"{_PARTNER}(?:of)?{_SIDE}{_ID}"),  # "Partner 2"
)
_SERIES = {
    "player": re.compile(r"(?:player|p|name|playername)(\d\d?|[a-h])(?:name)?"),
    "number": re.compile(rf"(?:player|p)(\d\d?|[a-h])(?:{_any_of(NUMBER_WORDS)})|(?:player)?id(\d\d?)"),
    **{
        field: re.compile(rf"(?:{words})(?:player|p)?(\d\d?|[a-h])|(?:player|p)(\d\d?|[a-h])(?:{words})")
        for field, words in (("place", _any_of(PLACE_WORDS)), ("points", _any_of(POINTS_WORDS)))
    },
    "set": re.compile(r"(?:set|game|leg|satz)(\d)(?:score)?"),
}
_SET = r"(?:set|game|leg)(?P<set>\d)"
_SET_SCORE_HEADINGS = (re.compile(f"{_SET}{_SIDE}(?:score)?"), re.compile(f"{_SIDE}{_SET}(?:score)?"))
_ORDINALS = ("first winner gold", "second runnerup silver", "third bronze", "fourth", "fifth", "sixth")
_ORDINAL_OF = {word: place for place, words in enumerate(_ORDINALS, 1) for word in words.split()}
_ORDINAL = re.compile(
    rf"(?:(\d{{1,3}})(?:(?<=1)st|(?<=2)nd|(?<=3)rd|th)|({'|'.join(_ORDINAL_OF)}))(?:place)?"
)


def series(name: str, headings: list[str]) -> list[int]:
    """Return the columns of one of the `_SERIES` in order, such as "player 1", "player 2" and so on."""
    found: dict[int, int] = {}
    for index, match in enumerate(map(_SERIES[name].fullmatch, headings)):
        if match:
            label = match[match.lastindex or 1]
            found.setdefault(int(label) if label.isdigit() else ord(label) - ord("a") + 1, index)
    return [index for _, index in sorted(found.items())]


def set_score_columns(headings: list[str]) -> Columns:
    """Return set_a_1, set_b_1 and so on, for a sheet with a column for each side's score in each set."""
    matches = (
        (index, pattern.fullmatch(heading))
        for pattern in _SET_SCORE_HEADINGS
        for index, heading in enumerate(headings)
    )
    found = {(match["set"], _SIDE_OF[match["side"]]): index for index, match in matches if match}
    return {
        f"set_{side}_{number}": index
        for (number, side), index in sorted(found.items())
        if {(number, "a"), (number, "b")} <= found.keys()
    }


def entrant_columns(headings: list[str]) -> Columns:
    """Return the columns of three or more players in one row: in finishing order, or with places."""
    finishers = {
        int(match[1] or _ORDINAL_OF[match[2]]): index
        for index, match in enumerate(map(_ORDINAL.fullmatch, headings))
        if match
    }
    if {1, 2, 3} <= finishers.keys():
        return {f"finisher_{place}": index for place, index in sorted(finishers.items())}
    players, places = series("player", headings), series("place", headings)
    if len(places) >= 3 and not players:  # "Place 1" holds a name.
        return _numbered("finisher_", places)
    columns = _numbered("player_", players if len(players) >= 3 else [])
    for names in (["number"], ["place", "points"]):
        found = ((name, at) for name in names if len(at := series(name, headings)) == len(players) >= 3)
        name, indexes = next(found, ("", []))
        columns |= _numbered(f"{name}_", indexes)
    return columns


def team_columns(headings: list[str], found: Columns) -> Columns:
    """Return player_a, player_a2, number_a2 and so on, if the headings name several players on each side.

    `found` has the columns that a sheet of singles would use.
    """
    named = [_named_members(pattern, headings) for pattern in _MEMBER_HEADINGS]
    # "Player 1a" may belong to side 1 or to side A. Prefer the reading that keeps each side's columns
    # together.
    named.sort(key=lambda sides: not _stand_together(sides))
    sides = next((sides for sides in named if all(len(sides[side]) > 1 for side in "ab")), None)
    sides = sides or _with_partners(headings, found, named[0]) or _halves(headings)
    return {
        f"{field}_{side}{number if number > 1 else ''}": index
        for side, members in sides.items()
        for number, member in enumerate(members, 1)
        for field, index in member.items()
    }


def _named_members(pattern: re.Pattern[str], headings: list[str]) -> dict[str, list[_Member]]:
    members: dict[str, dict[str, _Member]] = {"a": defaultdict(dict), "b": defaultdict(dict)}
    for index, match in enumerate(map(pattern.fullmatch, headings)):
        if match and not match[0].isdigit():
            member = members[_SIDE_OF[match["side"]]][match["member"]]
            member.setdefault("number" if match["id"] else "player", index)
    return {side: list(by_role.values()) for side, by_role in members.items()}


def _stand_together(sides: dict[str, list[_Member]]) -> bool:
    in_order = sorted((min(member.values()), side) for side, members in sides.items() for member in members)
    return len(list(groupby(side for _, side in in_order))) <= 2


def _with_partners(
    headings: list[str], found: Columns, named: dict[str, list[_Member]]
) -> dict[str, list[_Member]]:
    partners: dict[str, _Member] = {"a": {}, "b": {}}
    for index, heading in enumerate(headings):
        if match := _PARTNER_HEADINGS[0].fullmatch(heading) or _PARTNER_HEADINGS[1].fullmatch(heading):
            side = _SIDE_OF[match["side"]] if match["side"] else "b" if _is_second(headings, index) else "a"
            partners[side].setdefault("number" if match["id"] else "player", index)
    sides = {}
    for side, partner in partners.items():
        first = {
            field: found[f"{field}_{side}"] for field in ("player", "number") if f"{field}_{side}" in found
        }
        if len(named[side]) > 1:
            sides[side] = named[side]
        elif first and partner:
            sides[side] = [first, partner]
    if sides.keys() == {"b"} and len(players := series("player", headings)) == len(sides["b"]):
        sides["a"] = [{"player": index} for index in players]  # Against "opponent 1" and "opponent 2".
    return sides if len(sides) == 2 else {}


def _is_second(headings: list[str], index: int) -> bool:
    return headings[index] in headings[:index]


def _halves(headings: list[str]) -> dict[str, list[_Member]]:
    """Split numbered players into two sides: of players 1 to 4, 1 and 2 play against 3 and 4."""
    columns = {field: series(field, headings) for field in ("player", "number")}
    count = max(map(len, columns.values()))
    if count < 4 or count % 2:
        return {}
    members = [
        {field: at[place] for field, at in columns.items() if len(at) == count} for place in range(count)
    ]
    return {"a": members[: count // 2], "b": members[count // 2 :]}


def _numbered(prefix: str, indexes: list[int]) -> Columns:
    return {f"{prefix}{number}": index for number, index in enumerate(indexes, 1)}
