"""The detector's lesson: which cells must answer for whom, and what a wrong answer costs."""

import torch
from torch import nn
from torch.nn import functional

from tools.recipe.fit import reduced_precision
from tools.recipe.nets import CELL
from tools.recipe.packs import DOUBTFUL, SURE
from tools.recipe.tensors import area, overlap
from tools.recipe.views import Views

# Workers mostly show it small regions, and now and then a whole frame. For each kind of view: its share of the batch,
# its width and height, the range of people's heights, and the most boxes in it.
SHAPES = ((4 / 5, 96, 128, (30, 125), 28), (1 / 5, 192, 288, (100, 340), 40))
CELLS_A_PERSON = 10
BOX_WEIGHT = 4.0


class Detection(nn.Module):
    def __init__(self, network, work, batch):
        super().__init__()
        self.network = network
        self._views, self._batch = Views(work), batch

    def forward(self):
        losses, targets = zip(*(self._examine(*shape) for shape in SHAPES), strict=True)
        return sum(losses) / sum(targets).clamp(min=self._batch / 4)

    def _examine(self, share, width, height, statures, most_boxes):
        pixels, boxes = self._views.batch(max(2, round(share * self._batch)), width, height, statures)
        boxes = boxes.take_along_dim(boxes[..., 4:].topk(most_boxes, dim=1).indices, 1)
        with reduced_precision():
            cells = self.network(pixels)
        cells = cells.float().flatten(2).mT
        centres = (torch.cartesian_prod(torch.arange(height // CELL), torch.arange(width // CELL)).flip(1) + 0.5) * CELL
        logits, reach = cells[..., 0], CELL * cells[..., 1:] ** 2
        guesses = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], 2)
        targets, truth, excused = assign(logits.detach().sigmoid(), guesses.detach(), centres, boxes)
        fit, union = overlap(guesses, truth)
        hull = area(torch.cat([guesses[..., :2].minimum(truth[..., :2]), guesses[..., 2:].maximum(truth[..., 2:])], 2))
        misplaced = 2 - fit - union / (hull + 1e-6)  # One less the generalised IoU.
        misjudged = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none") * ~excused
        return misjudged.sum() + BOX_WEIGHT * (misplaced * targets).sum(), targets.sum()


def assign(scores, guesses, centres, boxes):
    """For each cell: the score it should give, the box it should give, and whether it is excused.

    Task-aligned assignment (Feng et al., 2021): each person takes the cells that already answer best for them, and the
    best of those should score its overlap.
    """
    boxes = boxes[:, :, None]  # Picture × box × cell.
    fit, _ = overlap(guesses[:, None], boxes)
    inside = ((centres > boxes[..., :2] - 2) & (centres < boxes[..., 2:4] + 2)).all(3)
    merit = scores[:, None].sqrt() * fit**6 * (inside & (boxes[..., 4] == SURE))
    wanted = (merit >= merit.topk(CELLS_A_PERSON).values[..., -1:]) & (merit > 0)
    owners = (fit * wanted).argmax(1, keepdim=True)
    taken = wanted & (owners == torch.arange(boxes.shape[1])[:, None])
    merit = merit * taken
    targets = (merit * ((fit * taken).amax(2, keepdim=True) / (merit.amax(2, keepdim=True) + 1e-30))).sum(1)
    excused = ((fit > 0.4) & (boxes[..., 4] == DOUBTFUL)).any(1) & ~taken.any(1)
    return targets, boxes[:, :, 0, :4].take_along_dim(owners.mT, 1), excused
