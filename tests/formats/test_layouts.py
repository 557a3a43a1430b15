"""Sheets in the layouts that clubs and sites keep: who played, who won, in what order, and what counts."""

import gzip
import io
import zipfile

import pytest

from gradewire.ingest.formats import limits
from gradewire.ingest.formats.items import RepeatedGame
from gradewire.ingest.formats.players import loose_name
from tests.formats.making import PBN, pgn, trf, trf_line
from tests.formats.outcome import accepted, clean, read
from tests.formats.test_reading import read_paths

PAIRS = [(["A", "B"], 2), (["C", "D"], 1)]


def dated(headings, *rows):
    return "".join([f"date,{headings}\n", *(f"2025-05-06,{row}\n" for row in rows)])


def sides(outcome):
    matches = [event for event in outcome.events if "sides" in event]
    return [[(side["players"], side["place"]) for side in match["sides"]] for match in matches]


@pytest.mark.parametrize(
    ("headings", "row"),
    [
        ("player 1,player 2,winner,score", "Kit,Lou,Lou,3-1"),
        ("player 1,player 2,won by,score", "Kit,Lou,Player 2,3-1"),
        ("player 1,player 2,loser,score", "Kit,Lou,kit,3-1"),
        ("player 1,player 2,winner name,winner score,loser score", "Kit,Lou,Lou,3,1"),
        ("player 1,player 2,result", "Kit,Lou,Lou won"),
        ("player 1,player 2,score", 'Kit,Lou,"11-2, 9-11, 10-12"'),
        ("player 1,player 2,score", "Kit,Lou,6-0 6-7(5) [8-10]"),
        ("player 1,player 2,set 1,set 2,set 3", "Kit,Lou,6-0,4-6,5-7"),
        ("player 1,player 2,set 1 p1,set 1 p2,set 2 p1,set 2 p2", "Kit,Lou,4,6,5,7"),
        ("home,away,home points,away points,home sets,away sets", "Kit,Lou,48,40,2,3"),
        ("home,away,score", "Kit,Lou,1-1 (3-4 pens)"),
        ("team 1,FT,team 2,HT", "Kit,1-2,Lou,1-0"),
        ("name,score,name,score", "Kit,1,Lou,2"),
        ("player 1,player 2,score", 'Kit,Lou,"2, -9, -12, -8"'),
        ("player 1,player 2,points 1,points 2,sets won 1,sets won 2", "Kit,Lou,48,40,2,3"),
        ("home team,home player,result,away player,away team", "Ely,Kit,0-1,Lou,Rye"),
        ("player,opponent,result", "Kit,Lou,L 3-1"),
        ("challenger,challenged,winner,score", "Kit,Lou,Lou,3-1"),
        ("white_username,black_username,result", "Kit,Lou,0-1"),
        ("player,result,opponent,score", "Kit,lost to,Lou,6-1 6-1"),
        ("team,opponent,goals for,goals against", "Kit,Lou,1,2"),
    ],
)
def test_the_second_player_wins(headings, row):
    assert clean(dated(headings, row)).results == [("Kit", "Lou", 0)]


@pytest.mark.parametrize(
    ("headings", "row"),
    [
        ("winner name,loser name,score", "Kit,Lou,15-21"),
        ("winner,loser,score", "Kit,Lou,6-4 1-0 RET"),
        ("winner,loser,W1,L1,W2,L2", "Kit,Lou,6,4,6,2"),
        ("player 1,result,player 2,score", "Kit,def.,Lou,6-1 6-1"),
        ("player 1,result,player 2,score", "Kit,d,Lou,6-1 6-1"),
    ],
)
def test_a_winner_wins_whatever_the_score(headings, row):
    assert clean(dated(headings, row)).results == [("Kit", "Lou", 1)]


def test_a_column_of_wins_and_losses_decides_where_the_score_is_written_winner_first():
    outcome = accepted(dated("player,opponent,W/L,score", "A,B,W,6-1 6-1", "A,C,L,6-1 6-1"))
    assert outcome.results == [("A", "B", 1), ("A", "C", 0)]


def test_a_remark_makes_a_draw_between_a_winner_and_a_loser():
    outcome = clean(dated("winner,loser,notes", "A,B,Draw", "A,C,a lucky draw"))
    assert outcome.results == [("A", "B", 0.5), ("A", "C", 1)]


