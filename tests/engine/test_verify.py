"""`verify` finds each kind of damage."""

import pytest
from msgspec import structs

from gradewire.engine.books import Books
from gradewire.engine.rows import Rows
from gradewire.engine.verify import verify
from tests.support.rig import Rig, game


def change_a_result(books):
    books.journal.replace(3, structs.replace(books.journal[3], score=0))


def change_a_state(books):
    head = books.roster.change("a")
    head.state = structs.replace(head.state, peak=3000)


def change_a_published_grade(books):
    head = books.roster.change("a")
    head.official = head.official.replace(b'"played":40', b'"played":41')


def lose_a_page(books):
    books.rows.put("pages", b"0pa", None)


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        (change_a_result, "history differs from row 4"),
        (change_a_state, "the stored state is not the recomputed one"),
        (change_a_published_grade, "official played is 41, and should be 40"),
        (lose_a_page, "lacks page 0"),
    ],
)
def test_damage_is_named(damage, finding):
    rig = Rig()
    rig.send(*(game(str(number), "a", "b") for number in range(40)))
    assert verify(rig.view).differences == []
    books = Books(Rows("p", rig.table), "games")
    damage(books)
    rig.table.write({"p": books.end_batch()})
    assert finding in "\n".join(verify(rig.view).differences)
