"""The embedder's lesson: say of a spoiled crop what the teacher says of the clean one.

The teacher costs many times what the student does, so each step has it describe a few new crops, and the student
learns from a large stock of recent ones.
"""

import torch
from torch import nn
from torch.nn import functional

from tools.recipe import spoil
from tools.recipe.fit import reduced_precision
from tools.recipe.nets import EMBEDDER_SIZE
from tools.recipe.outfits import Outfits
from tools.recipe.tensors import DEVICE, constant, sometimes, uniform

WIDTH, HEIGHT = EMBEDDER_SIZE
USES_OF_A_CROP = 7
STOCK_STEPS, FIRST_STOCK_STEPS = 3000, 40
HINTS = 96  # The teacher's last feature map, on this many main axes, is a second and much richer target.
HINT_WEIGHT, HINT_RIDGE = 0.5, 30


class Distillation(nn.Module):
    def __init__(self, network, work, batch, teacher):
        super().__init__()
        self.network = network
        self.hinter = nn.Conv2d(len(network.places), HINTS, 1)
        self._outfits = Outfits(work)
        self._teacher, self._batch, self._fresh = teacher, batch, max(2, batch // USES_OF_A_CROP)

        first = [self._taught() for _ in range(FIRST_STOCK_STEPS)]
        maps = torch.cat([maps for *_, maps in first])
        spreads, axes = torch.linalg.eigh((maps - maps.mean(0)).flatten(0, 2).T.cov())
        self.register_buffer("centre", maps.mean(0))
        self.register_buffer("axes", axes[:, -HINTS:] / spreads[-HINTS:].mean().sqrt())
        self._stock = [
            torch.empty(STOCK_STEPS * self._fresh, *p.shape[1:], dtype=p.dtype) for p in self._kept(*first[0])
        ]
        self._stocked = torch.zeros((), dtype=torch.long)
        self._first = first  # Stocked only at the first step, since a checkpoint brings its own axes.
        self._fit_hinter()

    def forward(self):
        while self._first:
            self._restock(self._first.pop())
        self._restock(self._taught())
        picks = (torch.rand(self._batch) * self._stocked.clamp(max=len(self._stock[0]))).long()
        crops, vectors, hints = (part[picks.clamp(max=len(part) - 1)].float() for part in self._stock)
        turned = sometimes(0.5, *spoil.each(crops))
        crops, hints = (torch.where(turned, part.flip(2), part) for part in (crops, hints))
        crops = spoil.degraded(spoil.recoloured(_nudged(crops), 0.3, 0), (1, 1, 1, 3 / 4, 3 / 4, 1 / 2, 1 / 2, 3 / 8))
        with reduced_precision():
            maps = self.network.maps(crops)
            answers, hinted = self.network.vectors(maps), self.hinter(maps).permute(0, 2, 3, 1)
        likeness = functional.cosine_similarity(answers.float(), vectors).mean()
        return 1 - likeness + HINT_WEIGHT * functional.mse_loss(hinted.float(), hints)

    @torch.no_grad()
    def _fit_hinter(self):
        """By least squares. A random one would pull a trained network apart in the first steps."""
        crops, _, hints = zip(*(self._kept(*taught) for taught in self._first), strict=True)
        maps = torch.cat([self.network.eval().maps(some) for some in crops]).permute(0, 2, 3, 1)
        self.network.train()
        inputs = functional.pad(maps.flatten(0, 2), (0, 1), value=1)
        gram = inputs.T @ inputs + HINT_RIDGE * torch.eye(inputs.shape[1])
        solution = torch.linalg.solve(gram, inputs.T @ torch.cat(hints).flatten(0, 2).float())
        self.hinter.weight.copy_(solution[:-1].T[..., None, None])
        self.hinter.bias.copy_(solution[-1])

    def _restock(self, taught):
        places = (self._stocked + torch.arange(self._fresh)) % len(self._stock[0])
        for part, new in zip(self._stock, self._kept(*taught), strict=True):
            part.index_copy_(0, places, new)
        self._stocked += self._fresh

    def _kept(self, crops, vectors, maps):
        return crops.round().byte(), functional.normalize(vectors), ((maps - self.centre) @ self.axes).half()

    @torch.no_grad()
    def _taught(self):
        crops = self._outfits.batch(self._fresh)
        enlarged = functional.interpolate(crops.permute(0, 3, 1, 2), self._teacher.size[::-1], mode="bilinear")
        with torch.autocast(DEVICE, torch.float16, enabled=DEVICE == "cuda", cache_enabled=False):
            vectors, maps = self._teacher(enlarged)
        maps = functional.adaptive_avg_pool2d(maps.float(), self.network.places.shape[1:]).permute(0, 2, 3, 1)
        return crops, vectors.float().nan_to_num(0, 0, 0), maps.nan_to_num(0, 0, 0)


def _nudged(crops):
    count = len(crops)
    warps = torch.eye(2, 3) + uniform(-1, 1, count, 2, 3) * constant(0.06, 0.05, 0.07, 0.01, 0.03, 0.03).view(2, 3)
    points = torch.cartesian_prod(*((torch.arange(n) + 0.5) * 2 / n - 1 for n in (HEIGHT, WIDTH))).flip(1)
    grid = (points @ warps[..., :2].mT + warps[:, None, :, 2]).view(count, HEIGHT, WIDTH, 2)
    moved = functional.grid_sample(crops.permute(0, 3, 1, 2), grid, padding_mode="border", align_corners=False)
    return moved.permute(0, 2, 3, 1)
