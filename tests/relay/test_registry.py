"""Avro, Protobuf and JSON Schema, written by confluent-kafka's serialisers through a real registry."""

import base64
import json
import ssl
import struct
import threading
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import httpx
import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from grpc_tools import protoc

from tests.ops.secured import Certificates
from tests.support.registry import SchemaRegistry
from tests.support.service import eventually

pytestmark = [pytest.mark.real_kafka, pytest.mark.needs("mvn", "openssl")]

AT = datetime(2026, 1, 5, 19, tzinfo=UTC)
BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}
MAPPING = """
[[event]]
id = "id"
pool = "pool"
played_at = "ended"
player_a = "white_id || white"
player_b = "black"
score = { from = "winner", values = { WHITE = 1, BLACK = 0, null = 0.5 } }
margin = "margin"
"""
PROTO = """
syntax = "proto3";
package site.v1;
import "google/protobuf/timestamp.proto";
message Chat { string text = 1; }
message Events {
  message Game {
    enum Side { WHITE = 0; BLACK = 1; }
    int64 id = 1;
    string pool = 2;
    google.protobuf.Timestamp ended = 3;
    string white_id = 4;
    string black = 5;
    optional Side winner = 6;
    int64 margin = 7;
    map<string, int64> clocks = 8;
    repeated string moves = 9;
  }
}
"""


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with SchemaRegistry(tmp_path_factory.mktemp("registry")) as server:
        yield server


@pytest.fixture(scope="module")
def client(registry):
    return SchemaRegistryClient({"url": registry.url})


@pytest.fixture(autouse=True)
def mapping(topic):
    topic.mapping.write_text(MAPPING)


def avro(client, topic, record, **types):
    """A record framed with the id of a schema that has its fields. Fields are strings unless named."""
    winner = ["null", {"type": "enum", "name": "Side", "symbols": ["WHITE", "BLACK"]}]
    types = {"ended": {"type": "long", "logicalType": "timestamp-micros"}, "winner": winner} | types
    fields = [{"name": name, "type": types.get(name, "string")} for name in record]
    schema = json.dumps({"type": "record", "name": "Game", "fields": fields})
    return AvroSerializer(client, schema, conf=BY_TOPIC)(record, SerializationContext(topic.name, "value"))


def game(id_, pool="blitz", **fields):
    return {"id": id_, "pool": pool, "ended": AT, "white": "ann", "black": "bob", "winner": "WHITE"} | fields


def game_class(folder):
    (folder / "site.proto").write_text(PROTO)
    built_in = protoc._get_resource_file_name("grpc_tools", "_proto")
    flags = f"-I{folder}", f"-I{built_in}", "--include_imports", f"--descriptor_set_out={folder}/site.pb"
    assert protoc.main(["protoc", *flags, "site.proto"]) == 0
    pool = descriptor_pool.DescriptorPool()
    for file in FileDescriptorSet.FromString((folder / "site.pb").read_bytes()).file:
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("site.v1.Events.Game"))


def test_one_topic_may_mix_formats_and_versions_of_a_schema(topic, registry, client, tmp_path):
    context = SerializationContext(f"{topic.name}-other", "value")
    renamed = {
        "white_id" if name == "white" else name: value for name, value in game("2", winner=None).items()
    }
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 4, "scale": 1}
    as_json = game("3", ended=AT.isoformat())
    json_schema = json.dumps({"$schema": "http://json-schema.org/draft-07/schema#", "title": "Game"})
    message = game_class(tmp_path)(
        id=4, pool="blitz", white_id="ann", black="bob", winner=0, margin=7, clocks={"ann": 9}
    )
    message.ended.FromDatetime(AT)
    compiled = ProtobufSerializer(type(message), client, BY_TOPIC)(
        message, SerializationContext(f"{topic.name}-p", "value")
    )
    # Java's serialiser registers a schema's text, which this registry then serves as text.
    text_id = client.register_schema(f"{topic.name}-text", Schema(PROTO, "PROTOBUF"))
    message.id, message.margin = 5, 0
    message.ClearField("winner")
    topic.write(
        avro(client, topic, game("1")),
        avro(client, topic, renamed | {"margin": Decimal("6.5")}, margin=decimal),
        JSONSerializer(json_schema, client, conf=BY_TOPIC)(as_json, context),
        compiled,
        struct.pack(">bI", 0, text_id) + bytes([4, 2, 0]) + message.SerializeToString(),
        game("6", ended=AT.isoformat(), winner="BLACK"),
    )
    framed = avro(client, topic, game("7"))
    topic.write(framed[5:], headers={"__value_schema_id": framed[:5]})
    events, _ = topic.dry_run("--registry", registry.url)
    assert [(str(one["id"]), one["score"], one.get("margin")) for one in events] == [
        ("1", 1, None),
        ("2", 0.5, 6.5),
        ("3", 1, None),
        ("4", 1, 7),
        ("5", 0.5, 0),
        ("6", 0, None),
        ("7", 1, None),
    ]
    assert {(one["player_a"], datetime.fromisoformat(one["played_at"])) for one in events} == {("ann", AT)}


