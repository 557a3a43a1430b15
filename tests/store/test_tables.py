import pytest

from gradewire.checkpoint import Checkpoint, Fingerprint
from gradewire.engine.packing import pack
from gradewire.engine.state.pool import META
from gradewire.engine.state.rows import encode
from gradewire.engine.state.schema import Meta
from gradewire.engine.tables import PoolChanges
from gradewire.errors import Halt, RedisAway, Surprise
from gradewire.queries.snapshot import consistently
from gradewire.settings import Home
from gradewire.store import chunks
from gradewire.store.reader import Busy, Restoring
from gradewire.store.writer import Position

HOME = Home("games", 0)


def changes(value, count=3, pool="p"):
    """Sets some rows, and ranks as many players."""
    change = PoolChanges()
    change.rows["heads"] = dict.fromkeys(fields(count), value)
    change.boards["all"] = {f"p{n}": value and n + 0.1 for n in range(count)}
    return {pool: change}


def fields(count):
    return [b"%d" % number for number in range(count)]


def at(cursor, last=None):
    return Position(Checkpoint(cursor, last), offset=7)


def store(writer, changed, position):
    writer.store(writer.chunks_of(pack(changed)), position)


def values(reader, pool="p"):
    return set(reader.pool(pool).table("heads").values())


def fail_at(monkeypatch, writer, step, nth):
    method, calls = getattr(writer, step), iter(range(1, nth + 1))

    def failing(chunk):
        if next(calls) == nth:
            raise InterruptedError
        method(chunk)

    monkeypatch.setattr(chunks, "CHUNK_VALUES", 2_000)
    monkeypatch.setattr(writer, step, failing)


def test_a_batch_is_stored_with_its_cursor_for_readers_and_the_next_owner(take_over, reader):
    writer, start = take_over()
    cursor = at(2**60 + 1, Fingerprint(2**60, -1, 7))
    store(writer, changes(b"\x00\xff", 20_000), cursor)
    assert start == Position()
    assert (reader.pools(), reader.cursor(HOME), take_over()[1]) == ({"p": HOME}, 2**60 + 1, cursor)
    assert reader.pool("p").table("heads") == dict.fromkeys(fields(20_000), b"\x00\xff")
    assert reader.read([("p", "heads", [b"1", b"x"]), ("q", "heads", [b"1"])]) == [
        [b"\x00\xff", None],
        [None],
    ]


def test_none_removes_a_row_and_a_rank(take_over, reader, client):
    writer, _ = take_over()
    store(writer, changes(b"a"), at(1))
    store(writer, changes(None, 2), at(2))
    tables = reader.pool("p")
    assert tables.table("heads") == {b"2": b"a"}
    assert client.zrange(tables.board_key("all"), 0, -1, withscores=True) == [(b"p2", 2.1)]


@pytest.mark.parametrize("mishap", ["wiped", "rolled back", "taken over"])
def test_an_owner_can_neither_read_nor_write_tables_that_changed_under_it(take_over, client, mishap):
    writer, _ = take_over()
    store(writer, changes(b"a"), at(1))
    older = {key: client.dump(key) for key in client.keys("*")}
    store(writer, changes(b"b"), at(2))
    if mishap == "taken over":
        take_over()
    else:
        client.flushall()
    for key, dump in older.items() if mishap == "rolled back" else ():
        client.restore(key, 0, dump)
    before = {key: client.dump(key) for key in client.keys("*")}
    for act in (
        writer.check,
        lambda: writer.read([("p", "heads", [b"1"])]),
        lambda: store(writer, {}, at(3)),
    ):
        with pytest.raises(Surprise):
            act()
    assert {key: client.dump(key) for key in client.keys("*")} == before


def test_a_change_cut_off_while_it_is_staged_is_dropped(take_over, reader, client, monkeypatch):
    writer, _ = take_over()
    store(writer, changes(b"old", 3_000), at(1))
    fail_at(monkeypatch, writer, "stage", 3)
    with pytest.raises(InterruptedError):
        store(writer, changes(b"new", 3_000), at(2))
    assert values(reader) == {b"old"}
    assert take_over()[1] == at(1)
    assert client.keys("*:staged") == []


