"""Tries each camera once, and says what is wrong in an installer's words."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import msgspec

from reidstream.daemon.plan import Plan, Post
from reidstream.settings import Settings, urls
from reidstream.wire.messages import Counts
from reidstream.worker.frame import Frame
from reidstream.worker.picture_health import ADVICE, judge_one
from reidstream.worker.sources.recordings import open_recording
from reidstream.worker.sources.streams import Stream

MOST_AT_ONCE = 16
WATCH_SECONDS = 2
LEAST_FPS = 4


def try_cameras(plan: Plan) -> Iterator[tuple[bool, str]]:
    """Whether each works, and a line about it."""
    with ThreadPoolExecutor(MOST_AT_ONCE) as pool:
        for post, (works, verdict) in zip(plan.posts.values(), pool.map(_try, plan.posts.values()), strict=True):
            yield works, f"{'ok    ' if works else 'FAILED'} {post.camera.name} ({post.place}): {verdict}"


def _try(post: Post) -> tuple[bool, str]:
    if not post.camera.live:
        recording = open_recording(post.camera, Counts())
        size = _size(recording.probe())
        return True, f"{size}, {recording.seconds:.1f} s" if recording.seconds else size
    stream = Stream(post.camera, post.place, Counts())
    try:
        frames = _watch(stream)
    finally:
        stream.close()
    if stream.trouble or not frames:
        return False, stream.trouble.advice if stream.trouble else "no picture came"
    first, last = frames
    if fault := judge_one(last):
        return False, ADVICE[fault]
    fps = (last.number - first.number) / max(last.time - first.time, 1e-3)
    hint = f"; people are tracked poorly below {LEAST_FPS}" if fps < LEAST_FPS else ""
    return True, f"{_size(last)}, {fps:.0f} frames a second{hint}"


def _watch(stream: Stream) -> tuple[Frame, Frame] | None:
    """The first and the last frame of a short look. A stream that gives none has a trouble before long."""
    first = None
    while not stream.trouble:
        if frame := stream.next(0):
            first = first or frame
            if frame.time - first.time >= WATCH_SECONDS:
                return first, frame
    return None


def _size(frame: Frame) -> str:
    return "{}×{}".format(*frame.size)


def shown(settings: Settings) -> str:
    """JSON with every default filled in, and no secret."""
    return json.dumps(_without_secrets("", msgspec.to_builtins(settings)), indent=2, ensure_ascii=False)


def _without_secrets(key: str, value: object) -> object:
    match value:
        case dict():
            return {name: _without_secrets(name, item) for name, item in value.items()}
        case list() | tuple():
            return [_without_secrets(key, item) for item in value]
        case str() if key in ("password", "token", "scrape_token", "url"):  # A webhook's URL is often its secret.
            return "***"
        case str() if key == "source" and urls.is_url(value):
            return str(urls.parse(value))
    return value
