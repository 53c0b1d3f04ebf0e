"""The demo's scene. It begins and ends with nobody in view, so it can play in a loop."""

from reidstream.demo.wardrobe import outfits
from reidstream.demo.world import Scene, Stop, View, Walker, stroll

# At y = 3, these see x from about 0.5 to 8.5, from 4.5 to 12.5, and from 18 to 26.
ENTRANCE = View("entrance", x=2.5, turn=12, cast=(1.06, 1.0, 0.92))
HALL = View("hall", x=10.5, z=3.6, turn=-12, tilt=18)
CAFE = View("cafe", x=22, z=3.1, tilt=15, cast=(0.86, 0.97, 1.06))
WEST, EAST = -2, 28  # Out of every view.


def concourse() -> Scene:
    a, b, c, d, e, f, g, h = outfits(8, seed=2)
    window_shopper = [(2, WEST, 4.4), (8.5, 6.5, 5.6), (11.5, 6.5, 5.6), (26.5, EAST, 5)]
    walkers = (
        stroll(a, 0, (WEST + 1, 1.4), (12, 2.2), (EAST, 1.6)),
        stroll(b, 0, (EAST - 1, 4.2), (14, 4.4), (WEST, 3.4), speed=1.5),
        Walker(c, tuple(Stop(*stop) for stop in window_shopper)),
        stroll(d, 3, (EAST, 0.8), (10, 1.2), (WEST, 4.6), speed=1.35),
        stroll(e, 6, (WEST, 3.6), (9, 2.4), (EAST, 3.8), speed=1.5),
        stroll(f, 8, (EAST, 5.2), (15, 3.6), (WEST, 5.2), speed=1.45),
        stroll(g, 10.5, (WEST, 2.2), (11, 4.6), (EAST, 4.4), speed=1.4),
        stroll(h, 13, (EAST, 3.2), (12, 1.8), (WEST, 1), speed=1.55),
    )
    return Scene((ENTRANCE, HALL, CAFE), walkers, seconds=34)
