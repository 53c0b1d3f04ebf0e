"""Drawn people: a top and a bottom of their own colours, seen with noise."""

import numpy as np
from PIL import Image


def crop(person, view):
    clothes = np.random.default_rng(person).integers(30, 226, size=(2, 1, 3))
    noise = np.random.default_rng([person, view]).normal(0, 10, (32, 12, 3))
    return (np.repeat(clothes, 16, axis=0) + noise).clip(0, 255).astype(np.uint8)


def write(folder, name, people=12, views=2):
    """`name` gives each image's path from its person and its view, which both count from 1."""
    for person in range(1, people + 1):
        for view in range(1, views + 1):
            (path := folder / name(person, view)).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(crop(person, view)).save(path, "PNG")
    return folder


def by_camera(person, view):
    return f"cam_{'ab'[view % 2]}/{person:03}_{view}.png"
