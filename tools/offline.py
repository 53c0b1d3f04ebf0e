"""The workers' part of a run, in this process, so that the matcher can be tried many times on one set of sightings."""

from reidstream.settings.cameras import Camera
from reidstream.wire.messages import Counts
from reidstream.worker.pipeline import Pipeline
from reidstream.worker.sources.recordings import open_recording


def reports_of(videos, model):
    """Each video is a camera. Returns (camera, sightings) in order of time."""
    reports = [(video.stem, sightings) for video in videos for sightings in _watch(video, model)]
    return sorted(reports, key=lambda report: report[1].time)


def _watch(video, model):
    pipeline = Pipeline(model.features, model.embedder)
    return fed(pipeline, open_recording(Camera(str(video)), Counts()).frames(lambda: pipeline.next_look))


def fed(pipeline, frames):
    """Every report that the frames give, to the last."""
    return [*filter(None, map(pipeline.feed, frames)), pipeline.flush()]
