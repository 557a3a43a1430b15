"""Reads a game's outcome from a sheet's row. A named winner has priority, then a result, then two scores."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from gradewire.ingest.formats.items import FileWarning
from gradewire.ingest.formats.outcomes import (
    UNFINISHED,
    GameOutcome,
    compare,
    is_forfeit,
    parse_outcome,
    why_status_is_unrated,
)
from gradewire.ingest.formats.players import fold, split_team
from gradewire.ingest.formats.sheets.cells import holds, is_number, score_parser
from gradewire.ingest.formats.sheets.headings import plain
from gradewire.ingest.formats.sheets.proposals import check_result_words, score_columns
from gradewire.ingest.formats.sheets.sheet import ABSENT, Choice, DoubtError, Sheet
from gradewire.ingest.formats.values import Memo, is_blank, parse_flag, parse_number
from gradewire.systems.phrases import count

RowOutcome = Callable[[list[str]], GameOutcome]

_FIELDS = (
    "score",
    "score_a",
    "score_b",
    "winner",
    "loser",
    "status",
    "remark",
    "forfeit",
    "draw",
    "decider",
    "colour",
)
_GO_RESULT = re.compile(r"([bw])\+(f?).*")  # B+R, W+2.5 or, for a forfeit, B+F.
_GOALS = re.compile(r"(\d{1,6})[-:–](\d{1,6})", re.ASCII)
_VERB = re.compile(r" (?:won|wins|win)\b.*")
_SIDE_WORDS = ("1 team1 side1 pair1 player1 teama sidea", "2 team2 side2 pair2 player2 teamb sideb")
_DISQUALIFIED = -1  # As tournament sites write it.
_WORDS_IN_A_STATUS = 3  # A longer remark may be about anything.
_END_OF_CLAUSE = re.compile(r"[,;:(]|\s[-–]\s")
_DEFEATED = ("def", "def.", "d", "d.")
_CHESS_COM_RESULTS = {  # The values of white_result, with White's score.
    **dict.fromkeys(("checkmated", "resigned", "timeout", "abandoned"), 0.0),
    **dict.fromkeys(("kingofthehill", "threecheck", "bughousepartnerlose"), 0.0),
    **dict.fromkeys(("agreed", "repetition", "stalemate", "50move"), 0.5),
    **dict.fromkeys(("insufficient", "timevsinsufficient"), 0.5),
}


class _LevelScoresError(ValueError):
    """A row names a winner and a loser but has level scores. It may be a shoot-out, or a draw."""


class SheetOutcomes:
    """Reads the outcomes of one sheet's rows. Each row must end with the empty `ABSENT` cell."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._layout = sheet, sheet.layout
        self._at = {field: sheet.layout.columns.get(field, ABSENT) for field in _FIELDS}
        first_heading = sheet.layout.heading("player_a")
        self._is_chess = first_heading.startswith("white")
        self._has_home = first_heading.startswith("home")
        self._has_teams = self._has_home or first_heading.startswith("team")
        self._def_is_a_verb = self._has_def_between_the_players()
        self._lowest_wins = sheet.layout.lowest_wins
        self._own_words = self._words_of_this_sheet()
        self._results = Memo(self._from_result)
        self._number = score_parser(sheet, [self._at["score_a"], self._at["score_b"]])
        self._minus_one_is_a_score = self._has_negative_scores()
        self._scores = self._score_reader()
        self._side_columns = [self._columns_of(side) for side in "ab"]
        self._side_words = [
            {*words.split(), *self._words_for(columns)}
            for words, columns in zip(_SIDE_WORDS, self._side_columns, strict=True)
        ]

    def reader(self) -> RowOutcome:
        outcome_of = self._who_won()
        if {self._at[field] for field in ("status", "remark", "forfeit", "draw")} == {ABSENT}:
            return outcome_of
        statuses = Memo(why_status_is_unrated)
        remarks = Memo(why_remark_is_unrated)
        flags = Memo(lambda text: "forfeit" if _is_set(text) else None)
        at_status, at_remark, at_forfeit = (self._at[field] for field in ("status", "remark", "forfeit"))

        at_draw = self._at["draw"]
        is_a_flag = "0" in self._sheet.values(at_draw) and set(self._sheet.values(at_draw)) <= {"0", "1"}
        draws = Memo(lambda text: _is_yes(text) or (is_a_flag and text.strip() == "1"))
        says_draw = Memo(lambda text: self._layout.is_winner_first and fold(text) in ("draw", "drawn", "tie"))

        def with_status(row: list[str]) -> GameOutcome:
            why = statuses[row[at_status]] or remarks[row[at_remark]] or flags[row[at_forfeit]]
            is_draw = draws[row[at_draw]] or says_draw[row[at_status]] or says_draw[row[at_remark]]
            outcome = GameOutcome(0.5) if is_draw else outcome_of(row)
            return GameOutcome(outcome.score, why) if why else outcome

        return with_status

    def check(self) -> None:
        """Raises `DoubtError` if the sheet's results could mean more than one thing."""
        sheet, layout, at_result = self._sheet, self._layout, self._at["score"]
        outcome_of, failing = self.reader(), []
        for row in sheet.sample:
            try:
                outcome_of(row)
            except _LevelScoresError:
                raise DoubtError(
                    "some scores are level, though the sheet names a winner and a loser",
                    Choice("Level scores are a draw", read_as="level-is-a-draw"),
                    Choice("The named winner won, as after a shoot-out", read_as="level-is-a-win"),
                ) from None
            except ValueError:
                failing.append(row)
        field = "winner" if "winner" in layout.columns else "score"
        if layout.is_winner_first or field not in layout.columns or 10 * len(failing) < len(sheet.sample):
            return
        strange = {row[layout.columns[field]].strip() for row in failing}
        if field == "score" and strange and holds(sheet, at_result, is_number):
            pair, choices = score_columns(sheet, [at_result, *layout.unused], [[at_result], [at_result]]), []
            if holds(sheet, at_result, lambda text: 20 < (parse_number(text) or 0) < 80):
                choices.append(Choice("They are bridge percentages", {"percentage": at_result}))
            if at_result in pair:
                choices.append(Choice("They are one side's scores", {"score_a": pair[0], "score_b": pair[1]}))
            if choices and not strange <= {"2", "3"}:  # Those may be points for a win.
                raise DoubtError(
                    f"column {layout.label(at_result)!r} holds plain numbers, which do not say who won",
                    *choices,
                )
        check_result_words(sheet, field, strange)

    def warnings(self) -> Iterator[FileWarning]:
        """Warn if a named winner has the worse score. That may be a typing error, or a handicap game."""
        if self._at["score_b"] == ABSENT or (
            self._at["winner"] == ABSENT and not self._layout.is_winner_first
        ):
            return
        outcome_of, differing = self._who_won(), []
        for row in self._sheet.sample:
            with suppress(ValueError):
                scored = self._scores(row)
                if not scored.unrated and {scored.score, outcome_of(row).score} == {0, 1}:
                    differing.append(", ".join(filter(None, row))[:100])
        if differing:
            rows = f"{count(len(differing), 'row')}, such as {differing[0]!r}"
            yield FileWarning(0, f"the named winner has the worse score in {rows}. The named winner counts")

    def _who_won(self) -> RowOutcome:
        if self._layout.is_winner_first:
            return self._first_side_won
        at_winner, at_result = self._at["winner"], self._at["score"]
        winners = self._sheet.values(at_winner)
        counts_from_zero = "0" in winners and set(winners) <= {"0", "1"}  # A 1 could then mean either side.
        has_scores = at_result != ABSENT or self._at["score_b"] != ABSENT
        if (at_winner != ABSENT and not (counts_from_zero and has_scores)) or self._at["loser"] != ABSENT:
            return self._from_winner
        names_in_results = any(self._is_a_name(row[at_result], row) for row in self._sheet.sample)
        if self._at["decider"] != ABSENT or self._at["colour"] != ABSENT:
            return self._with_decider_and_colour
        return self._from_name_or_scores if names_in_results else self._scores

    def _with_decider_and_colour(self, row: list[str]) -> GameOutcome:
        decider = row[self._at["decider"]]
        outcome = self._scores(row) if is_blank(decider) else self._scores_if_legible(row)
        if not is_blank(decider) and (outcome is UNFINISHED or outcome.score == 0.5):
            return GameOutcome(self._results[decider].score)
        has_black = row[self._at["colour"]].strip().lower().startswith("b")
        is_from_whites_side = (
            has_black
            and row[self._at["score"]].lstrip()[:1].isdigit()
            and len(row[self._at["score"]].strip()) > 2
        )
        return outcome._replace(score=1 - outcome.score) if is_from_whites_side else outcome

    def _score_reader(self) -> RowOutcome:
        at_result, at_a, at_b = (self._at[field] for field in ("score", "score_a", "score_b"))
        if at_b != ABSENT:
            both = Memo(lambda cells: self._from_scores(*cells.split("\0", 2)))
            return lambda row: both[f"{row[at_result]}\0{row[at_a]}\0{row[at_b]}"]
        results = self._results
        if halves := list(zip(self._layout.numbered("set_a_"), self._layout.numbered("set_b_"), strict=True)):
            return lambda row: results[" ".join(f"{row[a]}-{row[b]}" for a, b in halves if row[a] or row[b])]
        if sets := self._layout.numbered("set_"):
            return lambda row: results[" ".join(row[at] for at in sets if not is_blank(row[at]))]
        return lambda row: results[row[at_result]]

    def _first_side_won(self, row: list[str]) -> GameOutcome:
        scored = self._scores_if_legible(row)
        if scored[:2] == (0.5, None) and (scored.margin is None or self._sheet.says("level-is-a-draw")):
            return scored
        if scored[:2] == (0.5, None) and not (
            self._sheet.says("level-is-a-win") or self._at["draw"] != ABSENT
        ):
            raise _LevelScoresError(
                "the scores are level, though the row names a winner: write ½-½ for a draw"
            )
        # Games already stored from a column headed "winner" have no margin, and a file that is sent again
        # must match them.
        return self._decided(1, scored, with_margin=self._layout.heading("player_a") != "winner")

    def _from_winner(self, row: list[str]) -> GameOutcome:
        winner, loser = row[self._at["winner"]], row[self._at["loser"]]
        if is_blank(winner) and is_blank(loser):
            return self._scores(row)
        if is_blank(winner):
            if (lost := self._side_named(loser, row)) is None:
                raise ValueError(
                    f"the loser {loser.strip()[:60]!r} is neither player: write one of their names"
                )
            return self._decided(1 - lost, self._scores_if_legible(row))
        if (score := self._side_named(winner, row)) is not None:
            return self._decided(score, self._scores_if_legible(row))
        try:
            if winner.strip() != "0":  # "0" means a draw in some sheets, and the second player in others.
                stated = self._results[winner]
                return stated if stated.unrated else self._decided(stated.score, self._scores_if_legible(row))
        except ValueError:
            pass
        if (scored := self._scores_if_legible(row)).score == 0.5:
            return scored
        raise ValueError(
            f"the winner {winner.strip()[:60]!r} is neither player: write one of their names, or draw"
        )

    def _from_name_or_scores(self, row: list[str]) -> GameOutcome:
        text = row[self._at["score"]]
        score = self._side_named(text, row) if self._is_a_name(text, row) else None
        return self._scores(row) if score is None else GameOutcome(score)

    def _is_a_name(self, text: str, row: list[str]) -> bool:
        """Whether a cell that should hold a result names one of the sides."""
        try:
            self._results[text]
        except ValueError:
            return any(map(str.isalpha, text)) and self._side_named(text, row) is not None
        return False

    def _decided(self, score: float, scored: GameOutcome, with_margin: bool = True) -> GameOutcome:
        """Return the outcome for a known winner. `scored` still supplies any forfeit, and the margin."""
        if scored.unrated in ("forfeit", "penalty"):
            return GameOutcome(score, scored.unrated)
        has_margin = with_margin and (score == 0.5) == (scored.score == 0.5)
        return GameOutcome(score, None, scored.margin if has_margin else None)

    def _scores_if_legible(self, row: list[str]) -> GameOutcome:
        try:
            return self._scores(row)
        except ValueError:
            return UNFINISHED

    def _side_named(self, text: str, row: list[str]) -> int | None:
        """Return 1 if a cell names side A, 0 if it names side B, and None if it does not name just one side.

        A side can be named by one of its players, by its heading, or by a part of its name.
        """
        name = fold(text)
        cells = [{fold(row[at]) for at in columns} for columns in self._side_columns]
        if (name in cells[0]) != (name in cells[1]):
            return int(name in cells[0])
        name = _VERB.sub("", name)
        words = set(re.findall(r"\w+", " ".join(split_team(name))))
        by_heading = [plain(name) in side for side in self._side_words]
        by_words = [
            len(name) > 2 and bool(words) and words <= set(re.findall(r"\w+", " ".join(side)))
            for side in cells
        ]
        return next((int(a) for a, b in (by_heading, by_words) if a != b), None)

    def _columns_of(self, side: str) -> list[int]:
        members = [at for member in self._layout.members(side) for at in member]
        return [at for at in (*members, self._layout.columns.get(f"team_{side}")) if at is not None]

    def _words_for(self, columns: list[int]) -> Iterator[str]:
        """Yield a side's headings and their first words. "Red defence" belongs to the side called red."""
        for heading in (self._layout.headings[at] for at in columns):
            yield plain(heading)
            if len(first_word := plain(re.split(r"[\W_]+", heading.strip())[0])) > 2:
                yield first_word

    def _has_def_between_the_players(self) -> bool:
        """Whether most rows read like "Ann, def., Bob". Then "def." means defeated, not default or draw."""
        columns, at_result = self._layout.columns, self._at["score"]
        results = [result.lower() for result in self._sheet.values(at_result)]
        return (
            columns.get("player_a", at_result) < at_result < columns.get("player_b", at_result)
            and 2 * sum(result in _DEFEATED for result in results) > len(results)
            and not (self._is_chess or {"w", "l"} & set(results))
        )

    def _words_of_this_sheet(self) -> dict[str, float]:
        """Return side A's score for the result words that have a special meaning in this sheet."""
        if self._layout.heading("score") == "whiteresult":
            return _CHESS_COM_RESULTS
        results = {result.lower() for result in self._sheet.values(self._at["score"])}
        return {"2": 0} if "x" in results and not results & {"0", "3"} else {}

    def _has_negative_scores(self) -> bool:
        """Whether -1 is an ordinary score here: there are lower scores, or each row's scores sum to 0."""
        pairs = []
        for row in self._sheet.sample:
            try:
                pairs.append([parse_number(row[self._at[field]]) or 0 for field in ("score_a", "score_b")])
            except ValueError:
                continue
        return any(min(pair) < _DISQUALIFIED for pair in pairs) or not any(map(sum, pairs))

    def _from_scores(self, result: str, text_a: str, text_b: str) -> GameOutcome:
        """Return the outcome of a row with two scores.

        A result, if any, decides the winner, as after a shoot-out.
        """
        if not result.strip():
            return self._compare(text_a, text_b)
        outcome = self._results[result]
        try:
            scored = self._compare(text_a, text_b)
        except ValueError:
            return outcome
        if scored.unrated == "forfeit":
            return GameOutcome(outcome.score, "forfeit")
        return outcome._replace(margin=scored.margin) if scored.score == outcome.score else outcome

    def _compare(self, text_a: str, text_b: str) -> GameOutcome:
        if is_forfeit(text_a) or is_forfeit(text_b):
            return GameOutcome(float(not is_forfeit(text_a)), "forfeit")
        if self._is_chess or {text_a.strip(), text_b.strip()} & {"+", "=", "1/2"}:
            return parse_outcome(f"{text_a}-{text_b}")
        one, other = self._number(text_a), self._number(text_b)
        if _DISQUALIFIED in (one, other) and not self._minus_one_is_a_score:
            return GameOutcome(float(one != _DISQUALIFIED), "double forfeit" if one == other else "forfeit")
        if one is None or other is None:
            if one != other:
                raise ValueError("one of the two scores is missing")
            return UNFINISHED
        return compare(other, one) if self._lowest_wins else compare(one, other)

    def _from_result(self, text: str) -> GameOutcome:
        spelling = "".join(text.split()).lower()
        if spelling in self._own_words:
            return GameOutcome(self._own_words[spelling])
        if self._def_is_a_verb and spelling in _DEFEATED:
            return GameOutcome(1)
        if spelling == "a" and self._has_home:  # Away, and not player A.
            return GameOutcome(0)
        if self._has_teams and (goals := _GOALS.fullmatch(spelling)):  # 0-0 is a draw, and no double forfeit.
            return compare(int(goals[1]), int(goals[2]))
        if (go := _GO_RESULT.fullmatch(spelling)) and (first := self._layout.heading("player_a")).startswith(
            ("white", "black")
        ):
            return GameOutcome(float(go[1] == first[0]), "forfeit" if go[2] else None)
        if spelling in ("0--1", "-1-0"):
            return GameOutcome(float(spelling == "0--1"), "forfeit")
        return parse_outcome(text)


