"""Small networks for tests: the packaged ones behind other networks' inputs and outputs, written in ONNX's text."""

import onnx
import onnx.parser

from reidstream.networks import DETECTOR, EMBEDDER
from reidstream.networks.intel import import_openvino

CONSTANTS = """
    float[1] zero = {0}, float[1] one = {1}, float[1] two = {2}, float[1] four = {4}, float[1] eight = {8},
    float[1] full = {255}, float[1] half = {127.5}, int64 down = {1}, int64 across = {2},
    float[3,1,1] mean = {0.485, 0.456, 0.406}, float[3,1,1] spread = {0.229, 0.224, 0.225},
    int64[1] i0 = {0}, int64[1] i1 = {1}, int64[1] i4 = {4}, int64[1] i16 = {16}, int64[1] most = {200},
    int64[1] end = {100000000}, int64[3] reversed = {2, 1, 0}, int64[3] parts = {1, 2, 2},
    int64[2] five_rows = {5, -1}, int64[2] two_rows = {2, -1}, int64[4] sides = {3, 2, 3, 2},
    int64[4] y_first = {1, 0, 3, 2}, int64[2] i01 = {0, 1}, int64[2] column = {4, 1}
"""

# Each turns `image` into `pixels`: planes of BGR from 0 to 255.
SWAP = "pixels = Gather<axis=1>(rgb, reversed)"
INPUTS = {
    "bgr": ("float[1,3,{h},{w}]", "pixels = Identity(image)"),
    "bgr-signed": ("float[1,3,{h},{w}]", "a = Mul(image, half) pixels = Add(a, half)"),
    "rgb": ("float[1,3,{h},{w}]", f"rgb = Identity(image) {SWAP}"),
    "rgb-signed": ("float[1,3,{h},{w}]", f"a = Mul(image, half) rgb = Add(a, half) {SWAP}"),
    "rgb-unit": ("float[1,3,{h},{w}]", f"rgb = Mul(image, full) {SWAP}"),
    "imagenet": ("float[1,3,{h},{w}]", f"a = Mul(image, spread) b = Add(a, mean) rgb = Mul(b, full) {SWAP}"),
    "half floats": ("float16[1,3,{h},{w}]", f"a = Cast<to=1>(image) b = Mul(a, full) rgb = Round(b) {SWAP}"),
    "interleaved bytes": ("uint8[n,{h},{w},3]", f"a = Cast<to=1>(image) rgb = Transpose<perm=[0,3,1,2]>(a) {SWAP}"),
}

AS_BYTES = "whole = Round(pixels)  octets = Cast<to=2>(whole)  start = Transpose<perm=[0,2,3,1]>(octets)"

