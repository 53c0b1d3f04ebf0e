"""Clothes, chosen by a seed."""

import random

from reidstream.demo.world import Outfit

TOPS = {
    "red": (48, 52, 204),
    "yellow": (52, 196, 238),
    "green": (84, 150, 48),
    "blue": (200, 112, 40),
    "white": (236, 238, 238),
    "black": (44, 40, 40),
    "purple": (156, 62, 122),
    "orange": (36, 124, 238),
    "turquoise": (190, 194, 70),
    "pink": (186, 150, 240),
    "brown": (52, 82, 128),
    "grey": (138, 134, 132),
}
TROUSERS = ((104, 66, 42), (42, 40, 40), (128, 164, 190), (160, 118, 82), (102, 100, 100), (56, 88, 78), (52, 44, 104))
SKINS = ((168, 196, 240), (140, 172, 226), (104, 142, 196), (72, 102, 150), (52, 72, 108))
HAIRS = ((26, 26, 30), (34, 48, 76), (30, 36, 48), (76, 136, 178), (150, 150, 154))
BAGS = (None, None, None, (46, 72, 116), (56, 50, 46))
GARMENTS = {"sleeves": "jumper", "tee": "T-shirt", "coat": "coat", "stripes": "stripes"}


def outfits(count: int, seed: int = 0) -> list[Outfit]:
    """No colour of top comes again until all have been used. For a uniform, give several walkers one outfit."""
    chance = random.Random(seed)
    tops, trousers = chance.sample(list(TOPS), len(TOPS)), chance.sample(TROUSERS, len(TROUSERS))
    chosen = []
    for index in range(count):
        colour = tops[index % len(tops)]
        outfit = Outfit(
            top=TOPS[colour],
            legs=trousers[index % len(trousers)],
            cut=(cut := chance.choice(("sleeves", "sleeves", "tee", "coat", "stripes"))),
            name=f"{colour} {GARMENTS[cut]}",
            bag=chance.choice(BAGS),
            skin=chance.choice(SKINS),
            hair=chance.choice(HAIRS),
            height=chance.uniform(1.62, 1.88),
        )
        chosen.append(outfit)
    return chosen
