"""How a command that runs a Faust agent ends."""

import logging
import os
from collections.abc import Callable
from typing import NoReturn

from gradewire.errors import ServiceError
from gradewire.settings import SettingsError


def run_and_exit(run: Callable[[], None], log: logging.Logger) -> NoReturn:
    status = 1
    try:
        run()
        status = 0
    except (ServiceError, SettingsError) as error:
        log.critical("Stopped: %s", error)
    except Exception:
        log.critical("Stopped by a fault", exc_info=True)
    # Python would wait for a thread in the middle of a re-rate, or for Faust's on a dead broker.
    os._exit(status)
