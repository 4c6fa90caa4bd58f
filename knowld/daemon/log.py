"""The daemon's log: bounded, and free of knowledge text."""

import logging
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path

_MAX_BYTES = 512 * 1024


def start(home: Path) -> None:
    handler = RotatingFileHandler(home / "knowld.log", maxBytes=_MAX_BYTES, backupCount=1, delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logger = logging.getLogger("knowld")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logging.raiseExceptions = False  # a full disk must not fail a request that only logs


def failure(task: str, error: BaseException) -> None:
    """Where it failed, but not the error's message, which may quote what the user stored or asked."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger(__name__).error("%s failed with %s\n%s", task, type(error).__name__, frames)