def test_knockout_stages_are_found_by_their_cells():
    final, semi = clean(dated("stage,winner,loser", "Final,A,B", "Semi-final,A,C")).games
    assert final["sequence"] > semi["sequence"]
    assert "sequence" not in clean(dated("stage,winner,loser", "Final Arena,A,B", "Dock,A,C")).games[0]


def test_players_between_commas_are_asked_about():
    text = dated("team 1,team 2,score", '"A, B","C, D",6-10')
    assert sides(accepted(text)) == [PAIRS]
    assert sides(clean(text, columns={"players_a": "team 1", "players_b": "team 2"})) == [PAIRS]


def test_a_seed_does_not_hide_that_two_names_are_alike():
    assert loose_name("Kit Ash (3)") == loose_name("[Q] Ash, Kit") != loose_name("Kit Ash (Ely)")


def test_a_winners_id_is_not_taken_for_the_first_players():
    assert clean(dated("player1_id,player2_id,winner_id,loser_id", "11,12,12,11")).results == [
        ("11", "12", 0)
    ]


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (dated("winner,loser,score", "A,B,W/O"), "forfeit"),
        (dated("winner,loser,score", "A,B,6-4 1-0 DEF"), "forfeit"),
        (dated("winner,loser,comment", "A,B,Walkover"), "forfeit"),
        (dated("winner,loser,comment", "A,B,Walkover - B did not turn up"), "forfeit"),
        (dated("player 1,player 2,score 1,score 2", "A,B,0,-1"), "forfeit"),
        (dated("player 1,player 2,score 1,score 2", "A,B,DQ,2"), "forfeit"),
        (dated("white,black,result,termination", "A,B,1-0,Disqualified"), "forfeit"),
        (pgn(Termination="Disqualified"), "forfeit"),
        (dated("event,white,black,result", "Casual rapid game,A,B,1-0"), "casual"),
        (pgn(Event="Casual rapid game"), "casual"),
        (dated("white,black,result", "A,B,½-0"), "penalty"),
        (dated("player 1,player 2,score 1,score 2", "A,B,0,0.5"), "penalty"),
        (pgn(result="1/2-0"), "penalty"),
        (trf(trf_line(1, "A", "2 w ="), trf_line(2, "B", "1 b 0")), "penalty"),
    ],
)
def test_a_game_that_does_not_count_is_judged_alike_in_every_format(content, why):
    outcome = read(content)
    assert ([game["reason"] for game in outcome.games], outcome.faults) == ([why], [])
    assert len(outcome.doubts) == (why == "penalty")


def test_minus_one_is_a_score_where_scores_may_be_negative():
    assert clean(dated("player 1,player 2,score 1,score 2", "A,B,3,-1", "A,C,-4,2")).reasons == []


@pytest.mark.parametrize(
    ("headings", "row"),
    [
        ("player 1,player 2,player 3,player 4,score 1,score 2", "A,B,C,D,6,10"),
        ("player 1,player 2,player 3,player 4,winner,score", "A,B,C,D,D & C,10-6"),
        ("player,partner,opponent,opponent's partner,result", "A,B,C,D,loss"),
        ("player 1,partner 1,player 2,partner 2,result", "A,B,C,D,0-1"),
        ("player 1,player 2,opponent 1,opponent 2,result", "A,B,C,D,L"),
        ("player 1a,player 1b,player 2a,player 2b,winner", "A,B,C,D,2"),
        ("player 1a,player 2a,player 1b,player 2b,result", "A,B,C,D,0-1"),
        ("Team A Player 1,Team A Player 2,Team B Player 1,Team B Player 2,Game 1", "A,B,C,D,9-11"),
        ("red defence,red attack,blue defence,blue attack,winner", "A,B,C,D,blue"),
        ("teams,ranks,scores", "A+B|C+D,2|1,9|13"),
        ("teams,scores", "A+B|C+D,9|13"),
    ],
)
def test_doubles_in_a_row(headings, row):
    assert sides(clean(dated(headings, row))) == [PAIRS]


