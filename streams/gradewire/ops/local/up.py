"""The whole service on one machine, keeping its data in one folder."""

import os
import shlex
import time
from collections.abc import Mapping
from pathlib import Path

from gradewire.ops.local.folder import Given, Layout, locked, settle
from gradewire.ops.local.kafka import Kafka
from gradewire.ops.local.process import LOOPBACK, Process
from gradewire.ops.local.redis import Redis
from gradewire.ops.local.service import Command, Say, supervised

# With no replica to recover from, only the disk can keep an acknowledged result through a power cut.
_FLUSH_EVERY_WRITE = {"log.flush.interval.messages": "1"}


def run_up(folder: Path, given: Given, settings: Mapping[str, str], say: Say) -> None:
    """Runs until interrupted. `settings` are further variables for the worker and the API."""
    with locked(folder):
        layout = settle(folder, given, say)
        servers, addresses = _servers(folder, layout, given, say)
        env = {**os.environ, **settings, **addresses}
        worker = Command("worker", f"{LOOPBACK}:{layout.worker_port}", folder, env)
        api = Command("api", layout.http, folder, env)
        variables = addresses | {"GRADEWIRE_URL": api.url}
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
        env_file = folder / "gradewire.env"
        env_file.write_text(exports)
        say(f"Starting {''.join(f'{server.name}, ' for server in servers)}a worker and the API in {folder}.")
        with supervised([servers, [worker, api]], say) as supervisor:
            print(exports, end="", flush=True)
            say(
                f"Gradewire is ready. Ctrl-C stops it.\n"
                f"  Dashboard and API   {api.url}\n"
                f"  Metrics             {worker.url}/metrics\n"
                f"  In another shell    . {shlex.quote(str(env_file))}"
            )
            while True:
                time.sleep(0.5)
                supervisor.check()


def _servers(folder: Path, layout: Layout, given: Given, say: Say) -> tuple[list[Process], dict[str, str]]:
    """Return the servers to run in the folder, and the environment variables that point to them."""
    servers: list[Process] = []
    addresses = {}
    if layout.kafka_port:
        kafka = Kafka(
            folder / "kafka",
            port=layout.kafka_port,
            quick=False,
            config=_FLUSH_EVERY_WRITE,
            version=layout.kafka_version,
        )
        servers.append(kafka)
        addresses["GRADEWIRE_KAFKA"] = kafka.address
    else:
        say(f"Using your own Kafka at {given.kafka}.")
    if layout.redis_port:
        redis = Redis(folder / "redis", port=layout.redis_port, durable=True)
        servers.append(redis)
        addresses["GRADEWIRE_REDIS"] = given.redis or redis.url
    else:
        say("Using your own Redis.")
    return servers, {**addresses, "GRADEWIRE_PREFIX": layout.prefix}
