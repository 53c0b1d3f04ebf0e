"""A real publisher, state and console, fed with scripted visits instead of video."""

import functools
import itertools
import json
import threading
import urllib.error
import urllib.request
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import cv2
import msgspec
import numpy as np
from prometheus_client import CollectorRegistry

from reidstream.appearance import Describer
from reidstream.console.controls import CameraStatus
from reidstream.events import Appear, Leave, Match, Why
from reidstream.matcher.identifier import Identifier
from reidstream.metric import Model
from reidstream.networks import METRIC
from reidstream.outputs.publisher import Publisher
from reidstream.outputs.stdout import Stdout
from reidstream.settings import Settings
from reidstream.wire.sightings import Sample
from tests.support.processes import PATIENCE, free_port

AWKWARD_NAMES = ["<script>", "=1+1", "a/#", '<img src=x onerror="document.title=1">']


@functools.cache
def model():
    return Model.load(METRIC)


@functools.cache
def _describer():
    return Describer(model().features, model().embedder)


def figure(seed):
    """A drawn crop: a head, a top and trousers, in colours of the seed's own."""
    top, trousers = np.random.default_rng(seed).integers(0, 256, (2, 3))
    crop = np.full((128, 56, 3), 150, np.uint8)
    crop[4:20, 21:35], crop[20:66, 10:46], crop[66:124, 14:42] = (120, 150, 200), top, trousers
    return crop


def jpeg(pixels):
    return cv2.imencode(".jpg", pixels)[1].tobytes()


@functools.cache
def _descriptor(seed):
    return _describer().describe([figure(seed)])[0].astype("<f2").tobytes()


def sample(track, time, looks, quality=0.9, thumbnail=None):
    return Sample(track, time, _descriptor(looks), quality, False, thumbnail or jpeg(figure(looks)))


def about(person, track, camera="door", since=0.0, time=None):
    time = since if time is None else time
    return {"time": time, "person": person, "camera": camera, "track": track, "box": (1, 2, 30, 80), "since": since}


def holders(folder, secret):
    """The files that hold any 32-byte piece of `secret`, which may have been split between pages."""
    pieces = [secret[start : start + 32] for start in range(0, len(secret) - 31, max(32, len(secret) // 8))]
    contents = {path.name: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
    return [name for name, content in contents.items() if any(piece in content for piece in pieces)]


class Answer(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def request(port, path, body=None, headers=None, method=None):
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    asked = urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, headers or {}, method=method)
    try:
        response = urllib.request.urlopen(asked, timeout=PATIENCE)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return Answer(response.status, response.headers, response.read())


class _Discard(Stdout):
    def send(self, events):
        return len(events)


class Stage:
    """Stands where the matcher's process does. Its keywords are tables of the settings."""

    def __init__(self, folder=None, *, cameras=("door", "till"), after_seq=0, **tables):
        if folder:
            tables["state"] = {"folder": str(folder), **tables.get("state", {})}
        if "console" in tables:
            self.port = free_port()
            tables["console"] = {"listen": str(self.port), **tables["console"]}
        self.settings = msgspec.convert(tables, Settings)
        self.model, self.time, self.well = model(), 0.0, True
        self.statuses = [CameraStatus(name, up=True, fps=25, size=(320, 240)) for name in cameras]
        self.registry = CollectorRegistry()
        self._turn = threading.RLock()
        self._latest = {}
        with self._turn, mock.patch("reidstream.outputs.publisher.Stdout", _Discard):
            self.publisher = Publisher(self.settings, self, self.registry, wait_for_stdout=False, after_seq=after_seq)
            self.identifier = Identifier(self.model, self.settings.matching, self.publisher.records)
            self.time = self.publisher.newest_time or 0.0
        self._tracks = itertools.count(1000 + 1000 * int(self.time))

    def publish(self, *events, samples=(), changes=None):
        with self._turn:
            self.time = max([self.time, *(event.time for event in events)])
            self.publisher.publish(list(events), [("", one) for one in samples], changes or {})
        return [json.loads(msgspec.json.encode(event)) for event in events]

    def visit(self, person, camera="door", since=None, seconds=2.0, thumbnail=None):
        """Publishes a whole visit, and returns its two events. The person looks like `figure(person)`."""
        track, since = next(self._tracks), self.time + 1.0 if since is None else float(since)
        begun = Appear(**about(person, track, camera, since))
        if last := self._latest.get(person):
            reasons = {"last_camera": last.camera, "last_track": last.track, "last_seen": last.until}
            begun = Match(**about(person, track, camera, since), **reasons, confidence=0.97, why=Why(5.5, -1.0, 0.5))
        self._latest[person] = ended = Leave(
            **about(person, track, camera, since, since + seconds), until=since + seconds
        )
        return self.publish(begun, ended, samples=[sample(track, since, person, thumbnail=thumbnail)])

    def request(self, *arguments, **options):
        return request(self.port, *arguments, **options)

    def metric(self, name, **labels):
        return self.registry.get_sample_value(name, labels)

    def close(self):
        with self._turn:
            publisher, self.publisher = self.publisher, None
            if publisher:
                publisher.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    # What the publisher asks of the matcher.

    def now(self):
        return self.time

    def healthy(self):
        return self.well

    def cameras(self):
        return self.statuses

    def preview(self, camera):
        return jpeg(np.full((240, 320, 3), 90, np.uint8))

    def ask(self, job):
        with self._turn:
            return job(self.identifier)

    def correct(self, job):
        with self._turn:
            self.publish(*job(self.identifier), changes=self.identifier.take_changes())
