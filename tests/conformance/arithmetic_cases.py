"""Element-wise ops and reductions, over their ranks and types."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import onnx
from nets import Given, Net, Sizes, ints, refused, single, weights

NUMBERS = ("float32", "int32", "int64")
BYTES = ("int8", "uint8")
TYPES = (*NUMBERS, *BYTES, "bool")
# LiteRT's kernels stop at 5, 6 or 8 dimensions.
HIGH: list[Sizes] = [(2, 1, 2, 3, 2, 2), (2, 2, 1, 2, 3, 2, 2), (2, 2, 1, 2, 2, 3, 1, 2, 2)]
SHAPES: list[Sizes] = [(), (5,), (2, 3, 4, 5), *HIGH, ("N", "M", 3), (2, "Z"), (2, 0, 3)]
# Each broadcasts the other.
PAIRS: list[tuple[Sizes, Sizes]] = [
    ((), ()),
    ((2, 3, 4), (2, 3, 4)),
    ((), (2, 3)),
    ((2, 1, 4), (3, 1)),
    ((2, 1, 2, 1, 2), (1, 3, 1, 2, 1)),
    ((2, 1, 2, 1, 2, 1, 2), (2, 1, 2, 1, 2, 1)),
    ((2, 2, 1, 1, 2, 2, 2, 1, 2), (2, 3, 1, 2, 2, 2, 1)),
    (("N", 2, 2, 1, 2, 2, 2, 1, 2), ()),
    (("N", 1, "M"), ("M",)),
    (("Z", 1), (1, 3)),
    ((2, 0), (1,)),
]


def code_of(dtype: str) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def of_one_operand() -> Iterator[Net]:
    anywhere = (
        "Abs Ceil Celu Cos Elu Erf Exp Floor Gelu HardSigmoid HardSwish IsNaN LeakyRelu Mish Neg "
        "Relu Round Selu Sigmoid Sign Sin Softplus Softsign Tanh"
    )
    for sizes in SHAPES:
        for kind in anywhere.split():
            yield single(kind, Given(sizes), opset=20)
        for kind in ("Log", "Reciprocal", "Sqrt", "Tan"):
            yield single(kind, Given(sizes, low=0.2, high=1.2), opset=20)
        yield single("Not", Given(sizes, "bool"), opset=20)
        yield single("Swish", Given(sizes), opset=24, alpha=1.5)
    for kind in ("Celu", "Elu", "HardSigmoid", "LeakyRelu", "Selu"):
        for alpha in (0.3, 2.5):
            yield single(kind, Given((3, 7)), opset=20, alpha=alpha)
    yield single("LeakyRelu", Given((3, 7)), opset=20, alpha=-0.5)
    yield single("Gelu", Given((3, 7)), opset=20, approximate="tanh")
    for kind in ("Elu", "Erf", "Gelu", "Mish", "Sigmoid", "Softplus", "Softsign", "Tanh"):
        yield single(kind, Given((40,), low=-300, high=300), opset=20)
    yield single("Round", Given((5,), values=[[-1.5, -0.5, 0.5, 1.5, 2.5]]), opset=20)
    yield single("IsNaN", Given((3,), values=[[1, np.nan, np.inf]]), opset=20)
    for dtype in ("int32", "int64", "int8"):
        for kind in ("Abs", "Neg", "Sign"):
            yield single(kind, Given((3, 7), dtype))
    yield single("Abs", Given((3, 7), "uint8"))
    for dtype in ("int32", "int8"):
        yield single("Relu", Given((3, 7), dtype))


def of_several_operands() -> Iterator[Net]:
    comparisons = ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
    for a, b in PAIRS:
        for kind in ("Add", "Sub", "Mul", "Max", "Min", "Sum", "Mean", *comparisons):
            yield single(kind, Given(a), Given(b))
        for kind in ("And", "Or", "Xor"):
            yield single(kind, Given(a, "bool"), Given(b, "bool"))
        yield single("Div", Given(a), Given(b, low=1))
        yield single("Pow", Given(a, low=0.5), Given(b))
        yield single("Mod", Given(a), Given(b, low=1), fmod=1)
        yield single("Where", Given(a, "bool"), Given(b), Given(a))
    for dtype in (*NUMBERS[1:], *BYTES):
        x, y = Given((2, 1, 9), dtype, -100, 100), Given((4, 9), dtype, -100, 100)
        for kind in ("Add", "Sub", "Mul", "Max", "Min", *comparisons):
            yield single(kind, x, y)
        for divisor in (np.array(7, dtype), np.array([3, -5, 9] * 3).astype(dtype)):
            yield single("Div", x, divisor)
            yield single("Mod", x, divisor)
            yield single("Mod", x, divisor, fmod=1)
    for dtype in (*NUMBERS, "uint8"):
        yield single("Where", Given((4, 1), "bool"), Given((3,), dtype), np.array(2, dtype))
    yield single("Equal", Given((4, 1), "bool"), Given((3,), "bool"))
    for kind in ("Max", "Mean", "Min", "Sum"):
        yield single(kind, Given((3,)))
        yield single(kind, Given((3,)), weights(2, 1), Given((2, 3)))
    for exponent in (np.float32(2), np.float32([[2]]), np.int64(3), np.float32(-1)):
        yield single("Pow", Given((5,)), exponent)
    yield single("Pow", Given((5,), "int32"), np.int32(2))
    yield refused(single("Pow", Given((5,), "int64"), np.int64(3)), "int64")
    for sizes in (*HIGH, ("N", 3, "M", 2)):
        yield single("PRelu", Given(sizes), weights(2))
        yield single("PRelu", Given(sizes), Given((1, 1)))
    yield single("PRelu", Given((2, 3, 4, 2)), weights(3, 1, 1))
    yield refused(single("Less", Given((3,)), np.float32(np.inf)), "infinity")
    yield single("Add", Given((2, 1) * 5), Given((1, 2) * 5))
    yield refused(single("Add", Given(("N", 1, *(2, 1) * 4)), Given((1, 2) * 5)), "10 dimensions")


def large_integers() -> Iterator[Net]:
    edges = [0, 1, -1, 2**24 + 1, 2**31, -(2**31) - 1, 2**53 + 1, 2**63 - 1, -(2**63) + 1]
    for x in (Given((9,), "int64", values=[edges]), Given((64,), "int64", -(2**62), 2**62)):
        for divisor in (1, -1, 3, -1000, 2**31 + 7, 2**62 + 1):
            yield single("Div", x, np.int64(divisor))
        yield single("Div", x, Given((), "int64", 1, 2**40))
        yield single("Mod", x, np.int64(-(2**33) - 1))
        yield single("Sign", x)
        yield single("Abs", x)
    wide = Given((64,), "int32", -(2**30), 2**30)
    for kind in ("Add", "Sub", "Div", "Mod", "Max", "Less"):
        yield single(kind, wide, np.int32(2**24 + 1))
    for x in (Given((4, 16), "int32", -(2**26), 2**26), Given((4, 16), "int64", -(2**48), 2**48)):
        for kind in ("ReduceMax", "ReduceSum", "CumSum"):
            yield single(kind, x, ints(1))
        odd = np.array(int(x.high) // 3, x.dtype)
        yield single("Mul", x, np.array(7, x.dtype))
        yield single("Clip", x, -odd, odd)
        yield single("Pad", x, ints(0, 1, 0, 1), odd)
        yield single("Cast", x, to=code_of("float32"))
    for factor, count in ((10**9, 0), (1, 1)):
        net = Net(counts={"DIV": count} if count else {})
        size = net.op("Shape", Given(("L",)))
        net.op("Div", net.op("Add", net.op("Mul", size, ints(factor)), ints(1)), ints(4))
        yield net


def clips_and_casts() -> Iterator[Net]:
    for low, high in ((0, 6), (0, None), (-1, 1), (None, 2), (-2, 3), (3, 1), (None, None)):
        for dtype in (*NUMBERS, "int8"):
            bounds = [None if bound is None else np.array(bound, dtype) for bound in (low, high)]
            yield single("Clip", Given((3, 9), dtype, -8, 8), *bounds)
    yield single("Clip", Given((3, 9)), Given((), high=0), Given((), low=0))
    yield single("Clip", Given(HIGH[2]), np.float32(-2), np.float32(1))
    yield single("Clip", Given((3, 9)), opset=10, min=-1.5, max=0.5)
    for source in TYPES:
        for target in TYPES:
            low = 0 if (source, target) == ("float32", "uint8") else -100
            yield single("Cast", Given((3, 9), source, low, 100), to=code_of(target))
    yield single("Cast", Given((9,), "int64", -(2**40), 2**40), to=code_of("int32"))
    yield single("Cast", Given((9,), "int32", -900, 900), to=code_of("int8"))
    yield single("CastLike", Given(("N", 2)), Given((1,), "int32"))
    yield single("Cast", Given((3,)), to=code_of("float64"))


def reductions() -> Iterator[Net]:
    places: list[tuple[Sizes, list[int]]] = [
        ((), []),
        ((5,), [0]),
        ((2, 3, 4), []),
        ((2, 3, 4, 5), [-1, 1]),
        (HIGH[1], [3]),
        ((2,) * 7, [0, 2, 4, 6]),
        (HIGH[2], [1, 2, 7]),
        (("N", 2, 2, 1, 2, 2, 2), [2, 3]),
        (("N", "M", 3), [1]),
        (("Z", 3), [1]),
    ]
    exact = ("L1", "Max", "Min", "Prod", "Sum", "SumSquare")
    for kind in (*exact, "L2", "LogSum", "LogSumExp", "Mean"):
        for index, (sizes, axes) in enumerate(places):
            x = Given(sizes, low=0.5, high=1.5)
            yield single("Reduce" + kind, x, ints(*axes) if axes else None, keepdims=index % 2)
        yield single("Reduce" + kind, Given((2, 3), low=1), noop_with_empty_axes=1)
    for kind in (*exact, "L2"):
        yield single("Reduce" + kind, Given((3, 0)), ints(1))
        yield single("Reduce" + kind, Given((3, "Z")), ints(1), keepdims=0)
    for dtype in NUMBERS[1:]:
        for kind in (*exact, "Mean"):
            yield single("Reduce" + kind, Given((4, 5), dtype), ints(1))
    for dtype in (*BYTES, "bool"):
        for kind in ("ReduceMax", "ReduceMin"):
            yield single(kind, Given((4, 3), dtype), ints(1), opset=20)
    yield single("ReduceLogSumExp", Given((3, 4), low=-300, high=300), ints(1))
    yield single("ReduceMean", Given((2, 3, 4)), opset=11, axes=[0, 2])


def along_one_axis() -> Iterator[Net]:
    shapes: list[Sizes] = [(5,), (2, 3, 4), *HIGH, ("N", "M", 3), ("N", 2, 2, 1, 2, 2, 2)]
    for sizes in shapes:
        for axis in sorted({0, len(sizes) // 2, -1}):
            for kind in ("Softmax", "LogSoftmax"):
                yield single(kind, Given(sizes), axis=axis)
            for kind in ("ArgMax", "ArgMin"):
                x = Given(sizes, "int32", 0, 2)
                yield single(kind, x, axis=axis, keepdims=axis % 2, select_last_index=axis < 0)
            yield single("CumSum", Given(sizes), np.int64(axis), exclusive=axis % 2, reverse=1)
    for kind in ("Softmax", "LogSoftmax"):
        for sizes in ((2, 3, 4), ("N", 3, 4), (2, 0, 4), (2, 3, 0), ("N", 0), ("Z", 3)):
            yield single(kind, Given(sizes), axis=1, opset=11)
        yield single(kind, Given((3, 9), low=-300, high=300))
    for dtype in ("float32", *BYTES):
        yield single("ArgMax", Given((4, 40), dtype), axis=1)
    yield single("ArgMax", Given(("N", "M"), "int32", 0, 1), axis=1, select_last_index=1)
    yield refused(single("ArgMax", Given((4, 5), "int64"), axis=1), "int64")
    for dtype in NUMBERS:
        yield single("CumSum", Given(("Z", 5), dtype), np.int32(0))


def masked_rows() -> Iterator[Net]:
    """As PyTorch exports attention. The first row is masked whole."""
    for never in (-np.inf, np.finfo(np.float32).min):
        net = Net()
        allowed = Given((3, 3), "bool", values=[np.tri(3, k=-1)])
        mask = net.op("Where", allowed, np.float32(0), np.float32(never))
        shares = net.op("Softmax", net.op("Add", Given(("N", 3, 3)), mask))
        net.op("Where", net.op("IsNaN", shares), np.float32(0), shares)
        yield net


def formulas() -> Iterator[Net]:
    small = [[1e-6, -3e-4, 0.009, 0.011, 0, 0.7]]
    for kind in ("Acos", "Asin", "Asinh", "Atan", "Atanh", "Cosh", "Sinh"):
        yield single(kind, Given(("N", 7), low=-0.99, high=0.99))
        yield single(kind, Given((6,), values=small))
    for kind in ("Acosh", "Asinh", "Atan"):
        yield single(kind, Given(("N", 9), low=1, high=1e6))
    yield single("Shrink", Given((9,)), bias=0.3, lambd=1.5)
    yield single("ThresholdedRelu", Given((9,)), alpha=0.7)
    ends = Given((4,), values=[[np.inf, -np.inf, np.nan, 1]])
    for above, below in ((1, 1), (1, 0), (0, 1)):
        yield single("IsInf", ends, detect_positive=above, detect_negative=below)
    for exclusive, reverse in product((0, 1), (0, 1)):
        yield single(
            "CumProd", Given((2, 7)), np.int32(1), exclusive=exclusive, reverse=reverse, opset=26
        )


def other_types() -> Iterator[Net]:
    for dtype, tolerance in (("float16", 5e-3), ("float64", 2e-4)):
        net = Net(tolerance=tolerance)
        x = net.op("MatMul", Given(("N", 8), dtype), weights(8, 6).astype(dtype))
        net.op("Softmax", net.op("Add", x, weights(6).astype(dtype)))
        net.op("Cast", net.op("Transpose", x), to=code_of("float32"))
        yield net
    for dtype in ("int16", "uint16", "uint32"):
        net = Net()
        x = net.op("Cast", Given((9,), "int32", 0, 200_000), to=code_of(dtype))
        net.op("Concat", x, Given((2,), dtype), axis=0)
        net.op("Cast", x, to=code_of("float32"))
        yield net


FAMILIES = (
    formulas,
    other_types,
    masked_rows,
    of_one_operand,
    of_several_operands,
    large_integers,
    clips_and_casts,
    reductions,
    along_one_axis,
)
