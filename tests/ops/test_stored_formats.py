"""This release must read what each earlier release stored, and continue rating from it."""

import pytest
import redis as redis_py

from gradewire.checkpoint import FORMAT
from gradewire.queries.moves import latest_moves
from gradewire.queries.view import PoolView
from gradewire.store.keys import Keys
from tests.ops import format_dump
from tests.ops.commands import gradewire, json_from
from tests.ops.secured import make_topics
from tests.support.service import made_up_games


@pytest.fixture(
    params=[format_dump.FOLDER / f"{n}.json.gz" for n in range(1, FORMAT + 1)], ids=lambda path: path.name
)
def dump(request, service):
    """A dump whose tables have been loaded into the service's Redis."""
    dump = format_dump.load(request.param)
    format_dump.restore_tables(dump, service.settings.redis, service.settings.prefix)
    return dump


def test_stored_tables_give_the_answers_that_they_gave(dump, service):
    assert format_dump.answers(service) == dump.answers
    for pool, answers in dump.answers.items():
        assert answers["grades"]
        gradewire(service.env(), "verify", pool)


def test_stored_tables_give_each_players_change_and_invent_no_correction(dump, service, request):
    for pool in dump.answers:
        view = PoolView.open(service.reader, pool)
        grades = [
            one.current for one in view.players() if one.current and "running" not in one.current.details
        ]
        for player, move in latest_moves(view, grades).items():
            results = (row for row in view.history(player) if row.cause.type in ("game", "match", "session"))
            if latest := next(results, None):
                assert move.change == pytest.approx(latest.grade - latest.previous)
            assert move.correction is None or request.node.callspec.id == f"{FORMAT}.json.gz"


@pytest.mark.real_kafka
def test_a_worker_goes_on_from_stored_tables_and_topics_and_can_rebuild_them(dump, service):
    make_topics(service.admin, service.settings.prefix, partitions=1)
    format_dump.restore_topics(dump, service)
    service.start_worker()
    late = [game | {"player_a": "a", "player_b": "b"} for game in made_up_games(2, ("elo", "glicko2"))]
    service.send(late)
    service.drain()
    went_on = format_dump.answers(service)
    assert {pool for pool in went_on if went_on[pool] != dump.answers[pool]} == {"elo", "glicko2"}
    assert service.published_grades() == service.stored_grades()

    assert [pool["changed"] for pool in json_from(service.env(), "rebuild")] == [0] * len(went_on)
    assert format_dump.answers(service) == went_on


def test_commands_refuse_a_newer_format(dump, service):
    with redis_py.from_url(service.settings.redis) as client:
        client.hset(Keys(service.settings.prefix, service.reader.home("elo")).state, "format", FORMAT + 1)
    assert "upgrade it" in gradewire(service.env(), "export", "elo", status=1).stderr
