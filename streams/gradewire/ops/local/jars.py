"""Finds Java, and has Maven fetch Apache Kafka's jars into the user's cache folder."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from gradewire.ops.local.process import LocalError, Process

_POM = Path(__file__).with_name("pom.xml")
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
_OLDEST_JAVA = 17

KAFKA_VERSION = "4.2.2"
"""The version that pom.xml names. Versions 4.3.0 to 4.4.0 can leave a transaction hanging (KAFKA-20734)."""


@cache
def find_java() -> str | None:
    """Return the `java` on PATH if it is new enough for Kafka, and otherwise None.

    macOS has a stub called `java` even when Java is not installed, so the command is run to check.
    """
    java = shutil.which("java")
    if java is None:
        return None
    answer = subprocess.run([java, "-version"], capture_output=True, text=True, check=False)
    version = re.search(r'version "(\d+)', answer.stderr)
    return java if version and int(version[1]) >= _OLDEST_JAVA else None


def why_no_kafka(version: str = KAFKA_VERSION) -> str | None:
    """Return what this machine lacks to run Apache Kafka, or None if it lacks nothing."""
    if find_java() is None:
        return f"Apache Kafka needs Java {_OLDEST_JAVA} or later on PATH"
    if not _jars_folder(version).is_dir() and shutil.which("mvn") is None:
        return "Apache Kafka's jars are fetched by Maven, and there is no mvn on PATH"
    return None


def kafka_jars(version: str = KAFKA_VERSION) -> Path:
    """Return the folder of Kafka's jars, fetching them on first use. The folder appears atomically."""
    if reason := why_no_kafka(version):
        raise LocalError(f"{reason}.")
    jars = _jars_folder(version)
    if not jars.is_dir():
        jars.parent.mkdir(parents=True, exist_ok=True)
        with (jars.parent / "fetch.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not jars.is_dir():
                _fetch(jars, version)
    return jars


def _pom_for(version: str) -> bytes:
    return _POM.read_bytes().replace(KAFKA_VERSION.encode(), version.encode())


def _jars_folder(version: str) -> Path:
    default = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    digest = hashlib.sha256(_pom_for(version)).hexdigest()[:12]
    return Path(os.environ.get("XDG_CACHE_HOME") or default).absolute() / "gradewire" / f"kafka-{digest}"


def _fetch(jars: Path, version: str) -> None:
    print(f"Fetching Apache Kafka with Maven into {jars}. This happens once.", file=sys.stderr)
    work = jars.with_name("fetching")
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    pom = work / _POM.name  # Maven writes beside the pom, and the package's folder may be read-only.
    pom.write_bytes(_pom_for(version))
    command = ["mvn", "--batch-mode", "--quiet", "--file", str(pom), _COPY_JARS, "-DincludeScope=runtime"]
    maven = Process("Maven", [*command, f"-DoutputDirectory={work / 'jars'}"], work / "maven.log")
    maven.launch()
    if maven.wait() != 0:
        raise maven.failure("could not fetch Apache Kafka")
    (work / "jars").rename(jars)
    shutil.rmtree(work)
