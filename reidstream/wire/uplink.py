"""A worker's side of the conversation with the matcher."""

import secrets
import time
from collections import deque
from collections.abc import Callable
from typing import cast

import zmq
from msgspec import structs

from reidstream.log import Throttle, log
from reidstream.wire import messages, sockets
from reidstream.wire.clock import RemoteClock
from reidstream.wire.messages import Counts, Fault, Greeting, Hello, Ping, Pong, RejectedError, Report, Wanted, encode
from reidstream.wire.sightings import Sightings

MOST_KEPT_BYTES = 32 * 2**20
MOST_KEPT_REPORTS = 10_000
PING_SECONDS = 1
HELLO_SECONDS = 2
PREVIEW_SECONDS = 3
COMPLAIN_SECONDS = 10
SET_BACK_SECONDS = 2  # A run's times never go back, so they would stay in the future of a clock that was set back.
_EVENTS, _READABLE = int(zmq.EVENTS), int(zmq.POLLIN)  # Arithmetic on pyzmq's enums is slow.


class Uplink:
    """Sends reports in order, and keeps them, within a bound, until the matcher has used them. One thread only."""

    def __init__(
        self, destination: sockets.Destination, camera: str, held: Wanted, counts: Counts, alive: Callable[[], None]
    ) -> None:
        self._socket = sockets.connect(destination)
        self._place, self._camera, self._counts, self._alive = destination.place, camera, counts, alive
        self._held, self._counted = held, Counts()
        self._throttle = Throttle()
        self._under_way: deque[tuple[int, bytes]] = deque()
        self._unsent: deque[tuple[int, bytes]] = deque()
        self._heard = time.monotonic()
        self._previews_until = 0.0
        self.clock = RemoteClock()
        self.greeting: Greeting | None = None
        self._begin_run()

    @property
    def previews_wanted(self) -> bool:
        return self._greeted and time.monotonic() < self._previews_until

    def report(self, when: float, fault: Fault | None, sightings: Sightings | None) -> None:
        self._seq += 1
        data = encode(Report(self.run, self._seq, when, fault, encode(sightings) if sightings else None))
        if len(data) > messages.MOST_BYTES:
            self._throttle.warn(
                "size", "%s: dropped sightings of %d bytes, which is too large", self._camera, len(data)
            )
            data = encode(Report(self.run, self._seq, when, fault, None))
        self._unsent.append((self._seq, data))
        self._kept_bytes += len(data)
        while self._overfull and self.greeting and self.greeting.files_start is None:
            self._kept_bytes -= len((self._under_way or self._unsent).popleft()[1])
            self._throttle.warn("full", "%s: the buffer is full, so the oldest reports are lost", self._camera)
        self._send_reports()

    def preview(self, jpeg: bytes) -> None:
        self._send(encode(messages.Preview(jpeg)))

    def serve(self, seconds: float = 0) -> None:
        """Do whatever is due, after waiting up to `seconds` for a word from the matcher."""
        self._speak()
        if seconds > 0:
            wait = min(seconds, max(self._speak_at - time.monotonic(), 0) or PING_SECONDS)
            # A hello is still due only while there is no connection, and goes the moment that there is one.
            connecting = not self._greeted and self._speak_at <= time.monotonic()
            self._socket.poll(int(1000 * wait) + 1, zmq.POLLIN | (zmq.POLLOUT if connecting else 0))
        while cast(int, self._socket.get(_EVENTS)) & _READABLE:
            try:
                self._hear(messages.read_from_matcher(self._socket.recv(copy=False).buffer))
            except RejectedError as error:
                self._throttle.warn("rejected", "%s: dropped a message from the matcher: %s", self._camera, error)
        self._send_reports()

    def wait_for_greeting(self) -> Greeting:
        self._wait_until(lambda: self.greeting is not None)
        assert self.greeting
        return self.greeting

    def wait_for_room(self) -> None:
        """Back-pressure: a file's worker may run only a window ahead of the matcher."""
        self._wait_until(lambda: not self._unsent)

    def wait_for_delivery(self) -> None:
        self._wait_until(lambda: not self._unsent and not self._under_way)

    @property
    def _overfull(self) -> bool:
        return self._kept_bytes > MOST_KEPT_BYTES or len(self._under_way) + len(self._unsent) > MOST_KEPT_REPORTS

    def _wait_until(self, done: Callable[[], bool]) -> None:
        while not done():
            self._alive()  # Being held back is no stall.
            self.serve(PING_SECONDS)

    def _begin_run(self) -> None:
        self.run = secrets.randbits(52)
        self._seq = self._acknowledged = self._kept_bytes = 0
        self._under_way.clear()
        self._unsent.clear()
        self._greeted, self._speak_at = False, 0.0

    def _speak(self) -> None:
        now = time.monotonic()
        if now < self._speak_at:
            return
        if now - self._heard > COMPLAIN_SECONDS and not isinstance(self._place, str):
            self._throttle.warn(
                "away", "%s: no answer from %s; check the matcher, the network and the key", self._camera, self._place
            )
        if not self._greeted:
            if self._send(encode(Hello(self._camera, self.run, self._acknowledged, now, self._held.fingerprint))):
                self._speak_at = now + HELLO_SECONDS
            return
        self._speak_at = now + PING_SECONDS
        totals = structs.replace(self._counts)
        news = Counts(*(a - b for a, b in zip(structs.astuple(totals), structs.astuple(self._counted), strict=True)))
        if self._send(encode(Ping(now, time.time(), news))):
            self._counted = totals

    def _hear(self, message: messages.FromMatcher) -> None:
        self._heard = time.monotonic()
        match message:
            case Pong():
                self.clock.learn(message.sent, message.now, self._heard)
            case Greeting():
                self._be_greeted(message)
            case messages.Acknowledgement(run, seq) if run == self.run:
                self._acknowledged = max(self._acknowledged, seq)
                while self._under_way and self._under_way[0][0] <= seq:
                    self._kept_bytes -= len(self._under_way.popleft()[1])
            case messages.WantPreviews():
                self._previews_until = self._heard + PREVIEW_SECONDS
            case messages.Stranger() if self._greeted:
                self._greeted, self._speak_at = False, 0
            case messages.Refusal(reason):
                self._throttle.warn("refused", "%s: the matcher refuses this worker: %r", self._camera, reason)

    def _be_greeted(self, greeting: Greeting) -> None:
        if greeting.wanted.fingerprint == self._held.fingerprint:
            greeting.wanted = structs.replace(greeting.wanted, embedder=self._held.embedder)
        offset = self.clock.offset
        self._hear(greeting.pong)
        earlier, self.greeting, self._held = self.greeting, greeting, greeting.wanted
        set_back = greeting.files_start is None and offset - self.clock.offset > SET_BACK_SECONDS
        if earlier and (earlier.wanted != greeting.wanted or set_back):
            log.info("%s: the matcher has another model or clock now, so tracking starts afresh", self._camera)
            self._begin_run()
            return
        self._greeted, self._speak_at = True, 0
        self._unsent.extendleft(reversed(self._under_way))
        self._under_way.clear()

    def _send_reports(self) -> None:
        while self._greeted and self._unsent and len(self._under_way) < messages.WINDOW:
            if not self._send(self._unsent[0][1]):
                return
            self._under_way.append(self._unsent.popleft())

    def _send(self, data: bytes) -> bool:
        try:
            self._socket.send(data, zmq.NOBLOCK)
        except zmq.Again:
            return False
        return True
