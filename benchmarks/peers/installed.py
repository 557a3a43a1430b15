"""Fetches and builds the peers, once, in a folder that git ignores."""

import subprocess
import sys
from functools import cache
from pathlib import Path

PEERS = Path(__file__).parent
BUILT = PEERS.parents[1] / ".venv" / "peers"
RELEASE_2 = "f1f3b5bcc74905dd7fa980991cc11d18d4752a02"
LIBRARIES = ["quixstreams==3.28.1", "elote==1.5.1"]


def script(name):
    """The command for a script that needs `LIBRARIES`, which have a Python environment of their own."""
    return [str(_python()), str(PEERS / name)]


@cache
def _python():
    python = BUILT / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", BUILT], check=True)
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "--disable-pip-version-check", *LIBRARIES], check=True
    )
    return python


@cache
def release_2():
    """The folder of release 2's package, from this repository's history. It runs on today's dependencies."""
    folder = BUILT / "release2"
    folder.mkdir(parents=True, exist_ok=True)
    archive = subprocess.run(
        ["git", "archive", RELEASE_2, "streams"], cwd=PEERS.parents[1], check=True, capture_output=True
    )
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder / "streams"


def kafka_streams(stores):
    options = ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", f"-Dstores={stores}"]
    return ["java", *options, "-cp", f"{_jars()}:{_jars() / '*'}", "Elo"]


@cache
def _jars():
    source, jars = PEERS / "kafka_streams", BUILT / "jars"
    copy = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
    subprocess.run(
        ["mvn", "-B", "-q", "-f", source / "pom.xml", copy, f"-DoutputDirectory={jars}"], check=True
    )
    subprocess.run(["javac", "-cp", jars / "*", "-d", jars, source / "Elo.java"], check=True)
    return jars
