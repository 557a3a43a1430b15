"""A real schema registry, Apicurio's, which serves Confluent's API from memory. Maven fetches it."""

import subprocess
import tarfile
from contextlib import suppress

import httpx

from gradewire.ops.local.process import LOOPBACK, Process, free_port

ARTIFACT = "io.apicurio:apicurio-registry-app:2.3.1.Final:tar.gz:all"
COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy"


class SchemaRegistry(Process):
    def __init__(self, folder):
        fetch = [
            "mvn",
            "--batch-mode",
            "--quiet",
            COPY,
            f"-Dartifact={ARTIFACT}",
            f"-DoutputDirectory={folder}",
        ]
        fetched = subprocess.run(fetch, cwd=folder, capture_output=True, text=True)
        assert fetched.returncode == 0, fetched.stdout
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
        port = free_port()
        self.url = f"http://{LOOPBACK}:{port}/apis/ccompat/v6"
        options = (
            "-Xmx400m",
            "-XX:TieredStopAtLevel=1",
            f"-Dquarkus.http.host={LOOPBACK}",
            f"-Dquarkus.http.port={port}",
        )
        command = ["java", *options, "-jar", str(next(folder.glob("*-runner.jar")))]
        super().__init__("The schema registry", command, folder / "registry.log")

    def is_ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/subjects", trust_env=False).is_success
        return False
