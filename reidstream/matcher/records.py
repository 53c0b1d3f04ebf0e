"""The matcher's memory as keyed records, for the state database. Each is MessagePack, and arrays are little-endian."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from msgspec import DecodeError, Struct, msgpack, structs

from reidstream.errors import InputError
from reidstream.matcher import ground
from reidstream.matcher.lessons import Lesson
from reidstream.matcher.memory import Memory
from reidstream.matcher.routes import Traffic
from reidstream.matcher.track import End, Track

VERSION = 1
HEADER = "header"
STORE_SECONDS = 5.0  # How far a track in view may get ahead of its record.


class _Version(Struct):
    version: int


class _Header(_Version):
    fingerprint: str  # Of the model whose descriptors the records hold.
    last_person: int
    last_track: int


class _Track(Struct, array_like=True):
    number: int
    person: int
    camera: str
    size: tuple[int, int]
    since: float
    seen: float
    start: End
    stop: End
    live: bool
    pinned: bool
    apart: frozenset[int]
    weight: float
    grey_weight: float
    quality: float
    twin: float
    descriptor: bytes  # float16.


class _Camera(Struct):
    traffic: Traffic
    metric: str  # The digest of the metric whose codes the biases are.
    biases: list[tuple[bool, float, bytes]]  # Grey or not, the number of people, and their mean in float32.


class _Overlap(Struct):
    cameras: tuple[str, str]
    moments: bytes  # 6 × 6 float64.


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (DecodeError, KeyError, ValueError) as error:
        raise InputError(f"the state's matcher records are damaged: {error}") from error


class Records:
    """Restores a memory, and then tells what has changed in it."""

    def __init__(self, memory: Memory, stored: Mapping[str, bytes]) -> None:
        self._memory = memory
        self._header: bytes | None = None
        self._obsolete: list[str] = []
        self.emptied = False  # The stored people were described by another embedder or other features.
        self.left_open: list[Track] = []  # Those that were in view when the records were last written.
        if stored:
            self._restore(stored)

    def take_changes(self) -> dict[str, bytes | None]:
        """By key: a new value, or None to delete it."""
        memory = self._memory
        changes: dict[str, bytes | None] = dict.fromkeys(self._obsolete)
        changes.update((key, msgpack.encode(value) if value else None) for key, value in self._changed())
        fingerprint = memory.gallery.looks.model.fingerprint
        header = msgpack.encode(_Header(VERSION, fingerprint, memory.last_person, memory.last_track))
        if header != self._header:
            changes[HEADER] = self._header = header
        self._obsolete = []
        for changed in (memory.gallery.changed, memory.routes.changed, memory.overlaps.changed, memory.lessons.changed):
            changed.clear()
        return changes

    def _changed(self) -> Iterator[tuple[str, Struct | None]]:
        memory, looks = self._memory, self._memory.gallery.looks
        for number, track in memory.gallery.changed.items():
            yield f"track/{number}", _stored(track) if track else None
        for camera in memory.routes.changed:
            lasting = ((grey, looks.lasting_bias((camera, grey))) for grey in (False, True))
            biases = [(grey, bias[0], bias[1].astype("<f4").tobytes()) for grey, bias in lasting if bias]
            yield f"camera/{camera}", _Camera(memory.routes.cameras[camera], looks.digest, biases)
        for cameras in memory.overlaps.changed:
            mapping = memory.overlaps.mappings.get(cameras)
            moments = mapping.moments.astype("<f8").tobytes() if mapping else None
            yield f"overlap/{cameras!a}", _Overlap(cameras, moments) if moments else None
        for key in memory.lessons.changed:
            lesson = memory.lessons.kept.get(key)
            (memory.lessons.stored.add if lesson else memory.lessons.stored.discard)(key)
            yield f"lesson/{key}", lesson

    @_refusing_damage()
    def _restore(self, stored: Mapping[str, bytes]) -> None:
        memory, looks = self._memory, self._memory.gallery.looks
        header = _read_header(stored)
        memory.last_person, memory.last_track = header.last_person, header.last_track
        for name, value in _of_kind(stored, "camera"):
            camera = msgpack.decode(value, type=_Camera)
            memory.routes.restore(name, camera.traffic)
            for grey, count, mean in camera.biases if camera.metric == looks.digest else ():
                looks.restore_bias((name, grey), count, np.frombuffer(mean, "<f4"))
        for _, value in _of_kind(stored, "overlap"):
            overlap = msgpack.decode(value, type=_Overlap)
            memory.overlaps.set(overlap.cameras, ground.Mapping.of(np.frombuffer(overlap.moments, "<f8").reshape(6, 6)))

        tracks = [_restored(msgpack.decode(value, type=_Track)) for _, value in _of_kind(stored, "track")]
        tracks.sort(key=lambda track: (track.seen, track.number))
        self.left_open = [track for track in tracks if track.live]
        if header.fingerprint != looks.model.fingerprint:
            self._obsolete = [key for key in stored if key.startswith(("track/", "lesson/"))]
            self.emptied = bool(self._obsolete)
            return
        looks.adopt(tracks)
        for track in tracks:
            memory.routes.watch(track.camera, track.since)
            memory.gallery.add(track, track.person)
        memory.gallery.changed.clear()
        memory.lessons.kept = {lesson.key: lesson for lesson in read_lessons(stored, header.fingerprint)}
        memory.lessons.stored = set(memory.lessons.kept)
        looks.refresh()
        memory.gallery.write_rows()


@_refusing_damage()
def read_lessons(stored: Mapping[str, bytes], fingerprint: str) -> list[Lesson]:
    """The lessons in order of time, for a model with this fingerprint."""
    if stored and _read_header(stored).fingerprint != fingerprint:
        raise InputError("the state was written with a model of other features; give that model with --model")
    lessons = [msgpack.decode(value, type=Lesson) for _, value in _of_kind(stored, "lesson")]
    return sorted(lessons, key=lambda lesson: (lesson.time, lesson.key))


def _read_header(stored: Mapping[str, bytes]) -> _Header:
    if (version := msgpack.decode(stored[HEADER], type=_Version).version) != VERSION:
        raise InputError(f"the state's matcher records are of version {version}, and this release reads {VERSION}")
    return msgpack.decode(stored[HEADER], type=_Header)


def _of_kind(stored: Mapping[str, bytes], kind: str) -> Iterator[tuple[str, bytes]]:
    prefix = f"{kind}/"
    return ((key.removeprefix(prefix), stored[key]) for key in sorted(stored) if key.startswith(prefix))


def _stored(track: Track) -> _Track:
    track.stored_weight, track.store_at = track.weight, track.seen + STORE_SECONDS
    fields = {name: getattr(track, name) for name in _Track.__struct_fields__}
    fields["descriptor"] = track.descriptor.astype("<f2").tobytes()
    return _Track(**fields)


def _restored(record: _Track) -> Track:
    fields = structs.asdict(record)
    fields["descriptor"] = np.frombuffer(record.descriptor, "<f2")
    return Track(**fields, stored_weight=record.weight)
