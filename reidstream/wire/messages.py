"""The messages: one byte of version, then a tagged msgpack array.

A worker says `Hello` until it gets a `Greeting`. It then sends numbered `Report`s and keeps each until it is
acknowledged. The matcher answers `Stranger` on a connection that it has not greeted, which is how a worker learns that
the link broke or the matcher restarted: it says `Hello` again, and sends once more what it has kept.
"""

from typing import Annotated, Generic, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from reidstream.settings.cameras import NAME_PATTERN
from reidstream.wire.sightings import Count, Seconds, Sightings

VERSION = 1
MOST_BYTES = 4 * 2**20  # Of a worker's message.
MOST_GREETING_BYTES = 2**29  # It carries the embedder.
WINDOW = 128  # Reports that may be under way, unacknowledged.

Fault = Literal[
    "unreachable",
    "login refused",
    "not found",
    "no picture",
    "too large",
    "black",
    "covered",
    "frozen",
    "ended",
    "truncated",
]
ENDED = ("ended", "truncated")
Rejection = Literal["malformed", "oversized", "version", "untimely", "descriptor"]


class Message(Struct, array_like=True, tag=True, forbid_unknown_fields=True):
    pass


class Hello(Message):
    camera: Annotated[str, Meta(pattern=NAME_PATTERN)]
    run: Count  # Random. Track and report numbers start again with each run.
    acknowledged: Count  # So that a new matcher can count the reports that no matcher got.
    sent: Seconds  # On the worker's monotonic clock.
    holds: Annotated[str, Meta(max_length=128)]  # The fingerprint of the model whose embedder it has.


class Report(Message):
    run: Count
    seq: Count
    time: Seconds
    fault: Fault | None  # In every report, so that neither a gap nor a new matcher can miss it.
    sightings: bytes | None  # Decoded on their own: bad ones must not cost the time mark and the number.

    @property
    def last(self) -> bool:
        return self.fault in ENDED


class Counts(Struct, array_like=True, forbid_unknown_fields=True):
    """What has happened at a camera since the last ping."""

    frames: Count = 0
    dropped_frames: Count = 0
    bad_packets: Count = 0
    reconnections: Count = 0


class Ping(Message):
    sent: Seconds
    wall_clock: Seconds
    counts: Counts


class Preview(Message):
    jpeg: Annotated[bytes, Meta(max_length=2**20)]


class Wanted(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """How the matcher wants people described."""

    fingerprint: str  # Of the features and the embedder.
    features: tuple[str, ...]
    embedder: bytes | None  # Megabytes, so it is left out for a worker that holds it.
    thumbnails: bool


class Pong(Message):
    sent: Seconds  # The worker's, returned.
    now: Seconds  # On the matcher's clock.


class Greeting(Message):
    wanted: Wanted
    files_start: Seconds | None  # None when the matcher runs on the clock.
    pong: Pong


class Acknowledgement(Message):
    run: Count
    seq: Count  # And all before it.


class WantPreviews(Message):
    pass


class Stranger(Message):
    pass


class Refusal(Message):
    reason: Annotated[str, Meta(max_length=500)]


FromWorker = Hello | Report | Ping | Preview
FromMatcher = Greeting | Pong | Acknowledgement | WantPreviews | Stranger | Refusal
T = TypeVar("T")


class RejectedError(Exception):
    def __init__(self, reason: Rejection, detail: str) -> None:
        super().__init__(f"{reason}: {detail[:200]!r}")
        self.reason = reason


def encode(message: Message | Sightings) -> bytes:
    return bytes([VERSION]) + msgspec.msgpack.encode(message)


class Reader(Generic[T]):
    def __init__(self, kind: object, most_bytes: int) -> None:
        self._decoder = msgspec.msgpack.Decoder(kind)
        self._most_bytes = most_bytes

    def __call__(self, data: bytes | memoryview) -> T:
        if len(data) > self._most_bytes:
            raise RejectedError("oversized", f"{len(data):,} bytes")
        if data and data[0] != VERSION:
            raise RejectedError("version", f"got {data[0]} and speak {VERSION}")
        try:
            message: T = self._decoder.decode(data[1:])
        except (msgspec.DecodeError, UnicodeError, RecursionError, OverflowError) as error:
            raise RejectedError("malformed", str(error)) from error
        return message


read_from_worker = Reader[FromWorker](FromWorker, MOST_BYTES)
read_from_matcher = Reader[FromMatcher](FromMatcher, MOST_GREETING_BYTES)
read_sightings = Reader[Sightings](Sightings, MOST_BYTES)
