"""The servers that tests share, and the `real_kafka` marker."""

import os
import uuid
from types import SimpleNamespace

import pytest

from gradewire.local.jars import why_no_kafka
from gradewire.local.kafka import Kafka
from gradewire.local.mock import MockKafka
from gradewire.local.redis import Redis

LEFT_OUT = "needs Apache Kafka"


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """A broker with an `address`. It is shared: a test that kills Kafka starts its own."""
    if address := os.environ.get("GRADEWIRE_TEST_KAFKA"):
        yield SimpleNamespace(address=address)
        return
    fail_in_ci_without_kafka()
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


def fail_in_ci_without_kafka():
    if os.environ.get("CI") and (reason := why_no_kafka()):
        pytest.fail(f"{reason}, and CI leaves no test out.", pytrace=False)


def pytest_configure(config):
    config.addinivalue_line("markers", "real_kafka: cannot run on librdkafka's mock broker")


def pytest_collection_modifyitems(items):
    if why_no_kafka() and not os.environ.get("CI"):
        for item in items:
            if item.get_closest_marker("real_kafka"):
                item.add_marker(pytest.mark.skip(reason=LEFT_OUT))


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_kafka"):
        fail_in_ci_without_kafka()


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", [])
    left_out = sorted({report.nodeid.split("[")[0] for report in skipped if LEFT_OUT in str(report.longrepr)})
    if left_out:
        terminalreporter.section("tests left out", yellow=True)
        terminalreporter.line(f"{why_no_kafka()}. These tests were left out:")
        for name in left_out:
            terminalreporter.line(f"  {name}")
