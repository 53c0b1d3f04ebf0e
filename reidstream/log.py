"""The log: plain lines on stderr, with every secret masked."""

import logging
import sys
import time
from collections.abc import Hashable

from reidstream.settings.secrets import masked

log = logging.getLogger("reidstream")


class _Masking(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return masked(super().format(record))


def start_logging() -> None:
    """Libraries' warnings go the same way."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Masking("reidstream: %(message)s"))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)


class Throttle:
    """Warns of each kind of trouble once a minute, however often it happens."""

    def __init__(self) -> None:
        self._quiet_until: dict[Hashable, float] = {}

    def warn(self, kind: Hashable, message: str, *arguments: object) -> None:
        if time.monotonic() >= self._quiet_until.get(kind, 0):
            self._quiet_until[kind] = time.monotonic() + 60
            log.warning(message, *arguments)
