"""Running the command and other programs, and waiting for what they do."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

COMMAND = [sys.executable, "-m", "reidstream"]
PATIENCE = int(
    os.environ.get("REIDSTREAM_TEST_PATIENCE", 90)
)  # Seconds. Far more than anything takes, so that a busy machine fails no test.

_ports_given = set()


def reidstream(*arguments, env=None, **options):
    """Run the command to its end. The result has `returncode`, `stdout` and `stderr`."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 2 * PATIENCE} | options
    return subprocess.run([*COMMAND, *map(str, arguments)], text=True, env=os.environ | (env or {}), **options)


def events_in(text):
    return [json.loads(line) for line in text.splitlines()]


def wait_until(condition, what="a condition", seconds=PATIENCE):
    """Returns the condition's first true value. `what` may be a function that describes the failure."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what() if callable(what) else what}"
        time.sleep(0.02)
    return result


def free_port():
    """Below the range that outgoing connections draw from, so that it stays free while its server restarts."""
    while True:
        port = 10_000 + 2 * (int.from_bytes(os.urandom(2)) % 11_000)  # Even, as RTP wants.
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _ports_given:
                _ports_given.add(port)
                return port


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def fetch(url, token=None):
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"} if token else {})
    with urllib.request.urlopen(request, timeout=PATIENCE) as response:
        return response.read().decode()


class Program:
    """A program in the background, in a process group of its own. Closing kills the group."""

    def __init__(self, command, env=None, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        self.process = subprocess.Popen(
            list(map(str, command)), text=True, env=os.environ | (env or {}), start_new_session=True, **options
        )
        self.printed, self._logged = [], []
        self._readers = [
            threading.Thread(target=self._read, args=(pipe, take), daemon=True)
            for pipe, take in ((self.process.stdout, self._take_line), (self.process.stderr, self._logged.append))
            if pipe
        ]
        for reader in self._readers:
            reader.start()

    @property
    def log(self):
        return "".join(self._logged)

    def wait_for_log(self, text, times=1):
        wait_until(lambda: self.log.count(text) >= times, lambda: f"{text!r} in:\n{self.log}")

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self):
        """The exit code, once all that it printed has been read."""
        code = self.process.wait(PATIENCE)
        for reader in self._readers:
            reader.join(PATIENCE)
        return code

    def stop(self):
        self.signal(signal.SIGTERM)
        return self.wait()

    def family(self):
        """The living processes of its group, which includes any orphans."""
        members = []
        for pid in psutil.pids():
            with suppress(psutil.Error, ProcessLookupError):
                if os.getpgid(pid) == self.process.pid and (member := psutil.Process(pid)).status() != "zombie":
                    members.append(member)
        return members

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _take_line(self, line):
        self.printed.append(line)

    @staticmethod
    def _read(pipe, take):
        with pipe:
            for line in pipe:
                take(line)


class Daemon(Program):
    """The command in the background. `events` grows as it prints them, and `arrivals` with the times they came."""

    def __init__(self, *arguments, prefix=(), env=None, **options):
        self.events, self.arrivals = [], []
        self._scratch = tempfile.TemporaryDirectory()  # A killed supervisor leaves its socket's folder behind.
        super().__init__([*prefix, *COMMAND, *arguments], {"TMPDIR": self._scratch.name} | (env or {}), **options)

    def close(self):
        super().close()
        self._scratch.cleanup()

    def found(self, after=0, **fields):
        """The events with these fields, from the `after`th event on."""
        return [event for event in self.events[after:] if fields.items() <= event.items()]

    def wait_for(self, after=0, **fields):
        return wait_until(lambda: self.found(after, **fields), lambda: f"an event with {fields}:\n{self.log}")[0]

    def child(self, title):
        """The process called "matcher" or "worker NAME", once there is one."""

        def titled():
            for member in self.family():
                with suppress(psutil.Error):
                    if member.ppid() == self.process.pid and arguments_of(member.pid) == f"reidstream {title}":
                        return member
            return None

        return wait_until(titled, lambda: f"the {title}:\n{self.log}")

    def _take_line(self, line):
        self.arrivals.append(time.time())
        self.printed.append(line)
        self.events.append(json.loads(line))


def arguments_of(pid):
    """What `ps` shows to every user of the machine."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ").strip()
    return ""


def metric(port, name, token=None, **labels):
    """The sum of the series with these labels on a daemon's /metrics; 0 until it listens."""
    try:
        families = text_string_to_metric_families(fetch(f"http://127.0.0.1:{port}/metrics", token))
    except OSError:
        return 0
    samples = (sample for family in families for sample in family.samples)
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())
