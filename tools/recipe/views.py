"""What the detector is shown in training: windows on photos, with more people pasted in front of those there."""

import torch
from torch.nn import functional

from tools.recipe import spoil
from tools.recipe.album import Album
from tools.recipe.packs import DOUBTFUL, MOST_BOXES, SURE, find_packs
from tools.recipe.tensors import Deck, area, constant, factor, sides, sometimes, uniform

ANYWHERE_CHANCE = 0.22  # Such a window is not aimed at a person, and teaches what is not one.
MOST_ENLARGEMENT = 2.0
PASTES = 3
MOST_HIDDEN = 0.86  # Someone hidden more than this cannot be asked for.
BEYOND_GREY = 114


class Views:
    def __init__(self, work):
        self._album = album = Album(find_packs(work, "photos", "drawings"))
        cutouts = find_packs(work, "cutouts")
        self._cutouts = Album(cutouts, channels=4) if cutouts else None
        self._cutout_deck = Deck(self._cutouts.weights) if cutouts else None
        width, height = sides(album.boxes).unbind(2)
        people = (album.boxes[..., 4] == SURE) & (height > 24)
        # Cameras mostly see whole people on their feet. A crowd's photo counts for more, but not for each member.
        worth = people * torch.where(height > 1.8 * width, 1, 0.15) / people.sum(1, keepdim=True).clamp(min=1) ** 0.4
        self._worth, self._heights = (worth * album.weights[:, None]).flatten(), height.flatten()
        self._decks = {}
        self._places = Deck(album.weights.sqrt() * torch.where(people.any(1), 1, 3))

    def batch(self, count, width, height, statures):
        """Pictures, and their boxes. `statures` is the range of heights at which the person aimed at is shown."""
        pictures, windows, subjects = self._aim(count, constant(width, height), statures)
        pixels = self._album.cut(pictures, windows, width, height, BEYOND_GREY)
        boxes = self._album.boxes[pictures]
        boxes = torch.cat([_seen_in(windows[:, None], boxes, width, height), boxes[..., 4:]], 2)
        boxes = _clipped(functional.pad(boxes, (0, 0, PASTES, 0)), width, height)
        if self._cutouts:
            half = count // 2
            self._crowd(pixels[:half], boxes[:half], _seen_in(windows, subjects, width, height)[:half])
        order = torch.rand(count).argsort()  # Since the crowded ones came first, and the blurred ones come last.
        pixels = spoil.degraded(spoil.recoloured(pixels[order], 1, 0.1), (1, 1, 1, 1, 1, 3 / 4, 3 / 4, 1 / 2))
        return pixels, _clipped(boxes, width, height)[order]

    def _aim(self, count, size, statures):
        album, anywhere = self._album, sometimes(ANYWHERE_CHANCE, count, 1)
        if statures not in self._decks:
            self._decks[statures] = Deck(self._worth * (self._heights / statures[0] / 1.5).clamp(max=1) ** 3)
        person = self._decks[statures].draw(count)
        pictures = torch.where(anywhere[:, 0], self._places.draw(count), person // MOST_BOXES)
        room = album.sizes[pictures]
        spot, reach = room * torch.rand(count, 2), room[:, 1:] * factor(0.05, 0.35, count, 1) * constant(0.4, 1)
        someone = album.boxes.flatten(0, 1)[person, :4]
        subjects = torch.where(anywhere, torch.cat([spot - reach, spot + reach], 1), someone)
        scale = (factor(*statures, count, 1) / sides(subjects)[:, 1:]).clamp(max=MOST_ENLARGEMENT)
        scale = scale.maximum(0.6 * (size / room).amin(1, keepdim=True))  # Or most of the window would be empty.
        span = size / (scale * torch.cat([factor(0.82, 1.3, count, 1), torch.ones(count, 1)], 1))
        start = (subjects[:, :2] + subjects[:, 2:]) / 2 - span * uniform(0.12, 0.88, count, 2)
        spare = room - span
        start = start.clamp(spare.clamp(max=0), spare.clamp(min=0))
        turned = sometimes(0.5, count, 1) * constant(1, 0) * span
        return pictures, torch.cat([start + turned, start + span - turned], 1), subjects

    def _crowd(self, pixels, boxes, subjects):
        """In place. Whoever is covered keeps their whole box, which no teacher could have drawn."""
        count, height, width, _ = pixels.shape
        hidden, last = torch.zeros(boxes.shape[:2]), subjects
        for slot in range(PASTES):
            chosen, wanted = self._cutout_deck.draw(count), sometimes(0.85 / (slot + 1), count)
            size = self._cutouts.sizes[chosen]
            last = _in_front_of(torch.where(sometimes(0.5, count, 1), subjects, last), size)
            turned = sometimes(0.5, count, 1) * constant(1, 0) * sides(last)
            origin, scale = last[:, :2] + turned, size / (sides(last) - 2 * turned)
            windows = torch.cat([-origin * scale, (constant(width, height) - origin) * scale], 1)
            colours, alpha = self._cutouts.cut(chosen, windows, width, height).split(3, dim=3)
            alpha = alpha * (wanted / 255)[:, None, None, None]
            colours = torch.where(sometimes(0.5, *spoil.each(pixels)), spoil.redyed(colours), colours)
            pixels.lerp_(colours * (pixels.mean((1, 2, 3), keepdim=True) / 150) ** 0.5, alpha)
            hidden = 1 - (1 - hidden) * (1 - _covered(boxes, alpha))
            boxes[:, slot] = torch.cat([last, wanted[:, None] * SURE], 1)
            hidden[:, slot].zero_()
        alpha = _furniture(subjects, width, height)
        pixels.lerp_(uniform(20, 235, *spoil.each(pixels)) + uniform(-20, 20, count, 1, 1, 3), alpha)
        hidden = 1 - (1 - hidden) * (1 - _covered(boxes, alpha))
        boxes[..., 4] = torch.where(hidden > MOST_HIDDEN, boxes[..., 4].clamp(max=DOUBTFUL), boxes[..., 4])


def _seen_in(windows, boxes, width, height):
    corners = (boxes[..., :4].unflatten(-1, (2, 2)) - windows[..., None, :2]) / sides(windows)[..., None, :]
    return torch.cat([corners.amin(-2), corners.amax(-2)], -1) * constant(width, height, width, height)


def _clipped(boxes, width, height):
    """Someone who is mostly outside, or too small, becomes doubtful."""
    inside = boxes[..., :4].clamp(min=0).minimum(constant(width, height, width, height))
    clear = (area(inside) > 0.3 * area(boxes)) & (sides(inside) > constant(4, 17)).all(-1)
    trust = torch.where(clear, boxes[..., 4], boxes[..., 4].clamp(max=DOUBTFUL)) * (area(inside) > 8)
    return torch.cat([inside, trust[..., None]], -1)


def _in_front_of(boxes, size):
    count, stature = len(boxes), sides(boxes)[:, 1]
    nearer = torch.rand(count) ** 2
    height = stature * factor(0.88, 1.15, count) * (1 + 0.3 * nearer)
    width = height * size[:, 0] / size[:, 1] * factor(0.9, 1.25, count)
    middle = (boxes[:, 0] + boxes[:, 2]) / 2 + stature * uniform(-0.45, 0.45, count)
    feet = boxes[:, 3] + stature * 0.55 * nearer
    return torch.stack([middle - width / 2, feet - height, middle + width / 2, feet], 1)


def _furniture(subjects, width, height):
    """The mask of a pole, a rail or a sign over some of the subjects."""
    count, stature = len(subjects), sides(subjects)[:, 1:]
    middle = subjects[:, :2] + sides(subjects) * torch.rand(count, 2)
    reach = stature * factor(0.09, 0.2, count, 1) * factor(0.15, 3, count, 1) ** constant(1, -1)
    near = [(torch.arange(n) - middle[:, i, None]).abs() < reach[:, i, None] for i, n in enumerate((width, height))]
    return (near[0][:, None] & near[1][:, :, None] & sometimes(0.25, count, 1, 1))[..., None].float()


def _covered(boxes, alpha):
    """The share of each body that a mask covers, judged at points down its middle."""
    points = torch.cartesian_prod(constant(0.25, 0.5, 0.75), torch.linspace(0.06, 0.94, 8))
    places = (boxes[:, :, None, :2] + sides(boxes)[:, :, None] * points) / constant(alpha.shape[2], alpha.shape[1])
    return functional.grid_sample(alpha.permute(0, 3, 1, 2), 2 * places - 1, align_corners=False)[:, 0].mean(2)
