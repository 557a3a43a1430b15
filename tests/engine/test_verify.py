"""`verify` finds each kind of damage."""

import pytest
from msgspec import structs

from gradewire.engine.state.pool import PoolState
from gradewire.engine.state.rows import Rows
from gradewire.queries.verify import verify
from tests.support.rig import Rig, game


def change_a_result(pool_state):
    pool_state.journal.replace(3, structs.replace(pool_state.journal[3], score=0))


def change_a_state(pool_state):
    head = pool_state.players.for_update("a")
    head.state = structs.replace(head.state, peak=3000)


def change_a_published_grade(pool_state):
    head = pool_state.players.for_update("a")
    head.official = head.official.replace(b'"played":40', b'"played":41')


def lose_a_page(pool_state):
    pool_state.rows.put("pages", b"0pa", None)


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        (change_a_result, "the history differs"),
        (change_a_state, "the stored state is not the recomputed one"),
        (change_a_published_grade, "official played is 41, and should be 40"),
        (lose_a_page, "lacks page 0"),
    ],
)
def test_damage_is_named(damage, finding):
    rig = Rig()
    rig.send(*(game(str(number), "a", "b") for number in range(40)))
    assert verify(rig.view).differences == []
    pool_state = PoolState(Rows("p", rig.table), "games")
    damage(pool_state)
    pool_state.flush()
    rig.table.write({"p": pool_state.rows.end_batch()})
    assert finding in "\n".join(verify(rig.view).differences)
