"""Starts the matcher and the workers, replaces any that dies or stalls, reloads on SIGHUP, and waits for them all."""

import fcntl
import gc
import os
import resource
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path

from msgspec import structs

from reidstream.daemon.children import BAD_INPUT, FAILED, SIGNALS, Child, Lifeline, describe_exit
from reidstream.daemon.handover import Handover
from reidstream.daemon.matcher import WorkerGone, run_matcher
from reidstream.daemon.plan import Plan, Post, Role, prepare
from reidstream.daemon.wakeup import Wakeup
from reidstream.errors import InputError
from reidstream.log import log
from reidstream.networks.runtime import use_provider
from reidstream.settings import Settings
from reidstream.settings.cameras import MOST_CAMERAS
from reidstream.wire.sockets import Destination
from reidstream.worker.process import Worker

FIRST_RESTART_SECONDS = 0.1
LONGEST_RESTART_SECONDS = 10  # A child that lives this long has also earned a quick restart again.
STOP_SECONDS = 30
DESCRIPTORS = 8 * MOST_CAMERAS
LONGEST_SOCKET_FOLDER = 70  # A socket's whole path must fit in about 100 bytes.
NEED_RESTART = ("state", "console", "mqtt", "webhooks", "pub")


@dataclass
class _Place:
    """A job that should be filled: the matcher's, or one camera's."""

    camera: str | None
    child: Child | None = None
    start_at: float = 0
    pause: float = 0


def supervise(read_settings: Callable[[], Settings], role: Role, mot: Path | None, video: Path | None) -> int:
    """Returns the exit code."""
    plan = prepare(read_settings(), role)
    _allow_descriptors()
    videos = None
    if video:
        from reidstream.outputs.video import AnnotatedVideos

        videos = AnnotatedVideos(video, plan.settings.cameras, exact=plan.exact)
    with _private_folder() as folder:
        tracks = mot or folder / "tracks"
        supervisor = _Supervisor(plan, read_settings, role, str(folder / "wire"), tracks if videos else mot)
        code = supervisor.run()
        if videos and not code and not supervisor.interrupted:
            return videos.write(tracks)
        if videos:
            log.warning("no videos were written, since the run did not reach its end")
        return code


