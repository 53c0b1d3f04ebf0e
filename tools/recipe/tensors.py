"""Small things that every training step uses.

A GPU replays a whole step as one graph, so a step has fixed shapes, reads no value back and uploads none.
"""

import os
from functools import cache
from math import log

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
torch.set_default_device(DEVICE)


def use_every_core():
    """The other tools hold all libraries to one thread, as the daemon does."""
    torch.set_num_threads(len(os.sched_getaffinity(0)))


@cache
def constant(*values):
    """Uploaded once, before the graph is recorded."""
    return torch.tensor(values, dtype=torch.float32)


def uniform(low, high, *shape):
    return torch.empty(shape).uniform_(low, high)


def factor(low, high, *shape):
    """Random, and as likely to double as to halve."""
    return uniform(log(low), log(high), *shape).exp()


def sometimes(chance, *shape):
    return torch.rand(shape) < chance


class Deck:
    """Draws indices in proportion to weights."""

    def __init__(self, weights):
        self._edges = (weights.double() / weights.double().sum()).cumsum(0)[:-1]

    def draw(self, count):
        return torch.searchsorted(self._edges, torch.rand(count, dtype=torch.float64), right=True)


def sides(boxes):
    return boxes[..., 2:4] - boxes[..., :2]


def area(boxes):
    width, height = sides(boxes).relu().unbind(-1)
    return width * height


def overlap(first, second):
    """Intersection over union, and the union."""
    shared = torch.cat([first[..., :2].maximum(second[..., :2]), first[..., 2:4].minimum(second[..., 2:4])], -1)
    union = area(first) + area(second) - area(shared) + 1e-6
    return area(shared) / union, union