def test_a_schema_may_refer_to_another_and_a_key_may_have_one(topic, registry, client):
    topic.mapping.write_text(MAPPING.replace('"id"', '"key().id"').replace("white_id || white", "white.id"))
    user = 'syntax = "proto3"; package people; message User { string id = 1; }'
    client.register_schema(f"{topic.name}-user", Schema(user, "PROTOBUF"))
    text = """syntax = "proto3"; import "people/user.proto";
        message Game { people.User white = 1; string black = 2;
        string pool = 3; string ended = 4; string winner = 5; }"""
    reference = SchemaReference("people/user.proto", f"{topic.name}-user", 1)
    schema_id = client.register_schema(f"{topic.name}-game", Schema(text, "PROTOBUF", [reference]))
    fields = b"\n\x03ann", b"bob", b"blitz", b"2026-01-05", b"BLACK"
    data = b"".join(bytes([number << 3 | 2, len(one)]) + one for number, one in enumerate(fields, 1))
    topic.write(struct.pack(">bIb", 0, schema_id, 0) + data, key=avro(client, topic, {"id": "k1"}))
    ((event,), _) = topic.dry_run("--registry", registry.url)
    assert (event["id"], event["player_a"], event["score"]) == ("k1", "ann", 0)


def test_a_record_that_cannot_be_decoded_is_rejected_and_the_rest_go_on(topic, registry, client):
    sound, no_winner = avro(client, topic, game("1")), game("2")
    del no_winner["winner"]
    topic.write(b"\0\0\1\0\0abc", sound[:9], b"\0\0", avro(client, topic, no_winner), sound)
    events, told = topic.dry_run("--registry", registry.url, code=1)
    assert [one["id"] for one in events] == ["1"]
    assert "offset 0: the record cannot be decoded: the registry has no schema 65536" in told[0]
    assert all("the record cannot be decoded" in line for line in told[1:3])
    assert "the record has no winner" in told[3]
    assert "give --registry" in topic.dry_run(code=1)[1][4]
    wrong_path = registry.url.removesuffix("/apis/ccompat/v6")
    assert topic.dry_run("--registry", wrong_path, code=1)[1] == [
        "Error: The schema registry answered 404: check the path in --registry"
    ]


class Gateway(ThreadingHTTPServer):
    """Puts TLS, client certificates and a login in front of the registry, and can play dead."""

    def __init__(self, registry_url, certificates, logins):
        gateway, self.is_down = self, False

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if gateway.is_down:
                    return
                answer = httpx.get(registry_url + self.path, trust_env=False)
                is_known = self.headers["Authorization"] in logins
                self.send_response(answer.status_code if is_known else 401)
                self.end_headers()
                self.wfile.write(answer.content * is_known)

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificates.authority)
        tls.load_cert_chain(*certificates.of("server"))
        tls.verify_mode = ssl.CERT_REQUIRED
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


def test_records_wait_while_a_secured_registry_is_down(topic, registry, client, service, prefix, tmp_path):
    certificates, secret = Certificates(tmp_path), f"s3:{uuid4()}"
    logins = "Basic " + base64.b64encode(f"ann:{secret}".encode()).decode(), f"Bearer {secret}"
    (tmp_path / "secret").write_text(secret)
    topic.write(avro(client, topic, game("1", prefix)))
    with Gateway(registry.url, certificates, logins) as gateway:
        certificate, key = certificates.of("server")
        untrusting = "--registry", gateway.url, "--registry-cert", certificate, "--registry-key", key
        tls = *untrusting, "--registry-ca", certificates.authority
        login = "--registry-username", "ann", "--registry-password-file", tmp_path / "secret"
        assert len(topic.dry_run(*tls, "--registry-token", secret)[0]) == 1
        assert "answered 401: check its login" in topic.dry_run(*tls, code=1)[1][0]
        assert "CERTIFICATE_VERIFY_FAILED" in topic.dry_run(*untrusting, *login, code=1)[1][0]

        def wait_until_it_waits(relay):
            eventually(lambda: "The schema registry is away" in relay.get("/readyz")[1], service.logs)

        topic.wait_for(first := topic.start_relay(*tls, *login), 1)
        gateway.is_down = True
        topic.write(avro(client, topic, game("2", prefix)))
        topic.wait_for(first, 2)  # Its schema is known.
        topic.write(
            avro(client, topic, game("3", prefix, note="a new field")), avro(client, topic, game("4", prefix))
        )
        wait_until_it_waits(first)
        first.stop()
        assert "The relay has stopped" in first.log.read_text()
        wait_until_it_waits(second := topic.start_relay(*tls, *login))
        gateway.is_down = False
        topic.wait_for(second, 2)
        gateway.shutdown()
    assert service.view(prefix).player("ann").current.played == 4
    assert second.metric("gradewire_relay_records_total", outcome="rejected") == 0
    assert secret not in service.logs()


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (("--registry", "registry:8081"), "--registry takes a URL"),
        (("--registry", "https://ann:s3cr3t@127.0.0.1:1"), "no user or password in it"),
        (("--registry", "http://127.0.0.1:1", "--registry-username", "ann"), "together"),
        (("--registry", "https://127.0.0.1:1", "--registry-ca", __file__), "cannot be used"),
    ],
)
def test_a_wrong_setting_is_named(topic, flags, told):
    (line,) = topic.dry_run(*flags, code=1)[1]
    assert told in line
    assert "s3cr3t" not in line
