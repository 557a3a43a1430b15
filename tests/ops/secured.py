"""Kafka and Redis as an administrator would secure them, with the topics and rights that the manual lists."""

import json
import re
import subprocess
import threading
import time
from base64 import b64decode, urlsafe_b64encode
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

import redis
from confluent_kafka import admin as kafka_admin

from gradewire.ops.local.kafka import Kafka
from gradewire.ops.local.process import LOOPBACK, free_port
from gradewire.ops.local.redis import Redis
from tests.ops.manual import quoted, table_rows, text_of
from tests.support.service import eventually

PASSWORD = "s3cr3t /@:=,é"
ROLES = {"Worker": "worker", "API and commands": "commands", "Your clients": "site"}
_SLOTS = 16_384


class Certificates:
    """An authority, and a certificate for loopback in each name. `stranger` is another authority."""

    def __init__(self, folder: Path):
        self._folder = folder
        authority = ["-addext", "keyUsage=critical,keyCertSign"]
        self.authority, self.stranger = self._make("ca", *authority), self._make("stranger", *authority)
        signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
        for name in ("server", *ROLES.values()):
            self._make(name, *signed, "-addext", f"subjectAltName=IP:{LOOPBACK}")

    def of(self, name):
        """The certificate and its key."""
        return self._folder / f"{name}.pem", self._folder / f"{name}.key"

    def _make(self, name, *arguments):
        command = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
        ]
        command += ["-subj", f"/CN={name}", "-out", f"{name}.pem", "-keyout", f"{name}.key", *arguments]
        subprocess.run(command, cwd=self._folder, check=True, capture_output=True)
        return self.of(name)[0]