def _allow_descriptors() -> None:
    """The usual limit of 1,024 would run out at a few hundred cameras."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < DESCRIPTORS:
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < DESCRIPTORS else DESCRIPTORS, hard))


@contextmanager
def _private_folder() -> Iterator[Path]:
    parent = tempfile.gettempdir()
    short = len(os.fsencode(parent)) <= LONGEST_SOCKET_FOLDER
    with tempfile.TemporaryDirectory(prefix="reidstream-", dir=parent if short else "/tmp") as folder:
        held = os.open(folder, os.O_RDONLY)
        fcntl.flock(held, fcntl.LOCK_SH)  # systemd's cleaner of old temporary files spares a locked folder.
        try:
            yield Path(folder)
        finally:
            os.close(held)


class _Supervisor:
    def __init__(
        self, plan: Plan, read_settings: Callable[[], Settings], role: Role, socket_path: str, mot: Path | None
    ) -> None:
        self._plan, self._read_settings, self._role = plan, read_settings, role
        self._socket_path, self._mot = socket_path, mot
        self._handover = Handover.shared()
        self._wakeup = Wakeup(*SIGNALS)
        self._places = {camera: _Place(camera) for camera in ([None] if plan.matcher else []) + list(plan.posts)}
        self._stop_by: float | None = None
        self._code = 0
        self.interrupted = False

    def run(self) -> int:
        next_second = time.monotonic() + 1
        try:
            while self._places:
                self._fill_places()
                running = {place.child.sentinel: place for place in self._places.values() if place.child}
                due = min([next_second, *(place.start_at for place in self._places.values() if not place.child)])
                ended = wait([self._wakeup.descriptor, *running], due - time.monotonic())
                for number in self._wakeup.take_signals():
                    self._reload() if number == signal.SIGHUP else self._interrupt()
                for sentinel, place in running.items():
                    if sentinel in ended and place.child:
                        self._bury(place, place.child)
                if time.monotonic() >= next_second:
                    next_second = time.monotonic() + 1
                    self._watch()
        finally:
            for camera in list(self._places):
                self._dismiss(camera)
        return self._code

    def _fill_places(self) -> None:
        for place in self._places.values():
            if place.child or time.monotonic() < place.start_at:
                continue
            gc.freeze()  # The collector would otherwise touch, and so copy, every page that the child shares.
            gc.enable()
            try:
                if place.camera is None:
                    place.child = Child("matcher", self._be_matcher)
                else:
                    post = self._plan.posts[place.camera]
                    place.child = Child(f"worker {place.camera}", partial(self._be_worker, post))
            except OSError as error:
                log.error("cannot start a process: %s; trying again soon", error.strerror)
                place.start_at = time.monotonic() + LONGEST_RESTART_SECONDS

    def _be_matcher(self, lifeline: Lifeline) -> int:
        assert self._plan.matcher
        return run_matcher(self._plan.matcher, self._socket_path, self._mot, self._handover, lifeline)

    def _be_worker(self, post: Post, lifeline: Lifeline) -> int:
        assert self._plan.workshop
        use_provider(post.provider)
        destination = post.remote or Destination(self._socket_path)
        Worker(post.camera, post.place, self._plan.workshop, destination, lifeline.alive).run()
        return 0

    def _bury(self, place: _Place, child: Child) -> None:
        code, place.child = child.reap(), None
        if place.camera is None:
            again = self._matcher_ended(code)
        else:
            again = code != 0 and self._worker_died(place.camera, code)
        if again:
            lasted = time.monotonic() - child.started > LONGEST_RESTART_SECONDS
            place.pause = min(max(0 if lasted else 2 * place.pause, FIRST_RESTART_SECONDS), LONGEST_RESTART_SECONDS)
            place.start_at = time.monotonic() + place.pause
        else:
            self._places.pop(place.camera, None)

    def _worker_died(self, camera: str, code: int) -> bool:
        """A recording is not played again, since its people would be counted twice."""
        again = self._plan.posts[camera].camera.endless
        log.error("the worker of %s %s%s", camera, describe_exit(code), "; starting it again" if again else "")
        self._tell_matcher(WorkerGone(camera, "worker died"))
        if not again:
            self._code = FAILED
        return again

    def _matcher_ended(self, code: int) -> bool:
        stopping = self._stop_by is not None
        if stopping and code == -signal.SIGTERM:  # It had not begun.
            code = 0
        explained = code in (FAILED, BAD_INPUT)
        again = not (explained or stopping or self._plan.exact)
        if again or (code and not explained):
            log.error("the matcher %s%s", describe_exit(code), "; starting it again" if again else "")
        if not again:
            self._code = code if explained else FAILED if code else self._code
            self._dismiss_workers()
        return again

    def _watch(self) -> None:
        for place in self._places.values():
            if child := place.child:
                child.take_pulse()
                if child.silent_seconds >= self._plan.settings.stall_seconds:
                    log.error("the %s has made no progress for %d s; ending it", child.title, child.silent_seconds)
                    child.kill()
        if self._stop_by and time.monotonic() > self._stop_by:
            self._interrupt()

    def _interrupt(self) -> None:
        """Workers hold nothing worth saving. The matcher ends the tracks and empties its outputs."""
        matcher, self.interrupted = self._places.get(None), True
        self._dismiss_workers()
        if not matcher or not matcher.child:
            self._places.clear()
        elif self._stop_by is None:
            self._stop_by = time.monotonic() + STOP_SECONDS
            matcher.child.terminate()
        elif time.monotonic() > self._stop_by - STOP_SECONDS + 1:  # One signal often comes by two ways at once.
            log.error("not waiting any longer for the matcher; its last events may be missing")
            matcher.child.kill()

    def _reload(self) -> None:
        if self._plan.exact or self._stop_by:
            log.warning("settings are reloaded only while streams run")
            return
        try:
            plan = prepare(self._keeping_fixed_parts(self._read_settings()), self._role, live=True)
        except Exception as error:  # Whatever the new settings lead to, the cameras must go on.
            log.error("keeping the old settings: %s", error, exc_info=not isinstance(error, InputError))
            return
        old, self._plan = self._plan.posts, plan
        for camera, post in old.items():
            if plan.posts.get(camera) != post:
                self._dismiss(camera)
                self._tell_matcher(WorkerGone(camera, "settings changed" if camera in plan.posts else "removed"))
        self._tell_matcher(plan.matcher)
        self._places |= {camera: _Place(camera) for camera, post in plan.posts.items() if old.get(camera) != post}
        log.info("reloaded the settings")

    def _keeping_fixed_parts(self, new: Settings) -> Settings:
        old = self._plan.settings
        kept = {table: getattr(old, table) for table in NEED_RESTART}
        kept["hosts"] = structs.replace(new.hosts, listen=old.hosts.listen, keys=old.hosts.keys)
        for table, value in kept.items():
            if getattr(new, table) != value:
                log.warning("the changes to [%s] take effect at the next start", table)
        return structs.replace(new, **kept)

    def _tell_matcher(self, order: object) -> None:
        if (place := self._places.get(None)) and place.child:
            place.child.tell(order)

    def _dismiss_workers(self) -> None:
        for camera in self._plan.posts:
            self._dismiss(camera)

    def _dismiss(self, camera: str | None) -> None:
        if (place := self._places.pop(camera, None)) and place.child:
            child, place.child = place.child, None
            child.kill()
            child.reap()
