"""The matcher's side of the conversation with its workers. It lets through each valid report once, in order."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import get_args

from msgspec import structs

from reidstream.daemon.bookmarks import Bookmarks
from reidstream.daemon.cameras import CameraState
from reidstream.log import Throttle
from reidstream.settings.cameras import MOST_CAMERAS
from reidstream.wire import messages
from reidstream.wire.messages import Greeting, Hello, Ping, Pong, Preview, RejectedError, Rejection, Report, Wanted
from reidstream.wire.sockets import Listener, Peer

MOST_AT_ONCE = 64  # Messages between two turns of the matcher's other duties.
CLAIM_SECONDS = 3  # How long a worker must be silent before another may take its camera's name.


class Switchboard:
    def __init__(
        self,
        listener: Listener,
        cameras: dict[str, CameraState],
        now: Callable[[], float],
        wanted: Wanted,
        files_start: float | None,
        bookmarks: Bookmarks,
    ) -> None:
        self._listener, self._cameras, self._now = listener, cameras, now
        self._wanted, self._files_start, self._bookmarks = wanted, files_start, bookmarks
        self._routes: dict[bytes, CameraState] = {}
        self._throttle = Throttle()
        self.rejected: Counter[str] = Counter(dict.fromkeys(get_args(Rejection), 0))
        self.refused_keys = 0

    def receive(self) -> Iterator[tuple[CameraState, Report | None]]:
        """None stands for a new run, which ends the old one's tracks."""
        for _ in range(MOST_AT_ONCE):
            if (peer := self._listener.receive()) is None:
                return
            camera = self._routes.get(peer.route)
            try:
                message = peer.read()
            except RejectedError as error:
                self.reject(camera, error)
                continue
            if isinstance(message, Hello):
                yield from self._greet(peer, message)
            elif camera is None:
                self._listener.send(peer.route, messages.Stranger())
            else:
                yield from self._hear(camera, message)

    def done_with(self, camera: CameraState, report: Report) -> None:
        camera.used = report.seq
        if report.last or camera.used - camera.acknowledged >= messages.WINDOW // 4:
            self._acknowledge(camera)

    def reject(self, camera: CameraState | None, error: RejectedError) -> None:
        self.rejected[error.reason] += 1
        self._throttle.warn(error.reason, "dropped a message from %s: %s", camera.name if camera else "a worker", error)

    def refuse_key(self) -> None:
        self.refused_keys += 1
        self._throttle.warn("key", "refused a worker whose key is not among the allowed ones")

    def hang_up(self, camera: CameraState) -> None:
        """If its worker still lives, it will say hello again."""
        if camera.route:
            del self._routes[camera.route]
        camera.route = None

    def greet_anew(self, wanted: Wanted) -> None:
        self._wanted = wanted
        for camera in self._cameras.values():
            self.hang_up(camera)

    def ask_for_previews(self, camera: CameraState) -> None:
        self._send(camera, messages.WantPreviews())

    def _greet(self, peer: Peer, hello: Hello) -> Iterator[tuple[CameraState, None]]:
        if reason := self._objection(peer, hello):
            self._listener.send(peer.route, messages.Refusal(reason))
            self._throttle.warn(reason, "refused a worker for %s: %s", hello.camera, reason)
            return
        camera = self._cameras.setdefault(hello.camera, CameraState(hello.camera))
        self.hang_up(camera)
        self.hang_up(self._routes.get(peer.route, camera))
        camera.route, self._routes[peer.route] = peer.route, camera
        camera.silent_seconds = 0
        held = hello.holds == self._wanted.fingerprint
        wanted = structs.replace(self._wanted, embedder=None) if held else self._wanted
        self._send(camera, Greeting(wanted, self._files_start, Pong(hello.sent, self._now())))
        if hello.run != camera.run:
            restarted, camera.run = camera.run is not None, hello.run
            used = max(hello.acknowledged, self._bookmarks.used_before(hello.run))
            camera.received = camera.used = camera.acknowledged = used
            if restarted:
                camera.restarts += 1
                yield camera, None

    def _objection(self, peer: Peer, hello: Hello) -> str | None:
        if not self._listener.admits(peer):
            self.refused_keys += 1
            return "its key is no longer allowed"
        camera = self._cameras.get(hello.camera)
        if camera is None:
            return f"a matcher takes at most {MOST_CAMERAS} cameras" if len(self._cameras) >= MOST_CAMERAS else None
        rival = camera.route not in (None, peer.route) and camera.run != hello.run
        return "another worker has that name" if rival and camera.silent_seconds < CLAIM_SECONDS else None

    def _hear(self, camera: CameraState, message: Report | Ping | Preview) -> Iterator[tuple[CameraState, Report]]:
        camera.silent_seconds = 0
        match message:
            case Report() if message.run == camera.run and message.seq > camera.received:
                camera.lost_reports += message.seq - camera.received - 1
                camera.received = message.seq
                yield camera, message
            case Ping():
                camera.count(message, self._now())
                self._send(camera, Pong(message.sent, self._now()))
                self._acknowledge(camera)
            case Preview() if time.monotonic() < camera.watched_until:
                camera.preview = message.jpeg

    def _acknowledge(self, camera: CameraState) -> None:
        camera.acknowledged = camera.used
        self._send(camera, messages.Acknowledgement(camera.run or 0, camera.used))

    def _send(self, camera: CameraState, message: messages.Message) -> None:
        if camera.route:
            self._listener.send(camera.route, message)
