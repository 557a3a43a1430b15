"""Sets up logging to standard error, as text or as JSON."""

import json
import logging
from datetime import UTC, datetime

# These loggers report every retry while a server is down. The worker reports the outage once itself.
_NOISY = ("aiokafka", "faust", "mode", "gradewire.worker.internals")
_NOWHERE = logging.NullHandler()


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {
            "time": time.replace("+00:00", "Z"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line) if self._as_json else " ".join(line.values())


def quiet_libraries() -> None:
    """Silence the libraries for a command, whose own one-line error already says what went wrong."""
    for name in ("aiokafka", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    # Queries log the errors that they raise. With no handler at all, Python would print those too.
    logging.getLogger("gradewire.queries").addHandler(_NOWHERE)


def configure(log_format: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=log_format == "json"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("gradewire").setLevel(logging.INFO)
    for name in _NOISY:
        logging.getLogger(name).setLevel(logging.CRITICAL)
