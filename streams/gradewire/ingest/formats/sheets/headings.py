"""The headings by which sheets name each field, in lower case and without spaces or punctuation."""

import re
import unicodedata
from typing import Literal

SheetKind = Literal["games", "placings", "sessions", "players"]

NUMBER_WORDS = "fideid fide nationalid memberid ebunumber ebu id number no code ecfcode uscfid"
RATING_WORDS = "rating elo grade rtg"
POINTS_WORDS = "score goals sets setswon legs legswon frames frameswon gameswon points pts games"
"""In order of preference. Sets come before points, since the side with more points can lose on sets."""
PLACE_WORDS = "place rank position pos placing placement finish"

_A = "playera player1 playerone white whiteplayer homeplayer hometeam home team1 teama p1 a weiss"
_B = "playerb player2 playertwo black blackplayer awayplayer awayteam away team2 teamb p2 b schwarz"
_MORE_A = "side1 sidea pair1 paira challenger spieler1"
_MORE_B = "side2 sideb pair2 pairb defender challenged spieler2"
_FIRST, _SECOND = f"{_A} 1 winner player {_MORE_A} red t1", f"{_B} 2 visitor loser opponent {_MORE_B} blue t2"


def joined(sides: str, words: str) -> str:
    """Return each side joined to each word, in both orders, such as "whiteelo elowhite"."""
    return " ".join(f"{side}{word} {word}{side}" for side in sides.split() for word in words.split())


_WHEN_AND_WHERE = {
    "date": "playedat date datetime gamedate matchdate sessiondate dateplayed playedon utcdate timestamp "
    "when datum fecha dato data day",
    "time": "time starttime utctime",
    "round": "round sequence rd rnd roundno roundnumber runde ronde",
    "pool": "pool",
    "rated": "rated graded israted",
    "unrated": "unrated annulled isannulled void voided isvoid deleted isdeleted",
    "weight": "",  # The cells decide whether a column headed "weight" or "advantage" is read.
    "attributes": "",  # Any other field with no headings is read only where a mapping gives it a column.
}
_RESULT = "result result1 resulta outcome res ftr ergebnis resultat resultado"
_EVENT = "event tournament competition eventname tournamentname tourneyname league session"

