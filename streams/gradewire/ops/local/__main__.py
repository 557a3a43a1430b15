"""`python -m gradewire.ops.local` runs a throwaway Kafka and Redis for development, until interrupted."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from gradewire.ops.local.kafka import Kafka
from gradewire.ops.local.process import LocalError
from gradewire.ops.local.redis import Redis
from gradewire.ops.local.service import until_interrupted


def main() -> None:
    with (
        until_interrupted(),
        TemporaryDirectory(prefix="gradewire-") as folder,
        Redis(Path(folder, "redis")) as redis,
        Kafka(Path(folder, "kafka")) as kafka,
    ):
        print(f"export GRADEWIRE_KAFKA={kafka.address}")
        print(f"export GRADEWIRE_REDIS={redis.url}")
        print(f"export GRADEWIRE_TEST_KAFKA={kafka.address}", flush=True)
        kafka.wait()


if __name__ == "__main__":
    try:
        main()
    except LocalError as error:
        sys.exit(str(error))
