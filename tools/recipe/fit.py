"""Trains a lesson for a set time, and resumes from its checkpoint.

A lesson is a module whose `forward()` draws a batch and returns its loss, and whose `network` is what is kept.
"""

import time
from collections import defaultdict

import torch

from tools.recipe.tensors import DEVICE, use_every_core

MUON_RATE, MUON_MOMENTUM, DECAY, ADAM_RATE = 0.01, 0.93, 0.04, 2e-3
WARM_UP_STEPS, COOLING_SHARE = 100, 0.75
# Batch norm has other statistics for each shape of picture. At the end, the network learns to do with one set.
FROZEN_FROM = 0.88
CHECKPOINTS, LONGEST_UNSAVED_SECONDS = 20, 300


def reduced_precision():
    # Other processors with AVX-512 can only imitate bfloat16, which is slower than floats.
    quick = DEVICE == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast(DEVICE, torch.bfloat16, enabled=quick, cache_enabled=False)


class Trainer:
    """Muon (Jordan et al., 2024) for the inner convolutions, those of one shape together, and Adam for the rest."""

    def __init__(self, lesson, top_pace=1):
        self.top_pace = top_pace
        self._lesson = lesson.to(memory_format=torch.channels_last)
        self._inner, rest = defaultdict(list), []
        for weight in lesson.parameters():
            (self._inner[tuple(weight.shape)] if weight.ndim == 4 and len(weight) > 8 else rest).append(weight)
        self._momenta = [torch.zeros_like(torch.stack(weights).flatten(2)) for weights in self._inner.values()]
        self._adam = torch.optim.Adam(rest, torch.zeros(()), (0.9, 0.99), fused=True, capturable=DEVICE == "cuda")
        self.pace, self.loss = torch.zeros(()), torch.zeros(())
        self.steps, self.seconds = 0, 0.0

    def step(self):
        self._lesson.zero_grad()
        loss = self._lesson()
        loss.backward()
        with torch.no_grad():
            self.loss.lerp_(loss, 0.02)
            self._adam.param_groups[0]["lr"].copy_(self.pace * ADAM_RATE)
            self._adam.step()
            for weights, momentum in zip(self._inner.values(), self._momenta, strict=True):
                gradient = torch.stack([weight.grad for weight in weights]).flatten(2)
                momentum.lerp_(gradient, 1 - MUON_MOMENTUM)
                direction = orthogonalised(gradient.lerp(momentum, MUON_MOMENTUM)).view(-1, *weights[0].shape)
                changes = (direction + DECAY * torch.stack(weights)) * (self.pace * MUON_RATE)
                for weight, change in zip(weights, changes, strict=True):
                    weight -= change

    def save(self, path):
        state = {"lesson": self._lesson.state_dict(), "adam": self._adam.state_dict(), "momenta": self._momenta}
        _save(state | {"steps": self.steps, "seconds": self.seconds, "loss": self.loss}, path)

    def restore(self, path):
        state = torch.load(path, DEVICE)
        self._lesson.load_state_dict(state["lesson"])
        for group in state["adam"]["param_groups"]:  # It may have been saved on another device.
            group["capturable"] = DEVICE == "cuda"
        self._adam.load_state_dict(state["adam"])
        self._momenta, self.steps, self.seconds, self.loss = (state[k] for k in ("momenta", "steps", "seconds", "loss"))


def orthogonalised(matrices):
    """Moves each one's singular values near to 1, by Muon's Newton–Schulz iteration."""
    tall = matrices.shape[1] > matrices.shape[2]
    wide = matrices.mT if tall else matrices
    with reduced_precision():
        wide = wide / (wide.norm(dim=(1, 2), keepdim=True) + 1e-7)
        for _ in range(5):
            gram = wide @ wide.mT
            wide = torch.baddbmm(wide, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445)
    return (wide.mT if tall else wide).float().contiguous()


def fit(lesson, seconds, weights_path, top_pace):
    use_every_core()
    torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
    trainer, checkpoint = Trainer(lesson, top_pace), weights_path.with_suffix(".checkpoint")
    if checkpoint.exists():
        trainer.restore(checkpoint)
        print(f"resuming after step {trainer.steps}", flush=True)
    for share, statistics_move in ((FROZEN_FROM, True), (1, False)):
        lesson.train(statistics_move)
        step = _recorded(trainer.step) if DEVICE == "cuda" else trainer.step
        while trainer.seconds < share * seconds:
            stretch = min(seconds / CHECKPOINTS, LONGEST_UNSAVED_SECONDS)
            _run(trainer, step, min(trainer.seconds + stretch, share * seconds), seconds)
            if not trainer.loss.isfinite():
                raise SystemExit(f"the loss is not finite at step {trainer.steps}; the last checkpoint is sound")
            trainer.save(checkpoint)
            _save(lesson.network.state_dict(), weights_path)
            loss = trainer.loss / (1 - 0.98**trainer.steps)
            print(f"{min(trainer.seconds / seconds, 1):4.0%}  step {trainer.steps}  loss {loss:.4f}", flush=True)


def _run(trainer, step, until, seconds):
    began = time.monotonic() - trainer.seconds
    while trainer.seconds < until:
        trainer.steps += 1
        pace = min(trainer.steps / WARM_UP_STEPS, 1, (1 - trainer.seconds / seconds) / COOLING_SHARE)
        trainer.pace.fill_(pace * trainer.top_pace)
        step()
        if trainer.steps % 4 == 0:
            trainer.loss.item()  # Waits for a GPU, which would otherwise fall behind the clock.
        trainer.seconds = time.monotonic() - began


def _recorded(step):
    """As a CUDA graph: the networks are so small that launching their kernels takes longer than running them."""
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        step()
    return graph.replay


def _save(state, path):
    torch.save(state, partial := path.with_suffix(".partial"))
    partial.replace(path)
