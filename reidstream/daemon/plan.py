"""Settings made ready to run. All that can be refused is refused here, before any process starts or changes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from av.codec.hwaccel import hwdevices_available
from msgspec import structs

from reidstream.errors import InputError
from reidstream.metric import Model
from reidstream.networks import METRIC
from reidstream.networks.runtime import check_provider
from reidstream.outputs.publisher import check_outputs
from reidstream.settings import Settings
from reidstream.settings.address import Address
from reidstream.settings.cameras import Camera
from reidstream.settings.files import read_text
from reidstream.settings.networks import DetectorSettings
from reidstream.settings.urls import Url
from reidstream.wire import keys
from reidstream.wire.messages import Counts, Wanted
from reidstream.wire.sockets import Destination
from reidstream.worker.sources.recordings import open_recording
from reidstream.worker.workshop import Workshop

Role = Literal["run", "worker", "matcher"]
MOST_CERTIFICATE_BYTES = 2**20


@dataclass(frozen=True)
class MatcherPlan:
    settings: Settings
    model: Model
    wanted: Wanted
    listen: Address | None
    keys: keys.MatcherKeys | None
    exact: bool  # Only recordings: they run on their own timestamps, and the run ends with them.
    seconds: float | None  # The longest recording's length, for the progress bar.


@dataclass(frozen=True)
class Post:
    """One worker's orders. When they change, it is started again."""

    camera: Camera
    place: Url | Path  # With the password, which may have changed in its file.
    detector: DetectorSettings
    provider: str
    remote: Destination | None


@dataclass(frozen=True)
class Plan:
    settings: Settings
    matcher: MatcherPlan | None
    posts: dict[str, Post]
    workshop: Workshop | None

    @property
    def exact(self) -> bool:
        return bool(self.matcher and self.matcher.exact)


def prepare(settings: Settings, role: Role, *, live: bool = False) -> Plan:
    """With `live`, it runs on the clock even if every source is a recording."""
    cameras = () if role == "matcher" else settings.cameras
    listen, matcher_keys = (None, None) if role == "worker" else _listening(settings, required=role == "matcher")
    if not cameras and not listen:
        raise InputError("there is no camera; name a video file, a folder of frames or an RTSP URL, or give --config")
    if role != "worker":
        check_outputs(settings)
    remote = _remote(settings) if role == "worker" else None
    posts = {camera.name: _post(camera, settings, remote) for camera in cameras}
    lengths = [_length(camera) for camera in cameras if not camera.live]
    # A remote matcher names its own model. The packaged one is the best guess, and still proves the detector.
    model = Model.load(METRIC if role == "worker" else settings.model or METRIC)
    thumbnails = settings.state.thumbnails and bool(settings.state.folder or settings.console.listen)
    wanted = Wanted(model.fingerprint, model.features, model.embedder, thumbnails)
    workshop = Workshop(settings.detector, wanted) if cameras else None
    exact = not live and not listen and not any(camera.endless for camera in cameras)
    seconds = max(lengths) if exact and all(lengths) else None
    matcher = None if role == "worker" else MatcherPlan(settings, model, wanted, listen, matcher_keys, exact, seconds)
    return Plan(settings, matcher, posts, workshop)


def _post(camera: Camera, settings: Settings, remote: Destination | None) -> Post:
    if camera.decoder not in (decoders := ["software", *hwdevices_available()]):
        raise InputError(f"camera {camera.name!r}: this FFmpeg's decoders are {', '.join(decoders)}")
    if camera.ca_file:
        read_text(Path(camera.ca_file), "certificate file", MOST_CERTIFICATE_BYTES)
    return Post(camera, camera.locate(), settings.detector, check_provider(settings.provider), remote)


def _length(camera: Camera) -> float:
    """0 when the recording does not say."""
    recording = open_recording(structs.replace(camera, decoder="software"), Counts())
    recording.probe()
    return recording.seconds + camera.offset_seconds if recording.seconds else 0


def _listening(settings: Settings, *, required: bool) -> tuple[Address | None, keys.MatcherKeys | None]:
    hosts = settings.hosts
    if hosts.listen is None:
        if required:
            raise InputError("the matcher needs an address for its workers: give --workers or set hosts.listen")
        return None, None
    address = Address.parse(hosts.listen)
    if not hosts.keys and not address.loopback:
        raise InputError(f"will not take workers on {address} without keys; make them with `reidstream keys`")
    return address, keys.of_matcher(Path(hosts.keys)) if hosts.keys else None


def _remote(settings: Settings) -> Destination:
    hosts = settings.hosts
    if hosts.matcher is None:
        raise InputError("a worker needs the matcher's address: give --matcher or set hosts.matcher")
    address = Address.parse(hosts.matcher)
    if not hosts.key and not address.loopback:
        raise InputError(f"will not send to {address} without a key; make one with `reidstream keys`")
    return Destination(address, keys.of_worker(Path(hosts.key)) if hosts.key else None)
