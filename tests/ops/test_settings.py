import json
import re
from dataclasses import fields

import click
import pytest
from click.testing import CliRunner

from gradewire.cli.options import with_settings
from gradewire.kafka.clients import aiokafka_options, librdkafka_options
from gradewire.settings import Settings, SettingsError
from tests.ops.manual import text_of


@click.command()
@with_settings("kafka", "redis", "registry", "http", "api", "topics", "group", "logs")
def show(settings):
    print(json.dumps({"repr": repr(settings), "token": settings.token, "redis": settings.redis_address}))


def run(*flags, **variables):
    return CliRunner().invoke(
        show, flags, env={f"GRADEWIRE_{name.upper()}": v for name, v in variables.items()}
    )


def test_the_manual_lists_every_setting_and_no_other():
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", text_of("settings.md"), re.MULTILINE))
    assert set(re.findall(r"--[a-z-]+", first_cells)) == {option.opts[0] for option in show.params}
    assert {field.name for field in fields(Settings)} <= {option.name for option in show.params}


def test_a_flag_beats_its_variable():
    assert json.loads(run("--token", "flag", token="variable").stdout)["token"] == "flag"


def test_a_secret_is_read_from_a_file_and_is_not_in_what_the_settings_show(tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfs3cr3t \r\n")
    login = {"kafka_sasl": "plain", "kafka_username": "ann", "kafka_password": "s3cr3t"}
    redis = {"redis": "redis://ann:s3cr3t@127.0.0.1:1/3?password=s3cr3t", "redis_password": "s3cr3t"}
    shown = json.loads(run(token_file=str(tmp_path / "token"), **login, **redis).stdout)
    assert (shown["token"], shown["redis"]) == ("s3cr3t ", "redis://127.0.0.1:1/3")
    assert "s3cr3t" not in shown["repr"]


@pytest.mark.parametrize("content", [b"", b"s3cr3t\nmore", b"\xffs3cr3t", b"s3cr3t" * 1000])
def test_a_file_that_is_not_one_secret_is_named(tmp_path, content):
    (tmp_path / "token").write_bytes(content)
    refused = run(token_file=str(tmp_path / "token"))
    assert refused.exit_code == 1
    assert str(tmp_path / "token") in refused.stderr
    assert "s3cr3t" not in refused.stderr


@pytest.mark.parametrize(
    ("variables", "told"),
    [
        ({"kafka": "ann:s3cr3t@127.0.0.1:1"}, "--kafka takes host:port"),
        ({"kafka": "127.0.0.1:1,"}, "--kafka takes host:port"),
        ({"kafka_password": "s3cr3t"}, "together"),
        ({"redis": ":s3cr3t@127.0.0.1:1"}, "takes a URL"),
        ({"redis": "redis://:s3cr3t/x@127.0.0.1:1"}, "Percent-encode"),
        ({"redis": "redis://s3cr3t:1?x@127.0.0.1:1"}, "Percent-encode"),
        ({"redis": "redis://127.0.0.1:1?decode_responses=s3cr3t"}, "takes only db"),
        ({"redis": "redis://127.0.0.1:1/s3cr3t"}, "database's number"),
        ({"redis": "redis://127.0.0.1:1,127.0.0.1:2"}, "several servers"),
        ({"redis": "redis+cluster://127.0.0.1:1/2"}, "for a Cluster is 0"),
        ({"redis": "redis+sentinel://:s3cr3t@127.0.0.1:1"}, "name the master"),
        ({"redis_ca": __file__}, "starts with rediss"),
        ({"token": "s3cr3t", "token_file": __file__}, "not both"),
        ({"prefix": "a{b}"}, "--prefix takes"),
        ({"http": ":70000"}, "--http takes host:port"),
    ],
)
def test_a_wrong_setting_is_refused_in_one_line_without_its_secret(variables, told):
    refused = run(**variables)
    assert (refused.exit_code, refused.stderr.count("\n")) == (1, 1)
    assert told in refused.stderr
    assert "s3cr3t" not in refused.stderr


def test_both_kafka_clients_send_the_sasl_extensions(tmp_path):
    (token := tmp_path / "token").write_text("abc")
    oauth = {"kafka_sasl": "OAUTHBEARER", "kafka_token_file": str(token)}
    settings = Settings(**oauth, kafka_oauth_extensions="logicalCluster=lkc-1, identityPoolId=pool-2")
    wanted = {"logicalCluster": "lkc-1", "identityPoolId": "pool-2"}
    assert aiokafka_options(settings)["sasl_oauth_token_provider"].extensions() == wanted
    assert librdkafka_options(settings)["oauth_cb"]("")[3] == wanted
    with pytest.raises(SettingsError, match="name=value"):
        Settings(**oauth, kafka_oauth_extensions="lkc-1")
