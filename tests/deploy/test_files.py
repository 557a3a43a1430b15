"""What can be checked of the deployment files with no Docker engine and no cluster."""

import re
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import yaml
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from gradewire.cli.main import main
from gradewire.ops.local.jars import KAFKA_VERSION
from tests.ops.manual import table_rows

ROOT = Path(__file__).parents[2]
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
KUSTOMIZATION = yaml.safe_load((ROOT / "deploy/kubernetes/kustomization.yaml").read_text())
MANIFESTS = [
    manifest
    for name in KUSTOMIZATION["resources"]
    for manifest in yaml.safe_load_all((ROOT / "deploy/kubernetes" / name).read_text())
]


def variables_of(command):
    return {option.envvar for option in main.get_command(None, command).params}


def promtool(*arguments):
    run = subprocess.run(
        ["promtool", *arguments], cwd=ROOT / "deploy/prometheus", capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.needs("promtool")
def test_prometheus_accepts_its_configuration():
    promtool("check", "config", "prometheus.yml")


@pytest.mark.needs("promtool")
def test_each_alert_fires_when_it_should_and_not_before():
    promtool("test", "rules", "alerts.test.yml")
    alerts = re.findall(r"alert: (\w+)", (ROOT / "deploy/prometheus/alerts.yml").read_text())
    assert set(alerts) == set(
        re.findall(r"alertname: (\w+)", (ROOT / "deploy/prometheus/alerts.test.yml").read_text())
    )


@pytest.mark.needs("docker-compose")
def test_compose_accepts_its_file():
    run = subprocess.run(
        ["docker-compose", "--profile", "relay", "config"], cwd=ROOT, capture_output=True, text=True
    )
    assert (run.returncode, run.stderr) == (0, "")
    services = {"kafka", "redis", "worker", "api", "relay", "prometheus", "grafana"}
    assert yaml.safe_load(run.stdout)["services"].keys() == services


def test_the_manual_says_what_to_do_for_each_alert():
    alerts = re.findall(r"alert: (\w+)", (ROOT / "deploy/prometheus/alerts.yml").read_text())
    assert [f"`{alert}`" for alert in alerts] == [row[0] for row in table_rows("operations.md", "Alert")]


def test_compose_publishes_ports_on_loopback_only():
    ports = [port for service in COMPOSE["services"].values() for port in service.get("ports", [])]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}


def test_compose_mounts_files_that_exist_and_volumes_that_it_declares():
    for service in COMPOSE["services"].values():
        for source in (volume.split(":")[0] for volume in service.get("volumes", [])):
            assert (ROOT / source).exists() if source.startswith(".") else source in COMPOSE["volumes"]


def test_compose_runs_the_kafka_that_the_tests_do():
    version = COMPOSE["services"]["kafka"]["image"].split(":")[1]
    assert version == KAFKA_VERSION
    assert f"<version>{version}</version>" in (ROOT / "streams/gradewire/ops/local/pom.xml").read_text()


def test_every_variable_is_one_that_its_command_reads():
    for name in ("worker", "api", "relay"):
        service = COMPOSE["services"][name]
        assert set(service["environment"]) - {"FORWARDED_ALLOW_IPS"} <= variables_of(service["command"][0])
        config, _ = KUSTOMIZATION["configMapGenerator"]
        assert {literal.split("=")[0] for literal in config["literals"]} <= variables_of(name) | {
            "GRADEWIRE_REDIS"
        }


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda m: f"{m['kind']}/{m['metadata']['name']}")
def test_a_manifest_fits_the_kubernetes_schema(manifest):
    kubernetes_validate.validate(manifest, kubernetes_validate.latest_version(), strict=True)


def test_pods_run_as_the_images_own_user_who_is_not_root():
    (user,) = re.findall(r"^USER (\d+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    pods = [
        manifest["spec"]["template"]["spec"] for manifest in MANIFESTS if manifest["kind"] == "Deployment"
    ]
    assert [pod["securityContext"]["runAsUser"] for pod in pods] == [int(user)] * 3
    assert int(user) != 0


def api_container():
    (deployment,) = (
        m for m in MANIFESTS if (m["kind"], m["metadata"]["name"]) == ("Deployment", "gradewire-api")
    )
    return deployment["spec"]["template"]["spec"]["containers"][0]


def test_kubernetes_keeps_the_api_in_service_while_redis_is_down():
    assert api_container()["readinessProbe"]["httpGet"]["path"] == "/healthz"


@pytest.mark.parametrize(
    ("peer", "client"), [("172.18.0.1", "203.0.113.7"), ("198.51.100.9", "198.51.100.9")]
)
async def test_both_deployments_tell_clients_apart_behind_a_proxy_on_a_private_network(peer, client):
    in_compose = COMPOSE["services"]["api"]["environment"]["FORWARDED_ALLOW_IPS"].partition(":-")[2][:-1]
    in_kubernetes = {one["name"]: one["value"] for one in api_container()["env"]}["FORWARDED_ALLOW_IPS"]
    seen = []

    async def app(scope, receive, send):
        seen.append(scope["client"][0])

    for trusted in in_compose, in_kubernetes:
        scope = {"type": "http", "client": (peer, 1), "headers": [(b"x-forwarded-for", b"203.0.113.7")]}
        await ProxyHeadersMiddleware(app, trusted)(scope, None, None)
    assert seen == [client, client]