# From the detector's `result` to rows with a column for each cell.
DECODED = """
    flat = Reshape(result, five_rows)  squared = Mul(flat, flat)  reach = Mul(squared, eight)
    logit = Gather(flat, i0)  score = Sigmoid(logit)  unused, before, after = Split(reach, parts)
    plane = Gather<axis=1>(result, down)  blank = Mul(plane, zero)  steps = Add(blank, eight)
    xs = CumSum(steps, across)  ys = CumSum(steps, down)  grid = Concat<axis=0>(xs, ys)
    far = Reshape(grid, two_rows)  cell = Sub(far, four)
    low = Sub(cell, before)  high = Add(cell, after)  corners = Concat<axis=0>(low, high)
    sum = Add(low, high)  middle = Div(sum, two)  extent = Sub(high, low)
    nothing = Mul(score, zero)  other = Sub(one, score)
"""
# The coarser levels of a YOLO head, with nobody in them.
LEVELS = """
    fourth = Slice(level, i0, end, i1, i4)  sixteenth = Slice(level, i0, end, i1, i16)
    coarse = Concat<axis=1>(fourth, sixteenth)  empty = Mul(coarse, zero)  levels = Concat<axis=1>(level, empty)
"""
BEST = """
    top, picks = TopK<axis=1>(score, most)  picked = Squeeze(picks, i0)  box = Gather<axis=1>(corners, picked)
    shape = Shape(pixels)  lengths = Gather(shape, sides)  floats = Cast<to=1>(lengths)  size = Reshape(floats, column)
    shares = Div(box, size)  zeros = Mul(top, zero)  ones = Add(zeros, one)  twos = Add(zeros, two)
"""
# Each has its usual input, its outputs and their nodes. YOLO's second class is sure wherever there is no person.
LAYOUTS = {
    "yolov5": (
        "rgb-unit",
        "float[1,?,?] output",
        f"""root = Sqrt(score)  level = Concat<axis=0>(middle, extent, root, root, other) {LEVELS}
        all = Concat<axis=1>(levels, levels, levels)  rows = Transpose(all)  output = Unsqueeze(rows, i0)""",
    ),
    "yolov8": (
        "rgb-unit",
        "float[1,?,?] output",
        f"level = Concat<axis=0>(middle, extent, score, other) {LEVELS} output = Unsqueeze(levels, i0)",
    ),
    "yolov10": (
        "rgb-unit",
        "float[1,?,?] output",
        f"{BEST} all = Concat<axis=0>(box, top, zeros)  rows = Transpose(all)  output = Unsqueeze(rows, i0)",
    ),
    "caffe ssd": (
        "bgr",
        "float[1,1,?,?] output",
        f"{BEST} all = Concat<axis=0>(zeros, ones, top, shares)  rows = Transpose(all)  output = Unsqueeze(rows, i01)",
    ),
    "tensorflow ssd": (
        "interleaved bytes",
        "float[1,?,?] detection_boxes, float[1,?] detection_classes, float[1,?] detection_scores",
        f"""{BEST} all = Gather(shares, y_first)  rows = Transpose(all)  detection_boxes = Unsqueeze(rows, i0)
        detection_classes = Identity(ones)  detection_scores = Identity(top)""",
    ),
    "boxes and labels": (
        "bgr",
        "float[?,?] boxes, float[?] labels",
        f"{BEST} all = Concat<axis=0>(box, top)  boxes = Transpose(all)  labels = Squeeze(zeros, i0)",
    ),
}
NAMES = "{0: 'person', 1: 'bicycle'}"


def detector(path, layout, size=None, takes=None, names=NAMES, change=("", "")):
    """`size` is the width and height, or None for any. `change` replaces a text in the layout's nodes."""
    usual, outputs, nodes = LAYOUTS[layout]
    model = _around(DETECTOR, takes or usual, size, outputs, DECODED + nodes.replace(*change))
    if names and layout.startswith("yolo"):
        model.metadata_props.add(key="names", value=names)
    onnx.save(model, path)
    return path


def embedder(path, takes, size=(64, 128)):
    onnx.save(_around(EMBEDDER, takes, size, "float[1,?] output", "output = Identity(result)"), path)
    return path


def plain(path, signature, nodes):
    onnx.save(_parsed(signature, nodes), path)
    return path


def in_openvino_format(path):
    openvino = import_openvino()
    openvino.save_model(openvino.Core().read_model(path), path.with_suffix(".xml"), compress_to_fp16=False)
    return path.with_suffix(".xml")


def _parsed(signature, nodes):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> net {signature} <{CONSTANTS}> {{{nodes}}}')


def _around(packaged, takes, size, outputs, after):
    kind, before = INPUTS[takes]
    width, height = size or "wh"
    inner = onnx.compose.add_prefix(onnx.load(packaged), "inner/", rename_inputs=True).graph
    signature = f"({kind.format(w=width, h=height)} image) => ({outputs})"
    takes_bytes = inner.input[0].type.tensor_type.elem_type == onnx.TensorProto.UINT8
    model = _parsed(
        signature,
        f"{before} {AS_BYTES if takes_bytes else 'start = Identity(pixels)'} result = Identity(start) {after}",
    )
    nodes = list(model.graph.node)
    place = next(index for index, node in enumerate(nodes) if node.output[0] == "result")
    nodes[place - 1].output[0], nodes[place].input[0] = inner.input[0].name, inner.output[0].name
    del model.graph.node[:]
    model.graph.node.extend([*nodes[:place], *inner.node, *nodes[place:]])
    model.graph.initializer.extend(inner.initializer)
    return model
