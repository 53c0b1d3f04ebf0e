"""A real broker with a subscriber, and a real HTTP receiver. Each can be stopped and started on the same port."""

import getpass
import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from paho.mqtt.client import CallbackAPIVersion, Client

from tests.support.needs import program
from tests.support.processes import PATIENCE, Program, free_port, listening, wait_until


def without_repeats(events):
    """Delivery is at least once, so a consumer drops what it has had. A gap or a reordering still shows."""
    return list({event["seq"]: event for event in events}.values())


class Broker:
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port, self._file, self._program = free_port(), folder / "mosquitto.conf", None
        self._file.write_text(
            f"user {getpass.getuser()}\npersistence true\npersistence_location {folder}/\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
        )

    def start(self):
        self._program = Program([program("mosquitto"), "-c", self._file])
        wait_until(lambda: listening(self.port), lambda: self._program.log)

    def stop(self):
        if self._program:
            self._program.stop()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._program.close()


class Subscriber:
    """Its session is kept by the broker, which holds what it misses."""

    def __init__(self, broker, name="subscriber", prepare=lambda client: None):
        self.events, self.latest = [], {}
        subscribed = threading.Event()
        self._client = client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.on_message, client.on_subscribe = self._take, lambda *_: subscribed.set()
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.reconnect_delay_set(1, 1)
        prepare(client)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        assert subscribed.wait(PATIENCE)

    def _take(self, _client, _data, message):
        self.latest = self.latest | {message.topic: message.payload}
        if message.topic.endswith("/events"):
            self.events.append(json.loads(message.payload))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()


class Receiver:
    """`answer` gives the status for an event. It may block."""

    def __init__(self, answer=lambda event: 204, tls=None):
        self.port, self.answer, self._tls = free_port(), answer, tls
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.port}/hook?key=1"
        self.events, self.requests, self._connections = [], [], []

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                receiver._connections.append(self.connection)
                event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                receiver.requests.append((self.path, self.headers, event))
                if (status := receiver.answer(event)) < 300:
                    receiver.events.append(event)
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
        for connection in set(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