@pytest.mark.parametrize(
    ("headings", "rows"),
    [
        ("match,player,team,points", "1,A,x,6 1,C,y,10 1,B,x,6 1,D,y,10"),
        ("game_id,username,team,won", "g,A,x,false g,B,x,false g,C,y,true g,D,y,true"),
        ("match id,player,team,winner", "m,A,1,0 m,B,1,0 m,C,0,0 m,D,0,0"),
        ("match id,player,team,winning team", "m,A,red,blue m,B,red,blue m,C,blue,blue m,D,blue,blue"),
    ],
)
def test_doubles_with_a_row_for_each_player(headings, rows):
    assert sides(clean(dated(headings, *rows.split()))) == [PAIRS]


@pytest.mark.parametrize(
    ("headings", "rows"),
    [
        ("teams,ranks", "A|B|C,1|2|2"),
        ("player 1,score 1,player 2,score 2,player 3,score 3,player 4,score 4", "A,9,B,4,C,4,,"),
        ("player 1,player 2,player 3,winner", "A,B,C,A"),
        ("match id,player,place", "m,A,1st m,B,DNF m,C,Ret m,D,DNS"),
        ("race,name,time,pos", "5k,A,17:02,1 5k,B,18:30,2 5k,C,18:31,2"),
        ("id,player,rank", "1,A,1 1,B,2= 1,C,2="),
        ("race,driver,team,position", "Spa,A,Red,1 Spa,B,Red,2 Spa,C,Blue,2"),
    ],
)
def test_placings(headings, rows):
    assert sides(clean(dated(headings, *rows.split()))) == [[(["A"], 1), (["B"], 2), (["C"], 2)]]


def test_players_in_finishing_order_and_a_match_of_two_is_a_game():
    outcome = clean(dated("1st,2nd,3rd", "C,A,B", "B,A,"))
    assert (sides(outcome), outcome.results) == ([[(["C"], 1), (["A"], 2), (["B"], 3)]], [("B", "A", 1)])


def test_a_match_with_a_bad_row_is_left_out_whole():
    outcome = read(dated("match id,player,place", "m,A,1", "m,B,2", "m,C,third?", "n,A,1", "n,B,2"))
    assert [fault[:30] for fault in outcome.faults] == [
        "4: 'third?' is not a place: wr",
        "2: the match is left out, as o",
    ]
    assert outcome.ids == ["n"]


def test_a_cell_is_split_into_players_only_if_the_sender_says_so():
    fixed = dated("team 1,team 2,score", "A & B,C & D,6-10")
    assert accepted(fixed, 1).results == [("A & B", "C & D", 0)]
    assert sides(clean(fixed, columns={"players_a": "team 1", "players_b": "team 2"})) == [PAIRS]
    assert sides(accepted(fixed + "2025-05-07,A/C,B/D,10-1\n"))[0] == PAIRS
    league = dated("home,away,score", "Hay & Wye United,Ely,2-1", "Ely,Deal and Dover,0-0", "Ely,Rye,1-0")
    assert clean(league).results[0] == ("Hay & Wye United", "Ely", 1)


@pytest.mark.parametrize(
    "rounds",
    [
        "Q1,Q2,R64,R32,R16,QF,SF,BR,F",
        "1st Round,2nd Round,Round of 16,Quarterfinals,Semi-finals,The Final",
        "Group,1/8 final,1/4,Halbfinale,Finale",
        "R14,R15,R16,R17,SF",
        "R16,R8,R4,R2",
        "Winners Round 1,Winners Final,Losers Final,Grand Final",
    ],
)
def test_rounds_are_rated_in_their_order(rounds):
    games = clean(dated("round,winner,loser", *(f"{name},A,B" for name in rounds.split(",")))).games
    sequences = [game.get("sequence", 0) for game in games]
    assert sequences == sorted(set(sequences))


def test_titles_give_rounds_and_dates_and_like_headings_go_to_each_side():
    headings = "Bo.;Name;Rtg;Pts.;Result;Pts.;Name;Rtg\n"
    text = (
        f"Round 1 on 2025/05/06 at 10:00\n{headings}1;A;2200;0;0 - 1;0;B;1800\n"
        f"2. Runde am 13.05.2025\n{headings}1;B;1800;1;½ - ½;0;C;0\n"
    )
    fields = ("played_at", "sequence", "score", "rating_a", "rating_b")
    assert [tuple(map(game.get, fields)) for game in clean(text).games] == [
        ("2025-05-06T10:00:00Z", 1, 0, 2200, 1800),
        ("2025-05-13", 2, 0.5, 1800, None),
    ]


