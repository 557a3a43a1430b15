"""The alerts and the Grafana dashboard, in a real Prometheus that scrapes a worker, an API and a relay."""

import json
import math
import os
import re
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest
import yaml
from confluent_kafka.admin import AdminClient, NewTopic

from gradewire.ops.local.demo.story import Story
from gradewire.ops.local.demo.wire import Wire
from gradewire.ops.local.process import Process, free_port
from gradewire.ops.local.service import Command
from tests.support.service import eventually

pytestmark = [pytest.mark.real_kafka, pytest.mark.needs("prometheus")]

DEPLOY = Path(__file__).parents[2] / "deploy"
ALERTS = DEPLOY / "prometheus" / "alerts.yml"
GRAFANA_VARIABLES = {"$__rate_interval": "5m", "$__range": "5m", "$pool": ".*"}


def scraping(addresses, folder):
    """The shipped configuration, made quicker and pointed at one address for each job."""
    config = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())
    config |= {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [str(ALERTS)],
    }
    for job in config["scrape_configs"]:
        (name,) = job.pop("dns_sd_configs")[0]["names"]
        job["static_configs"] = [{"targets": [addresses[name]]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    return [f"--config.file={folder / 'prometheus.yml'}", f"--storage.tsdb.path={folder / 'tsdb'}"]


@pytest.fixture(scope="module")
def ask(kafka, redis_url, tmp_path_factory):
    """Asks a Prometheus that has watched a worker rate the demo's history and refuse some records."""
    folder, address, prefix = (
        tmp_path_factory.mktemp("prometheus"),
        f"127.0.0.1:{free_port()}",
        f"p{time.time_ns()}",
    )
    env = {
        **os.environ,
        "GRADEWIRE_KAFKA": kafka.address,
        "GRADEWIRE_REDIS": redis_url,
        "GRADEWIRE_PREFIX": prefix,
    }
    addresses = {name: f"127.0.0.1:{free_port()}" for name in ("worker", "api", "relay")}
    worker = Command("worker", addresses["worker"], folder, {**env, "GRADEWIRE_PARTITIONS": "2"})
    api, relay = (Command(name, addresses[name], folder, env) for name in ("api", "relay"))
    relay.command += ["--from", f"{prefix}-site", "--map", str(DEPLOY / "kubernetes" / "mapping.toml")]
    admin = AdminClient({"bootstrap.servers": kafka.address})
    admin.create_topics([NewTopic(f"{prefix}-site", 1)])[f"{prefix}-site"].result()
    command = ["prometheus", *scraping(addresses, folder), f"--web.listen-address={address}"]

    def ask(query):
        with suppress(httpx.TransportError, httpx.HTTPStatusError):  # Prometheus is still starting.
            answer = httpx.get(f"http://{address}/api/v1/query", params={"query": query})
            assert answer.status_code not in (400, 422), answer.text
            results = answer.raise_for_status().json()["data"]["result"]
            return [result["metric"] for result in results if math.isfinite(float(result["value"][1]))]
        return []

    with ExitStack() as stack:
        for process in worker, api, relay, Process("Prometheus", command, folder / "prometheus.log"):
            stack.callback(process.kill)
            process.launch()
        for process in worker, api, relay:
            process.wait_ready()
        assert httpx.get(f"{api.url}/v1/pools/unknown").status_code == 404
        wire = stack.enter_context(Wire(kafka.address, prefix))
        eventually(lambda: ask("gradewire_ready == 1"), "the first scrape")
        wire.send(Story(time.time_ns() // 1000).history)
        wire.send({"pool": "blitz", "id": f"no-players-{number}"} for number in range(100))
        eventually(lambda: ask('gradewire_events_total{outcome="refused"} == 100'), "the refusals")
        yield ask


def test_every_query_of_the_dashboard_returns_data(ask):
    dashboard = json.loads((DEPLOY / "grafana" / "gradewire.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    for name, value in GRAFANA_VARIABLES.items():
        queries = [query.replace(name, value) for query in queries]
    assert queries
    with suppress(AssertionError):
        eventually(lambda: all(map(ask, queries)), "every query")
    assert [query for query in queries if not ask(query)] == []


def test_every_series_that_an_alert_reads_exists(ask):
    rules = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
    selectors = {s for rule in rules for s in re.findall(r"\b(?:up|gradewire_\w+)(?:\{.*?\})?", rule["expr"])}
    assert len(selectors) >= len(rules)
    selectors = {selector.replace('"5.."', '"4.."') for selector in selectors}  # This API has not failed.
    assert ask('gradewire_api_requests_total{route="/v1/pools/{pool}", status="404"} == 1')
    assert [selector for selector in selectors if not ask(selector)] == []


def test_the_rejections_raise_their_alert_and_a_healthy_worker_raises_no_other(ask):
    eventually(
        lambda: [alert["alertname"] for alert in ask('ALERTS{severity!="info"}')] == ["GradewireRejections"],
        "the one alert",
    )
