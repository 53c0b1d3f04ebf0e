"""What Prometheus sees. Workers send their counts to the matcher, so that there is one exporter."""

from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from reidstream.daemon.cameras import CameraState
from reidstream.daemon.switchboard import Switchboard
from reidstream.events import AboutPerson, Event, Match

MOST_CAMERA_PAIRS = 10_000  # Each is a series. Further pairs share one, with empty labels.

_Reading = tuple[str, str, Callable[[CameraState], float]]
_GAUGES: tuple[_Reading, ...] = (
    ("up", "1 while the camera delivers usable pictures", lambda c: c.fault is None),
    ("lag_seconds", "Age of the newest report when it was matched", lambda c: c.lag_seconds),
    ("clock_offset_seconds", "How far the worker's clock is ahead of the matcher's", lambda c: c.clock_offset_seconds),
    ("people", "People in view", lambda c: c.people),
)
_COUNTERS: tuple[_Reading, ...] = (
    ("frames", "Frames received", lambda c: c.counts.frames),
    ("dropped_frames", "Frames dropped to stay current", lambda c: c.counts.dropped_frames),
    ("bad_packets", "Packets that could not be decoded", lambda c: c.counts.bad_packets),
    ("reconnections", "Attempts to open the stream again", lambda c: c.counts.reconnections),
    ("worker_restarts", "Times that its worker started again", lambda c: c.restarts),
    ("lost_reports", "Reports that never reached the matcher", lambda c: c.lost_reports),
)


class Metrics:
    def __init__(self, cameras: dict[str, CameraState]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        self._cameras = cameras
        self._pairs: set[tuple[str, str]] = set()
        self.switchboard: Switchboard | None = None
        self._events = Counter("reidstream_person_events", "Events about people", ["camera", "type"], registry=registry)
        self._matches = Counter(
            "reidstream_matches", "People recognised", ["from_camera", "to_camera"], registry=registry
        )
        self.gallery = Gauge("reidstream_gallery_people", "People who can still be recognised", registry=registry)
        self.clock_error = Gauge(
            "reidstream_clock_error_seconds", "How far the system's clock is ahead of event time", registry=registry
        )
        self.matching = Histogram(
            "reidstream_matching_seconds",
            "Time to match one report",
            buckets=(0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1),
            registry=registry,
        )
        self.lag = Histogram(
            "reidstream_lag_seconds",
            "From a frame's arrival at its worker until its report has been matched",
            buckets=(0.025, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 1, 2, 5),
            registry=registry,
        )
        ProcessCollector("reidstream_matcher", registry=registry)
        registry.register(self)

    def count(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, AboutPerson):
                self._events.labels(event.camera, event.__struct_config__.tag).inc()
            if isinstance(event, Match):
                pair = (event.last_camera, event.camera)
                if len(self._pairs) < MOST_CAMERA_PAIRS:
                    self._pairs.add(pair)
                self._matches.labels(*(pair if pair in self._pairs else ("", ""))).inc()

    def collect(self) -> Iterator[Metric]:
        cameras = list(self._cameras.values())
        for kind, readings in ((GaugeMetricFamily, _GAUGES), (CounterMetricFamily, _COUNTERS)):
            for name, meaning, read in readings:
                family = kind(f"reidstream_camera_{name}", meaning, labels=["camera"])
                for camera in cameras:
                    family.add_metric([camera.name], read(camera))
                yield family
        faults = GaugeMetricFamily("reidstream_camera_fault", "Why a camera is down", labels=["camera", "reason"])
        for camera in cameras:
            if fault := camera.fault:
                faults.add_metric([camera.name, fault], 1)
        yield faults
        if board := self.switchboard:
            rejected = CounterMetricFamily("reidstream_rejected_messages", "Messages dropped", labels=["reason"])
            for reason, count in board.rejected.items():
                rejected.add_metric([reason], count)
            yield rejected
            yield CounterMetricFamily("reidstream_refused_keys", "Attempts with an unknown key", board.refused_keys)