class SecuredKafka(Kafka):
    """Only the administrator, who uses the plain listener, may do anything that has not been granted."""

    def __init__(self, folder, certificates):
        ports = {protocol: free_port() for protocol in ("SSL", "SASL_SSL", "SASL_PLAINTEXT")}
        self.addresses = {protocol: f"{LOOPBACK}:{port}" for protocol, port in ports.items()}
        certificate, key = certificates.of("server")
        # Java's login file holds only ASCII.
        users = " ".join(f'user_{user}="{plain_password()}"' for user in ROLES.values())
        plain = f"org.apache.kafka.common.security.plain.PlainLoginModule required {users};"
        scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        oauth = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required"
        oauth += ' unsecuredLoginStringClaim_sub="broker";'
        logins = {"PLAIN": plain, "SCRAM-SHA-256": scram, "SCRAM-SHA-512": scram, "OAUTHBEARER": oauth}
        config = {
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.key": key.read_text(),
            "ssl.keystore.certificate.chain": certificate.read_text(),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": str(certificates.authority),
            "ssl.client.auth": "required",
            "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
            "sasl.enabled.mechanisms": ",".join(logins),
        }
        for listener in ("sasl_ssl", "sasl_plaintext"):
            for mechanism, login in logins.items():
                config[f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config"] = login
        super().__init__(folder, listeners=ports, config=config)

    def start(self):
        super().start()
        self.admin = kafka_admin.AdminClient({"bootstrap.servers": self.address, "log_level": 0})
        for mechanism in (kafka_admin.ScramMechanism.SCRAM_SHA_256, kafka_admin.ScramMechanism.SCRAM_SHA_512):
            how = kafka_admin.ScramCredentialInfo(mechanism, 4096)
            users = [
                kafka_admin.UserScramCredentialUpsertion(u, how, PASSWORD.encode()) for u in ROLES.values()
            ]
            finish(self.admin.alter_user_scram_credentials(users))

    def grant(self, prefix, leave_out=None):
        """Grant the rights that the manual lists, except those on the kind of resource `leave_out`."""
        rights = [
            _right(ROLES[who], operation, resource, name.replace("gradewire", prefix))
            for who, operations, resource, names in table_rows("operations.md", "Who")
            for operation in operations.split(", ")
            for name in quoted(names)
            if resource != leave_out
        ]
        finish(self.admin.create_acls([*rights, _right("site", "Read", "Group", "tests")]))

    def allow_tokens(self, prefix):
        """Do what the manual asks of an administrator who wants named tokens."""
        topic = f"{prefix}.tokens"
        finish(self.admin.create_topics([kafka_admin.NewTopic(topic, 1, config={"retention.ms": "-1"})]))
        finish(self.admin.create_acls([_right("commands", "Write", "Topic", topic)]))


def unsigned_token(user):
    """Return an unsigned token, which Kafka's built-in test validator accepts."""
    parts = {"alg": "none"}, {"sub": user, "iat": int(time.time()), "exp": int(time.time()) + 3_600}
    return "".join(urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


@contextmanager
def token_endpoint():
    """The address of an OAuth server that knows the worker, and the scope `kafka`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            login = b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
            wanted = {"grant_type": ["client_credentials"], "scope": ["kafka"]}
            is_right = (login, form) == (f"worker:{PASSWORD}", wanted)
            self.send_response(200 if is_right else 401)
            self.end_headers()
            grant = {"access_token": unsigned_token("worker"), "expires_in": 3_600} if is_right else {}
            self.wfile.write(json.dumps(grant).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}/token"
        finally:
            server.shutdown()


def make_topics(admin, prefix, partitions=2, **changed):
    """The manual's topics, with fewer partitions. `changed` gives a topic other settings."""
    topics = [
        kafka_admin.NewTopic(
            name.replace("gradewire", prefix),
            min(partitions, int(most)),
            1,
            config=changed.get(name.split(".")[-1], dict(setting.split("=") for setting in quoted(settings))),
        )
        for names, most, settings in table_rows("operations.md", "Topics")
        for name in quoted(names)
    ]
    finish(admin.create_topics(topics))
    eventually(
        lambda: {topic.topic for topic in topics} <= admin.list_topics(timeout=30).topics.keys(), "topics"
    )


def finish(futures):
    return [future.result(60) for future in futures.values()]


def plain_password():
    return PASSWORD.encode("ascii", "ignore").decode()


def _right(user, operation, resource, name):
    def constant(words):
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", words).upper()

    pattern = "PREFIXED" if name.endswith("*") else "LITERAL"
    return kafka_admin.AclBinding(
        constant(resource), name.removesuffix("*"), pattern, f"User:{user}", "*", constant(operation), "ALLOW"
    )


class SecuredRedis(Redis):
    """Takes TLS with a client certificate at `tls_address`, and knows a user with the manual's rights."""

    def __init__(self, folder, certificates, prefix, config=(), sentinel=False):
        self.tls_port = free_port()
        self.tls_address = f"{LOOPBACK}:{self.tls_port}"
        certificate, key = certificates.of("server")
        (rights,) = re.findall(r"A Redis user needs `(.*?)`", text_of("operations.md"))
        tls = [f"tls-port {self.tls_port}", f"tls-cert-file {certificate}", f"tls-key-file {key}"]
        tls += [f"tls-ca-cert-file {certificates.authority}", "tls-replication yes", "tls-cluster yes"]
        users = [] if sentinel else [f'user rater on ">{PASSWORD}" {rights.replace("gradewire", prefix)}']
        lines = [*tls, f'requirepass "{PASSWORD}"', *users, *config]
        super().__init__(folder, config=lines, sentinel=sentinel)
        self.admin = redis.Redis(LOOPBACK, self.port, password=PASSWORD)


@contextmanager
def single(folder, certificates, prefix):
    with SecuredRedis(folder / "redis", certificates, prefix) as server:
        yield f"rediss://rater@{server.tls_address}/1"


@contextmanager
def without_tls(folder, certificates, prefix):
    with SecuredRedis(folder / "redis", certificates, prefix) as server:
        yield server.url


@contextmanager
def sentinel(folder, certificates, prefix):
    with SecuredRedis(folder / "redis", certificates, prefix) as master:
        watch = [
            f"sentinel monitor main {LOOPBACK} {master.tls_port} 1",
            f'sentinel auth-pass main "{PASSWORD}"',
        ]
        with SecuredRedis(folder / "sentinel", certificates, prefix, watch, sentinel=True) as watcher:
            yield f"rediss+sentinel://rater@{watcher.tls_address}/main/2"


@contextmanager
def cluster(folder, certificates, prefix):
    with ExitStack() as stack:
        buses, nodes = [free_port() for _ in range(3)], []
        for number, bus in enumerate(buses):
            config = ["cluster-enabled yes", f"cluster-port {bus}"]
            node = stack.enter_context(SecuredRedis(folder / str(bus), certificates, prefix, config))
            nodes.append(node)
            slots = (number * _SLOTS // 3, (number + 1) * _SLOTS // 3 - 1)
            node.admin.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            node.admin.execute_command("CLUSTER", "MEET", LOOPBACK, nodes[0].tls_port, buses[0])
        eventually(
            lambda: all(n.admin.cluster("INFO")["cluster_state"] == "ok" for n in nodes), "the cluster"
        )
        yield f"rediss+cluster://rater@{nodes[0].tls_address},{nodes[1].tls_address}"
        assert sum(node.admin.dbsize() > 0 for node in nodes) > 1