@pytest.mark.parametrize("time", ["1746558000", "1746558000000", "1.746558E+12"])
def test_a_column_of_times_as_numbers_is_found_by_its_cells(time):
    assert (
        clean(f"created_at,white,black,result\n{time},A,B,1-0\n").games[0]["played_at"]
        == "2025-05-06T19:00:00Z"
    )


def test_one_date_that_turns_all_the_others_round_gives_a_warning_and_two_that_disagree_a_refusal():
    text = "date,white,black,result\n" + "".join(f"{day}/2025,A,B,1\n" for day in ("01/11", "04/11", "04/13"))
    assert "'04/13/2025' alone makes the dates month first" in read(text).doubts[0]
    assert "'15/11/2025' on line 5 is day first" in read(text + "15/11/2025,A,B,1\n").fault


def test_a_pools_usual_order_serves_only_where_the_dates_do_not_show_theirs():
    text = "date,white,black,result\n03/04/2025,A,B,1\n"
    assert clean(text, usual_day_first=True).games[0]["played_at"] == "2025-04-03"
    assert clean(text + "03/24/2025,A,B,1\n", usual_day_first=True).games[0]["played_at"] == "2025-03-04"


def test_a_reports_round_dates_settle_the_order_of_its_first_day():
    lines = trf_line(1, "A", "2 w 1"), trf_line(2, "B", "1 b 0")
    assert (
        clean(trf(*lines, start="05/06/2025", end="07/08/2025", rounds=["25/05/06"])).games[0]["played_at"]
        == "2025-05-06"
    )


def test_ids_with_letters_tell_namesakes_apart():
    outcome = clean(
        dated("white id,white,black,result", "100200C,Kit Ash,Lou,1-0", "100300D,Kit Ash,Max,0-1")
    )
    assert outcome.results == [("100200C", "Lou", 1), ("100300D", "Max", 0)]


def test_games_from_both_sides_count_once_and_return_games_twice():
    outcome = clean(
        dated(
            "player,rating,opponent,result", "A,1800,B,win", "A,1800,C,draw", "B,1500,A,loss", "C,1600,A,draw"
        )
    )
    assert outcome.results == [("A", "B", 1), ("A", "C", 0.5)]
    assert [item.line for item in outcome.items if isinstance(item, RepeatedGame)] == [4, 5]
    assert outcome.games[0]["rating_b"] == 1500
    assert len(clean(dated("white,black,result", "A,B,1-0", "B,A,0-1")).games) == 2
    doubtful = dated("player 1,player 2,score", "A,B,3-1", "B,A,1-3")
    assert [len(accepted(doubtful, answer).games) for answer in (0, 1)] == [1, 2]


def test_a_long_game_that_a_file_gives_twice_counts_once():
    assert len(clean(pgn(moves="1. e4 e5 41. Kf1 Qh1") * 2).games) == 1


def test_a_tag_that_does_not_end_loses_its_game_only_if_it_is_needed():
    outcome = read(pgn(Annotator="Ash").replace('Ash"]', "Ash]"))
    assert (len(outcome.games), len(outcome.doubts)) == (1, 1)
    assert "does not end" in read(pgn().replace('Bob"]', "Bob]")).fault


