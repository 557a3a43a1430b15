"""`python -m gradewire.local` runs a throwaway Kafka and Redis for development, until it is interrupted."""

import signal
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from gradewire.local.kafka import Kafka
from gradewire.local.process import LocalError
from gradewire.local.redis import Redis


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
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
