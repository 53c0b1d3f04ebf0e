"""What the matcher's process knows of each camera and its worker."""

from dataclasses import dataclass, field

from reidstream import events
from reidstream.console.controls import CameraStatus
from reidstream.wire.messages import Counts, Ping

STARTING = "starting"


@dataclass(slots=True)
class CameraState:
    name: str
    fault: str | None = STARTING
    changed: float = 0
    route: bytes | None = None  # Its worker's connection.
    silent_seconds: int = 0
    run: int | None = None
    received: int = 0  # Report numbers within the run.
    used: int = 0
    acknowledged: int = 0
    restarts: int = 0
    lost_reports: int = 0
    counts: Counts = field(default_factory=Counts)
    fps: float = 0
    pinged: float | None = None
    lag_seconds: float = 0
    clock_offset_seconds: float = 0
    size: tuple[int, int] | None = None
    people: int = 0
    preview: bytes | None = None
    watched_until: float = 0

    def status(self) -> CameraStatus:
        up = self.fault is None
        return CameraStatus(self.name, up, self.fault, self.fps, self.lag_seconds, self.size, self.people)

    def set_fault(self, fault: str | None, time: float) -> list[events.Event]:
        """One event for going down, however often the reason changes afterwards."""
        before, self.fault = self.fault, fault
        if before != STARTING and (before is None) == (fault is None):
            return []
        self.changed = time = max(time, self.changed)  # Reports that were held up are older than the news of it.
        return [events.Camera(time=time, camera=self.name, state="down" if fault else "up", reason=fault)]

    def count(self, ping: Ping, now: float) -> None:
        for name in Counts.__struct_fields__:
            setattr(self.counts, name, getattr(self.counts, name) + getattr(ping.counts, name))
        if self.pinged is not None and ping.sent - self.pinged > 0.5:
            self.fps = ping.counts.frames / (ping.sent - self.pinged)
        self.pinged = ping.sent
        self.clock_offset_seconds = ping.wall_clock - now
