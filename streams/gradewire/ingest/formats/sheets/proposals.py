"""Guesses from its cells how to read a sheet with unclear headings. The sender must confirm each guess."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import combinations

from gradewire.ingest.formats.items import UnreadableError
from gradewire.ingest.formats.players import fold, split_team
from gradewire.ingest.formats.sheets import cells
from gradewire.ingest.formats.sheets.cells import holds
from gradewire.ingest.formats.sheets.headings import KNOWN, plain
from gradewire.ingest.formats.sheets.numbered_columns import Columns, series
from gradewire.ingest.formats.sheets.sheet import Choice, DoubtError, Sheet
from gradewire.ingest.formats.sheets.whole_mapping import listed
from gradewire.ingest.formats.values import parse_number

_COMMON_RESULT_FIELDS = ("id", "date", "time", "event", "round", "rated", "unrated", "pool")
_WIN_LETTERS, _DRAW_LETTERS = "WGVSHA", "EURNXT"  # As in won, ganado, victoria, Sieg; empate, remis, nul.
_ROUND = re.compile(r"(?:r|rd|rnd|round|runde|ronde)?\d\d?(?:rd|runde)?")
_MOST_GUESSED = 60  # Only this many of a sheet's first columns are examined.


def check_complete(sheet: Sheet) -> None:
    """Raises `DoubtError` if the headings leave open who played whom, or who won."""
    layout, columns = sheet.layout, sheet.layout.columns
    headings = [plain(layout.headings[index]) for index in layout.unused]
    if (layout.kind == "players" or not layout.is_complete) and sum(
        map(bool, map(_ROUND.fullmatch, headings))
    ) > 1:
        raise UnreadableError(
            "the sheet is a crosstable, which is not read: export its games as TRF, PGN or rows"
        )
    if layout.kind == "players" and "grade" not in columns and {"date", "matchid", "gameid"} & {*headings}:
        as_details = Choice("Each row has a player's details", ignore=layout.unused)
        raise DoubtError(
            "the sheet looks like results, but does not say who won", *_row_for_each_player(sheet), as_details
        )
    if not layout.is_complete:
        lacking = "who won" if layout.has_sides else "who played"
        text = f"the headings do not say {lacking}. They are {listed(layout.headings)}"
        raise DoubtError(text, *proposals(sheet))
    if layout.mapping.columns.keys() & {"player_a", "player_1"}:
        return
    if {"team_a", "team_b", "player_a"} <= columns.keys() and holds(
        sheet, columns["player_a"], str.isdecimal
    ):
        sides = {"player_a": columns["team_a"], "player_b": columns["team_b"]}
        members = [at for side in "ab" for at, _ in layout.members(side) if at is not None]
        choices = Choice("They are scores", sides, members), Choice("They are players' numbers")
        raise DoubtError(f"columns such as {layout.label(columns['player_a'])!r} hold numbers", *choices)
    players = series("player", [plain(heading) for heading in layout.headings])
    if len(players) > 3 and layout.kind == "games" and "winner" in columns:
        own = [[fold(row[at]) for at in players] for row in sheet.sample]
        if any(fold(row[columns["winner"]]) in names for row, names in zip(sheet.sample, own, strict=True)):
            teams, alone = Choice("The first half of them play the second half"), _alone(sheet, players)
            has_scores = columns.keys() & {"score", "score_a", "set_1", "set_a_1"}
            text = f"each row has {len(players)} players, who may be two teams, but the winner is one player"
            raise DoubtError(text, *((teams, alone) if has_scores else (alone, teams)))


def proposals(sheet: Sheet) -> Iterator[Choice]:
    """Yield complete ways to read the sheet, the likeliest first."""
    layout, columns = sheet.layout, dict(sheet.layout.columns)
    free = [index for index in layout.unused[:_MOST_GUESSED] if sheet.values(index)]
    if (
        "score" in columns
        and holds(sheet, columns["score"], str.isdecimal)
        and max(map(len, sheet.values(columns["score"]))) > 1
    ):
        # The column is one side's score, and the other side's column has no known heading.
        free = sorted([*free, columns.pop("score")])
    dates = [index for index in free if holds(sheet, index, cells.is_date)]
    columns = _first("date", dates) | columns
    known = [at for side in "ab" for at, _ in layout.members(side) if at is not None]
    names = sorted({*known, *name_columns(sheet, [index for index in free if index not in dates])})
    if len(names) == 1 and len(lacking := {"winner", "loser"} - columns.keys()) == 1:
        columns[role := lacking.pop()] = names[0]
        yield Choice(f"“{layout.label(names[0])}” names the {role}", columns, is_whole=True)
    elif "winner" not in columns and (winner := winner_column(sheet, names, known)) is not None:
        columns["winner"] = winner
        names.remove(winner)
    sides = [
        [(number if name is None else name) or 0 for name, number in layout.members(side)] for side in "ab"
    ]
    sides = sides if layout.has_sides else _sides_among(sheet, names, known)
    if not sides:
        yield from _row_for_each_player(sheet)
        return
    if not layout.has_sides:
        columns = {field: at for field, at in columns.items() if not field.startswith("player_")} | {
            f"player_{side}{number if number > 1 else ''}": index
            for side, members in zip("ab", sides, strict=True)
            for number, index in enumerate(members, 1)
        }
    free = [index for index in free if index not in columns.values()]
    if not columns.keys() & {"score", "score_a", "set_1", "set_a_1"}:
        results = [
            at for at in free if holds(sheet, at, cells.is_score_pair) or holds(sheet, at, cells.is_verdict)
        ]
        pair = score_columns(sheet, free, sides)
        sets = [index for index in results if _stem(sheet, index) == _stem(sheet, results[0])]
        fields = [f"set_{number}" for number in range(1, 10)] if len(sets) > 1 else ["score"]
        columns |= (
            zip(fields, sets, strict=False) if sets else zip(("score_a", "score_b"), pair, strict=False)
        )
    a, b = (" and ".join(f"“{layout.label(index)}”" for index in members) for members in sides)
    deciding = ("winner", "loser", "score", "score_a", "set_1", "set_a_1")
    has_a_result = [layout.label(columns[field]) for field in deciding if field in columns]
    if has_a_result:
        where = f"the result in “{has_a_result[0]}”"
        if "score_b" in columns and columns.keys().isdisjoint(("winner", "loser", "score")):
            where = f"their scores in “{has_a_result[0]}” and “{layout.label(columns['score_b'])}”"
        yield Choice(f"{a} against {b}, with {where}", columns, is_whole=True)
    if not has_a_result or ("score" in columns and holds(sheet, columns["score"], cells.is_score_pair)):
        yield Choice(f"{a} always won", columns, read_as="first-side-wins", is_whole=True)
    if not has_a_result and "player_a2" not in columns:
        turned = columns | {"player_a": sides[1][0], "player_b": sides[0][0]}
        yield Choice(f"{b} always won", turned, read_as="first-side-wins", is_whole=True)
    if len(sides[0]) > 1 and "winner" in columns:
        yield _alone(sheet, sides[0] + sides[1], columns)
    if not (layout.has_sides or has_a_result):
        yield from _row_for_each_player(sheet)


def check_result_words(sheet: Sheet, field: str, unreadable: set[str]) -> None:
    """Raises `DoubtError` if a column of results has two or three short words, and not all can be read."""
    index = sheet.layout.columns[field]
    words = list(dict.fromkeys(map(str.upper, sheet.values(index))))
    if not (unreadable and 1 < len(words) <= 3 and all(word.isalnum() and len(word) < 12 for word in words)):
        return
    if len(unreadable) == 1 and len(min(unreadable)) != 1:
        return  # A typing error, which its own row reports.
    words.sort(key=lambda word: (word[0] in _DRAW_LETTERS and len(words) > 2, word[0] not in _WIN_LETTERS))
    orders = [words, [words[1], words[0], *words[2:]]]
    if all(map(str.isdigit, words)):  # Points for a win, a draw and a loss, or else the number of the side.
        low, *middle, high = sorted(words)
        orders = [[high, low, *middle], [*middle, high, low]] if middle else [[low, high], [high, low]]
    meanings = [dict(zip(order, ("win", "loss", "draw"), strict=False)) for order in orders]
    raise DoubtError(
        f"column {sheet.layout.label(index)!r} holds {', '.join(sorted(words))}, which do not say who won",
        *(
            Choice(", ".join(f"{word} is a {said}" for word, said in one.items()), values={field: one})
            for one in meanings
        ),
    )


def name_columns(sheet: Sheet, among: list[int]) -> list[int]:
    """Return the columns that look like names: words that vary from row to row, and are not results."""
    not_names = (cells.is_verdict, cells.is_flag, cells.is_score_pair)
    return [
        index
        for index in among
        if holds(sheet, index, cells.is_name) and not any(holds(sheet, index, fits) for fits in not_names)
        if len(set(sheet.values(index))) > 1 or len(sheet.sample) < 3
    ]


def winner_column(sheet: Sheet, names: list[int], players: list[int]) -> int | None:
    """Return the column that most often repeats another name in its row, if it does so in half the rows."""

    def share(index: int) -> float:
        repeats = sum(
            fold(row[index]) in (fold(row[at]) for at in names if at != index)
            for row in sheet.sample[:200]
            if row[index]
        )
        return repeats / min(200, len(sheet.values(index)))

    best = max(reversed([index for index in names if index not in players]), key=share, default=None)
    return best if best is not None and len(names) > 2 and share(best) >= 0.5 else None


def score_columns(sheet: Sheet, among: list[int], sides: list[list[int]]) -> list[int]:
    """Return the two numeric columns whose headings are most alike, in the order of the sides."""
    headings = [plain(heading) for heading in sheet.layout.headings]
    a, b = (_stem(sheet, members[0]) for members in sides)

    def likeness(pair: tuple[int, int]) -> tuple[bool, float]:
        one, other = (headings[index].replace(a, "").replace(b, "") for index in pair)
        is_small = all(abs(_first_number(sheet, index)) < 500 for index in pair)  # Not ratings, ids or years.
        return is_small, SequenceMatcher(None, one, other).ratio() - abs(pair[0] - pair[1]) / 100

    numbers = [index for index in among if holds(sheet, index, cells.is_number)]
    pair = max(combinations(numbers, 2), key=likeness, default=())
    return sorted(pair, key=lambda index: a != b and b in headings[index] and a not in headings[index])


def _sides_among(sheet: Sheet, names: list[int], known: list[int]) -> list[list[int]]:
    by_stem = defaultdict(list)
    for index in names:
        by_stem[_stem(sheet, index)].append(index)
    if len(teams := [members for members in by_stem.values() if len(members) > 1]) >= 2:
        return teams[:2]
    values = {index: set(map(fold, sheet.values(index))) for index in names}
    # The same players appear in both sides' columns, but not in a column of towns or remarks.
    shared = [one for one in names if any(values[one] & values[other] for other in names if other != one)]
    players = teams[0] if teams else shared if len(shared) > 1 else [*dict.fromkeys(known + names)][:2]
    half = 2 if len(players) == 4 else 1
    return [sorted(players)[:half], sorted(players)[half : 2 * half]] if len(players) > 1 else []


def _alone(sheet: Sheet, players: list[int], columns: Columns | None = None) -> Choice:
    kept = {
        field: at
        for field, at in (columns or sheet.layout.columns).items()
        if field in (*_COMMON_RESULT_FIELDS, "winner")
    }
    entrants = {f"player_{number}": index for number, index in enumerate(players, 1)}
    return Choice("Each plays alone", kept | entrants, is_whole=True)


def _row_for_each_player(sheet: Sheet) -> Iterator[Choice]:
    """Yield the readings with one column of names: a bridge pair's percentage, placings, or grades."""
    everything = [
        index for index in range(min(len(sheet.layout.headings), _MOST_GUESSED)) if sheet.values(index)
    ]
    dates = [index for index in everything if holds(sheet, index, cells.is_date)]
    variety = {index: len(set(sheet.values(index))) for index in everything if index not in dates}
    if not (names := name_columns(sheet, list(variety))):
        return
    known = [at for at in names if plain(sheet.layout.headings[at]) in KNOWN["placings"]["player"]]
    player, when = max(known or names, key=variety.__getitem__), _first("date", dates)
    numbers = [index for index in variety if holds(sheet, index, cells.is_number)]
    if holds(sheet, player, lambda text: len(split_team(text)) == 2):
        for index in (index for index in numbers if 30 < _first_number(sheet, index) < 80):
            yield Choice(
                "Each row is a bridge pair", when | {"players": player, "percentage": index}, is_whole=True
            )
    # A match's rows are adjacent, so its id is the same in the first two rows.
    runs = [
        at for at in variety if at != player and len(set(sheet.values(at)[:2])) < min(2, len(sheet.sample))
    ]
    match = when | _first("id", sorted(runs, key=variety.__getitem__, reverse=True))
    marks = [at for at in variety if holds(sheet, at, cells.is_flag) or holds(sheet, at, cells.is_verdict)]
    ranking = [at for at in numbers if at not in marks][:3] + marks
    for index in [at for at in ranking if at not in runs][:3] if match else ():
        is_place = {"1", "2"} <= set(sheet.values(index))
        field = "result" if index in marks else "place" if is_place else "points"
        label = f"Each row is one player of a match, with their {field} in “{sheet.layout.label(index)}”"
        yield Choice(label, match | {"player": player, field: index}, is_whole=True)
    for index in (index for index in numbers if 500 <= _first_number(sheet, index) <= 3500):
        yield Choice("Each row is a player's grade", {"name": player, "grade": index}, is_whole=True)


def _first(field: str, indexes: list[int]) -> Columns:
    return {field: indexes[0]} if indexes else {}


def _stem(sheet: Sheet, index: int) -> str:
    """Return the first word of a column's heading, such as "red" for "Red 1" or "Red defence"."""
    return next(iter(re.findall(r"[^\W\d_]+", sheet.layout.headings[index].casefold())), f"#{index}")


def _first_number(sheet: Sheet, index: int) -> float:
    try:
        return parse_number(sheet.values(index)[0]) or 0
    except ValueError:
        return 0
