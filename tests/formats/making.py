"""Small files in the image of those that scoring programs write."""

import io

import openpyxl

GAMES_CSV = """\
date,white,black,result,round,event,white_elo
2026-01-13,Zoë Müller,"O'Neil, Pat",1,1,Winter Cup,1850
2026-01-14,"O'Neil, Pat",José Peña,0.5,2,Winter Cup,1720
2026-02-03,José Peña,Zoë Müller,0,3,Winter Cup,1604
"""
SESSIONS_CSV = """\
date,event,player_a,player_b,percentage,boards,direction
2026-01-13,Club Pairs,Zoë,Bob,60.5,24,NS
2026-01-13,Club Pairs,Cy,Di,39.5,24,NS
2026-01-13,Club Pairs,José,Flo,52.25,22,EW
2026-01-13,Club Pairs,Gus,Hal,47.75,22,EW
"""
GRADES_CSV = """\
id,name,rating,games,born,club
0101,Zoë Müller,1850.5,45,2003,Köln
102,José Peña,1604,1200,1971,Leeds
"""
GAMES_JSONL = """\
{"id": "g1", "pool": "club", "played_at": "2026-01-13", "player_a": "Zoë", "player_b": "bob", "score": 1}
{"id": "g2", "pool": "club", "played_at": "2026-01-14", "player_a": "bob", "player_b": "cy", "score": 0.5}
"""


def element(tag, *children, **fields):
    """Fields in capitals are child elements, and the others attributes."""
    attributes = "".join(f' {name.upper()}="{value}"' for name, value in fields.items() if name.islower())
    leaves = [f"<{name}>{value}</{name}>\n" for name, value in fields.items() if name.isupper()]
    return f"<{tag}{attributes}>\n{''.join([*leaves, *children])}</{tag}>\n"


def player(number, **fields):
    return element("PLAYER", **{"PLAYER_NAME": f"Née {number}", "NATIONAL_ID_NUMBER": number, **fields})


def pair(label, first, **fields):
    """Its players have the numbers `first` and the next."""
    return element("PAIR", player(first), player(first + 1), PAIR_NUMBER=label, **fields)


def line(ns, ew, score, points=None, unit="MATCH_POINTS"):
    given = {f"NS_{unit}": points[0], f"EW_{unit}": points[1]} if points else {}
    return element("TRAVELLER_LINE", NS_PAIR_NUMBER=ns, EW_PAIR_NUMBER=ew, SCORE=score, **given)


def board(number, *lines):
    return element("BOARD", *lines, BOARD_NUMBER=number)


def participants(*pairs):
    return element("PARTICIPANTS", *pairs)


def usebio(*parts, kind="MP_PAIRS", **fields):
    fields = {"EVENT_DESCRIPTION": "Club Pairs", "DATE": "6/01/2026", **fields}
    club = element("CLUB", CLUB_NAME="Riverside", CLUB_ID_NUMBER="0042")
    body = element("USEBIO", club, element("EVENT", *parts, event_type=kind, **fields), version="1.2")
    return f'<?xml version="1.0"?>\n<!DOCTYPE USEBIO SYSTEM "usebio_v1_2.dtd">\n{body}'


def four_pairs(percentages=(75, 25, 25, 75), first=10):
    return participants(
        *(pair(n + 1, first + 10 * n, PERCENTAGE=score) for n, score in enumerate(percentages))
    )


TWO_BOARDS = board(1, line(1, 2, 420, (2, 0)), line(3, 4, 170, (0, 2))) + board(
    2, line(1, 2, -50, (1, 1)), line(3, 4, -50, (1, 1))
)
USEBIO = usebio(four_pairs(), TWO_BOARDS)

PBN_TAGS = """\
% PBN 2.1
[Event "Club Pairs"]
[Site "Riverside"]
[Date "2026.01.06"]
[Board "1"]
[Scoring "MatchPoints;MP1"]
"""
PBN_TOTALS = r"""[TotalScoreTable "Rank\2R;PairId;Direction;TotalPercentage\5R;Names\30L;NrBoards;MemberID1;MemberID2"]
 1 1 "N-S" 60.50 "Åse Dahl - Bo Lie"      24 "0101" "102"
 2 2 "E-W" 50.00 "Cy Berg-Moe - Di Ek"    24 "103"  "104"
 3 3 "N-S" 39.50 "Ed Foss - Flo Gran"     21 "105"  "+29"
"""  # noqa: E501
PBN = PBN_TAGS + PBN_TOTALS


def trf_line(rank, name, *rounds, rating="", number="", born="", points=""):
    start = f"001 {rank:>4} m    {name:<33} {rating:>4} ENG {number:>11} {born:<10} {points:>4} {rank:>4}"
    return start + "".join(f"  {round_:>8}" for round_ in rounds)


def trf(*lines, start="2026/01/10", end="2026/01/11", rounds=()):
    dates = "132".ljust(89) + "".join(f"  {date}" for date in rounds)
    return "\n".join(["012 Winter Open", f"042 {start}", f"052 {end}", dates, *lines, ""])


TRF_LINES = (
    trf_line(1, "Müller, Zoë", "3 w 1", "2 b =", rating=2100, number="0501", born="2003/04/05", points=1.5),
    trf_line(2, "Peña, José", "4 b 1", "1 w =", rating=1900, number=502, points=1.5),
    trf_line(3, "Ray, Bob", "1 b 0", "4 w 0", points="0.0"),
    trf_line(4, "Lee, Ann", "2 w 0", "3 b 1", rating=1700, points="1.0"),
)
TRF = trf(*TRF_LINES, rounds=("26/01/10", "26/01/11"))


def pgn(white="Ann", black="Bob", result="1-0", moves="1. e4 e5 2. Nf3 {a comment} Nc6", **tags):
    tags = {"Event": "Cup", "Date": "2026.01.10", "White": white, "Black": black, "Result": result, **tags}
    head = "".join(f'[{name} "{value}"]\n' for name, value in tags.items() if value is not None)
    return f"{head}\n{moves} {result}\n\n" if moves else f"{head}\n"


PGN = pgn("Müller, Zoë", WhiteFideId="0501", WhiteElo=2100, Round="1.2") + pgn("Bob", "Cy", "1/2-1/2")


def workbook(**tabs):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in tabs.items():
        tab = book.create_sheet(title)
        for row in rows:
            tab.append(row)
    book.save(saved)
    return saved.getvalue()


TEXTS = {
    "games.csv": GAMES_CSV,
    "sessions.csv": SESSIONS_CSV,
    "grades.csv": GRADES_CSV,
    "games.jsonl": GAMES_JSONL,
    "games.json": "[\n" + ",\n".join(GAMES_JSONL.splitlines()) + "\n]\n",
    "pairs.xml": USEBIO,
    "pairs.pbn": PBN,
    "open.trf": TRF,
    "cup.pgn": PGN,
}
