"""Times as people give and read them."""

import re
import time
from datetime import UTC, datetime, timedelta

from reidstream.errors import InputError

LATEST = 1e11
RECORDINGS_END = 1e8  # No camera was running in 1973, so an earlier time counts from the start of a recording.


def parse_time(text: str) -> float:
    """Unix seconds, `now`, or an ISO 8601 date or time, which is local unless it names a zone."""
    text = text.strip().upper()
    if text == "NOW":
        return time.time()
    if re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", text):
        raise InputError(f"{text} could be a date or seconds; write {text[:4]}-{text[4:6]}-{text[6:]} or {text}.0")
    try:
        seconds = float(text) if re.fullmatch(r"-?[0-9]+(\.[0-9]*)?", text) else _moment(text)
    except (ValueError, OverflowError):
        raise InputError(
            f"{text[:50]!r} is not a time; write it as 2026-03-31, 2026-03-31T14:30, Unix seconds or `now`"
        ) from None
    if abs(seconds) >= LATEST:
        raise InputError(f"{text[:50]} is too far off; Unix time is in seconds, not milliseconds")
    return seconds


def parse_range(since: str | None, before: str | None) -> tuple[float, float]:
    bounds = (-LATEST if since is None else parse_time(since), LATEST if before is None else parse_time(before))
    if bounds[0] >= bounds[1]:
        raise InputError(f"the range is empty: {since} is not earlier than {before}")
    return bounds


def show_time(seconds: float) -> str:
    if 0 <= seconds < RECORDINGS_END:
        return str(timedelta(seconds=round(seconds)))
    return f"{datetime.fromtimestamp(seconds, UTC).astimezone():%Y-%m-%d %H:%M:%S}"


def _moment(text: str) -> float:
    moment = datetime.fromisoformat(text)
    if moment.timestamp() != moment.replace(fold=1).timestamp():
        raise InputError(f"the clocks changed around {text}; add its offset from UTC, as in 02:30+01:00")
    return moment.timestamp()
