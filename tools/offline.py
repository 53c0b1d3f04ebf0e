"""The workers' part of a run, in this process, so that the matcher can be tried many times on one set of sightings."""

import av

from reidstream.worker.frame import Frame
from reidstream.worker.pipeline import Pipeline


def reports_of(videos, model):
    """Each video is a camera. Returns (camera, sightings) in order of time."""
    reports = []
    for video in videos:
        pipeline = Pipeline(model.features, model.embedder)
        with av.open(video) as container:
            container.streams.video[0].codec_context.thread_count = 1
            for number, picture in enumerate(container.decode(video=0), 1):
                if sightings := pipeline.feed(Frame(number, picture.time, picture)):
                    reports.append((video.stem, sightings))
        reports.append((video.stem, pipeline.flush()))
    return sorted(reports, key=lambda report: report[1].time)
