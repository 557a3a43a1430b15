"""The servers that tests share, and the markers for tests that not every machine can run."""

import os
import shutil
import uuid
from collections import defaultdict
from types import SimpleNamespace

import pytest

from gradewire.ops.local.jars import why_no_kafka
from gradewire.ops.local.kafka import Kafka
from gradewire.ops.local.mock import MockKafka
from gradewire.ops.local.redis import Redis
from tests.support.plug_ins import plug_ins  # noqa: F401 (a fixture)

LEFT_OUT = "left out: "


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """A broker with an `address`. It is shared: a test that kills Kafka starts its own."""
    if address := os.environ.get("GRADEWIRE_TEST_KAFKA"):
        yield SimpleNamespace(address=address)
        return
    fail_in_ci(why_no_kafka())
    with MockKafka() if why_no_kafka() else Kafka(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    """A shared Redis: a test that wipes or kills Redis starts its own."""
    with Redis(tmp_path_factory.mktemp("redis")) as redis:
        yield redis.url


@pytest.fixture
def prefix():
    """A start for topics, groups and keys that no other test uses."""
    return f"t{uuid.uuid4().hex[:10]}"


def why_not_here(item):
    if item.get_closest_marker("real_kafka") and (reason := why_no_kafka()):
        return reason
    programs = (program for marker in item.iter_markers("needs") for program in marker.args)
    return next((f"There is no {program} on PATH" for program in programs if not shutil.which(program)), None)


def fail_in_ci(reason):
    if reason and os.environ.get("CI"):
        pytest.fail(f"{reason}, and CI leaves no test out.", pytrace=False)


def pytest_configure(config):
    config.addinivalue_line("markers", "real_kafka: cannot run on librdkafka's mock broker")
    config.addinivalue_line("markers", "needs(program, ...): cannot run without these programs on PATH")


def pytest_runtest_setup(item):
    if reason := why_not_here(item):
        fail_in_ci(reason)
        pytest.skip(LEFT_OUT + reason)


def pytest_terminal_summary(terminalreporter):
    left_out = defaultdict(set)
    for report in terminalreporter.stats.get("skipped", []):
        _, found, reason = report.longrepr[-1].partition(LEFT_OUT)
        if found:
            left_out[reason].add(report.nodeid.split("[")[0])
    for reason, names in left_out.items():
        terminalreporter.section("tests left out", yellow=True)
        terminalreporter.line("\n  ".join([f"{reason}. These tests were left out:", *sorted(names)]))
