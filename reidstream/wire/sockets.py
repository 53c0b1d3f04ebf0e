"""The two ends of the wire. Make them in the process that uses them: a context does not survive a fork."""

from collections.abc import Callable
from typing import NamedTuple

import zmq
from zmq.utils import z85

from reidstream.errors import InputError
from reidstream.settings.address import Address
from reidstream.settings.cameras import MOST_CAMERAS
from reidstream.wire.keys import MatcherKeys, WorkerKey
from reidstream.wire.messages import (
    MOST_BYTES,
    MOST_GREETING_BYTES,
    WINDOW,
    FromWorker,
    Message,
    RejectedError,
    encode,
    read_from_worker,
)

# A message up to this size is received, counted and dropped. At a larger one ZeroMQ cuts the connection unread.
MOST_RECEIVED_BYTES = 4 * MOST_BYTES


class Destination(NamedTuple):
    """Where a worker finds the matcher: at a local socket's path, or at an address."""

    place: str | Address
    key: WorkerKey | None = None


class Peer(NamedTuple):
    route: bytes  # New for each connection.
    frames: list[zmq.Frame]

    def read(self) -> FromWorker:
        if len(self.frames) != 1:
            raise RejectedError("malformed", f"{len(self.frames)} parts")
        return read_from_worker(self.frames[0].buffer)


def _socket(context: zmq.Context[zmq.Socket[bytes]], kind: int, most_bytes: int) -> zmq.Socket[bytes]:
    socket = context.socket(kind)
    socket.linger = 0
    socket.maxmsgsize = most_bytes
    socket.sndhwm = socket.rcvhwm = 2 * WINDOW
    return socket


def _over_tcp(socket: zmq.Socket[bytes], address: Address) -> str:
    socket.ipv6 = ":" in address.host
    socket.heartbeat_ivl = 2000  # Without heartbeats a connection that the network cut stays open and deaf.
    socket.heartbeat_timeout = 8000
    socket.connect_timeout = 3000
    return address.endpoint


def connect(destination: Destination) -> zmq.Socket[bytes]:
    socket = _socket(zmq.Context(), zmq.DEALER, MOST_GREETING_BYTES)
    socket.immediate = 1  # Queue nothing for an absent matcher: the uplink keeps its own, bounded, backlog.
    socket.reconnect_ivl = 25
    socket.reconnect_ivl_max = 2000
    if key := destination.key:
        socket.curve_publickey, socket.curve_secretkey, socket.curve_serverkey = key.public, key.secret, key.matcher
    place = destination.place
    socket.connect(_over_tcp(socket, place) if isinstance(place, Address) else f"ipc://{place}")
    return socket


class Listener:
    """The matcher's end."""

    def __init__(self, local: str | None) -> None:
        self._context = zmq.Context()
        self.socket = _socket(self._context, zmq.ROUTER, MOST_RECEIVED_BYTES)
        self.socket.backlog = MOST_CAMERAS
        self._gate: _Gate | None = None
        if local:
            self._bind(f"ipc://{local}")

    def open_to(self, address: Address, keys: MatcherKeys | None, on_refusal: Callable[[], None]) -> None:
        """Options hold for the addresses bound after them, so the local socket stays plain."""
        if keys:
            self._gate = _Gate(self._context, keys.allowed, on_refusal)
            self.socket.curve_server = True
            self.socket.curve_secretkey = keys.own.secret
        self._bind(_over_tcp(self.socket, address))

    def allow(self, keys: frozenset[bytes]) -> None:
        if self._gate:
            self._gate.allowed = keys

    def admits(self, peer: Peer) -> bool:
        """False once the key that opened this connection has been withdrawn."""
        if self._gate is None:
            return True
        try:
            key = peer.frames[0].get("User-Id")
        except zmq.ZMQError:  # Only a local connection has none.
            return True
        return z85.decode(str(key)) in self._gate.allowed

    def receive(self) -> Peer | None:
        try:
            route, *frames = self.socket.recv_multipart(zmq.NOBLOCK, copy=False)
        except zmq.Again:
            return None
        return Peer(route.bytes, frames)

    def send(self, route: bytes, message: Message) -> None:
        """Never waits. What a full or vanished peer misses, it asks for again."""
        self.socket.send_multipart([route, encode(message)])

    def close(self) -> None:
        if self._gate:
            self._gate.authenticator.stop()
        self.socket.close()
        self._context.term()

    def _bind(self, endpoint: str) -> None:
        try:
            self.socket.bind(endpoint)
        except zmq.ZMQError as error:
            raise InputError(f"cannot listen for workers on {endpoint}: {zmq.strerror(error.errno or 0)}") from error


class _Gate:
    """Without an authenticator CURVE encrypts, but admits any key."""

    def __init__(
        self, context: zmq.Context[zmq.Socket[bytes]], allowed: frozenset[bytes], on_refusal: Callable[[], None]
    ) -> None:
        from zmq.auth.thread import ThreadAuthenticator  # It brings in asyncio, which a single host never needs.

        self.allowed = allowed
        self._on_refusal = on_refusal
        self.authenticator = ThreadAuthenticator(context)
        self.authenticator.configure_curve_callback(credentials_provider=self)
        self.authenticator.start()

    def callback(self, domain: str, key: bytes) -> bool:
        known = z85.decode(key) in self.allowed
        if not known:
            self._on_refusal()
        return known
