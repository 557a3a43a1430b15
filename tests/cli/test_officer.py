import pytest

from gradewire.store.keys import Keys
from tests.cli.running import EVENING, events, games, session
from tests.support.rig import game


@pytest.fixture
def start(live, pool):
    def send(*some):
        live("send", events(*some), "--pool", pool, "--set", "k=20", "--set", "official_games=1")
        return live.grades("export", pool)

    return send


def test_a_void_is_rehearsed_made_and_undone(live, pool, start):
    before = start(game("1", "A", "B"), game("2", "A", "C"), game("3", "D", "E"))
    moves = live.json("void", pool, "1", "--dry-run")
    assert live.grades("export", pool) == before
    live("void", pool, "1", "--reason", "engine use")
    after = live.grades("export", pool)
    assert (after["A"], after["C"], "B" in after) == (1510, 1490, False)
    assert {move["player"]: move["after"] for move in moves} == {"B": None, "A": 1510, "C": 1490}
    assert live.json("result", pool, "1")["reason"] == "engine use"
    live("undo", pool, "1")
    assert live.grades("export", pool) == before


def test_an_adjustment_follows_the_latest_result_and_survives_its_correction(live, pool, start):
    start(game("1", "A", "B"))
    live("adjust", pool, "B", "--by", "-5")
    assert live.grades("export", pool) == {"A": 1510, "B": 1485}
    assert start(game("1", "A", "B", 0, revision=1)) == {"A": 1490, "B": 1505}


def test_a_void_of_an_unknown_id_must_be_meant(live, pool, start):
    start(game("1", "A", "B"))
    assert "has no event '9'" in live.error("void", pool, "9")
    live("void", pool, "9", "--for-good")
    assert "C" not in start(game("9", "A", "C", revision=5))
    assert "for good" in live.error("undo", pool, "9")


def test_a_files_result_that_was_voided_and_restored_can_still_be_corrected(live, pool):
    live("send", games("1 A B 1-0"), "--pool", pool)
    id_ = live.json("history", pool, "A")[0]["cause"]["id"]
    live("void", pool, id_)
    assert live.counts("games.csv", "--pool", pool) == {"voided": 1}
    live("undo", pool, id_)
    assert live.counts(games("1 A B 0-1"), "--pool", pool, "--replaces", "games.csv") == {"replaced": 1}


def test_a_merge_counts_two_ids_as_one_and_can_be_undone(live, pool, start):
    before = start(game("1", "A1", "B"), game("2", "A2", "C"))
    (receipt,) = live.json("merge", pool, "A2", "A1")
    assert live.grades("export", pool)["A1"] == 1519.71
    assert live.json("undo", pool)[0]["id"] == receipt["id"]
    live("undo", pool, receipt["id"])
    assert live.grades("export", pool) == before
    assert "already undone" in live.error("undo", pool, receipt["id"])


def test_a_merge_of_two_who_played_each_other_is_refused(live, pool, start):
    start(game("g1", "A1", "A2"), game("g2", "A3", "B"))
    assert "played each other in game g1" in live.error("merge", pool, "A2", "A1")
    live("merge", pool, "A1", "A3")
    assert "played each other in game g1" in live.error("merge", pool, "A2", "A3")
    assert "into itself" in live.error("merge", pool, "B", "B")


def test_an_exclusion_unrates_games_since_a_date(live, pool, start):
    start(game("1", "A", "B", day="2024-01-01"), game("2", "A", "C", day="2024-03-01"))
    live("exclude", pool, "a", "--since", "2024-02-01")
    assert live.grades("export", pool) == {"A": 1510, "B": 1490}
    assert live.json("result", pool, "2")["status"] == "unrated"
    assert live.json("player", pool, "A")["excluded_since"] == "2024-02-01"


def test_publishing_again_after_a_correction_makes_a_second_edition(live, pool, start):
    start(game("1", "A", "B", day="2024-01-01"), game("2", "A", "C", day="2024-01-02"))
    assert "would have 3 players in edition 1" in live("publish", pool, "2024-02-01", "--dry-run").stderr
    live("publish", pool, "2024-02-01")
    live("void", pool, "1")
    live("publish", pool, "2024-02-01")
    assert [row["edition"] for row in live.json("export", pool, "--lists")] == [1, 2]
    assert live.grades("export", pool, "--list", "2024-02-01", "--edition", 1)["A"] == 1519.71
    assert live.grades("export", pool, "--official") == {"A": 1510, "C": 1490}
    assert "ends at edition 2" in live.error("export", pool, "--edition", 3)
    assert "its latest are 2024-02-01" in live.error("export", pool, "--list", "2024-03-01")


def test_a_pools_settings_change_one_at_a_time(live, pool):
    live("pool", pool, "--set", "k=20", "--title", "Blitz")
    live("pool", pool, "--set", "start=1000")
    live("pool", pool, "--set", "k=40", "--from", "2024-01-02")
    live("send", games("1 A B 1-0", "2 C D 1-0"), "--pool", pool)
    assert live.grades("export", pool) == {"C": 1020, "A": 1010, "B": 990, "D": 980}
    assert live.json("pool", pool, "--unset", "start", "--dry-run")[0]["change"] == 500
    assert "elo has no setting 'kk'" in live.error("pool", pool, "--set", "kk=1")
    assert "Blitz" in live("pool", pool).stdout


def test_a_player_is_found_by_name_and_a_mistyped_one_is_not_made(live, pool, start):
    start(game("1", "11", "12", day="2024-01-01"))
    live("player", pool, "11", "--name", "Ann Lee", "--grade", 1700, "--from", "2024-02-01")
    assert live.json("player", pool, "ann  lee")["grade"] == 1700
    assert "has no player 'Ann'; try Ann Lee (11)" in live.error("player", pool, "Ann", "--grade", 1)
    live("player", pool, "13", "--new", "--grade", 1400)
    assert live.grades("export", pool)["13"] == 1400


def test_a_tick_lets_a_quiet_pool_fade(live, pool):
    live("send", session(EVENING, date="2015-01-06"), "--pool", pool)
    assert live.grades("export", pool)["a"] > 50
    live("tick", pool)
    assert live.json("export", pool)[0]["details"]["window_boards"] == 0


def test_history_and_result_show_the_arithmetic(live, pool, start):
    start(game("1", "A", "B", 0), game("1", "A", "B", revision=1))
    shown = live("history", pool, "B").stdout
    assert "lost to A" in shown
    assert "K 20 × (0 − 0.5) = −10." in " ".join(shown.split())
    fate = " ".join(live("result", pool, "1").stdout.split())
    assert "A 1-0 B Revision 0 2026-01-01, A 0-1 B" in fate
    assert "A 1500.00 10.00 1510.00" in fate


@pytest.mark.parametrize("damage", ["head", "ranking"])
def test_verify_passes_a_sound_pool_and_names_damage(live, pool, start, cli_service, damage):
    start(game("1", "A", "B"), game("2", "A", "C"))
    assert "all equal" in live("verify", pool).stdout
    tables = cli_service.reader.pool(pool)
    with tables.client() as redis:
        if damage == "ranking":
            redis.zadd(tables.board_key("all"), {"B": 2000})
        else:
            key = Keys(cli_service.settings.prefix, tables.home).part(pool, "heads")
            field, value = next(item for item in redis.hgetall(key).items() if b'"player":"B"' in item[1])
            redis.hset(key, field, value.replace(b'"grade":1490', b'"grade":1590'))
    assert live.json("verify", pool, code=1)["differences"][0].startswith("'B': ")
