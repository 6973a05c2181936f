"""Grows ONNX graphs from a seed. ONNX Runtime says which of the nodes that are tried may stay."""

import copy
import math
import random
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from nets import RUNS, Array, Given, Net, Operand, Sizes, ints
from onnx import TensorProto, helper
from real_engines import in_onnx_runtime

T = TypeVar("T")
END = 2**63 - 1
MOST_ELEMENTS = 20_000
SHAPES: list[Sizes] = [
    (1, 4, 4, 4),
    (2, 4, 6, 6),
    (1, 3, 8, 5),
    ("N", 4, 4, 4),
    ("N", 2, "L", "L"),
    (1, 4, "L", 6),
    (2, 4, 6),
    ("N", "M", 4),
    (4, 4),
    ("N", 6),
    (1, 2, 4, 4, 4),
    (2, 1, 2, 2, 3, 2),
]


class Grower:
    """Each public method tries a few nodes on `x`, and gives the last tensor."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.net = Net(self.pick((13, 17, 18, 21)), seed, tolerance=1e-3, slack=1e-5)
        # In a quantized graph, a value may round the other way after each step.
        self.is_quantized = seed % 4 == 3
        if self.is_quantized:
            self.net.tolerance = 0.1
        # The float tensors that later nodes may read, with their value in each run.
        self.values: dict[str, list[Array]] = {}
        sizes = self.pick(SHAPES)
        for _ in range(self.pick((1, 1, 2))):
            self.x = self.net.tensor(Given(sizes, low=-2, high=2))
            self.values[self.x] = [feeds[self.x] for feeds in self.net.feeds]

    def pick(self, choices: Sequence[T]) -> T:
        return self.random.choice(choices)

    def op(self, kind: str, *operands: Operand, **attributes: object) -> str:
        return self.net.op(kind, *operands, **attributes)

    @property
    def shape(self) -> list[int]:
        """With -1 for an open size."""
        shapes = [value.shape for value in self.values[self.x]]
        return [sizes[0] if len(set(sizes)) == 1 else -1 for sizes in zip(*shapes, strict=True)]

    def axis(self) -> int:
        return self.random.randrange(-len(self.shape), len(self.shape))

    def floats(self, *shape: int) -> Array:
        values = np.random.default_rng(self.random.getrandbits(32)).uniform(-1, 1, shape)
        return np.asarray(values, np.float32)

    def weights(self, *shape: int, axis: int = 0) -> Operand:
        """`axis` has the outputs."""
        values = self.floats(*shape) / 2
        if not self.is_quantized:
            return values
        scales = self.pick((np.float32(0.004), (self.floats(shape[axis]) + 2) / 500))
        integers = np.asarray(values * 254, np.int8)
        return self.op("DequantizeLinear", integers, scales, axis=axis)

    def other(self) -> Operand:
        """A tensor or a constant that may broadcast with x."""
        if self.random.random() < 0.5:
            return self.pick(list(self.values))
        shape = [self.pick((1, abs(size))) for size in self.shape]
        return self.floats(*shape[self.random.randint(0, len(shape)) :])

    def window(self) -> dict[str, object]:
        count = min(len(self.shape) - 2, 3)
        # Engines disagree on a window that is larger than its input.
        smallest = np.min([value.shape for value in self.values[self.x]], axis=0).tolist()
        window: dict[str, object] = {
            "kernel_shape": [
                min(self.pick((1, 2, 3, 3)), size) for size in smallest[2 : 2 + count]
            ],
            "strides": [self.pick((1, 1, 2))] * count,
        }
        if self.random.random() < 0.6:
            window["pads"] = self.pick(([1] * 2 * count, self.random.choices((0, 1), k=2 * count)))
        return window

    def activation(self) -> str:
        kind = self.pick(("Relu", "Relu", "Sigmoid", "Tanh", "Abs", "Neg", "LeakyRelu", "Identity"))
        return self.op(self.pick((kind, kind, "Erf", "HardSigmoid", "Softplus", "Floor")), self.x)

    def clip(self) -> str:
        low, high = self.pick(((0, 6), (-1, 1), (-0.5, 2)))
        return self.op("Clip", self.x, np.float32(low), self.pick((np.float32(high), None)))

    def arithmetic(self) -> str:
        kind = self.pick(("Add", "Add", "Mul", "Mul", "Sub", "Div", "Max", "Min", "PRelu"))
        if kind == "PRelu":
            return self.op(kind, self.x, self.floats(*[1] * self.pick((0, 1)), self.shape[-1]))
        return self.op(kind, *self.random.sample([self.x, self.other()], 2))

    def choice(self) -> str:
        mask = self.op(self.pick(("Less", "GreaterOrEqual")), self.x, self.other())
        if self.random.random() < 0.3:
            return self.op("Cast", mask, to=TensorProto.FLOAT)
        return self.op("Where", mask, self.other(), self.x)

    def transpose(self) -> str:
        axes = list(range(len(self.shape)))
        orders = [
            [0, *axes[2:], 1],
            [0, axes[-1], *axes[1:-1]],
            self.random.sample(axes, len(axes)),
        ]
        return self.op("Transpose", self.x, perm=self.pick(orders))

    def reshape(self) -> str:
        shape = self.shape
        at = self.axis() % len(shape)
        pair = shape[at : at + 2]
        joined = [*shape[:at], -1 if -1 in pair else math.prod(pair), *shape[at + 2 :]]
        halved = [*shape[:at], 2, max(shape[at] // 2, -1), *shape[at + 1 :]]
        copied = [0] * at + [-1]
        return self.op("Reshape", self.x, ints(*self.pick((joined, halved, copied, shape[::-1]))))

    def reshape_by_sizes(self) -> str:
        sizes = self.op("Shape", self.x)
        order = self.random.sample(range(len(self.shape)), len(self.shape))
        parts = [self.op("Gather", sizes, ints(axis)) for axis in order]
        if self.random.random() < 0.5:
            parts[:2] = [self.op("Mul", *parts[:2])]
        elif self.random.random() < 0.5:
            parts[-1:] = [self.op("Div", parts[-1], ints(2)), self.net.tensor(ints(2))]
        return self.op("Reshape", self.x, self.op("Concat", *parts, axis=0))

    def unit_dimension(self) -> str:
        if self.random.random() < 0.2:
            return self.op("Flatten", self.x, axis=self.axis())
        return self.op(self.pick(("Squeeze", "Unsqueeze")), self.x, ints(self.axis()))

    def concat(self) -> str:
        others = self.random.choices([self.x, *self.values], k=self.pick((1, 2)))
        return self.op("Concat", self.x, *others, axis=self.axis())

    def split(self) -> str:
        count = self.pick((2, 3))
        own = {"num_outputs": count} if self.net.opset >= 18 else {}
        return self.pick(self.net.parts("Split", count, self.x, axis=self.axis(), **own))

    def slice(self) -> str:
        start, end, step = self.pick(
            (
                (0, 2, 1),
                (1, END, 1),
                (0, -1, 1),
                (1, END, 2),
                (-1, -END, -1),
                (-2, 9, 1),
                (0, END, 1),
            )
        )
        return self.op("Slice", self.x, ints(start), ints(end), ints(self.axis()), ints(step))

    def gather(self) -> str:
        indices = self.pick((np.int64(0), np.int64(-1), ints(1, 0), ints(0, -1, 1).reshape(1, 3)))
        return self.op("Gather", self.x, indices, axis=self.axis())

    def pad(self) -> str:
        rank = len(self.shape)
        margins = [self.pick((0, 1, 1, -1)) if i % rank >= rank - 2 else 0 for i in range(2 * rank)]
        if self.random.random() < 0.3:
            mode = self.pick(("reflect", "edge"))
            return self.op("Pad", self.x, abs(ints(*margins)), mode=mode)
        return self.op("Pad", self.x, ints(*margins), self.pick((None, None, np.float32(0.5))))

    def repeat(self) -> str:
        counts = [self.pick((1, 1, 2)) for _ in self.shape]
        return self.op(self.pick(("Tile", "Expand")), self.x, ints(*counts))

    def reduce(self) -> str:
        kind = self.pick(("ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin", "ReduceL2"))
        axes, keeps = sorted({self.axis() % len(self.shape) for _ in range(2)}), self.pick((0, 1))
        if self.net.opset >= 18 or kind == "ReduceSum":
            return self.op(kind, self.x, ints(*axes), keepdims=keeps)
        return self.op(kind, self.x, axes=axes, keepdims=keeps)

    def along_axis(self) -> str:
        kind = self.pick(("Softmax", "Softmax", "LogSoftmax", "ArgMax", "CumSum"))
        if kind == "CumSum":
            return self.op(kind, self.x, np.int64(self.axis()))
        y = self.op(kind, self.x, axis=self.axis())
        return self.op("Cast", y, to=TensorProto.FLOAT) if kind == "ArgMax" else y

    def convolution(self) -> str:
        channels, window = self.shape[1], self.window()
        groups = self.pick((1, 1, 1, 2, channels))
        outputs = groups * self.pick((1, 2)) if groups > 1 else self.pick((channels, 3))
        kernel = np.asarray(window["kernel_shape"]).tolist()
        bias = self.pick((None, self.floats(outputs)))
        if self.random.random() < 0.2:
            filters = self.weights(channels, outputs // groups, *kernel, axis=1)
            return self.op("ConvTranspose", self.x, filters, bias, group=groups, **window)
        filters = self.weights(outputs, channels // groups, *kernel)
        if self.random.random() < 0.2:
            window["dilations"] = [2] * len(kernel)
        return self.op("Conv", self.x, filters, bias, group=groups, **window)

    def pool(self) -> str:
        kind = self.pick(("MaxPool", "AveragePool"))
        if self.random.random() < 0.2:
            return self.op("Global" + kind, self.x)
        own = {"count_include_pad": self.pick((0, 1))} if kind == "AveragePool" else {}
        return self.op(kind, self.x, **self.window(), **own, ceil_mode=self.pick((0, 0, 1)))

    def norm(self) -> str:
        newest = "Layer" if self.net.opset >= 17 else "Batch"
        kind = self.pick(("Batch", "Batch", "Instance", newest)) + "Normalization"
        size = self.shape[-1 if kind == "LayerNormalization" else 1]
        vectors = [self.floats(size), self.floats(size)]
        if kind == "BatchNormalization":
            vectors += [self.floats(size), self.floats(size) + 1.5]
        return self.op(kind, self.x, *vectors)

    def product(self) -> str:
        if self.random.random() < 0.3:
            order = [*range(len(self.shape) - 2), len(self.shape) - 1, len(self.shape) - 2]
            return self.op("MatMul", self.x, self.op("Transpose", self.x, perm=order))
        size = self.pick((3, 4))
        if len(self.shape) == 2 and self.random.random() < 0.5:
            weights, bias = self.weights(size, self.shape[-1]), self.floats(size)
            return self.op("Gemm", self.x, weights, bias, transB=1, alpha=self.pick((1.0, 0.5)))
        return self.op("MatMul", self.x, self.weights(self.shape[-1], size, axis=1))

    def resample(self) -> str:
        if self.random.random() < 0.3:
            return self.op(self.pick(("DepthToSpace", "SpaceToDepth")), self.x, blocksize=2)
        scales = np.float32([1, 1] + [self.pick((2, 2, 0.5, 1.5, 3))] * (len(self.shape) - 2))
        place = self.pick(("half_pixel", "asymmetric", "align_corners"))
        mode = self.pick(("nearest", "linear"))
        return self.op(
            "Resize", self.x, None, scales, mode=mode, coordinate_transformation_mode=place
        )

    def quantization(self) -> str:
        """As a calibration would choose it."""
        low = min(0, *(float(value.min()) for value in self.values[self.x]))
        high = max(0, *(float(value.max()) for value in self.values[self.x]))
        scale = (high - low) / 255
        zero = round(-low / scale)
        return self.net.rounded(self.x, scale, self.pick((np.int8(zero - 128), np.uint8(zero))))


STEPS: list[Callable[[Grower], str]] = [
    *[Grower.activation, Grower.arithmetic, Grower.transpose, Grower.convolution] * 3,
    *[Grower.reshape, Grower.concat, Grower.norm, Grower.product] * 2,
    *(Grower.clip, Grower.choice, Grower.reshape_by_sizes, Grower.unit_dimension, Grower.split),
    *(Grower.slice, Grower.gather, Grower.pad, Grower.repeat, Grower.reduce, Grower.along_axis),
    *(Grower.pool, Grower.resample, Grower.quantization),
]


def results_of(grower: Grower, first: int, name: str, noise: float) -> list[Array]:
    """Runs the nodes from `first` on, with that much noise on the tensors that they read."""
    net = grower.net
    nodes = net.graph.node[first:]
    read = sorted({name for node in nodes for name in node.input} & set(grower.values))
    model = net.model()
    del model.graph.node[:first], model.graph.input[:], model.graph.output[:]
    model.graph.input.extend(
        helper.make_tensor_value_info(x, TensorProto.FLOAT, None) for x in read
    )
    model.graph.output.add(name=name)

    def shaken(x: str, run: int) -> Array:
        value = grower.values[x][run]
        shares = np.random.default_rng(list(x.encode())).choice((-noise, noise), value.shape)
        return np.asarray(value + shares * abs(value).max(), np.float32)

    runs = [{x: shaken(x, run) for x in read} for run in range(len(RUNS))]
    return [outputs[name] for outputs in in_onnx_runtime(model, runs)]


def sound_results(grower: Grower, first: int, name: str, noise: float) -> list[Array]:
    """Fails if the nodes magnify that noise much, since engines then need not agree."""
    values = results_of(grower, first, name, 0)
    if not all(0 < each.size < MOST_ELEMENTS and 0.01 < abs(each).max() < 1e3 for each in values):
        raise ValueError(name)
    most = 4 * noise if grower.is_quantized else 25 * noise
    for signed in (noise, -noise) if noise else ():
        for value, moved in zip(values, results_of(grower, first, name, signed), strict=True):
            if not abs(moved - value).max() <= most * abs(value).max():
                raise ValueError(name)
    # With all its shapes, ONNX Runtime refuses a few nodes that it can run.
    in_onnx_runtime(grower.net.model(), [])
    return values


def quantize(grower: Grower, name: str) -> None:
    """Later nodes read the tensor only as it is rounded."""
    first, grower.x = len(grower.net.graph.node), name
    rounded = grower.quantization()
    grower.values[rounded] = sound_results(grower, first, rounded, 0)
    del grower.values[name]


def random_net(seed: int) -> Net:
    grower = Grower(seed)
    for name in list(grower.values) if grower.is_quantized else ():
        quantize(grower, name)
    noise, longest = (0.004, 6) if grower.is_quantized else (4e-6, 14)
    wanted = len(grower.values) + grower.random.randint(3, longest)
    while len(grower.values) < wanted:
        before = copy.deepcopy(grower.net)
        names = list(grower.values)
        grower.x = grower.pick(names if grower.random.random() < 0.25 else names[-1:])
        try:
            name = grower.pick(STEPS)(grower)
            grower.values[name] = sound_results(grower, len(before.graph.node), name, noise)
        except Exception:  # Much that is tried fits neither the tensor nor the opset.
            grower.net = before
            continue
        if grower.is_quantized and grower.random.random() < 0.85:
            quantize(grower, name)
        elif grower.random.random() < 0.1:
            grower.net.shown.append(name)
    return grower.net
