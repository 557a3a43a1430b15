import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "install-tools"
RECORDS = 'echo "${0##*/} $*" >&2'
JAVA = "echo 'openjdk version \"17.0.1\"' >&2"


def install(tmp_path, tools, **programs):
    """Runs a copy of the script as root on a machine that has only these programs, each a line of shell."""
    (bin_ := tmp_path / "bin").mkdir()
    (tmp_path / "scripts").mkdir()
    for name in ("dirname", "sed", "env"):
        (bin_ / name).symlink_to(shutil.which(name))
    for name, line in {"id": "echo 0", **programs}.items():
        program = bin_ / name.replace("_", "-")
        program.write_text(f"#!/bin/sh\n{line}\n")
        program.chmod(0o755)
    command = [shutil.copy(SCRIPT, tmp_path / "scripts"), *tools]
    run = subprocess.run(command, env={"PATH": str(bin_)}, capture_output=True, text=True)
    return run.returncode, run.stderr.splitlines()


@pytest.mark.parametrize(
    ("manager", "package"), [("apt-get", "redis-server"), ("brew", "redis"), ("micromamba", "redis-server")]
)
def test_redis_is_announced_and_then_installed_with_the_manager_that_is_there(tmp_path, manager, package):
    status, lines = install(tmp_path, ["redis", "maven"], **{manager: RECORDS})
    assert status == 0
    assert lines[0] == f"redis is missing. Installing the package {package} with {manager}."
    assert lines[-1].startswith(manager) and lines[-1].endswith(package)


def test_maven_is_installed_where_there_is_java(tmp_path):
    status, lines = install(tmp_path, ["redis", "maven"], brew=RECORDS, valkey_server="", java=JAVA)
    assert (status, lines[1:]) == (0, ["brew install maven"])


def test_with_no_manager_only_a_missing_redis_is_fatal(tmp_path):
    status, lines = install(tmp_path, ["maven", "redis"], java=JAVA)
    assert status == 1
    assert [line.split()[0] for line in lines] == ["maven", "redis", "Install"]
