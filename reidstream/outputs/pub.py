"""Events on a ZeroMQ PUB socket, each as two frames: its type, to subscribe by, and its JSON."""

import msgspec
import zmq

from reidstream.errors import InputError
from reidstream.outputs.follower import Sink
from reidstream.settings.address import Address
from reidstream.settings.outputs import Pub

QUEUED_PER_SUBSCRIBER = 10_000


class _Typed(msgspec.Struct):
    type: str


class PubSink(Sink):
    name = "pub"
    batch = 100

    def __init__(self, settings: Pub) -> None:
        self._address = address = Address.parse(settings.listen)
        if not (address.loopback or settings.unprotected):
            raise InputError(
                f"[pub] would show every event to whoever can reach {address}; "
                "listen on loopback, or accept that with `unprotected = true`"
            )

    def open(self) -> None:
        address = self._address
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._socket = self._context.socket(zmq.PUB)
        self._socket.sndhwm = QUEUED_PER_SUBSCRIBER
        self._socket.maxmsgsize = 1024  # Subscribers send only subscriptions.
        self._socket.linger = 1000
        self._socket.heartbeat_ivl, self._socket.heartbeat_timeout = 5000, 30_000
        self._socket.ipv6 = ":" in address.host
        try:
            self._socket.bind(address.endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise InputError(f"[pub] cannot listen on {address}: {error.strerror}") from error

    def send(self, events: list[bytes]) -> int:
        for event in events:
            self._socket.send_multipart([msgspec.json.decode(event, type=_Typed).type.encode(), event])
        return len(events)

    def close(self) -> None:
        self._context.destroy()
