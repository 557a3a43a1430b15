import os
import subprocess
import sys
from pathlib import Path

import pytest
import redis

from gradewire.ops.local.redis import Redis

FAKE_MAVEN = """#!/bin/sh
echo run >> "$0.runs"
for argument; do case $argument in -DoutputDirectory=*) folder=${argument#*=};; esac; done
mkdir -p "$folder"
touch "$folder/first.jar"
if [ -e "$0.offline" ]; then echo "Could not transfer artifact"; exit 1; fi
sleep 0.5
touch "$folder/second.jar"
"""
LIST_JARS = (
    "from gradewire.ops.local.jars import kafka_jars; print(*sorted(j.name for j in kafka_jars().iterdir()))"
)


def fake_tools(folder, java_version):
    """An environment with an empty cache, whose java and mvn are scripts."""
    scripts = {"java": f"#!/bin/sh\necho 'openjdk version \"{java_version}\"' >&2\n", "mvn": FAKE_MAVEN}
    for name, script in scripts.items():
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    return {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(folder / "cache")}


def list_jars(env):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", LIST_JARS], env=env, text=True, **pipes)


def test_two_processes_that_need_the_jars_fetch_them_once(tmp_path):
    env = fake_tools(tmp_path, "21.0.2")
    both = [list_jars(env), list_jars(env)]
    assert [process.communicate()[0] for process in both] == ["first.jar second.jar\n"] * 2
    assert (tmp_path / "mvn.runs").read_text() == "run\n"


def test_a_failed_fetch_says_why_and_is_not_kept(tmp_path):
    env = fake_tools(tmp_path, "17.0.1")
    (tmp_path / "mvn.offline").touch()
    assert "Could not transfer artifact" in list_jars(env).communicate()[1]
    (tmp_path / "mvn.offline").unlink()
    assert list_jars(env).communicate()[0] == "first.jar second.jar\n"


@pytest.mark.parametrize(("durable", "kept"), [(True, b"1500"), (False, None)])
def test_only_a_durable_redis_has_its_data_after_a_crash(tmp_path, durable, kept):
    with Redis(tmp_path / "a folder", durable=durable) as server:
        redis.from_url(server.url).set("ann", 1500)
        server.kill()
        server.start()
        assert redis.from_url(server.url).get("ann") == kept


def test_a_sentinel_watches_a_redis_that_has_a_password(tmp_path):
    with (
        Redis(tmp_path / "main", config=["requirepass secret"]) as main,
        Redis(
            tmp_path / "s", sentinel=True, config=[f"sentinel monitor m 127.0.0.1 {main.port} 1"]
        ) as sentinel,
    ):
        assert redis.from_url(sentinel.url).sentinel_master("m")["port"] == main.port


@pytest.mark.parametrize(
    ("ci", "status", "told"),
    [
        ("", 0, "Java 17 or later on PATH. These tests were left out:\n  test_two.py::test_transactions\n"),
        ("true", 1, "Java 17 or later on PATH, and CI leaves no test out."),
    ],
)
def test_with_an_old_java_tests_are_left_out_by_name_except_in_ci(tmp_path, ci, status, told):
    (tmp_path / "conftest.py").write_text((Path(__file__).parents[1] / "conftest.py").read_text())
    (tmp_path / "test_two.py").write_text(
        "import pytest\n"
        "def test_any_broker(kafka): assert kafka.address.startswith('127.0.0.1:')\n"
        "@pytest.mark.real_kafka\n"
        "def test_transactions(): assert False\n"
    )
    env = {
        **fake_tools(tmp_path, "1.8.0"),
        "CI": ci,
        "GRADEWIRE_TEST_KAFKA": "",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }
    run = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert run.returncode == status
    assert told in run.stdout
