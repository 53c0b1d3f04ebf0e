"""How one matcher bears a large site, and a long run. People are made up, and the model is the packaged one.

Usage: python -m tools.scale site CAMERAS [TRACKS_A_SECOND [GALLERY]]
       python -m tools.scale soak [HOURS [VISITORS]]

`site` fills the gallery, then times each report for two simulated minutes. `soak` prints memory and time by the hour.
"""

import gc
import sys
import time
from itertools import count

import numpy as np
import psutil

from reidstream.events import Appear, Match
from reidstream.matcher.identifier import Identifier
from reidstream.matcher.memory import Memory
from reidstream.matcher.records import Records
from reidstream.matcher.track import Track
from reidstream.metric import Model
from reidstream.networks import METRIC
from reidstream.settings.matching import Matching
from reidstream.wire.sightings import Point
from tools.simulation import SIZE, Site, in_order, made_up_descriptors, sightings_of

TRACKS_A_PERSON = 2
SITE_SECONDS = 120
HOUR = 3600


def journeys(model, cameras, people_a_second, start, end):
    """Each visitor passes one to three cameras, going on to one of the next three each time."""
    random = np.random.default_rng(0)
    site = Site(cameras, random)
    for person in count():
        if (start := start + random.exponential(1 / people_a_second)) > end:
            return
        steps = np.cumsum([random.integers(cameras), *random.integers(1, 4, random.integers(3))]) % cameras
        views = made_up_descriptors(model, random, len(steps), 6)
        yield site.journey(person, start, [(f"c{camera}", view) for camera, view in zip(steps, views, strict=True)])


def stored_gallery(model, settings, cameras, people):
    """The records of a matcher that saw this many people in the past hour."""
    random, memory = np.random.default_rng(1), Memory(model, settings)
    records = Records(memory, {})
    for when in np.linspace(0, HOUR, people).tolist():
        point = Point(0, 1, when, (600, 300, 680, 500), 0.8)
        track = Track.starting_at(point, memory.new_track(), f"c{random.integers(cameras)}", SIZE)
        track.descriptor = made_up_descriptors(model, random, 1, 1)[0, 0].astype(np.float16)
        track.weight, track.quality, track.live = 4, 0.9, False
        memory.gallery.add(track, memory.new_person())
    return records.take_changes()


def megabytes():
    return psutil.Process().memory_info().rss / 1e6


def site(cameras, tracks_a_second=None, people=None):
    model, tracks_a_second, people = Model.load(METRIC), tracks_a_second or cameras / 10, people or 200 * cameras
    settings = Matching(remember_seconds=2 * HOUR, most_people=people)
    records = stored_gallery(model, settings, cameras, people)
    began = time.process_time()
    identifier = Identifier(model, settings, records)
    loading = time.process_time() - began
    del records
    gc.collect()
    gc.freeze()  # As the daemon does.
    # Those who set out earlier fill the site, so that tracks begin at the full rate from the start.
    visits = in_order(journeys(model, cameras, tracks_a_second / TRACKS_A_PERSON, HOUR - 300, HOUR + SITE_SECONDS))
    reports, decisions = [], []
    for camera, sightings, _ in sightings_of(v for v in visits if HOUR <= v.start < HOUR + SITE_SECONDS):
        began = time.process_time()
        events = identifier.observe(camera, sightings)
        identifier.take_changes()
        reports.append(time.process_time() - began)
        decisions += [reports[-1] for event in events if isinstance(event, Appear | Match)]
    print(
        f"cameras={cameras} tracks/s={len(decisions) / SITE_SECONDS:.0f} gallery={identifier.gallery_size}"
        f" decision: median={1000 * np.median(decisions):.1f}ms p99={1000 * np.quantile(decisions, 0.99):.1f}ms"
        f" slowest report={1000 * max(reports):.0f}ms core={sum(reports) / SITE_SECONDS:.0%}"
        f" memory={megabytes():.0f}MB loading={loading:.1f}s"
    )


def yardstick():
    """CPU seconds for a fixed piece of work, since the machine's own speed drifts over a long run."""
    began = time.process_time()
    sorted(str(number * 7919 % 1009) for number in range(500))
    return time.process_time() - began


def soak(hours=24, visitors=100_000):
    model = Model.load(METRIC)
    identifier, hour, reports, seconds, yards = Identifier(model, Matching()), 1, 0, 0, []
    visits = in_order(journeys(model, 12, visitors / hours / HOUR, 0, hours * HOUR))
    for camera, sightings, _ in sightings_of(visits):
        if sightings.time >= hour * HOUR:
            print(
                f"hour={hour} gallery={identifier.gallery_size} memory={megabytes():.0f}MB"
                f" per report={1e6 * seconds / reports:.0f}us or {seconds / reports / np.mean(yards):.2f} yardsticks",
                flush=True,
            )
            hour, reports, seconds, yards = hour + 1, 0, 0, []
        began = time.process_time()
        identifier.observe(camera, sightings)
        identifier.take_changes()
        seconds, reports = seconds + time.process_time() - began, reports + 1
        if reports % 50 == 1:
            yards.append(yardstick())


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in ("site", "soak") or sys.argv[1:] == ["site"]:
        sys.exit(__doc__)
    {"site": site, "soak": soak}[sys.argv[1]](*map(int, sys.argv[2:]))
