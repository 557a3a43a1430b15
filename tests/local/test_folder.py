import socket

import pytest

from gradewire.ops.local.folder import Given, locked, settle
from gradewire.ops.local.process import LocalError, free_port


def listening(port):
    return socket.create_server(("127.0.0.1", port))


def test_a_folder_keeps_the_ports_and_prefix_that_it_was_given(tmp_path):
    kafka, redis, http = free_port(), free_port(), free_port()
    given = Given(f"localhost:{kafka}", f"redis://127.0.0.1:{redis}/0", f"127.0.0.1:{http}", "club")
    first = settle(tmp_path, given, print)
    assert (first.kafka_port, first.redis_port, first.http, first.prefix) == (
        kafka,
        redis,
        given.http,
        "club",
    )
    assert settle(tmp_path, Given(), print) == first


def test_a_port_that_another_program_took_is_replaced_aloud(tmp_path):
    first, said = settle(tmp_path, Given(), print), []
    with listening(first.kafka_port):
        second = settle(tmp_path, Given(), said.append)
    assert second.kafka_port != first.kafka_port
    assert said == [f"Kafka's port {first.kafka_port} has been taken. It moves to {second.kafka_port}."]


def test_a_server_that_already_listens_is_the_users_own_for_good(tmp_path):
    port = free_port()
    given = Given(kafka=f"127.0.0.1:{port}")
    with listening(port):
        assert settle(tmp_path, given, print).kafka_port is None
    assert settle(tmp_path, given, print).kafka_port is None
    with pytest.raises(LocalError, match="set GRADEWIRE_KAFKA"):
        settle(tmp_path, Given(), print)


def test_a_password_is_not_written_to_the_folder(tmp_path):
    assert (
        settle(tmp_path, Given(redis=f"redis://:hunter2@127.0.0.1:{free_port()}"), print).redis_port is None
    )
    assert "hunter2" not in (tmp_path / "up.json").read_text()


def test_a_folder_with_its_own_data_refuses_another_server(tmp_path):
    settle(tmp_path, Given(), print)
    with pytest.raises(LocalError, match="keeps its own Kafka"):
        settle(tmp_path, Given(kafka=f"127.0.0.1:{free_port()},127.0.0.1:{free_port()}"), print)


def test_a_folder_of_other_things_is_left_alone(tmp_path):
    (tmp_path / "redis").mkdir()
    with pytest.raises(LocalError, match="not Gradewire's"):
        settle(tmp_path, Given(), print)
    assert [path.name for path in tmp_path.iterdir()] == ["redis"]


@pytest.mark.parametrize("text", ["", "{", "[]", '{"format": 2}'])
def test_a_damaged_record_of_the_ports_is_named(tmp_path, text):
    (tmp_path / "up.json").write_text(text)
    with pytest.raises(LocalError, match=r"up\.json is damaged"):
        settle(tmp_path, Given(), print)


def test_a_folder_has_one_user_at_a_time(tmp_path):
    with locked(tmp_path / "new"), pytest.raises(LocalError, match="in use"), locked(tmp_path / "new"):
        pass
    with locked(tmp_path / "new"):
        assert (tmp_path / "new").is_dir()


def test_a_folder_is_closed_to_other_users_even_if_it_was_open(tmp_path):
    tmp_path.chmod(0o755)
    settle(tmp_path, Given(), print)
    assert tmp_path.stat().st_mode & 0o777 == 0o700


def test_a_new_folder_gets_a_sound_kafka_and_an_old_one_keeps_the_kafka_that_wrote_it(tmp_path):
    layout = settle(tmp_path, Given(), print)
    assert layout.kafka_version == settle(tmp_path, Given(), print).kafka_version == "4.2.2"
    (tmp_path / "up.json").write_text(layout.model_dump_json(exclude={"kafka_version"}))
    assert [settle(tmp_path, Given(), print).kafka_version for _ in range(2)] == ["4.4.0"] * 2