# Each field's headings, best first. A column goes to the first field that asks for it.
_HEADINGS: dict[SheetKind, dict[str, str]] = {
    "games": {
        "player_a": f"{_A} {joined(_FIRST, 'name username')} firstplayer player {_MORE_A} red",
        "player_b": f"{_B} {joined(_SECOND, 'name username')} secondplayer visitor visitors visitingteam "
        f"opponent opponents {_MORE_B} blue",
        "players_a": "",  # A side whose cell is split into its players.
        "players_b": "",
        "number_a": joined(_FIRST, NUMBER_WORDS),
        "number_b": joined(_SECOND, NUMBER_WORDS),
        "score_a": f"{joined(_FIRST, POINTS_WORDS)} fthg for "
        f"{joined('for win winning', POINTS_WORDS)} wscore",
        "score_b": f"{joined(_SECOND, POINTS_WORDS)} ftag against "
        f"{joined('against lose losing', POINTS_WORDS)} lscore",
        "score": f"{_RESULT} score ft fulltime finalscore scores setscores whiteresult",
        "margin": "margin",
        "decider": "",
        "colour": "",
        "advantage": "",
        "team_a": "",
        "team_b": "",
        "winner": "winner wonby winners winnername winningteam winningplayer winningside winningpair "
        "matchwinner gamewinner whowon victor sieger gewinner gagnant vainqueur ganador winnaar winnerid "
        "winner1",
        "loser": "loser losers losername losingteam losingplayer losingside losingpair verlierer perdant "
        "perdedor verliezer loserid",
        "rating_a": joined(_FIRST, RATING_WORDS),
        "rating_b": joined(_SECOND, RATING_WORDS),
        "id": "id gameid matchid",
        "event": _EVENT,
        "event_start": "eventstart eventdate",
        "neutral": "neutral neutralsite neutralvenue",
        "status": "termination status victorystatus matchstatus gamestatus resulttype ending mode",
        "remark": "comment comments note notes remark remarks",
        "draw": "draw isdraw drawn tie",
        "forfeit": "forfeit forfeited walkover isforfeit noshow",
        **_WHEN_AND_WHERE,
    },
    "placings": {
        "sides": "sides teams players",
        "places": "places ranks placings positions",
        "player": "player playername name driver drivername username competitor athlete runner rider entrant",
        "number": joined("player member user driver", NUMBER_WORDS),
        "team": "team side teamid teamname teamno teamnumber pair",
        "place": f"{PLACE_WORDS} finishposition finishingposition finalposition platz",
        "result": f"{_RESULT} won win winner iswinner haswon winningteam winnerteam",
        "took_part": "",
        "winner": "",
        "advantage": "",
        "points": "points score pts scores netscore net nett strokes grossscore gross penaltypoints",
        "id": f"{joined('match game race heat lobby', 'id no number')} match game race heat id",
        "table": "table tableno group pod",
        "event": f"{_EVENT} racename",
        **_WHEN_AND_WHERE,
    },
    "sessions": {
        "player_a": f"playera player1 playerone p1 {joined('1 a player1 playera', 'name')} north player name",
        "player_b": f"playerb player2 playertwo p2 {joined('2 b player2 playerb partner', 'name')} "
        "south partner",
        "number_a": joined("1 a player1 playera player", NUMBER_WORDS),
        "number_b": joined("2 b player2 playerb partner", NUMBER_WORDS),
        "players": "players names pairnames partnership pair",
        "percentage": "percentage percent pct scorepercent percentscore totalpercentage resultpercent",
        "imps": "imps imp crossimps ximps butler butlerimps totalimps",
        "score": "score result",
        "boards": "boards boardsplayed bds nrboards numberofboards hands",
        "direction": "direction dir",
        "field": "field section",
        "scoring": "scoring scoringmethod",
        "id": "sessionid id",
        "event": "event session eventname sessionname title competition tournament",
        "club": "club clubname venue",
        **_WHEN_AND_WHERE,
    },
    "players": {
        "player": f"{joined('player member', 'id number no')} fideno fidenumber nationalidnumber ecfcode "
        "membershipnumber fideid idfide fide nationalid memberid ebunumber ebu id number player team",
        "number": "",
        "name": "name playername fullname player team member username nome nombre nom naam",
        "first_name": "firstname forename givenname",
        "last_name": "lastname surname familyname",
        "grade": "grade startinggrade startgrade startingrating startrating initialrating rating elo ngs "
        "ngsgrade rtg currentgrade currentrating currentelo elorating mmr",
        "played": "played games gamesplayed boards boardsplayed matchesplayed matches ratedgames totalgames "
        "numgames numberofgames noofgames gamecount gamescount matchcount totalmatches pld gp",
        "effective_at": "effectiveat asof asat effectivedate effectivefrom validfrom ratingdate gradedate",
        "last_played": "at lastplayed lastplayedat lastgame lastgameat lastgamedate lastmatch",
        "born": "born birthyear yearofbirth yob dateofbirth birthdate birthday dob byear",
        "club": "club clubname",
        "peak": "peak",
        "deviation": "deviation rd",
        "volatility": "volatility",
        "scale": "scale",
        "private": "private",
        "state": "state",
        "system": "system",
        "player_json": "playerjson",
        "pool": "pool",
    },
}
KNOWN = {
    kind: {field: names.split() for field, names in fields.items()} for kind, fields in _HEADINGS.items()
}

FIELDS = sorted({field for fields in KNOWN.values() for field in fields})
_ATTRIBUTE = r"attributes\.[^=:]{1,64}"
_NUMBERED_FIELDS = {  # The second player of side A is player_a2, and so on.
    "games": re.compile(
        rf"(?:player|number)_[ab](?:[2-9]|[1-9]\d)|set_(?:[ab]_)?[1-9]|weight_[ab]|{_ATTRIBUTE}"
    ),
    "placings": re.compile(rf"(?:player|number|place|points|finisher)_[1-9]\d{{0,2}}|{_ATTRIBUTE}"),
    "sessions": re.compile(_ATTRIBUTE),
}


def is_field_of(kind: SheetKind, field: str) -> bool:
    return field in KNOWN[kind] or (
        kind in _NUMBERED_FIELDS and bool(_NUMBERED_FIELDS[kind].fullmatch(field))
    )


def plain(heading: str) -> str:
    letters = unicodedata.normalize("NFKD", heading[:100].casefold().replace("%", "percent"))
    return re.sub(r"[\W_]", "", letters)
