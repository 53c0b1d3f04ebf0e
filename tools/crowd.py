"""Make a scene twice as crowded, by laying the people of its second half over its first.

Usage: python -m tools.crowd SCENE FOLDER

The added people get tinted clothes and ids of their own. They keep the build of their twins and walk through other
people, so this is a test of occlusion and no stand-in for a real crowd. Whoever stands lower is in front.
"""

import sys
from pathlib import Path

import av
import cv2
import numpy as np

from tools.scoring import read_truth

ADDED_IDS = 1000
NOBODY = np.empty((0, 7))


def cut_out(frame, background, row):
    """The slice around one truth box, and which of its pixels are not background."""
    left, top, right, bottom = row[2:6] + 0.12 * (row[5] - row[3]) * np.array([-1, -0.5, 1, 0.5])
    area = np.s_[max(int(top), 0) : max(int(bottom), 1), max(int(left), 0) : max(int(right), 1)]
    if not frame[area].size:
        return area, np.zeros(frame[area].shape[:2], bool)
    exposure = np.median((frame[::8, ::8] + 1.0) / (background[::8, ::8] + 1.0))
    changed = (np.abs(frame[area] - np.minimum(exposure * background[area], 255)).max(axis=2) > 25).astype(np.uint8)
    return area, cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)) > 0


def tinted(pixels, person):
    """The same person gets the same colours in every camera. The head stays as it is."""
    coat, trousers = np.random.default_rng(int(person)).uniform(0, 70, (2, 3))
    height = np.linspace(0, 1, len(pixels))[:, None, None]
    return np.clip(pixels + np.where(height < 0.2, 0, np.where(height < 0.55, coat, trousers / 2)), 0, 255)


def double(video, target):
    truth = read_truth(video.with_suffix(".truth.txt"))
    with av.open(video) as container:
        rate = container.streams.video[0].average_rate
        frames = [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]
    background = np.median(frames[:: len(frames) // 25], axis=0).astype(np.uint8)
    half, rows = len(frames) // 2, []
    with av.open(target / video.name, "w") as output:
        stream = output.add_stream("libx264", rate, {"crf": "22", "preset": "veryfast", "bf": "0", "threads": "1"})
        stream.codec_context.height, stream.codec_context.width = background.shape[:2]
        for index in range(half):
            picture = frames[index].copy()
            people = [(row, lap) for lap in (0, 1) for row in truth.get(index + lap * half + 1, NOBODY)]
            for row, lap in sorted(people, key=lambda person: person[0][5]):
                source = frames[index + lap * half]
                area, mask = cut_out(source, background, row)
                picture[area][mask] = (tinted(source[area], row[1]) if lap else source[area])[mask]
                rows.append([index + 1, row[1] + lap * ADDED_IDS, *row[2:4], *(row[4:6] - row[2:4]), row[6]])
            output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        output.mux(stream.encode())
    np.savetxt(target / f"{video.stem}.truth.txt", rows, fmt="%g", delimiter=",")


def write(scene, folder):
    """Returns the copy's folder. One that is already there is kept."""
    target = folder / f"{scene.name}+crowded"
    if not target.exists():
        unfinished = target.with_name(f".{target.name}")
        unfinished.mkdir(parents=True, exist_ok=True)
        for video in sorted(scene.glob("*.mp4")):
            double(video, unfinished)
        unfinished.rename(target)
    return target


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(write(Path(sys.argv[1]), Path(sys.argv[2])))