def test_a_change_cut_off_while_it_is_applied_is_hidden_and_then_finished(take_over, reader, monkeypatch):
    writer, _ = take_over()
    store(writer, changes(b"old", 3_000) | changes(b"other", pool="q"), at(1))
    fail_at(monkeypatch, writer, "apply", 2)
    with pytest.raises(InterruptedError):
        store(writer, changes(b"new", 3_000), at(2))
    with pytest.raises(Busy, match="still being stored"):
        values(reader)
    assert values(reader, "q") == {b"other"}
    assert take_over()[1] == at(2)
    assert values(reader) == {b"new"}


def test_tables_that_are_being_restored_cannot_be_read_even_if_their_owner_dies(take_over, reader):
    writer, _ = take_over()
    store(writer, changes(b"old"), at(1))
    writer.begin_restore(["p", "q"])
    writer, _ = take_over()
    for pool in "pq":
        with pytest.raises(Restoring):
            values(reader, pool)
    writer.end_restore()
    assert values(reader) == {b"old"}


def test_a_reading_that_a_staged_change_crosses_is_done_again(take_over, reader, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_VALUES", 2)
    writer, _ = take_over()
    first = changes(b"old")
    first["p"].rows["pool"] = {META: encode(Meta("games"))}
    store(writer, first, at(1))
    tables, readings = reader.pool("p"), []
    monkeypatch.setattr(tables, "_patience_seconds", 60)

    def read_twice():
        first = values(reader)
        if not readings:
            store(writer, changes(b"new"), at(2))
        readings.append(first | values(reader))
        return readings[-1]

    assert consistently(tables, read_twice) == {b"new"}
    assert readings == [{b"old", b"new"}, {b"new"}]


def test_a_full_redis_refuses_a_batch_whole_and_can_still_be_read(take_over, reader, client):
    writer, _ = take_over()
    store(writer, changes(b"old"), at(1))
    client.config_set("maxmemory", 1)
    with pytest.raises(RedisAway, match="maxmemory"):
        store(writer, changes(None), at(2))
    assert (values(reader), reader.pool("p").cursor()) == ({b"old"}, 1)


def test_a_grade_that_is_not_a_number_is_refused_before_anything_is_written(take_over, reader):
    writer, _ = take_over()
    bad = changes(b"a")
    bad["p"].boards["all"]["p0"] = float("nan")
    with pytest.raises(ValueError, match="not a number"):
        store(writer, bad, at(1))
    assert (reader.pools(), reader.cursor(HOME)) == ({}, 0)


def test_a_rank_keeps_every_bit_of_its_grade(take_over, reader, client):
    grades = {"é": 0.1 + 0.2, "b": -1e-300, "c": 1.5e22, "d": 1516.0, "e": 1999.9999999999998}
    change = changes(b"a", 0)
    change["p"].boards["all"] = grades
    store(take_over()[0], change, at(1))
    ranks = client.zrange(reader.pool("p").board_key("all"), 0, -1, withscores=True)
    assert {player.decode(): grade for player, grade in ranks} == grades


def test_a_directory_that_is_lost_alone_is_noticed_and_written_again(take_over, reader, client):
    writer, _ = take_over()
    store(writer, changes(b"a"), at(1))
    client.delete("gradewire:pools")
    with pytest.raises(Surprise, match="directory"):
        writer.check()
    take_over()
    assert reader.pools() == {"p": HOME}


def test_an_eviction_policy_is_refused(take_over, client):
    client.config_set("maxmemory-policy", "allkeys-lfu")
    with pytest.raises(Halt, match="allkeys-lfu: set it to noeviction"):
        take_over()


def test_readers_refuse_a_newer_format(take_over, reader, client):
    store(take_over()[0], changes(b"a"), at(1))
    client.hset("gradewire:{games:0}:state", "format", 99)
    for read in (lambda: reader.cursor(HOME), lambda: values(reader)):
        with pytest.raises(Halt, match="format 99"):
            read()


def test_waiting_for_a_cursor_says_whether_it_came(take_over, reader):
    store(take_over()[0], {}, at(5))
    assert reader.wait_for({HOME: 5}, 0)
    assert not reader.wait_for({HOME: 6}, 0.01)
