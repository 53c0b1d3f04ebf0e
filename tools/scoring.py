"""Multi-camera IDF1 (Ristani et al., 2016), and where the rest of the 100 points went.

Usage: python -m tools.scoring SCENE TRACKS

SCENE holds <camera>.truth.txt and TRACKS holds <camera>.txt, both in MOTChallenge's columns. A truth row whose
seventh column is 0 is optional. Boxes agree at an overlap of 0.3, since some truth is projected from the ground.
"""

import sys
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import av
import numpy as np
from scipy.optimize import linear_sum_assignment

from reidstream.boxes import overlaps

OVERLAP = 0.3


@dataclass
class Score:
    idf1: float
    misses: float  # People with no box.
    false_boxes: float
    switches: float  # Inside a camera.
    wrong_links: float  # Between cameras: under someone else's id.
    missed_links: float  # Between cameras: under a second id.
    ids: int

    def __str__(self):
        return " ".join(f"{name}={value:.{0 if name == 'ids' else 1}f}" for name, value in vars(self).items())


def read_rows(path):
    """Rows of frame, id, left, top, right, bottom and whether the row counts."""
    rows = np.array([line.split(",")[:7] for line in path.read_text().split()], float).reshape(-1, 7)
    rows[:, 4:6] += rows[:, 2:4]
    return rows


def by_frame(rows):
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    return {part[0, 0]: part for part in np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1) if len(part)}


@cache
def read_truth(path):
    return by_frame(read_rows(path))


def tally(truth, tracks):
    """The frames on which each person and id agree, and the numbers of true, given and paired boxes."""
    agree, given, paired = Counter(), sum(map(len, tracks.values())), 0
    for frame in truth.keys() & tracks.keys():
        people, boxes = truth[frame], tracks[frame]
        overlap = overlaps(people[:, 2:6], boxes[:, 2:6])
        overlap[overlap < OVERLAP] = 0
        for person, box in zip(*linear_sum_assignment(-overlap), strict=True):
            if overlap[person, box] and people[person, 6]:
                paired += 1
            elif overlap[person, box]:
                given -= 1
                overlap[:, box] = 0
        rows, columns = np.nonzero(overlap * people[:, 6:])
        agree.update(set(zip(people[rows, 1].tolist(), boxes[columns, 1].tolist(), strict=True)))
    return agree, sum(int(people[:, 6].sum()) for people in truth.values()), given, paired


def best_pairs(agree):
    people, ids = (sorted({pair[side] for pair in agree}) for side in (0, 1))
    counts = np.array([[agree[person, i] for i in ids] for person in people]).reshape(len(people), len(ids))
    return {(people[row], ids[column]) for row, column in zip(*linear_sum_assignment(-counts), strict=True)}


def score(scene, folder):
    cameras = [
        tally(read_truth(path), by_frame(read_rows(folder / path.name.replace(".truth", ""))))
        for path in sorted(scene.glob("*.truth.txt"))
    ]
    agree = sum((camera[0] for camera in cameras), Counter())
    wanted, given, paired = (sum(camera[column] for camera in cameras) for column in (1, 2, 3))
    chosen = best_pairs(agree)
    right = sum(agree[pair] for pair in chosen)
    within = [(pair, camera[0][pair]) for camera in cameras for pair in best_pairs(camera[0])]
    right_within = sum(count for _, count in within)
    taken = {i for _, i in chosen}
    unlinked = [(count, pair[1] in taken) for pair, count in within if pair not in chosen]
    wrong_share = sum(count for count, wrong in unlinked if wrong) / max(sum(count for count, _ in unlinked), 1)
    point = 100 / (wanted + given)
    links = 2 * point * (right_within - right)
    return Score(
        idf1=2 * point * right,
        misses=point * (wanted - paired),
        false_boxes=point * (given - paired),
        switches=2 * point * (paired - right_within),
        wrong_links=links * wrong_share,
        missed_links=links * (1 - wrong_share),
        ids=len({i for _, i in agree}),
    )


def waits(scene, events):
    """For each time that someone truly enters a view, the seconds until a box on them there is first announced."""
    announced = [event for event in events if event["type"] in ("appear", "match")]
    for path in scene.glob("*.truth.txt"):
        camera, truth = path.name.removesuffix(".truth.txt"), read_truth(path)
        with av.open(scene / f"{camera}.mp4") as container:
            fps = float(container.streams.video[0].average_rate)
        start = min(event["time"] for event in events if event["camera"] == camera)
        told = set()
        for event in (event for event in announced if event["camera"] == camera):
            frame = min(round((event["time"] - start) * fps) + 1, max(truth))
            left, top, width, height = event["box"]
            people = truth.get(frame, np.empty((0, 7)))
            overlap = overlaps(people[:, 2:6], np.array([[left, top, left + width, top + height]]))[:, 0]
            if overlap.max(initial=0) > 0.1:
                told.add((frame, people[overlap.argmax(), 1]))
        entered = {}
        for frame in range(1, int(max(truth)) + 2):
            people = set(truth[frame][:, 1]) if frame in truth else set()
            for person in entered.keys() - people:
                if entered.pop(person):
                    yield np.inf  # They left unannounced.
            for person in people:
                if entered.setdefault(person, frame) and (frame, person) in told:
                    yield (frame - entered[person]) / fps
                    entered[person] = 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(score(Path(sys.argv[1]), Path(sys.argv[2])))
