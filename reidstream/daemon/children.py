"""A forked child, as the supervisor sees it and from inside.

Forking shares the libraries and the loaded networks, which are most of a worker's start-up time and memory. It is
safe because the supervisor starts no thread and makes no ZeroMQ context. Settings reach a child in memory, never in
its arguments.
"""

import ctypes
import multiprocessing
import os
import signal
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import NoReturn

from setproctitle import setproctitle

from reidstream.errors import InputError
from reidstream.log import log

FAILED, BAD_INPUT, CRASHED = 1, 2, 70  # Exit codes. After the first two, the child has said why.
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PR_SET_PDEATHSIG = 1


class Lifeline:
    """The child's end of the line to its supervisor: orders come in, and a pulse goes out while work goes on."""

    def __init__(self, line: Connection) -> None:
        self.orders = line
        self.excused: Callable[[], bool] = lambda: False  # True while standing still is no stall.
        self._progressed = True
        threading.Thread(target=self._pulse, name="pulse", daemon=True).start()

    def alive(self) -> None:
        self._progressed = True

    def _pulse(self) -> None:
        while True:
            if self._progressed or self.excused():
                self._progressed = False
                try:
                    os.write(self.orders.fileno(), b".")
                except OSError:  # The supervisor has gone.
                    os._exit(FAILED)
            time.sleep(1)


class Child:
    def __init__(self, title: str, work: Callable[[Lifeline], int]) -> None:
        ours, theirs = socket.socketpair()
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", 5, 0))  # It may be frozen.
        self._line = Connection(ours.detach())
        self.title = title
        self.started = time.monotonic()
        self.silent_seconds = 0
        self._process = multiprocessing.get_context("fork").Process(target=self._live, args=(theirs, os.getpid(), work))
        signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)  # Until the child has shed the supervisor's handlers.
        try:
            self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
            theirs.close()
        self.sentinel = self._process.sentinel

    def tell(self, order: object) -> None:
        try:
            self._line.send(order)
        except OSError:  # Its successor starts with all that there is to know.
            self.kill()

    def take_pulse(self) -> None:
        """Call once a second. Counting calls, not time, means that pausing the whole machine stalls nobody."""
        try:
            beating = self._line.poll() and os.read(self._line.fileno(), 4096)
        except OSError:
            beating = False
        self.silent_seconds = 0 if beating else self.silent_seconds + 1

    def terminate(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        self._process.kill()

    def reap(self) -> int:
        """Wait for its end. Returns the exit code, or the negated signal."""
        self._process.join()
        code = self._process.exitcode or 0
        self._process.close()
        self._line.close()
        return code

    def _live(self, line: socket.socket, supervisor: int, work: Callable[[Lifeline], int]) -> NoReturn:
        code = CRASHED
        try:
            self._line.close()
            _die_with(supervisor)
            setproctitle(f"reidstream {self.title}")
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # A terminal signals the whole group; the supervisor decides.
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
            code = work(Lifeline(Connection(line.detach())))
        except InputError as error:
            log.error("%s", error)
            code = BAD_INPUT
        except Exception:
            log.exception("the %s failed", self.title)
        finally:
            os._exit(code)


def _die_with(supervisor: int) -> None:
    """The kernel ends even a frozen child. Elsewhere than on Linux, the next pulse finds the line cut."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != supervisor:
        os._exit(FAILED)


def describe_exit(code: int) -> str:
    return f"died ({signal.strsignal(-code)})" if code < 0 else f"died with exit code {code}"
