"""QuantizeLinear and DequantizeLinear, and the ops between them."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
import onnx
from arithmetic_cases import HIGH, TYPES, code_of
from nets import Array, Given, Net, Operand, Sizes, ints, single

STEP = np.float32(0.03)
ZEROS = (np.int8(0), np.int8(-5), np.uint8(0), np.uint8(128))
# No float op is left between the first and the last.
ON_INTEGERS = {"QUANTIZE": 1, "DEQUANTIZE": 1}


def byte_weights(*shape: int) -> Array:
    return np.asarray(np.random.default_rng(shape).integers(-127, 128, shape), np.int8)


def small_weights(*shape: int) -> Array:
    """ONNX Runtime sums two products of uint8 and int8 in 16 bits, where larger ones saturate."""
    return byte_weights(*shape) // 2


def alone() -> Iterator[Net]:
    inputs: list[Sizes] = [(), (3, 20), ("Z", "M"), HIGH[2]]
    for zero, sizes in product((*ZEROS, None), inputs):
        dtype = "uint8" if zero is None else zero.dtype.name
        yield single("QuantizeLinear", Given(sizes), STEP, zero)
        yield single("DequantizeLinear", Given(sizes, dtype, -120, 120), STEP, zero)
    far = [1e5, -1e5, 1e9, -1e9, 3e38, -3e38, np.inf, -np.inf] * 3
    for zero in ZEROS:
        yield single("QuantizeLinear", Given((24,), values=[far]), STEP, zero)
    steps, zeros = np.float32([0.02, 0.05, 0.3]), np.int8([0, 4, -9])
    for axis, sizes in ((0, (3, 4)), (1, ("N", 3, 2)), (-1, (2, 3))):
        yield single("QuantizeLinear", Given(sizes), steps, zeros, axis=axis)
        yield single("DequantizeLinear", Given(sizes, "int8"), steps, zeros, axis=axis)
    yield single("DequantizeLinear", Given((9,), "int32", -(2**20), 2**20), STEP)
    yield single("DequantizeLinear", Given((3, 2), "int32", -900, 900), steps, axis=0)
    yield single("QuantizeLinear", Given((3,)), STEP, np.int16(0), opset=21)


def stored_weights() -> Iterator[Net]:
    steps = np.float32([0.02, 0.05, 0.3])
    stored: list[tuple[Array | np.generic, ...]] = [
        (byte_weights(3, 3), STEP),
        (byte_weights(3, 3).view(np.uint8), STEP, np.uint8(100)),
        (byte_weights(3, 3), steps),
        (byte_weights(3, 3), steps, np.int8([1, -2, 0])),
        (byte_weights(3, 3).astype(np.int32) * 999, steps),
    ]
    readers: list[Callable[[Net, str], object]] = [
        lambda net, w: net.op("Relu", Given((2,))),
        lambda net, w: net.op("Identity", w),
        lambda net, w: net.op("Reshape", w, ints(9)),
        lambda net, w: net.op("Transpose", w),
        lambda net, w: net.op("Add", Given((3,)), w),
        lambda net, w: net.op("MatMul", Given((2, 3)), w),
        lambda net, w: net.op("MatMul", w, Given((3, 2))),
        lambda net, w: net.op("Gather", w, Given((4,), "int64", 0, 2)),
        lambda net, w: net.shown.extend([w, net.op("Gemm", Given((2, 3)), w, transB=1)]),
    ]
    for operands, read in product(stored, readers):
        net = Net()
        read(net, net.op("DequantizeLinear", *operands))
        yield net


def integers_as_they_are() -> Iterator[Net]:
    """An op on quantized values takes no notice of their scale."""
    readers: list[Callable[[Net, str, Array], str]] = [
        lambda net, q, other: net.op("Concat", q, other, axis=0),
        lambda net, q, other: net.op("Concat", Given((1, 8), other.dtype.name), q, axis=0),
        lambda net, q, other: net.op("Concat", q, q, axis=1),
        lambda net, q, other: net.op(
            "Concat", q, net.op("QuantizeLinear", Given((1, 8)), STEP * 2, other[0, 0]), axis=0
        ),
        lambda net, q, other: net.op("Max", q, other),
        lambda net, q, other: net.op("Add", q, other),
        lambda net, q, other: net.op("Clip", q, np.array(9, other.dtype)),
        lambda net, q, other: net.op("Pad", q, ints(0, 1, 0, 1)),
        lambda net, q, other: net.op("Pad", q, ints(0, 1, 0, 1), other[0, 0]),
        lambda net, q, other: net.op("Transpose", q),
        lambda net, q, other: net.op("Gather", q, ints(3, -1), axis=1),
        lambda net, q, other: net.op("Expand", q, ints(3, 1)),
        lambda net, q, other: net.op("ReduceMax", q),
    ]
    for zero, read, scale in product((np.int8(-5), np.uint8(128)), readers, (STEP, STEP * 3)):
        net = Net()
        q = net.op("QuantizeLinear", Given((1, 8)), STEP, zero)
        net.op("DequantizeLinear", read(net, q, byte_weights(1, 8).view(zero.dtype)), scale, zero)
        yield net
    for zero in (np.int8(-5), np.uint8(128)):
        net = Net()
        q = net.op("QuantizeLinear", Given((2, 8)), STEP, zero)
        net.op("DequantizeLinear", q, STEP, zero)
        net.op("Equal", q, zero)
        net.op("ArgMax", q, axis=1)
        for dtype in TYPES:
            net.op("Cast", q, to=code_of(dtype))
        net.shown.append(q)
        yield net


def layer(net: Net, kind: str, x: str, scales: Array, filters: Array | None = None) -> str:
    """Of four channels, with weights of these scales."""
    shape = {"Conv": (4, 4, 2, 2), "line": (4, 4, 2), "depthwise": (4, 1, 2, 2), "Gemm": (4, 4)}
    filters = byte_weights(*shape[kind]) if filters is None else filters
    w = net.op("DequantizeLinear", filters, scales, axis=0)
    bias = np.float32([0.5, -0.2, 0, 1])
    if kind == "Gemm":
        return net.op("Gemm", x, w, bias, transB=1)
    return net.op("Conv", x, w, bias, group=4 if kind == "depthwise" else 1)


INPUTS = {"Conv": (2, 4, 3, 3), "line": (1, 4, 6), "depthwise": ("N", 4, 3, 3), "Gemm": ("N", 4)}


def integer_layers() -> Iterator[Net]:
    by_channel = np.float32([2, 3, 4, 5]) / 1000
    for (kind, sizes), scales in product(INPUTS.items(), (by_channel, by_channel[:1])):
        for zero in (np.int8(-5), np.uint8(128)):
            net = Net(slack=0.051, counts=ON_INTEGERS)
            y = layer(net, kind, net.rounded(Given(sizes), 0.03, zero), scales)
            net.rounded(net.op("Relu", y), 0.05, zero)
            # Exporters store the type of each tensor.
            net.graph.value_info.extend(
                onnx.shape_inference.infer_shapes(net.model()).graph.value_info
            )
            yield net
    for (kind, sizes), scale in product(INPUTS.items(), (1e-5, 1e-7, 1e-9, 1e-12, 1e6)):
        net = Net(tolerance=0.01, slack=0)
        y = layer(net, kind, net.rounded(Given(sizes), 0.03, np.int8(0)), by_channel)
        net.rounded(y, scale, np.int8(0))
        yield net
    for scale, count in ((0.05, 1), (0.002, 2)):
        net = Net(slack=1.01 * scale, counts={"DEQUANTIZE": count + (count > 1)})
        filters = np.int8(np.diag([-128, 127, -128, 5]))
        x = net.rounded(Given((9, 4)), 0.03, np.int8(0))
        net.rounded(layer(net, "Gemm", x, by_channel, filters), scale, np.int8(0))
        yield net


def integer_arithmetic() -> Iterator[Net]:
    # No sum of these steps is 0, where a tiny scale would magnify a rounding.
    first, second = 0.03, 0.03 * 2**0.5
    for kind, power in product(("Add", "Sub", "Mul", "Relu"), (-12, 0, 4, 7, 10, 19, 25)):
        scale = 0.05 / 2**power
        net = Net(tolerance=0.01, slack=0)
        operands = [net.rounded(Given((3, 40)), first, np.int8(3))]
        if kind != "Relu":
            operands.append(net.rounded(Given((40,)), second, np.int8(-7)))
        net.rounded(net.op(kind, *operands), scale, np.int8(1))
        yield net
    fixed = {"Sigmoid": (1 / 256, -128), "Softmax": (1 / 256, -128), "Tanh": (1 / 128, 0)}
    for kind, (scale, zero) in fixed.items():
        net = Net(slack=1.01 * scale, counts=ON_INTEGERS)
        x = net.rounded(Given((3, 9)), 0.03, np.int8(3))
        net.rounded(net.op(kind, x), scale, np.int8(zero))
        yield net
    for kind, pads in product(("AveragePool", "MaxPool"), ([0] * 4, [1] * 4, [1, 1, 0, 0])):
        net = Net(slack=0.031)
        x = net.rounded(Given((1, 2, 5, 5)), 0.03, np.int8(3))
        net.rounded(net.op(kind, x, kernel_shape=[3, 3], pads=pads), 0.03, np.int8(3))
        yield net


def masks() -> Iterator[Net]:
    for huge, zero in product((-1e9, 1e9, -3e38, -np.inf), ZEROS):
        net = Net(slack=0.031)
        x = net.rounded(Given((2, 24)), 0.03, zero)
        net.rounded(net.op("Where", Given((2, 24), "bool"), np.float32(huge), x), 0.03, zero)
        net.rounded(net.op("Add", x, np.float32([0, huge] * 12)), 0.03, zero)
        yield net


def integer_ops() -> Iterator[Net]:
    """As ONNX Runtime's quantizer writes them in its operator format."""
    fine, by_channel = np.float32(0.002), np.float32([0.001, 0.002, 0.003])
    for zero in (np.int8(-5), np.uint8(128)):
        steps = (STEP, zero)
        kernels = (small_weights(3, 4, 3, 3), by_channel, np.zeros(3, np.int8))
        matrix = (small_weights(6, 3), fine, np.int8(0))
        bias = np.int32([900, -400, 30])
        cases: list[tuple[str, tuple[Operand, ...], dict[str, object]]] = [
            ("QLinearConv", (*kernels, *steps, bias), {"pads": [1, 1, 1, 1]}),
            ("QLinearMatMul", (*matrix, *steps), {}),
            (
                "QLinearAdd",
                (np.array([3, 90, 17, 0, 4, 8], zero.dtype), *steps, STEP * 2, zero),
                {},
            ),
            (
                "QLinearMul",
                (np.array([3, 90, 17, 0, 4, 8], zero.dtype), *steps, STEP * 4, zero),
                {},
            ),
            ("QLinearSigmoid", steps, {}),
            ("QLinearLeakyRelu", steps, {"alpha": 0.2}),
            ("QLinearSoftmax", (np.float32(1 / 256), zero), {"opset": 13}),
            ("QLinearAveragePool", steps, {"kernel_shape": [2, 2]}),
            ("QLinearGlobalAveragePool", steps, {}),
        ]
        for kind, operands, how in cases:
            net = Net(slack=1.01 * float(STEP))
            x = net.op("QuantizeLinear", Given(("N", 4, 5, 6)), *steps)
            net.op("DequantizeLinear", net.op(kind, x, *steps, *operands, **how), *steps)
            net.counts = ON_INTEGERS if kind in ("QLinearConv", "QLinearMatMul") else {}
            yield net
        net = Net(slack=1.01 * float(STEP))
        x = net.op("QuantizeLinear", Given((2, 6)), *steps)
        y = net.op("QGemm", x, *steps, *matrix, bias, *steps)
        net.op(
            "DequantizeLinear",
            net.op("QLinearConcat", *steps, x, *steps, y, *steps, axis=1),
            *steps,
        )
        yield net


