"""Pictures of the demo's kind of figures, so that the detector finds those too."""

import random

import numpy as np

from reidstream.demo import film
from reidstream.demo.wardrobe import outfits
from reidstream.demo.world import Scene, View, stroll
from tools.recipe.packs import DOUBTFUL, SURE

FIRST_SEED = 1000  # The demo's and the tests' own people are never shown.


def drawing(number):
    """A picture and its boxes."""
    chance = random.Random(number)
    between = chance.uniform
    counter = between(1, 3) if chance.random() < 0.1 else None
    view = View(
        "", between(0, 28), between(-6, -3), between(2.6, 4.2), between(-20, 20), between(12, 22), counter=counter
    )
    walkers = []
    for outfit in outfits(chance.randrange(8), FIRST_SEED + number):
        x, y = view.x + between(-4, 4), between(counter or 0.5, 6)
        step = chance.choice((-3, 3)), between(-2, 2)
        path = (x - step[0] / 3, y - step[1] / 3), (x + step[0], y + step[1])
        walkers.append(stroll(outfit, -between(0.3, 1.5), *path, speed=chance.choice((0.1, 1.2, 1.5))))
    picture, boxes = next(film.pictures(Scene((view,), tuple(walkers), seconds=1), view))
    whole = np.reshape(list(boxes.values()), (-1, 4))
    seen = whole.clip(0, view.size * 2)
    in_view = (seen[:, 2:] - seen[:, :2]).prod(1) > 0.3 * (whole[:, 2:] - whole[:, :2]).prod(1)
    return picture, np.column_stack([seen, np.where(in_view, SURE, DOUBTFUL)])
