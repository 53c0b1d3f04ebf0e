"""The empty concourse: a tiled floor and a row of shops, painted flat and then put in perspective."""

import random

import cv2
import numpy as np

from reidstream.arrays import Image
from reidstream.demo.world import SHOPS_Y, Colour, View

SCALE = 80  # Pixels of paint to a metre.
SHOP_WIDTH, WALL_HEIGHT, FLOOR_DEPTH = 4, 5, 12
SHOPS_IN_REACH = 9
SHOPS: tuple[tuple[str, Colour], ...] = (
    ("TICKETS", (112, 78, 44)),
    ("BOOKS", (84, 104, 52)),
    ("FLOWERS", (104, 88, 168)),
    ("BAKERY", (64, 128, 184)),
    ("MUSIC", (110, 72, 88)),
    ("CAFE", (48, 66, 104)),
    ("MARKET", (110, 116, 52)),
)
GOODS: tuple[Colour, ...] = ((150, 176, 214), (176, 160, 120), (140, 170, 140), (140, 140, 200), (196, 204, 210))
WAIST = 0.95


def backdrop(view: View) -> Image:
    first = round(view.x / SHOP_WIDTH) - SHOPS_IN_REACH // 2
    wall = np.hstack([_shop(number) for number in range(first, first + SHOPS_IN_REACH)])
    floor = _floor(wall, first)
    # Each takes a painted pixel to its place in the world.
    left, metre = first * SHOP_WIDTH, 1 / SCALE
    on_floor = np.array([[metre, 0, left], [0, -metre, SHOPS_Y], [0, 0, 0], [0, 0, 1]])
    on_wall = np.array([[metre, 0, left], [0, 0, SHOPS_Y], [0, -metre, WALL_HEIGHT], [0, 0, 1]])
    doubled, (width, height) = np.diag([2, 2, 1]) @ view.matrix, view.size
    image = cv2.warpPerspective(floor, doubled @ on_floor, (2 * width, 2 * height), borderMode=cv2.BORDER_REPLICATE)
    cv2.warpPerspective(wall, doubled @ on_wall, (2 * width, 2 * height), image, borderMode=cv2.BORDER_TRANSPARENT)
    rows, columns = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    vignette = 1 - 0.07 * (rows**2 + columns**2)[..., None]
    return view.tint(cv2.resize(image, view.size, interpolation=cv2.INTER_AREA) * vignette).astype(np.uint8)


def draw_counter(image: Image, view: View, y: float) -> None:
    """Its far edge lines up with the waist of anyone at `y`, and it reaches the bottom of the picture."""
    bands = [(0, (104, 146, 186)), (34, (66, 98, 134)), (40, (58, 78, 104))]
    for lower, colour in bands:
        edge = [(column, counter_row(view, y, column) + lower) for column in (0, view.size[0])]
        corners = np.rint([*edge, view.size, (0, view.size[1])]).astype(np.int32)
        cv2.fillPoly(image, [corners], view.tint(np.array(colour, float)).tolist(), cv2.LINE_AA)


def counter_row(view: View, y: float, column: float) -> float:
    (a, b), _ = view.project(np.array([(view.x, y, WAIST), (view.x + 1, y, WAIST)]))
    return float(a[1] + (column - a[0]) * (b[1] - a[1]) / (b[0] - a[0]))


def _shop(number: int) -> Image:
    chance = random.Random(number)
    name, paint = SHOPS[number % len(SHOPS)]
    image = np.full((WALL_HEIGHT * SCALE, SHOP_WIDTH * SCALE, 3), (206, 216, 224), np.uint8)

    def at(x: float, z: float) -> tuple[int, int]:
        return round(x * SCALE), round((WALL_HEIGHT - z) * SCALE)

    def panel(left: float, bottom: float, right: float, top: float, colour: Colour) -> None:
        cv2.rectangle(image, at(left, bottom), at(right, top), colour, cv2.FILLED)

    panel(0, 0, SHOP_WIDTH, 0.12, (150, 158, 166))
    panel(0.25, 0, 3.75, 2.85, paint)
    panel(0.4, 0.5, 2.6, 2.25, (196, 226, 242))
    for shelf in (0.62, 1.15, 1.68):
        x = 0.5
        while (end := x + chance.uniform(0.1, 0.26)) < 2.52:
            panel(x, shelf, end, shelf + chance.uniform(0.16, 0.34), chance.choice(GOODS))
            x = end + 0.06
        panel(0.4, shelf - 0.04, 2.6, shelf, (130, 160, 186))
    panel(2.75, 0.06, 3.6, 2.25, (208, 206, 192))
    panel(2.75, 1, 3.6, 1.05, (150, 148, 140))
    (width, _), _ = cv2.getTextSize(name, cv2.FONT_HERSHEY_DUPLEX, 0.9, 2)
    column, row = at(SHOP_WIDTH / 2, 2.42)
    cv2.putText(image, name, (column - width // 2, row), cv2.FONT_HERSHEY_DUPLEX, 0.9, (236, 244, 248), 2, cv2.LINE_AA)
    return image


def _floor(wall: Image, seed: int) -> Image:
    """Its first row lies along the shops, which it mirrors a little."""
    height, width = FLOOR_DEPTH * SCALE, wall.shape[1]
    shades = np.random.default_rng(abs(seed)).uniform(0.97, 1.03, (FLOOR_DEPTH, width // SCALE, 1))
    tiles = (shades * (188, 196, 202)).astype(np.uint8)
    tiles[1] = 0.84 * tiles[1]
    floor = tiles.repeat(SCALE, axis=0).repeat(SCALE, axis=1)
    floor[::SCALE] = floor[:, ::SCALE] = (150, 156, 162)
    reach = min(height, len(wall))
    gloss = np.linspace(0.55, 0, reach, dtype=np.float32)[:, None, None] ** 2
    floor[:reach] = floor[:reach] * (1 - gloss) + cv2.blur(wall[::-1], (15, 31))[:reach] * gloss
    return floor