def stems() -> Iterator[Net]:
    """A padded max pool and a mean stay on integers, as at the two ends of a ResNet."""
    for zero in (np.int8(-128), np.int8(5)):
        net = Net(slack=0.021, counts={"DEQUANTIZE": 1, "MAXIMUM": 1})
        x = net.rounded(Given((1, 16, 56, 56)), 0.04, zero)
        x = net.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        net.rounded(net.op("GlobalAveragePool", net.rounded(x, 0.04, zero)), 0.02, zero)
        yield net


def dynamic_quantization() -> Iterator[Net]:
    for x in (
        Given(("N", 2, 5, 384)),
        Given((1, 2, 3, 384), low=1),
        Given((1, 2, 3, 384), low=0, high=0),
    ):
        net = Net()
        integers, _, zero = net.parts("DynamicQuantizeLinear", 3, x)
        net.op("MatMulInteger", integers, small_weights(384, 16), zero, np.int8(0))
        net.op(
            "ConvInteger",
            integers,
            byte_weights(3, 2, 3, 3).view(np.uint8),
            zero,
            np.uint8(120),
            pads=[1] * 4,
        )
        yield net


FAMILIES = (
    integer_ops,
    stems,
    dynamic_quantization,
    alone,
    stored_weights,
    integers_as_they_are,
    integer_layers,
    integer_arithmetic,
    masks,
)
