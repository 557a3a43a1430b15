"""Checks the columns that a sheet's reading does not use, in case ignoring one would give wrong grades.

A column that contradicts the reading, or that names more players, raises `DoubtError`. Nothing is read until
the sender maps the column or ignores it. A column that would only add ids or ratings gives a warning.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from gradewire.ingest.formats.players import fold
from gradewire.ingest.formats.sheets.cells import flag_in, holds, is_flag, is_name, is_score_pair, is_verdict
from gradewire.ingest.formats.sheets.headings import plain
from gradewire.ingest.formats.sheets.matches import MATCH_KEY_FIELDS
from gradewire.ingest.formats.sheets.outcomes import sample_scores, why_remark_is_unrated
from gradewire.ingest.formats.sheets.proposals import score_columns
from gradewire.ingest.formats.sheets.sheet import ABSENT, Choice, DoubtError, Sheet
from gradewire.ingest.formats.sheets.whole_mapping import with_choice
from gradewire.ingest.formats.values import parse_figure

_PLAYER = re.compile(
    r"(?:(?:player|opponent|winner|loser)(?:\d+|[c-h])|p\d+|.*(?:partner|teammate)s?\w?)(?:name)?"
    r"|opponents?|opposition"
)
_TEAM_MEMBER = re.compile(r".*player[12ab]?(?:name)?|name[12ab]")
_DOES_NOT_COUNT = re.compile(
    r"casual|friendly|un(?:rated|ranked)|void|delete|cancel|an+ul|invalid|exclu|bench"
)
_COUNTS = re.compile(
    r"counts|counted|rated|ranked|valid|official|^(?:is|did|has)?(?:play|complete?|finish|confirm)(?:e?d)?$"
)
_WON = re.compile(r"won|win(?!d)|victor|champ|lost|los[es]|^wd?l[dt]?$")
_SECOND_SIDE = re.compile(r"opp|away|black|blue|defender|challenged|2|(?:player|team|side)b")
_HINTS = {
    "number": (r"(?:player|white|black|winner|loser|member|user).*(?:id|code|no)\d?$|fide|licen", "ids"),
    "rating": (
        r"^(?!.*(?:new|after|post|change|diff|prob|perf|peak)).*(?:rating|elo|rtg|dwz|mmr)",
        "ratings",
    ),
    "played": (r"played|games|matches|boards", "the number of games played"),
}

_Doubts = Iterator[tuple[str, Choice | None]]
"""Each doubt has a phrase for what the column seems to hold, and the choice that reads it that way."""


def check_unused_columns(sheet: Sheet) -> None:
    """Raise `DoubtError` for the first unused column that could change the results."""
    layout = sheet.layout
    for index in layout.unused:
        column = _UnusedColumn(sheet, index)
        for text, choice in column.doubts() if column.values else ():
            ignored = sorted({index, *(choice.columns.values() if choice else ())} & {*layout.unused})
            ignore = Choice(f"{column.name} has no bearing on the results", ignore=ignored)
            raise DoubtError(
                f"column {layout.label(index)!r} is not used, but {text}", *filter(None, [choice, ignore])
            )


def hints(sheet: Sheet) -> Iterator[tuple[str, Choice]]:
    """Yield a warning and a choice for unused columns that look like ids, ratings or games played."""
    layout = sheet.layout
    members = [member for member in ("a", "a2", "b", "b2") if f"player_{member}" in layout.columns]
    for field, (pattern, what) in _HINTS.items():
        fields = [f"{field}_{member}" for member in members] or [field]
        found = [
            at for at in layout.unused if re.search(pattern, plain(layout.headings[at])) and sheet.values(at)
        ]
        if len(found) == len(fields) and fields[0] not in layout.columns:
            text = f"column {layout.label(found[0])!r} is not used, but looks like {what}"
            yield text, Choice("", dict(zip(fields, found, strict=True)))


class _UnusedColumn:
    def __init__(self, sheet: Sheet, index: int) -> None:
        self.sheet, self.layout, self.fields, self.index = sheet, sheet.layout, sheet.layout.columns, index
        self.heading, self.values = plain(sheet.layout.headings[index]), sheet.values(index)
        self.name = f"“{sheet.layout.label(index)}”"
        self.players = [at for field, at in self.fields.items() if field.startswith(("player", "finisher"))]

    def doubts(self) -> _Doubts:
        kind = self.layout.kind
        if kind != "players":
            yield from self._doubts_in_any_results()
        by_kind = {
            "games": self._doubts_in_games,
            "placings": self._doubts_in_placings,
            "sessions": self._doubts_in_sessions,
        }
        yield from by_kind.get(kind, self._doubts_in_players)()

    def _as(self, field: str, label: str) -> Choice:
        return Choice(label.format(self.name), {field: self.index})

    def _doubts_in_any_results(self) -> _Doubts:
        if self._holds_more_players():
            yield "holds players", self._with_more_players()
        flags = set(map(flag_in, self.values)) if holds(self.sheet, self.index, is_flag) else set()
        if _DOES_NOT_COUNT.search(self.heading):
            if True in flags and "unrated" not in self.fields:
                yield "says that some rows do not count", self._as("unrated", "Rows with yes are not rated")
        elif False in flags and _COUNTS.search(self.heading):
            if "player" in self.fields and any(
                len({row[self.index] for row in rows}) > 1 for rows in self._matches()
            ):
                yield "says who took part", self._as("took_part", "Those with no did not play")
            yield "says that some rows do not count", self._as("rated", "Rows with no are not rated")
        is_golf = re.fullmatch(r"(?:to)?par|strokes|(?:gross|nett?)(?:score)?|holes|putts", self.heading)
        is_settled = self.layout.lowest_wins or self.layout.is_winner_first or self.sheet.says("highest-wins")
        if is_golf and "score" in plain(self.layout.score_heading) and not is_settled:
            yield "suggests golf", Choice("The lowest score wins", read_as="lowest-wins")

    def _doubts_in_games(self) -> _Doubts:
        sheet, index, words = self.sheet, self.index, {value.lower() for value in self.values}
        if any(map(why_remark_is_unrated, words)):
            field = "remark" if "status" in self.fields else "status"
            yield from self._if_it_matters(
                "marks games that do not count", self._as(field, "They are not rated")
            )
        if self.layout.is_winner_first:
            yield from self._doubts_about_level_scores()
        if self.layout.is_winner_first or self.fields.keys() & {"winner", "loser"}:
            return
        is_verdicts = holds(sheet, index, is_verdict) and {"w", "l"} <= {word[0] for word in words}
        if is_verdicts or _WON.search(self.heading) or self._names_a_player():
            choice = self._as("winner", "{} says who won")._replace(values={"winner": self._meanings(words)})
            yield from self._if_it_matters("may say who won, and the scores disagree", choice)
        is_rare = 2 * len(self.values) <= len(sheet.sample)
        if holds(sheet, index, is_score_pair) and (is_rare or re.search("pen|shoot|tie|tb", self.heading)):
            yield from self._if_it_matters(
                "looks like tie-breaks", self._as("decider", "{} decides a level game")
            )
        if words <= {"white", "black", "w", "b"}:  # In a player's own list, 0-1 may be a win with Black.
            yield from self._if_it_matters("gives colours", self._as("colour", "1-0 is a win for White"))
        is_alone = [*map(plain, self.layout.headings)].count(self.heading) == 1 and len(self.players) == 2
        if (
            self.heading in ("team", "side", "pair", "place", "pos")
            and is_alone
            and self.layout.heading("player_b")[-1:] == "2"
        ):
            yield "suggests that each row's players are partners. If so, put both sides on one row", None

    def _if_it_matters(self, text: str, choice: Choice) -> _Doubts:
        """Yield the doubt only if the choice gives a readable sheet, and changes some game's outcome."""
        changed = with_choice(self.sheet, choice)
        now, then = sample_scores(self.sheet), sample_scores(changed) if changed else []
        fewer, more = sorted((then.count(0), then.count(1)))
        is_one_sided = more >= 15 and more > 9 * fewer  # Typical of a column of hosts, but not of winners.
        is_readable = then.count(None) <= max(now.count(None), len(then) // 2)
        # A yes or no for one side cannot tell a draw from a loss.
        differs = any(
            new not in (old, None) and (old != 0.5 or not any(choice.values.values()))
            for old, new in zip(now, then, strict=False)
        )
        if differs and is_readable and not (is_one_sided and "winner" in choice.columns):
            yield text, choice

    def _meanings(self, words: set[str]) -> dict[str, str]:
        """Map the cells that say yes, no, won or lost of one side to side A's "win" or "loss"."""
        is_turned = bool(_SECOND_SIDE.search(self.heading))
        if holds(self.sheet, self.index, is_flag):
            won = {word: flag_in(word) != ("los" in self.heading) for word in words}
        else:
            won = {
                word: word[0] == "w" for word in words if is_verdict(word) and word[0] in "wl" and is_turned
            }
        return {word: "win" if won[word] != is_turned else "loss" for word in sorted(won)}

    def _doubts_about_level_scores(self) -> _Doubts:
        """Yield a doubt if a sheet of winners and losers has unused scores, and some are level."""
        if self.fields.keys() & {"score", "score_a", "set_1", "set_a_1"} or len(self.players) != 2:
            return
        pair = score_columns(self.sheet, self.layout.unused[:60], [self.players[:1], self.players[1:]])
        scores = [[row[at].strip() for at in pair] for row in self.sheet.sample if self.index in pair]
        gaps = [
            int(one) - int(other)
            for one, other in scores
            if one.isdecimal() and other.isdecimal() and len(one + other) < 20
        ]
        if gaps and min(gaps) == 0 < max(gaps):
            yield (
                "looks like scores, and some are level",
                Choice("They are the scores", {"score_a": pair[0], "score_b": pair[1]}),
            )

    def _doubts_in_placings(self) -> _Doubts:
        index, fields, matches = self.index, self.fields, self._matches()
        firsts = [
            [row for row in rows if row[fields.get("place", ABSENT)].strip() == "1"] for rows in matches
        ]
        is_a_class = re.fullmatch(
            "class|category|division|section|flight|fleet|board|lobby|room", self.heading
        )
        if (
            is_a_class
            and "table" not in fields
            and any(len({row[index] for row in rows}) > 1 for rows in firsts)
        ):
            yield (
                "parts a match into several, each with a winner",
                self._as("table", "Each is a match of its own"),
            )
        if fields.keys() & {"result", "winner", "finisher_1", "sides", "place_1"}:
            return
        if "player_1" in fields and self._names_a_player():
            yield "may say who won", self._as("winner", "{} says who won")
        marks = [
            [row for row in rows if flag_in(row[index]) or row[index].lower().startswith("w")]
            for rows in matches
        ]
        is_marked = (
            holds(self.sheet, index, lambda text: is_verdict(text) or is_flag(text)) and marks != firsts
        )
        has_one_each = "points" in fields and all(len(rows) == 1 for rows in marks)
        is_named = all(len({row[index] for row in rows}) == 1 for rows in matches) and self._names_a_player(
            share=0
        )
        if "player_1" not in fields and (
            (is_marked and (has_one_each or _WON.search(self.heading))) or is_named
        ):
            yield "may say who won", self._as("result", "{} says who won")

    def _doubts_in_sessions(self) -> _Doubts:
        if re.search("scratch|gross", self.heading):
            yield "looks like scores before a handicap", self._as("percentage", "{} has the percentages")
        directions = {re.sub("[^a-z]", "", value.lower()) for value in self.values}
        if directions == {"ns", "ew"} and not self.fields.keys() & {"direction", "field"}:
            yield "gives directions", self._as("direction", "Each direction had its own winner")

    def _doubts_in_players(self) -> _Doubts:
        is_rating = holds(
            self.sheet, self.index, lambda text: not (grade := parse_figure(text)) or 500 <= grade <= 3500
        )
        if is_rating and "grade" not in self.fields and not re.search(r"id$|year|number|code", self.heading):
            yield "looks like grades", self._as("grade", "{} has the grades")

    def _names_a_player(self, share: float = 0.5) -> bool:
        """Whether more than `share` of the column's cells repeat a player's name from their own row."""
        rows = (row for row in self.sheet.sample if row[self.index].strip())
        naming = sum(fold(row[self.index]) in (fold(row[at]) for at in self.players) for row in rows)
        return naming > share * len(self.values) and holds(self.sheet, self.index, is_name)

    def _holds_more_players(self) -> bool:
        if not holds(self.sheet, self.index, is_name):
            return bool(_PLAYER.fullmatch(self.heading))
        is_of_teams = "team" in self.layout.heading("player_a") and not self.layout.has_teams
        if _PLAYER.fullmatch(self.heading) or (is_of_teams and _TEAM_MEMBER.fullmatch(self.heading)):
            return True
        names = set(map(fold, {row[at] for row in self.sheet.sample for at in self.players}))
        is_known = 2 * sum(fold(value) in names for value in self.values) > len(self.values)
        return is_known and not self._names_a_player(share=0.5 if len(self.players) > 1 else 0)

    def _with_more_players(self) -> Choice | None:
        more = [
            at
            for at in self.layout.unused
            if (one := _UnusedColumn(self.sheet, at)).values and one._holds_more_players()
        ]
        if not {"player_a", "player_b"} <= self.fields.keys():
            return None
        if len(more) == 2 and "team" in self.layout.heading("player_a"):
            return Choice(
                "The players are rated, not their teams", {"player_a": more[0], "player_b": more[1]}
            )
        first, second = sorted("ab", key=lambda side: self.fields[f"player_{side}"])
        columns, sizes = {}, {side: len(self.layout.members(side)) for side in "ab"}
        for place, at in enumerate(more):
            side = first if place < len(more) // 2 or at < self.fields[f"player_{second}"] else second
            sizes[side] += 1
            columns[f"player_{side}{sizes[side]}"] = at
        return Choice("They are partners", columns)

    def _matches(self) -> list[list[list[str]]]:
        matches = defaultdict(list)
        for row in self.sheet.sample:
            matches[tuple(row[self.fields.get(field, ABSENT)] for field in MATCH_KEY_FIELDS)].append(row)
        return list(matches.values())
