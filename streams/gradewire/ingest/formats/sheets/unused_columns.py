"""A heading that nobody knows must not change a grade in silence, so what unused columns hold is checked.

A column that contradicts the reading, or that names more players, is a doubt: nothing is read until the
sender maps the column or ignores it. A column that would only add ids or grades is a hint.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from gradewire.ingest.formats.outcomes import GameOutcome
from gradewire.ingest.formats.players import fold, lettered_id_of
from gradewire.ingest.formats.sheets import cells
from gradewire.ingest.formats.sheets.cells import holds
from gradewire.ingest.formats.sheets.headings import plain
from gradewire.ingest.formats.sheets.matches import OF_THE_MATCH
from gradewire.ingest.formats.sheets.outcomes import SheetOutcomes, why_remark_is_unrated
from gradewire.ingest.formats.sheets.proposals import score_columns
from gradewire.ingest.formats.sheets.sheet import ABSENT, Choice, DoubtError, Sheet
from gradewire.ingest.formats.values import is_blank, parse_figure, parse_flag

_PLAYER = re.compile(
    r"(?:(?:player|opponent|winner|loser)(?:\d+|[c-h])|p\d+|.*(?:partner|teammate)s?\w?)(?:name)?"
    r"|opponents?|opposition"
)
_TEAM_MEMBER = re.compile(r"(?:\w+player|player\w+|name)(?:name)?[12ab]?")
_COUNTS = re.compile(
    r"(?:is|was|did|has)?(?:ranked|play(?:ed)?|completed?|finished|valid|counts|confirmed|present)"
)
_DOES_NOT_COUNT = re.compile(
    r"casual|friendly|unrated|void|delete|cancel|an+ul|invalid|exclude|ignore|practice"
)
_WON = re.compile(r"won|win|victor|lost|los[es]|^wd?l[dt]?$")
_SECOND_SIDE = re.compile(r"opp|away|black|blue|defender|challenged|2|(?:player|team|side)b")
_CLASS = re.compile(r"class|category|division|section|flight|fleet|board|lobby|room")
_GOLF = re.compile(r"(?:to)?par|strokes|(?:gross|nett?)(?:score)?|holes|putts")
_CROSSTABLE_CELL = re.compile(r"\d+ ?[wbs-] ?[01½=+-]|[-+=wld] ?[wb]?\d+(?: ?\([wb]\))?|[*x]+|[01½=]", re.I)
_OF_A_PLAYER = re.compile(
    r"player|white|black|winner|loser|opponent|member|user|fide|ebu|ecf|uscf|licen[cs]e"
)
_ID = re.compile(r"(?:id|code|number|licen[cs]e)\d?$|^id")
_RATING = re.compile(
    r"(?!.*(?:new|after|post|change|diff|delta|prob|perf|peak)).*(?:rating|elo|grade|rtg|dwz|mmr|glicko|uscf|ecf|fide)"
)

_Doubt = tuple[str, list[Choice]] | None
"""What a column looks like, and the ways to use it."""


def check_unused_columns(sheet: Sheet) -> None:
    """Raises `DoubtError`."""
    layout, checks = sheet.layout, _Checks(sheet)
    unused = [index for index in layout.unused if sheet.values(index)]
    rounds = [
        index
        for index in unused
        if re.search(r"\d", layout.headings[index]) and holds(sheet, index, _CROSSTABLE_CELL.fullmatch)
    ]
    if layout.kind == "players" and len(rounds) > 1:
        raise DoubtError(
            "the sheet is a crosstable, which is not read: export the games as TRF or PGN, or one a row"
        )
    of_results = (checks.names_more_players, checks.says_what_counts, checks.suggests_golf)
    by_kind = {
        "games": (
            checks.says_who_won,
            *of_results,
            checks.breaks_ties,
            checks.gives_colours,
            checks.pairs_partners,
            checks.holds_level_scores,
        ),
        "placings": (checks.marks_the_winner, *of_results, checks.parts_the_match),
        "sessions": (*of_results, checks.gives_bridge_details),
        "players": (checks.gives_grades,),
    }
    for index in unused:
        for check in by_kind[layout.kind]:
            if doubt := check(index, plain(layout.headings[index])):
                used = {
                    index,
                    *(at for choice in doubt[1][:1] for at in choice.columns.values() if at in unused),
                }
                ignore = Choice(f"“{layout.label(index)}” has no bearing on the results", ignore=sorted(used))
                raise DoubtError(
                    f"column {layout.label(index)!r} is not used, but {doubt[0]}", *doubt[1], ignore
                )


def hints(sheet: Sheet) -> Iterator[tuple[str, Choice]]:
    """For unused columns of ids, ratings or games played."""
    layout, found = sheet.layout, defaultdict(list)
    for index in layout.unused:
        heading, is_of_players = plain(layout.headings[index]), layout.kind == "players"
        are_codes = holds(
            sheet, index, lambda text: len(text) > 4 and (text.isdigit() or lettered_id_of(text))
        )
        if (_ID.search(heading) and is_of_players) or (
            _OF_A_PLAYER.search(heading) and (_ID.search(heading) or are_codes)
        ):
            found["number"].append(index)
        elif _RATING.match(heading) and holds(sheet, index, lambda text: (parse_figure(text) or 0) <= 3500):
            found["rating"].append(index)
        elif "grade" in layout.columns and re.search("played|games|matches|boards", heading):
            found["played"] += [index] * holds(sheet, index, str.isdigit)
    members = [
        suffix for side in "ab" for suffix in (side, f"{side}2") if f"player_{suffix}" in layout.columns
    ]
    for field, what in (
        ("number", "players' ids, which tell namesakes apart"),
        ("rating", "ratings"),
        ("played", "the number of games played"),
    ):
        fields = [f"{field}_{suffix}" for suffix in members] or [field]
        has_own_ids = field == "number" and {"player", "name"} <= layout.columns.keys()
        is_readable = field != "rating" or (layout.kind == "games" and not layout.has_teams)
        if (
            len(found[field]) == len(fields)
            and fields[0] not in layout.columns
            and is_readable
            and not has_own_ids
        ):
            text = f"column {layout.label(found[field][0])!r} is not used, but looks like {what}"
            yield text, Choice("", dict(zip(fields, found[field], strict=True)))


class _Checks:
    """Each check takes an unused column's index and its plain heading."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._layout, self._columns = sheet, sheet.layout, sheet.layout.columns
        self._players = [
            at for field, at in self._columns.items() if field.startswith(("player", "finisher", "team_"))
        ]
        self._names = {fold(name) for at in self._players for name in sheet.values(at) if not name.isdigit()}

    def names_more_players(self, index: int, heading: str) -> _Doubt:
        if not self._holds_more_players(index):
            return None
        more = [at for at in self._layout.unused if self._holds_more_players(at)]
        if "player_1" in self._columns and "winner" in self._columns:
            first = len(self._layout.numbered("player_")) + 1
            return "holds players", [
                Choice("They played too", {f"player_{n}": at for n, at in enumerate(more, first)})
            ]
        if self._layout.kind != "games" or not {"player_a", "player_b"} <= self._columns.keys():
            return "holds players. If they played, give each a row of their own", []
        if len(more) == 2 and "team" in self._layout.heading("player_a"):
            return "holds players", [
                Choice("The players are rated, not their teams", {"player_a": more[0], "player_b": more[1]})
            ]
        sides = {side: len(self._layout.members(side)) for side in "ab"}
        later = max("ab", key=lambda side: self._columns[f"player_{side}"])
        columns = {}
        for place, at in enumerate(more):
            is_later = at > self._columns[f"player_{later}"]
            if min(more) > self._columns[f"player_{later}"] and len(more) > 1:  # Both partners come last.
                is_later = 2 * place >= len(more)
            side = later if is_later else "ab".replace(later, "")
            sides[side] += 1
            columns[f"player_{side}{sides[side]}"] = at
        return "holds players", [Choice("They are partners", columns)]

    def says_who_won(self, index: int, heading: str) -> _Doubt:
        values = {value.lower() for value in self._sheet.values(index)}
        if self._layout.is_winner_first or self._columns.keys() & {"winner", "loser"}:
            return None
        of_b = bool(_SECOND_SIDE.search(heading))
        if holds(self._sheet, index, cells.is_verdict) and (
            _WON.search(heading) or {"w", "l"} <= {value[0] for value in values}
        ):
            scores = {
                value: {"w": 1.0, "l": 0.0}.get(value[0], 0.5) for value in values if cells.is_verdict(value)
            }
        elif _WON.search(heading) and holds(self._sheet, index, cells.is_flag):
            scores = {value: float(_flag(value) != ("los" in heading)) for value in values}
        else:
            return self._names_the_winner(index)
        scores = {value: 1 - score if of_b else score for value, score in scores.items()}
        said = ((scores.get(row[index].strip().lower()), outcome) for row, outcome in self._outcomes)
        if all(score is None or (outcome and outcome.score in (score, 0.5)) for score, outcome in said):
            return None
        meanings = {
            value: {1.0: "win", 0.0: "loss"}.get(score, "draw") for value, score in sorted(scores.items())
        }
        return "seems to say who won, and the scores disagree", [
            Choice(f"“{self._layout.label(index)}” decides", {"winner": index}, values={"winner": meanings})
        ]

    def marks_the_winner(self, index: int, heading: str) -> _Doubt:
        if self._columns.keys() & {"result", "winner", "place", "place_1", "finisher_1", "sides"}:
            return None
        if "points" not in self._columns:
            return self._names_the_winner(index)
        matches = self._matches.values()
        has_one_each = all(sum(bool(_flag(row[index])) for row in rows) == 1 < len(rows) for rows in matches)
        is_marked = holds(self._sheet, index, cells.is_verdict) or (
            holds(self._sheet, index, cells.is_flag) and (has_one_each or _WON.search(heading))
        )
        is_named = all(
            fold(rows[0][index]) in (fold(row[self._columns.get("player", ABSENT)]) for row in rows)
            and len({row[index] for row in rows}) == 1
            for rows in matches
        )
        return (
            ("may say who won", [Choice(f"“{self._layout.label(index)}” says who won", {"result": index})])
            if is_marked or is_named
            else None
        )

    def says_what_counts(self, index: int, heading: str) -> _Doubt:
        flags = (
            set(map(_flag, self._sheet.values(index))) if holds(self._sheet, index, cells.is_flag) else set()
        )
        if _COUNTS.fullmatch(heading) and False in flags and "rated" not in self._columns:
            if self._layout.kind == "placings" and any(
                len({row[index] for row in rows}) > 1 for rows in self._matches.values()
            ):
                return "seems to say who took part", [
                    Choice("Those with no did not play", {"took_part": index})
                ]
            return "seems to say that some rows do not count", [
                Choice("Rows with no are not rated", {"rated": index})
            ]
        if _DOES_NOT_COUNT.search(heading) and True in flags and "unrated" not in self._columns:
            return "seems to say that some rows do not count", [
                Choice("Rows with yes are not rated", {"unrated": index})
            ]
        if self._layout.kind == "games" and any(map(why_remark_is_unrated, set(self._sheet.values(index)))):
            for row, outcome in self._outcomes:
                if why_remark_is_unrated(row[index]) and outcome and not outcome.unrated:
                    field = "remark" if "status" in self._columns else "status"
                    return f"says {row[index].strip()[:60]!r} of a game that is rated", [
                        Choice("Such games are not rated", {field: index})
                    ]
        return None

    def suggests_golf(self, index: int, heading: str) -> _Doubt:
        is_open = not (
            self._layout.lowest_wins
            or self._layout.is_winner_first
            or self._columns.keys() & {"winner", "score"}
        )
        if (
            _GOLF.fullmatch(heading)
            and "score" in plain(self._layout.score_heading)
            and is_open
            and not self._sheet.says("highest-wins")
        ):
            return "suggests golf, and the highest score wins", [
                Choice("The lowest score wins", read_as="lowest-wins")
            ]
        return None

    def breaks_ties(self, index: int, heading: str) -> _Doubt:
        if (
            self._columns.keys() & {"winner", "decider"}
            or self._layout.is_winner_first
            or not holds(self._sheet, index, cells.is_score_pair)
        ):
            return None
        level = [
            not outcome or outcome.score == 0.5 for row, outcome in self._outcomes if not is_blank(row[index])
        ]
        is_named = re.search("pen|shoot|tie|tb", heading) and any(level)
        if is_named or (all(level) and len(level) < len(self._outcomes)):
            return "looks like tie-breaks or shoot-outs", [
                Choice(f"“{self._layout.label(index)}” decides a level game", {"decider": index})
            ]
        return None

    def holds_level_scores(self, index: int, heading: str) -> _Doubt:
        """Under a winner and a loser, only scores can show a draw."""
        if (
            not self._layout.is_winner_first
            or self._columns.keys() & {"score", "score_a", "set_1", "set_a_1", "player_a2"}
            or "player_a" not in self._columns
            or "player_b" not in self._columns
        ):
            return None
        pair = score_columns(
            self._sheet, self._layout.unused[:60], [[self._columns["player_a"]], [self._columns["player_b"]]]
        )
        with suppress(ValueError):
            gaps = [
                (parse_figure(row[pair[0]]) or 0) - (parse_figure(row[pair[1]]) or 0)
                for row in self._sheet.sample
                if pair and row[pair[0]]
            ]
            if index in pair and min(gaps) == 0 < max(gaps):
                return "looks like scores, some of which are level", [
                    Choice("They are the scores", {"score_a": pair[0], "score_b": pair[1]})
                ]
        return None

    def gives_colours(self, index: int, heading: str) -> _Doubt:
        """In a player's own list of games, 0-1 may be their loss, or a win with Black."""
        at_result = self._columns.get("score", ABSENT)
        if holds(self._sheet, index, lambda text: text.lower() in ("white", "black", "w", "b")) and any(
            row[index].strip().lower() in ("black", "b") and row[at_result].replace(" ", "") in ("1-0", "0-1")
            for row in self._sheet.sample
        ):
            return "gives colours, and 1-0 is read as a win for the row's first player", [
                Choice("1-0 is a win for White", {"colour": index})
            ]
        return None

    def pairs_partners(self, index: int, heading: str) -> _Doubt:
        is_alone = [plain(other) for other in self._layout.headings].count(heading) == 1
        has_numbered_players = self._layout.heading("player_b").startswith(("player", "name", "p2"))
        if (
            heading in ("team", "side", "pair", "place", "pos", "position")
            and is_alone
            and has_numbered_players
            and not (self._layout.has_teams or "score_b" in self._columns)
        ):
            return "suggests that each row's two players are partners. If so, put both sides on one row", []
        return None

    def parts_the_match(self, index: int, heading: str) -> _Doubt:
        """Each has its own first place, where the classes of one race are placed apart."""
        if _CLASS.fullmatch(heading) and "place" in self._columns and "table" not in self._columns:
            at_place = self._columns["place"]
            if any(
                len({row[index] for row in rows if row[at_place].strip() == "1"}) > 1
                for rows in self._matches.values()
            ):
                return "seems to part a match into several, each with a winner", [
                    Choice("Each is a match of its own", {"table": index})
                ]
        return None

    def gives_bridge_details(self, index: int, heading: str) -> _Doubt:
        if re.search("scratch|gross", heading):
            unused = [self._columns[field] for field in ("percentage", "score") if field in self._columns]
            return "looks like scores before a handicap, which grades need", [
                Choice("It has the percentages", {"percentage": index}, unused)
            ]
        directions = {re.sub("[^a-z]", "", value.lower()) for value in self._sheet.values(index)}
        if directions == {"ns", "ew"} and not self._columns.keys() & {"direction", "field"}:
            return "gives directions", [Choice("Each direction had its own winner", {"direction": index})]
        return None

    def gives_grades(self, index: int, heading: str) -> _Doubt:
        lowest = 20 if _RATING.match(heading) else 500
        is_likely = holds(
            self._sheet, index, lambda text: not (grade := parse_figure(text)) or lowest <= grade <= 3500
        )
        if is_likely and "grade" not in self._columns and not _ID.search(heading):
            return "looks like grades", [Choice("It has the grades", {"grade": index})]
        return None

    def _names_the_winner(self, index: int) -> _Doubt:
        rows = [row for row in self._sheet.sample if not is_blank(row[index])]
        if 2 * sum(fold(row[index]) in (fold(row[at]) for at in self._players) for row in rows) <= len(rows):
            return None
        if self._layout.kind == "games" and "player_a" in self._columns:
            named = Counter(at for row in rows for at in self._players if fold(row[at]) == fold(row[index]))
            if len(rows) >= 20 and 10 * max(named.values()) > 9 * named.total():
                return None  # Nearly always the same side, as with a host, so not the winner.
            said = ((row, outcome) for row, outcome in self._outcomes if not is_blank(row[index]))
            sides = [[at for at, _ in self._layout.members(side) if at is not None] for side in "ba"]
            if all(
                outcome
                and (
                    outcome.score == 0.5
                    or fold(row[index]) in (fold(row[at]) for at in sides[int(outcome.score)])
                )
                for row, outcome in said
            ):
                return None
        return "names one of each row's players, who may be the winner", [
            Choice(f"“{self._layout.label(index)}” names the winner", {"winner": index})
        ]

    def _holds_more_players(self, index: int) -> bool:
        heading, values = plain(self._layout.headings[index]), self._sheet.values(index)
        is_in_a_team = (
            "team" in self._layout.heading("player_a")
            and not self._layout.has_teams
            and _TEAM_MEMBER.fullmatch(heading)
        )
        if (_PLAYER.fullmatch(heading) and values) or (
            is_in_a_team and holds(self._sheet, index, cells.is_name)
        ):
            return True
        rows = (row for row in self._sheet.sample if fold(row[index]) in self._names)
        return 2 * sum(fold(row[index]) not in (fold(row[at]) for at in self._players) for row in rows) > len(
            values
        )

    @cached_property
    def _outcomes(self) -> list[tuple[list[str], GameOutcome | None]]:
        """Each row of the sample, with its outcome if that can be read."""
        outcome_of, found = SheetOutcomes(self._sheet).reader(), []
        for row in self._sheet.sample:
            outcome = None
            with suppress(ValueError):
                outcome = outcome_of(row)
            found.append((row, outcome))
        return found

    @cached_property
    def _matches(self) -> dict[tuple[str, ...], list[list[str]]]:
        matches = defaultdict(list)
        for row in self._sheet.sample:
            matches[tuple(row[self._columns.get(field, ABSENT)] for field in OF_THE_MATCH)].append(row)
        return matches


def _flag(text: str) -> bool | None:
    try:
        return parse_flag(text)
    except ValueError:
        return None
