"""The ops that make tensors or move their elements about, over their ranks and types."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from arithmetic_cases import HIGH, NUMBERS, TYPES
from nets import Chosen, Given, Net, Sizes, ints, single, weights
from onnx import numpy_helper

END = 2**63 - 1
# Each has a last dimension of at least 2.
SHAPES: list[Sizes] = [(4,), (2, 3, 4), (2, 1, 3, 2, 4), *HIGH, ("N", "M", 4), ("Z", 4), (0, 4)]
TENSORS = [Given(sizes) for sizes in SHAPES] + [Given((3, 4), dtype) for dtype in TYPES[1:]]


def counts(*values: list[int]) -> Chosen:
    return Chosen(np.array(values, np.int64))


def reshapes() -> Iterator[Net]:
    for x in TENSORS:
        for kind in ("Identity", "Shape", "Size"):
            yield single(kind, x)
        yield single("Reshape", x, ints(-1, 2))
        yield single("Flatten", x, axis=len(x.sizes) - 1)
        yield single("Unsqueeze", x, ints(0, -1))
        yield single("Squeeze", Given((1, *x.sizes), x.dtype), ints(0))
        yield single("Transpose", x)
    yield single("Transpose", Given(HIGH[2]), perm=[3, 4, 5, 0, 1, 2, 8, 6, 7])
    for kind in ("Dropout", "Identity", "Shape", "Size", "Squeeze", "Transpose"):
        yield single(kind, Given(()))
    yield single("Identity", weights(2, 3))
    yield single("Shape", Given(("N", "M", 3)), start=-2, end=2)
    yield single("Shape", Given(("N", "M", 3)), start=2, end=1)
    yield single("Reshape", Given((1, 1)), ints())
    yield single("Reshape", Given(("N", "M", 4)), ints(0, 0, 2, 2))
    yield single("Reshape", Given(("N", "M", 4)), ints(0, -1))
    yield single("Reshape", Given((2, 0)), ints(0, 5), allowzero=1)
    yield single("Reshape", Given((2, 6)), counts([3, 4], [-1, 2], [0, 6]))
    yield single("Reshape", Given((2, 0)), counts([0, 3], [4, 0]), allowzero=1)
    for axis in (0, 1, 2, 3):
        yield single("Flatten", Given(("N", "Z", "M")), axis=axis)
    yield single("Flatten", Given(("Z", "N", "M")), axis=1)


def makers() -> Iterator[Net]:
    for dtype in TYPES:
        value = numpy_helper.from_array(np.ones(1, dtype))
        yield single("ConstantOfShape", counts([2, 3], [0, 2], [1, 1]), value=value)
        yield single("Expand", Given((3, 1), dtype), counts([2, 1, 4], [0, 3, 1], [1, 1, 1]))
        yield single("Expand", Given(("N", 1), dtype), ints(2, 1, 4))
    for x in TENSORS:
        yield single("Expand", x, ints(2, *[1] * len(x.sizes)))
        yield single("Tile", x, ints(*[1] * (len(x.sizes) - 1), 2))
    yield single("Expand", Given(()), ints(2, 3))
    yield single("Expand", Given((1, 3)), ints(0, 3))
    yield single("Expand", Given((2,), values=[[np.inf, -np.inf]]), counts([3, 1]))
    yield single("Tile", Given((2, 3)), counts([2, 1], [0, 2], [1, 3]))
    for dtype in NUMBERS:
        ends = Given((), dtype, values=[9, 2, -5])
        steps = Given((), dtype, values=[2, -1, 3])
        for step in (np.array(2, dtype), np.array(-3, dtype), steps):
            yield single("Range", np.array(2, dtype), ends, step)
            yield single("Range", ends, np.array(4, dtype), step)
    yield single("Range", ints(0), counts([4], [0]), ints(1))
    yield single("Range", np.float32(0), Given((), values=[1.1, 0.3]), np.float32(0.25))


def joins_and_splits() -> Iterator[Net]:
    for x in TENSORS:
        for axis in sorted({0, len(x.sizes) // 2, -1}):
            yield single("Concat", x, x, x, axis=axis)
        for sizes in ([1], [0, 2], [1, 1]):
            net = Net()
            last = int(x.sizes[-1])
            net.parts("Split", len(sizes) + 1, x, ints(*sizes, last - sum(sizes)), axis=-1)
            yield net
        net = Net()
        net.parts("Split", 2, x, axis=-1, num_outputs=2)
        yield net
    yield single("Concat", Given((2, 3)), axis=1)
    yield single("Concat", Given((2, 0)), weights(2, 0), Given((2, 3)), axis=1)
    yield single("Concat", Given(("N", "Z")), Given(("N", 1)), axis=1)
    yield single("Concat", *[Given((2, size)) for size in range(1, 9)], axis=1)
    for whole, count in ((7, 2), (7, 3), (7, 4), (12, 6), ("L", 2), ("M", 2), ("L", 1)):
        net = Net()
        net.parts("Split", count, Given((2, whole)), axis=1, num_outputs=count)
        yield net
    net = Net()
    net.parts("Split", 2, Given((2, 6)), counts([4, 2], [6, 0], [1, 5]), axis=1)
    yield net
    net = Net(11)
    net.parts("Split", 2, Given(("N", 5)), axis=1, split=[2, 3])
    net.parts("Split", 2, Given(("N", 4)), axis=1)
    yield net


def slices() -> Iterator[Net]:
    for x in TENSORS:
        yield single("Slice", x, ints(1), ints(END), ints(-1))
        yield single("Slice", x, ints(-1), ints(-END), ints(-1), ints(-1))
    starts, ends = (-9, -2, 0, 1, 9), (-END, -1, 0, 1, 3, 99)
    lengths: Sizes = (4, "M")
    for size, start, end, step in product(lengths, starts, ends, (1, 2, -1)):
        net = Net()
        part = net.op("Slice", Given((2, size)), ints(start), ints(end), ints(1), ints(step))
        net.op("Concat", part, Given((2, 1)), axis=1)
        yield net
    for start, end, step in product((-9, 0, 2), (-9, 0, 3), (1, -2)):
        bounds = counts([start], [end]), counts([end], [start], [2**40 * step])
        yield single("Slice", Given((4, 3)), *bounds, ints(0), counts([step]))
        yield single("Slice", Given((4, 3)), *bounds, None, ints(step))
    yield single("Slice", Given(("N", "M", 4)), ints(0, 1), ints(0, 3), ints(2, 0))
    yield single("Slice", Given(("Z", 4)), ints(1), ints(-1), ints(0))
    yield single("Slice", Given((5, 4)), ints(1), ints(END), ints(0), ints(2**40))
    yield single("Slice", Given((3, 4)), opset=9, starts=[1, 0], ends=[3, -1])


def pads() -> Iterator[Net]:
    for x in TENSORS:
        rank = len(x.sizes)
        at_the_end = ints(*[0] * (rank - 1), 1, *[0] * (rank - 1), 1)
        yield single("Pad", x, at_the_end, opset=19)
        yield single("Pad", x, ints(*[1] * rank, *[0] * rank), np.array(1, x.dtype), opset=19)
        for mode in ("reflect", "edge", "wrap") if x.sizes[0] not in (0, "Z") else ():
            yield single("Pad", x, at_the_end, mode=mode, opset=19)
    for sizes in ((4, 5), ("N", "L")):
        yield single("Pad", Given(sizes), ints(0, -1, 2, -2), Given(()), opset=19)
        yield single("Pad", Given(sizes), ints(2, 1), None, ints(-1), mode="reflect", opset=19)
    yield single("Pad", Given((4, 5)), ints(0, 0, 0, -5), opset=19)
    yield single("Pad", Given((4, "M")), ints(0, 0, 0, -2), opset=19)
    yield single("Pad", Given((2, 3)), opset=10, pads=[1, 0, 0, 2], value=1.5)
    yield single("Pad", Given((2, "M")), ints(0, 1, 0, 1), mode="edge")


def gathers() -> Iterator[Net]:
    for x in TENSORS:
        for indices in (np.int64(-1), ints(1, 0, -2), np.int32([[0], [1]]), ints()):
            yield single("Gather", x, indices, axis=-1)
        yield single("Gather", x, Given((2,), "int64", -2, 1), axis=-1)
        if x.sizes[0] not in (0, "Z"):
            yield single("GatherND", x, ints(0, -1).reshape(2, 1))
    yield single("Gather", weights(6, 3), Given(("N", "Z"), "int64", -6, 5))
    yield single("Gather", Given(("M", 2)), Given(("N",), "int32", -2, 1))
    yield single("GatherND", Given((3, 4, 2)), Given(("Z", 2), "int64", -3, 2))
    yield single("GatherND", Given((3, 4)), ints(1, -1))
    yield single("GatherND", Given((2, 3)), ints(1, 0)[:, None], batch_dims=1)


def triangles_and_blocks() -> Iterator[Net]:
    sizes: Sizes
    for upper, diagonal in product((0, 1), (None, np.int64(-1), np.int64(2**40))):
        yield single("Trilu", Given(("N", 3, 4)), diagonal, upper=upper)
    for x in (Given((3, 3), "int64"), Given((3, 3), "bool"), Given(HIGH[2]), Given((2, 0, 3))):
        yield single("Trilu", x)
    for sizes in ((2, 8, 2, 4), ("N", 8, "M", 4)):
        for mode in ("DCR", "CRD"):
            yield single("DepthToSpace", Given(sizes), blocksize=2, mode=mode)
    yield single("DepthToSpace", Given((1, 9, 2, 1), "uint8"), blocksize=3)
    yield single("DepthToSpace", Given((1, 3, 2, 2)), blocksize=1)
    for sizes in ((2, 3, 4, 6), ("N", 1, 2, 2), ("Z", 2, 2, 2)):
        yield single("SpaceToDepth", Given(sizes), blocksize=2)


def shared_memory() -> Iterator[Net]:
    """Arithmetic on a reshape of a tensor that is read again later."""
    shapes: list[Sizes] = [(3, 4), ("N", 4)]
    for dtype, sizes, is_in_place in product(NUMBERS, shapes, (True, False)):
        for kind in ("Mul", "Sub"):
            net = Net(counts={"MAXIMUM": int(is_in_place)})
            y = net.op("Neg", Given(sizes, dtype))
            y = net.op("Add", y, np.array(2, dtype)) if is_in_place else y
            changed = net.op(kind, net.op("Reshape", y, ints(-1, 2)), np.array([3, 5], dtype))
            net.op("Concat", net.op("Reshape", net.op("Neg", changed), ints(-1, 4)), y, axis=0)
            yield net
    net = Net()
    y = net.op("Reshape", net.op("Exp", Given((2, 6))), ints(3, 4))
    shares = net.op("Softmax", net.op("Reshape", y, ints(3, 2, 2)))
    net.op("Sub", net.op("Flatten", net.op("Sin", shares)), y)
    yield net


def open_margins() -> Iterator[Net]:
    for mode in ("edge", "reflect", "wrap"):
        yield single(
            "Pad", Given(("N", "L")), counts([0, 2, 0, 1], [0, 0, 0, 4]), mode=mode, opset=19
        )
    yield single("Pad", Given((3, "L")), counts([1, -2, 0, 1], [0, 3, -1, 0]), np.float32(2))
    yield single("Trilu", Given(("N", "M", "L")), np.int64(1))


FAMILIES = (
    open_margins,
    shared_memory,
    reshapes,
    makers,
    joins_and_splits,
    slices,
    pads,
    gathers,
    triangles_and_blocks,
)
