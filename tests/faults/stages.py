"""The servers that faults are struck on. Workers get `for_workers`, and the tests' own clients go direct."""

from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from redis import Redis as Client

from gradewire.ops.local.kafka import Kafka, cluster
from gradewire.ops.local.process import LOOPBACK, free_port
from gradewire.ops.local.redis import Redis
from tests.faults.proxy import Proxy
from tests.support.service import eventually

MASTER = "tables"
BUSY_CLEANER = {"log.cleaner.backoff.ms": "300"}


@contextmanager
def proxied(folder):
    """One broker and one Redis, each behind a proxy."""
    kafka, redis = Kafka(folder / "kafka", config=BUSY_CLEANER), Redis(folder / "redis", durable=True)
    behind = f"{LOOPBACK}:{free_port()}"
    with Proxy(behind) as to_kafka, Proxy(f"{LOOPBACK}:{redis.port}") as to_redis:
        kafka.config["listeners"] += f",PROXIED://{behind}"
        kafka.config["advertised.listeners"] += f",PROXIED://{to_kafka.address}"
        kafka.config["listener.security.protocol.map"] += ",PROXIED:PLAINTEXT"
        with kafka, redis, Client.from_url(redis.url) as client:
            yield SimpleNamespace(
                kafka_address=kafka.address,
                redis_url=redis.url,
                for_workers={"kafka": to_kafka.address, "redis": f"redis://{to_redis.address}"},
                brokers=[kafka],
                master=lambda: redis,
                client=lambda: client,
                proxies={"Kafka": to_kafka, "Redis": to_redis},
            )


@contextmanager
def replicated(folder):
    """Three brokers, and a Redis with a replica under a Sentinel."""
    brokers = cluster(folder / "kafka")
    settings = ["repl-diskless-sync-delay 0"]
    first = Redis(folder / "first", config=settings)
    second = Redis(folder / "second", config=[*settings, f"replicaof {LOOPBACK} {first.port}"])
    watching = [f"monitor {MASTER} {LOOPBACK} {first.port} 1", f"down-after-milliseconds {MASTER} 2000"]
    watching += [f"failover-timeout {MASTER} 5000"]
    sentinel = Redis(folder / "sentinel", sentinel=True, config=[f"sentinel {line}" for line in watching])
    with ExitStack() as servers:
        for broker in brokers:
            servers.callback(broker.kill)
            broker.launch()
        for redis in (first, second, sentinel):
            servers.enter_context(redis)
        for broker in brokers:
            broker.wait_ready()
        asking = servers.enter_context(Client(LOOPBACK, sentinel.port))

        def master():
            return {first.port: first, second.port: second}[asking.sentinel_master(MASTER)["port"]]

        def has_replica():
            replicas = asking.sentinel_slaves(MASTER)
            return any(one.get("master-link-status") == "ok" and one["flags"] == "slave" for one in replicas)

        yield SimpleNamespace(
            kafka_address=",".join(broker.address for broker in brokers),
            redis_url=f"redis+sentinel://{LOOPBACK}:{sentinel.port}/{MASTER}",
            for_workers={},
            brokers=brokers,
            master=master,
            client=lambda: Client.from_url(master().url),
            wait_for_replica=lambda: eventually(has_replica, "a replica", 120),
        )