def sample_scores(sheet: Sheet) -> list[float | None]:
    """Return side A's score in each sample row: -1 if the game does not count, None if it is unreadable."""
    outcome_of, scores = SheetOutcomes(sheet).reader(), list[float | None]()
    for row in sheet.sample:
        try:
            scores.append(-1 if (outcome := outcome_of(row)).unrated else outcome.score)
        except ValueError:
            scores.append(None)
    return scores


def why_remark_is_unrated(remark: str) -> str | None:
    """Return why a remark makes a game unrated, or None.

    Only a short first clause counts, as in "Walkover, Bob was ill".
    """
    clause = _END_OF_CLAUSE.split(remark, maxsplit=1)[0]
    is_short = len(remark.split()) <= _WORDS_IN_A_STATUS
    if not is_short and len(clause.split()) > _WORDS_IN_A_STATUS:
        return None
    return why_status_is_unrated(remark if is_short else clause)


def _is_yes(text: str) -> bool:
    """Whether a cell under "draw" says yes. Such a column may instead hold a bracket or betting odds."""
    return text.strip().lower() in ("yes", "y", "true", "x")


def _is_set(text: str) -> bool:
    """Whether a cell under "forfeit" marks a forfeit: it says yes, or names the player who forfeited."""
    try:
        return bool(parse_flag(text))
    except ValueError:
        return True
