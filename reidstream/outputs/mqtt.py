"""Events, camera states and availability on an MQTT 5 broker."""

import hashlib
import queue
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from reidstream.console.controls import CameraStatus
from reidstream.errors import InputError
from reidstream.log import Throttle
from reidstream.outputs.follower import Sink, UndeliveredError
from reidstream.outputs.tls import verifying_context
from reidstream.outputs.topics import Topics
from reidstream.settings.outputs import Mqtt
from reidstream.settings.secrets import read_secret

TIMEOUT_SECONDS = 10
KEEP_ALIVE_SECONDS = 15


class MqttSink(Sink):
    """An event counts as delivered once the broker has acknowledged it.

    Each connection has a new client, so that the history is the only queue and the order is the history's.
    """

    name = cursor_name = "mqtt"
    batch = 10  # The fewest unacknowledged messages that common brokers allow by default.

    def __init__(self, settings: Mqtt, cameras: Callable[[], list[CameraStatus]]) -> None:
        self._settings = settings
        self._cameras = cameras
        self._throttle = Throttle()
        self._topics = Topics(settings)
        self._password = read_secret(
            "the MQTT password", settings.password, settings.password_env, settings.password_file
        )
        if self._password and not settings.username:
            raise InputError("[mqtt] has a password but no `username`")
        if settings.ca_file and not settings.tls:
            raise InputError("[mqtt] has a `ca_file` but not `tls = true`")
        self._tls = verifying_context(settings.ca_file) if settings.tls else None
        self._port = settings.port or (8883 if settings.tls else 1883)
        self._client: Client | None = None
        self._answers: queue.SimpleQueue[ReasonCode | None] = queue.SimpleQueue()  # None: the connection has ended.
        self._retained: dict[str, bytes | None] = {}  # None: the broker may have lost it.

    def send(self, events: list[bytes]) -> int:
        if refusal := self._publish(self._topics.events, events, retain=False):
            raise UndeliveredError(f"the broker refused a message on {self._topics.events} ({refusal})")
        return len(events)

    def idle(self) -> None:
        if not (self._client and self._client.is_connected()):
            self._connect()
        wanted = self._topics.retained(self._cameras())
        for topic in self._retained.keys() - wanted.keys():
            self._retain(topic, b"")
            del self._retained[topic]
        for topic, payload in wanted.items():
            if self._retained.get(topic) != payload:
                self._retain(topic, payload)
                self._retained[topic] = payload

    def close(self) -> None:
        if self._client and self._client.is_connected():
            with suppress(UndeliveredError):
                self._retain(self._topics.status, b"offline")
        self._disconnect()

    def _connect(self) -> None:
        self._disconnect()
        # The same id each time makes the broker end a dead connection, and publish its will, before ours begins.
        place = hashlib.sha256(f"{socket.gethostname()}/{self._settings.prefix}".encode()).hexdigest()
        client = Client(
            CallbackAPIVersion.VERSION2,
            f"reidstream{place[:12]}",
            protocol=MQTTProtocolVersion.MQTTv5,
            reconnect_on_failure=False,
        )
        self._answers = queue.SimpleQueue()
        answers = self._answers  # An old client's last words must not reach the new one's queue.
        client.on_connect = client.on_publish = lambda _client, _data, _about, reason, _properties: answers.put(reason)
        client.on_disconnect = lambda *_: answers.put(None)
        client.will_set(self._topics.status, b"offline", qos=1, retain=True)
        if self._settings.username:
            client.username_pw_set(self._settings.username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        try:
            client.connect(self._settings.host, self._port, KEEP_ALIVE_SECONDS, clean_start=True)
        except (OSError, ValueError) as error:
            raise UndeliveredError(f"cannot reach {self._settings.host}:{self._port} ({error})") from error
        if isinstance(connection := client.socket(), socket.socket):  # Or each batch waits for a delayed TCP ack.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._client = client
        client.loop_start()
        if (answer := self._answer()).is_failure:
            self._give_up(f"the broker refused the connection ({answer})")
        self._retained = dict.fromkeys(self._retained)
        self._retain(self._topics.status, b"online")

    def _retain(self, topic: str, payload: bytes) -> None:
        """A broker's rules may allow the events and not this, which must not hold them up."""
        if refusal := self._publish(topic, [payload], retain=True):
            self._throttle.warn("refused", "mqtt: the broker refused a message on %s (%s)", topic, refusal)

    def _publish(self, topic: str, payloads: list[bytes], *, retain: bool) -> str | None:
        """The broker's reason, if it refused any."""
        if self._client is None:
            raise UndeliveredError("the connection was lost")
        for payload in payloads:
            self._client.publish(topic, payload, qos=1, retain=retain)
        answers = [self._answer() for _ in payloads]
        return next((str(answer) for answer in answers if answer.is_failure), None)

    def _answer(self) -> ReasonCode:
        try:
            answer = self._answers.get(timeout=TIMEOUT_SECONDS)
        except queue.Empty:
            self._give_up("the broker does not answer")
        return self._give_up("the connection was lost") if answer is None else answer

    def _give_up(self, problem: str) -> NoReturn:
        self._disconnect()
        raise UndeliveredError(problem)

    def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            client.disconnect()
            client.loop_stop()
