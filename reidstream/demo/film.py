"""Turns a scene into a video and a file of truth for each camera."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from math import pi
from pathlib import Path

import av
import cv2
import numpy as np

from reidstream.arrays import Floats, Image
from reidstream.boxes import areas
from reidstream.demo import figure, scenery
from reidstream.demo.world import Pose, Scene, View

LEAST_SHARE_IN_VIEW = 0.6  # Someone further out of the picture need not be found.

# The columns of the truth.
FRAME, WALKER, LEFT, TOP, RIGHT, BOTTOM, REQUIRED = range(7)


def film(scene: Scene, folder: Path) -> dict[str, Floats]:
    """Writes <camera>.mp4 and, in MOTChallenge's columns, <camera>.truth.txt. Returns each camera's truth."""
    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        truths = pool.map(lambda view: _record(scene, view, folder), scene.views)
        return {view.name: truth for view, truth in zip(scene.views, truths, strict=True)}


def pictures(scene: Scene, view: View) -> Iterator[tuple[Image, dict[int, Floats]]]:
    """Each frame, and by walker's number the box of everyone in it or just outside."""
    backdrop = scenery.backdrop(view)
    still = [(0, outfit, Pose(x, y, -pi / 2, 0, 0)) for outfit, x, y in scene.mannequins]
    for index in range(round(scene.seconds * scene.fps)):
        poses = ((walker.outfit, walker.pose(index / scene.fps)) for walker in scene.walkers)
        present = still + [(number, outfit, pose) for number, (outfit, pose) in enumerate(poses, 1) if pose]
        present.sort(key=lambda one: -view.matrix[2] @ (one[2].x, one[2].y, 0, 1))
        image, boxes = backdrop.copy(), {}
        for number, outfit, pose in present:
            box = figure.draw(image, view, outfit, pose)
            if number and box is not None:
                boxes[number] = box
        if view.counter is not None:
            scenery.draw_counter(image, view, view.counter)
            for box in boxes.values():
                box[3] = np.clip(scenery.counter_row(view, view.counter, (box[0] + box[2]) / 2), box[1], box[3])
        yield image, boxes


def _record(scene: Scene, view: View, folder: Path) -> Floats:
    rows = []
    with av.open(folder / f"{view.name}.mp4", "w") as file:
        video = file.add_stream("libx264", scene.fps, options={"preset": "ultrafast", "crf": "20", "g": "30"})
        encoder = video.codec_context
        encoder.width, encoder.height = view.size
        encoder.thread_count = 1  # The same bytes on any number of cores.
        for frame, (image, boxes) in enumerate(pictures(scene, view), 1):
            planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), np.uint8)
            file.mux(video.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
            rows += [(frame, walker, *box) for walker, box in sorted(boxes.items())]
        file.mux(video.encode())
    truth = _in_view(np.reshape(rows, (-1, REQUIRED)), view)
    table = truth.copy()
    table[:, [RIGHT, BOTTOM]] -= table[:, [LEFT, TOP]]
    np.savetxt(folder / f"{view.name}.truth.txt", table, "%d,%d,%.1f,%.1f,%.1f,%.1f,%d,-1,-1,-1")
    return truth


def _in_view(rows: Floats, view: View) -> Floats:
    clipped = rows[:, LEFT:].clip(0, view.size * 2)
    required = areas(clipped) >= LEAST_SHARE_IN_VIEW * areas(rows[:, LEFT:])
    inside = (clipped[:, 2:] - clipped[:, :2] >= 1).all(axis=1)
    return np.column_stack([rows[inside, :LEFT], clipped[inside], required[inside]])
