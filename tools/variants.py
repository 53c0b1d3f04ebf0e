"""Write harder copies of a scene, each with its truth.

Usage: python -m tools.variants SCENE FOLDER [VARIANT...]

Each copy is FOLDER/<scene>+<variant>. It needs the ffmpeg program.
"""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np


def mirrored(rows, width):
    rows[:, 2] = width - rows[:, 2] - rows[:, 4]
    return rows


def halved(rows, width):
    rows[:, 2:6] /= 2
    return rows


def every_other_frame(rows, width):
    rows = rows[rows[:, 0] % 2 == 1]
    rows[:, 0] = (rows[:, 0] + 1) / 2
    return rows


class Variant(NamedTuple):
    filters: str
    truth: Callable = lambda rows, width: rows
    quality: int = 20  # x264's constant rate factor.
    first_camera_only: bool = False


VARIANTS = {
    "mirrored": Variant("hflip", mirrored),
    "half-size": Variant("scale=trunc(iw/4)*2:trunc(ih/4)*2:flags=area", halved),
    "half-rate": Variant("framestep=2", every_other_frame),
    "dark": Variant("colorchannelmixer=rr=0.35:gg=0.35:bb=0.35"),
    "compressed": Variant("null", quality=38),
    "grey": Variant("hue=s=0"),
    "one-grey": Variant("hue=s=0", first_camera_only=True),
    "late-clock": None,  # The same files, with a settings file that starts the first camera half a second late.
}


def write(scene, folder, name):
    """Returns the copy's folder. One that is already there is kept."""
    target, variant = folder / f"{scene.name}+{name}", VARIANTS[name]
    if target.exists():
        return target
    unfinished = target.with_name(f".{target.name}")
    shutil.copytree(scene, unfinished, dirs_exist_ok=True, copy_function=shutil.copyfile)
    videos = sorted(scene.glob("*.mp4"))
    for video in (videos[:1] if variant.first_camera_only else videos) if variant else ():
        encoding = ["-c:v", "libx264", "-preset", "veryfast", "-bf", "0", "-crf", str(variant.quality)]
        command = ["ffmpeg", "-v", "error", "-y", "-i", video, "-vf", variant.filters, "-pix_fmt", "yuv420p"]
        subprocess.run([*command, *encoding, "-threads", "1", unfinished / video.name], check=True)
        with av.open(video) as container:
            width = container.streams.video[0].codec_context.width
        truth = video.with_suffix(".truth.txt")
        rows = variant.truth(np.loadtxt(truth, delimiter=",", usecols=range(7), ndmin=2), width)
        np.savetxt(unfinished / truth.name, rows, fmt="%g", delimiter=",")
    return unfinished.rename(target)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for name in sys.argv[3:] or VARIANTS:
        print(write(Path(sys.argv[1]), Path(sys.argv[2]), name))
