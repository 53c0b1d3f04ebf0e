"""Replay Market-1501's crops through the matcher, as arrivals at a busy site of six cameras.

Usage: python -m tools.replay FOLDER [HOURS]

FOLDER is one of Market-1501's image folders: bounding_box_test to score, bounding_box_train to calibrate. Everyone in
it comes once an hour, and a third of them pass only one camera. Each hour has new people as far as the tally is
concerned, so the gallery is given half an hour, and nobody comes twice within that.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from reidstream.appearance import Describer
from reidstream.matcher.identifier import Identifier
from reidstream.metric import Model
from reidstream.networks import METRIC
from reidstream.settings.matching import Matching
from tools.simulation import Site, Tally, in_order

CROPS = 6  # Of one person in one camera.
LAP_SECONDS = 3600


def describe(folder, model):
    """By person and camera, descriptors. Junk and distractor boxes are left out."""
    describer, people = Describer(model.features, model.embedder), defaultdict(lambda: defaultdict(list))
    for path in sorted(folder.glob("*.jpg")):
        person, camera = re.match(r"(-?\d+)_(c\d)", path.name).groups()
        if int(person) > 0 and len(own := people[int(person)][camera]) < CROPS:
            own.append(describer.describe([cv2.imread(str(path))])[0].astype(np.float16))
    return {person: dict(cameras) for person, cameras in people.items()}


def journeys(people, hours, seed):
    random = np.random.default_rng(seed)
    site, order = Site([f"c{number}" for number in range(1, 7)], random), random.permutation(sorted(people))
    for hour in range(hours):
        for person, start in zip(order.tolist(), np.sort(random.uniform(0, LAP_SECONDS, len(order))), strict=True):
            cameras = random.permutation(sorted(people[person])).tolist()
            count = 1 if random.random() < 1 / 3 else random.integers(2, 5)
            views = [(camera, random.permutation(people[person][camera])) for camera in cameras[:count]]
            yield site.journey((hour, person), hour * LAP_SECONDS + float(start), views)


def replay(people, model, hours=1, seed=0):
    settings = Matching() if hours == 1 else Matching(remember_seconds=LAP_SECONDS / 2)
    return Tally().run(Identifier(model, settings), in_order(journeys(people, hours, seed)))


def summary(tally):
    return (
        f"precision={100 * tally.precision():.1f} recall={100 * tally.recall:.1f}"
        f" right above 0.9={100 * tally.precision(0.9):.1f} from 0.5 to 0.9={100 * tally.precision(0.5, 0.9):.1f}"
        " after corrections: precision={:.1f} recall={:.1f}".format(*(100 * share for share in tally.final_links))
        + f" most people in an id={tally.most_people_in_an_id}"
    )


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    model = Model.load(METRIC)
    people = describe(Path(sys.argv[1]), model)
    print(f"{len(people)} people:", summary(replay(people, model, *map(int, sys.argv[2:]))))