def test_pairs_joined_by_a_plus_under_a_preamble():
    text = "#Title,Friday\n#BoardCount,12\n#Rank,Name,Score,pair\n"
    text += "1,kit+lou,58,1\n2,max+ned,42,2\n#Travellers\n1,2,3,4\n"
    session = clean(text, date="2025-05-09").session
    assert (session["event"], session["pairs"][0]) == (
        "Friday",
        {"players": ["kit", "lou"], "score": 58, "boards": 12},
    )


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (dated("white,black,result,white dwz,black dwz", "A,B,1,1800,1700"), "looks like ratings"),
        (dated("white,black,result,white ecf id,black ecf id", "A,B,1,100200C,100300D"), "looks like ids"),
        (dated("players,boards,score", *(f"A{n} & B{n},9,3{n}" for n in range(4))), "their mean is 31.5"),
        ("name,elo,league games\nA,1800,40\n", "number of games played"),
    ],
)
def test_a_column_that_looks_as_if_it_matters_gives_a_warning(content, warning):
    (doubt,) = read(content).doubts
    assert warning in doubt


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (dated("player 1,player 2,player 3,score", "A,B,C,1-0"), "'player 3' is not used, but holds players"),
        (dated("player,partner,opponent,result", "A,B,C,win"), "'partner' is not used, but holds players"),
        (
            dated("white,black,hall", "A,B,East"),
            "do not say who won. They are 'date', 'white', 'black', 'hall'",
        ),
        (dated("white,gegner,result", "Kit,Lou,1-0"), "do not say who played"),
        (dated("player 1,player 2,score", "A,B,6-4 1-0 ret."), "does not say who retired"),
        (dated("eins,zwei,winner", "Kit,Lou,Lou"), "do not say who played"),
        (dated("player 1,player 2,score", "A,B,9 8 -7"), "does not show who won"),
        (dated("player 1,player 2,score", "A,B,4 6 3 6"), "does not show who won"),
        (dated("player 1,player 2,score", "A,B,64 36 46"), "is not a result"),
        (dated("player 1,player 2,score", "A,B,03-Jan"), "is a date, which a spreadsheet makes"),
        (dated("player 1,player 2,opponents,result", "A,B,C & D,win"), "'opponents' is not used, but holds"),
        (dated("player 1,player 2,score", "A,B,6-4 4-6"), "is level in sets"),
    ],
)
def test_what_would_rate_the_wrong_people_is_refused_with_its_cause(content, cause):
    outcome = read(content)
    assert (cause in outcome.fault, outcome.events) == (True, [])


def ods(*rows, repeat=1):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    row = f'<table:table-row table:number-rows-repeated="{repeat}">{{}}</table:table-row>'
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    table = "".join(row.format("".join(map(cell.format, cells.split(",")))) for cells in rows)
    tab = f'<table:table table:name="May">{table}</table:table>'
    body = f"<office:body><office:spreadsheet>{tab}</office:spreadsheet></office:body>"
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {spaces}>{body}</office:document-content>")
    return data.getvalue()


def test_ods_and_xls_workbooks_are_read(request):
    rows = "date,white,black,result", "2025-05-06,Zoë,Lou,0.5"
    for data in ods(*rows), request.path.with_name("ladder.xls").read_bytes():
        assert clean(data).events == clean("\n".join([*rows, ""])).events
    assert "over the limit of 20,000,000 cells" in read(ods(*rows, repeat=10**9)).fault


def test_a_folder_gives_files_with_no_ending_if_they_hold_results(tmp_path):
    (tmp_path / "club_2026.01.06").write_text(PBN, encoding="utf-8")
    (tmp_path / "README").write_text("Results go here, by date.\nAsk Kit, or Lou.\n")
    assert [len(outcome.sessions) for outcome in read_paths(tmp_path)] == [1]


@pytest.mark.parametrize("start", [dated("white,black,result", "A,B,1"), pgn(), PBN, '{"type": "tick"}\n'])
@pytest.mark.parametrize("line", ["\n", ",,,\r\n"])
def test_endless_empty_lines_stop_at_a_limit(start, line, monkeypatch):
    monkeypatch.setattr(limits, "EMPTY_LINES", 1_000)
    assert (
        "over the limit of 1,000 empty lines"
        in read(gzip.compress((start + line * 200_000).encode())).faults[-1]
    )


def test_endless_bad_lines_stop_at_a_limit(monkeypatch):
    monkeypatch.setattr(limits, "BAD_LINES", 10)
    assert (
        "over the limit of 10 unreadable lines"
        in read(dated("white,black,result", *["A,B,oops"] * 50)).faults[-1]
    )


def test_accents_that_first_come_late_in_a_file_decide_its_encoding():
    text = dated("white,black,result", *["Kit,Lou,1"] * 8_000, "Zoë,José,1")
    assert {clean(text.encode(name)).results[-1] for name in ("utf-8", "cp1252", "utf-16")} == {
        ("Zoë", "José", 1)
    }
