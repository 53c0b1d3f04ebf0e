"""What the embedder is shown: more people than were photographed, by dyeing clothes and swapping legs."""

import torch

from tools.recipe import spoil
from tools.recipe.album import Album
from tools.recipe.nets import EMBEDDER_SIZE
from tools.recipe.packs import MOST_BOXES, SURE, find_packs
from tools.recipe.tensors import Deck, constant, overlap, sides, sometimes, uniform


class Outfits:
    def __init__(self, work):
        self._album = album = Album(find_packs(work, "photos", "crops"))
        width, height = sides(album.boxes).unbind(2)
        whole = (album.boxes[..., 4] == SURE) & (height > 56) & (height > 1.5 * width)
        worth = whole * torch.where(height > 2.1 * width, 1, 0.25) * (height / 110).clamp(max=1) ** 2
        worth *= torch.cat([_in_plain_view(boxes) for boxes in album.boxes.split(1024)]).clamp(min=0.25) ** 2
        if not whole.any():
            raise SystemExit("the pictures show no whole person")
        self._people = Deck((worth * album.weights[:, None]).flatten())

    def batch(self, count):
        people = self._people.draw(count)
        pictures, boxes = people // MOST_BOXES, self._album.boxes.flatten(0, 1)[people, :4]
        slack = uniform(-1, 1, count, 4) * constant(0.14, 0.04, 0.14, 0.05) + constant(-0.05, -0.01, 0.05, 0.01)
        slack[:, 3] -= uniform(0.1, 0.45, count) * sometimes(0.05, count)  # Behind a counter.
        boxes = (
            (boxes + sides(boxes).repeat(1, 2) * slack).clamp(min=0).minimum(self._album.sizes[pictures].repeat(1, 2))
        )
        crops = self._album.cut(pictures, boxes, *EMBEDDER_SIZE)
        one = spoil.each(crops)
        waist = spoil.below(crops, uniform(0.45, 0.6, *one))
        crops = crops.lerp(spoil.redyed(crops), spoil.below(crops, 0.16) * (1 - waist) * sometimes(0.2, *one))
        crops = crops.lerp(spoil.redyed(crops), waist * sometimes(0.1, *one))
        crops = crops.lerp(crops.roll(1, 0), waist * sometimes(0.35, *one))
        return spoil.recoloured(crops, 0.6, 0.03)


def _in_plain_view(boxes):
    """Roughly what share of each person is not behind another."""
    nearer = (boxes[:, None, :, 3] > boxes[:, :, None, 3]) & (boxes[:, None, :, 4] == SURE)
    return 1 - 1.5 * (overlap(boxes[:, :, None], boxes[:, None])[0] * nearer).sum(2)
