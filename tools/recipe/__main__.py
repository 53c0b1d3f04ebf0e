"""Makes the detector and the embedder, step by step, in a work folder. Each step keeps what is already done."""

import argparse
from functools import partial
from pathlib import Path

from tools.recipe.sources import SOURCES, Source

KINDS = ("detector", "embedder")
DETR = "facebook/detr-resnet-50", "model.safetensors"
CROP_SIDE = 176
FURTHER_PACE = 0.5  # Of the usual learning rates, for a network that is already trained.

# Each step imports what it needs, so a machine that only labels and trains need not have reidstream's libraries.


def gather(given):
    from tools.recipe import gather

    gather.draw(given.work, given.drawings)
    for folder in given.photos:
        gather.gather(given.work, Source(f"photos-{folder.resolve().name}", side=given.side), folder)
    for folder in given.crops:
        gather.gather(given.work, Source(f"crops-{folder.resolve().name}", side=CROP_SIDE, kind="crops"), folder)
    for source in SOURCES if given.public else ():
        gather.gather(given.work, source)


def label(given):
    from tools.recipe import label

    if given.detector:
        from reidstream.settings.networks import DetectorSettings
        from reidstream.worker.detector import Detector

        label.label(given.work, partial(label.by_detector, Detector(DetectorSettings(file=given.detector))))
    else:
        from huggingface_hub import hf_hub_download

        from tools.recipe.detr import Detr

        label.label(given.work, partial(label.by_detr, Detr(given.detr or hf_hub_download(*DETR))))


def train(given):
    from tools.recipe import nets
    from tools.recipe.detection import Detection
    from tools.recipe.distillation import Distillation
    from tools.recipe.fit import fit
    from tools.recipe.teacher import Teacher
    from tools.recipe.tensors import DEVICE

    batch = given.batch or (672 if DEVICE == "cuda" else 56)
    network = nets.packaged(given.kind) if given.from_packaged else nets.NETWORKS[given.kind]()
    if given.kind == "detector":
        lesson = Detection(network, given.work, batch)
    elif given.teacher:
        lesson = Distillation(network, given.work, batch, Teacher(given.teacher))
    else:
        raise SystemExit("the embedder needs a --teacher")
    fit(lesson, 60 * given.minutes, given.work / f"{given.kind}.weights", FURTHER_PACE if given.from_packaged else 1)


def export(given):
    from tools.recipe.export import export

    export(given.work, given.kind)


def evaluate(given):
    from tools.recipe import evaluate

    (evaluate.detectors if given.kind == "detector" else evaluate.embedders)(given.networks, given.on)


def main():
    parser = argparse.ArgumentParser("python -m tools.recipe", description=__doc__)
    steps = parser.add_subparsers(required=True)

    def step(action, summary, *, kind=False, work=True):
        options = steps.add_parser(action.__name__, help=summary, description=summary)
        options.set_defaults(action=action)
        if kind:
            options.add_argument("kind", choices=KINDS)
        if work:
            options.add_argument("work", type=Path)
        return options.add_argument

    option = step(gather, "Collect pictures.")
    option("--public", action="store_true", help="fetch the public sets, many of them for research only")
    option("--photos", type=Path, nargs="+", default=[], help="folders of whole pictures")
    option("--crops", type=Path, nargs="+", default=[], help="folders of pictures of one person each")
    option("--side", type=int, default=640, help="the longer side to which --photos are shrunk")
    option("--drawings", type=int, default=300, help="how many pictures of the demo's figures to draw")
    option = step(label, "Box the people in the photos.")
    option("--detr", type=Path, help="DETR's weights, which are otherwise downloaded from Hugging Face")
    option("--detector", help="an ONNX or OpenVINO detector to use in DETR's place")
    option = step(train, "Train a network, or go on from its checkpoint.", kind=True)
    option("--minutes", type=float, required=True, help="in all, those before the checkpoint included")
    option("--teacher", type=Path, help="for the embedder: the .xml of person-reidentification-retail-0277")
    option("--from-packaged", action="store_true", help="go on from the packaged network, and not from nothing")
    option("--batch", type=int)
    step(export, "Write a network as ONNX, in floats and in int8.", kind=True)
    option = step(evaluate, "Measure networks' accuracy and time, side by side.", kind=True, work=False)
    option("networks", type=Path, nargs="+", help="ONNX or OpenVINO files")
    option("--on", type=Path, nargs="+", required=True, help="scenes for detectors, data sets for embedders")
    given = parser.parse_args()
    given.action(given)


if __name__ == "__main__":
    main()
