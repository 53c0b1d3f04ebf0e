import math

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reidstream.wire import messages
from reidstream.wire.messages import Counts, Hello, Ping, RejectedError, Report, encode
from reidstream.wire.sightings import MOST_PEOPLE, Point, Sample, Sightings

SIGHTINGS = Sightings(1, (64, 48), [Point(1, 2, 1, (0, 0, 5, 9), 0.5)], [Sample(1, 1, b"ab", 1, False)], [1])
EDITS = st.tuples(st.integers(0, 99), st.integers(0, 3), st.binary(max_size=5))
VALID = [
    (messages.read_from_worker, Hello("door", 1, 0, 2, "abc")),
    (messages.read_from_worker, Report(1, 2, 3, "black", b"abc")),
    (messages.read_from_worker, Ping(1, 2, Counts(3))),
    (messages.read_from_matcher, messages.Greeting(messages.Wanted("a", ("b",), b"c", True), 0, messages.Pong(1, 2))),
    (messages.read_sightings, SIGHTINGS),
]


@pytest.mark.parametrize(("read", "message"), VALID)
def test_a_message_survives_the_wire(read, message):
    assert read(encode(message)) == message


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "malformed"),
        (b"\x02" + encode(Ping(1, 2, Counts()))[1:], "version"),
        (b"\x01" * (messages.MOST_BYTES + 1), "oversized"),
        (b"\x01" + b"\x91" * 100_000, "malformed"),
        (b"\x01\xdd\xff\xff\xff\xff", "malformed"),
        (encode(messages.Stranger()), "malformed"),
        (encode(Hello("a\nb", 1, 0, 0, "")), "malformed"),
        (encode(Report(1, -1, 0, None, None)), "malformed"),
        (encode(Report(1, 1, math.nan, None, None)), "malformed"),
    ],
    ids=range(9),
)
def test_a_bad_message_is_rejected_with_its_reason(data, reason):
    with pytest.raises(RejectedError) as rejection:
        messages.read_from_worker(data)
    assert rejection.value.reason == reason


@pytest.mark.parametrize(
    "change",
    [{"size": (8193, 10)}, {"time": math.inf}, {"samples": SIGHTINGS.samples * (2 * MOST_PEOPLE + 1)}],
    ids=["size", "time", "samples"],
)
def test_sightings_beyond_the_limits_are_rejected(change):
    with pytest.raises(RejectedError):
        messages.read_sightings(encode(msgspec.structs.replace(SIGHTINGS, **change)))


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.sampled_from(VALID), st.lists(EDITS, min_size=1, max_size=3))
def test_a_damaged_message_is_valid_or_rejected(valid, edits):
    read, message = valid
    data = bytearray(encode(message))
    for start, length, replacement in edits:
        start %= len(data)
        data[start : start + length] = replacement
    try:
        decoded = read(bytes(data))
    except RejectedError:
        return
    assert read(encode(decoded)) == decoded
