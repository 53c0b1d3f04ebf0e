"""DETR-R50 (Carion et al., 2020), from the weights that Hugging Face has as facebook/detr-resnet-50.

The transformers library would bring timm and torchvision, and runs the batch norms as separate passes.
"""

from math import tau

import torch
from safetensors.torch import load_file
from torch.nn import functional

from tools.recipe.tensors import DEVICE, constant

PERSON = 1
WIDTH, HEADS, DEPTH = 256, 8, 6
BLOCKS = (3, 4, 6, 3)
_BACKBONE = "model.backbone.conv_encoder.model."


class Detr:
    def __init__(self, path):
        self._weights = {name: weight.float() for name, weight in load_file(path, DEVICE).items()}
        self._folded = {}

    @torch.no_grad()
    def __call__(self, pictures):
        """From N×H×W×3 in BGR, 100 rows each: left, top, right and bottom, from 0 to 1, and a person's chance."""
        standard = (pictures.flip(3) / 255 - constant(0.485, 0.456, 0.406)) / constant(0.229, 0.224, 0.225)
        with torch.autocast(DEVICE, torch.float16, enabled=DEVICE == "cuda"):
            maps = self._backbone(standard.permute(0, 3, 1, 2))
        answers = self._transformer(maps.float())
        hidden = answers
        for layer in range(3):
            hidden = self._linear(hidden.relu() if layer else hidden, f"bbox_predictor.layers.{layer}")
        centres, sizes = hidden.sigmoid().split(2, dim=2)
        chances = self._linear(answers, "class_labels_classifier").softmax(2)[..., PERSON, None]
        return torch.cat([centres - sizes / 2, centres + sizes / 2, chances], 2).clamp(0, 1)

    def _pair(self, name):
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _linear(self, values, name):
        return functional.linear(values, *self._pair(name))

    def _convolve(self, maps, name, norm, stride=1):
        if name not in self._folded:
            statistics = (self._weights[f"{_BACKBONE}{norm}.running_{part}"] for part in ("mean", "var"))
            weight, affine = self._weights[f"{_BACKBONE}{name}.weight"], self._pair(_BACKBONE + norm)
            self._folded[name] = torch.nn.utils.fuse_conv_bn_weights(weight, None, *statistics, 1e-5, *affine)
        weight, bias = self._folded[name]
        return functional.conv2d(maps, weight, bias, stride, weight.shape[2] // 2)

    def _backbone(self, pixels):
        maps = functional.max_pool2d(self._convolve(pixels, "conv1", "bn1", 2).relu_(), 3, 2, 1)
        for stage, blocks in enumerate(BLOCKS, 1):
            for block in range(blocks):
                at, stride = f"layer{stage}.{block}.", 2 if stage > 1 and block == 0 else 1
                inner = self._convolve(maps, at + "conv1", at + "bn1").relu_()
                inner = self._convolve(inner, at + "conv2", at + "bn2", stride).relu_()
                if block == 0:
                    maps = self._convolve(maps, at + "downsample.0", at + "downsample.1", stride)
                maps = self._convolve(inner, at + "conv3", at + "bn3").add_(maps).relu_()
        return maps

    def _transformer(self, maps):
        places, queries = _places(*maps.shape[2:]), self._weights["model.query_position_embeddings.weight"]
        memory = functional.conv2d(maps, *self._pair("model.input_projection")).flatten(2).mT
        for layer in range(DEPTH):
            at = f"model.encoder.layers.{layer}."
            memory = self._think(self._attend(at + "self_attn", memory, places, memory, places), at)
        answers = torch.zeros(len(maps), *queries.shape)
        for layer in range(DEPTH):
            at = f"model.decoder.layers.{layer}."
            answers = self._attend(at + "self_attn", answers, queries, answers, queries)
            answers = self._think(self._attend(at + "encoder_attn", answers, queries, memory, places), at)
        return self._normalised(answers, "model.decoder.layernorm")

    def _normalised(self, values, name):
        return functional.layer_norm(values, (WIDTH,), *self._pair(name))

    def _attend(self, name, askers, their_places, others, others_places):
        inputs = {"q": askers + their_places, "k": others + others_places, "v": others}
        heads = (
            self._linear(v, f"{name}.{k}_proj").unflatten(2, (HEADS, -1)).transpose(1, 2) for k, v in inputs.items()
        )
        heard = functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
        return self._normalised(askers + self._linear(heard, f"{name}.out_proj"), f"{name}_layer_norm")

    def _think(self, values, at):
        change = self._linear(self._linear(values, at + "fc1").relu(), at + "fc2")
        return self._normalised(values + change, at + "final_layer_norm")


def _places(rows, columns):
    """The sines and cosines that tell each cell's row and column."""
    cells = torch.cartesian_prod(*(torch.arange(1, count + 1) * tau / count for count in (rows, columns)))
    angles = cells[..., None] * 10_000 ** -(torch.arange(WIDTH // 4) / (WIDTH // 4))
    return torch.stack([angles.sin(), angles.cos()], 3).flatten(1)
