"""Runs a command's Faust agent, and exits the process when it stops."""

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
    # A normal exit would wait for a thread that is re-rating, or for a Faust thread that is stuck on a dead
    # broker.
    os._exit(status)
