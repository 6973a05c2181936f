"""Convolutions, pools, matrix products, norms and resizing."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from arithmetic_cases import HIGH
from nets import Given, Net, Sizes, ints, refused, single, weights

LINE, IMAGE, VOLUME = (2, 4, 9), (2, 4, 7, 8), (1, 4, 5, 6, 5)
OPEN: list[Sizes] = [("N", 4, "L"), ("N", 4, "L", "L")]


def windows(count: int) -> Iterator[dict[str, object]]:
    yield {}
    yield {"strides": [2] * count, "pads": [1] * 2 * count}
    yield {"strides": [3, 1, 2][:count], "pads": [0] * count + [1] * count}
    yield {"strides": [2] * count, "auto_pad": "SAME_UPPER"}
    yield {"auto_pad": "SAME_LOWER"}


def convolutions() -> Iterator[Net]:
    for sizes in (LINE, IMAGE, VOLUME, *OPEN):
        count = len(sizes) - 2
        kernel = (3, 2, 2)[:count]
        dilated: dict[str, object] = {"dilations": [2] * count}
        for window in (*windows(count), dilated):
            yield single("Conv", Given(sizes), weights(3, 4, *kernel), weights(3), **window)
        for groups, outputs in ((2, 6), (4, 4), (4, 8)):
            filters = weights(outputs, 4 // groups, *kernel)
            yield single("Conv", Given(sizes), filters, group=groups)
        yield single("Conv", Given(sizes), weights(2, 4, *[1] * count), strides=[2] * count)
    yield single("Conv", Given(IMAGE), Given((3, 4, 2, 2)), Given((3,)))
    yield single("Conv", Given(IMAGE), Given((4, 1, 2, 2)), group=4)
    yield single("Conv", Given(IMAGE), Given((4, 2, 2, 2)), group=2)
    yield single("Conv", Given(IMAGE), weights(3, 4, 2, 2), Given((3,)))
    yield single("Conv", Given((1, 1, 2, 2)), weights(1, 1, 5, 5), pads=[2] * 4)
    yield single("Conv", Given((0, 4, 3, 3)), weights(3, 4, 2, 2))


def transposed_convolutions() -> Iterator[Net]:
    for sizes in (LINE, IMAGE, VOLUME, ("N", 4, 3, 4)):
        count = len(sizes) - 2
        filters = weights(4, 3, *(3, 2, 2)[:count])
        more: list[dict[str, object]] = [
            {"dilations": [2] * count},
            {"strides": [2] * count, "output_padding": [1] * count},
            {"strides": [4] * count},
        ]
        for window in (*windows(count), *more):
            yield single("ConvTranspose", Given(sizes), filters, weights(3), **window)
        yield single("ConvTranspose", Given(sizes), filters, group=2)
    yield single("ConvTranspose", Given(IMAGE), Given((4, 3, 2, 2)), Given((3,)))
    yield single("ConvTranspose", Given(IMAGE), weights(4, 3, 1, 1), strides=[2, 2])
    yield single("ConvTranspose", Given(OPEN[1]), weights(4, 3, 2, 2))


def pools() -> Iterator[Net]:
    kinds: list[tuple[str, dict[str, int]]] = [
        ("MaxPool", {}),
        ("AveragePool", {}),
        ("AveragePool", {"count_include_pad": 1}),
    ]
    inputs: list[Sizes] = [LINE, IMAGE, VOLUME, ("N", 4, 6, 5)]
    for (kind, own), sizes in product(kinds, inputs):
        count = len(sizes) - 2
        for window, ceiling in product(windows(count), (0, 1)):
            kernel = (3, 2, 2)[:count]
            yield single(
                kind, Given(sizes), kernel_shape=kernel, ceil_mode=ceiling, **own, **window
            )
        for stride in (1, 2):
            yield single(kind, Given(sizes), kernel_shape=[1] * count, strides=[stride] * count)
    for kind in ("MaxPool", "AveragePool"):
        for sizes in OPEN:
            count = len(sizes) - 2
            yield single(kind, Given(sizes), kernel_shape=[2] * count, strides=[2] * count)
            yield single(kind, Given(sizes), kernel_shape=[3] * count, pads=[1] * 2 * count)
        yield single(kind, Given(IMAGE), kernel_shape=[2, 2], strides=[3, 4])
        yield single(kind, Given(IMAGE), kernel_shape=[7, 8])
    for dtype in ("int8", "uint8"):
        x = Given(IMAGE, dtype, -100, 100)
        yield single("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], pads=[1, 1, 0, 0])
    yield single("MaxPool", Given(IMAGE), kernel_shape=[2, 2], dilations=[2, 2])
    for kind, sizes in product(("GlobalAveragePool", "GlobalMaxPool"), (LINE, VOLUME, *OPEN)):
        yield single(kind, Given(sizes))


def products() -> Iterator[Net]:
    pairs: list[tuple[Sizes, tuple[int, ...]]] = [
        ((4,), (4,)),
        ((4,), (4, 3)),
        ((2, 4), (4,)),
        ((4,), (2, 4, 3)),
        (("N", "M", 4), (4, 3)),
        ((2, 1, 3, 4), (5, 4, 2)),
        ((2, 1, 2, 3, 4), (2, 1, 4, 2)),
        (("N", 2, 3, 2, 3, 4), (2, 3, 2, 4, 2)),
        ((2, 1, 2, 1, 2, 3, 4), (4, 2)),
        ((2, 1, 2, 1, 3, 4), (2, 1, 2, 4, 2)),
        ((2, 0, 4), (2, 4, 3)),
        ((2, 3, 0), (0, 2)),
        ((3, 4), (4, 0)),
    ]
    for a, b in pairs:
        yield single("MatMul", Given(a), Given(b))
        yield single("MatMul", Given(a), weights(*b))
    yield single("MatMul", weights(3, 4), Given(("N", 4, "M")))
    yield single("MatMul", Given((2, "Z", 4)), weights(4, 3))
    yield refused(single("MatMul", Given((2, 3), "int32"), Given((3, 2), "int32")), "int32")
    biases = (None, weights(3), weights(1), weights(4, 3), Given((3,)), Given((4, 1)))
    for bias, flipped in product(biases, (0, 1)):
        b = (3, 4) if flipped else (4, 3)
        yield single("Gemm", Given((4, 4)), weights(*b), bias, transB=flipped, beta=0.5)
        yield single("Gemm", Given((4, 4)), Given(b), bias, transA=1, transB=flipped, alpha=2.0)
        yield single("Gemm", Given((4, 4)), Given(b), bias, transB=flipped)
    yield single("Gemm", Given(("Z", 4)), weights(4, 3), weights(3))
    yield single("Gemm", Given(("N", "M")), Given(("M", "L")), Given(("L",)))
    equations: list[tuple[str, Sizes, Sizes]] = [
        ("ij,jk->ik", (2, 3), (3, 4)),
        ("bhqd,bhkd->bhqk", ("N", 2, 3, 4), ("N", 2, 5, 4)),
        ("i,j->ji", (2,), (3,)),
        ("i,i->", (3,), (3,)),
        ("...ij,...jk", (2, 2, 3), (2, 3, 2)),
        ("abcd,defgh->hagbfce", (2, 2, 2, 3), (3, 2, 2, 1, 2)),
    ]
    for equation, first, second in equations:
        yield single("Einsum", Given(first), Given(second), equation=equation)
    yield single("Einsum", Given(("N", 3, "M")), equation="ijk->ki")
    yield single(
        "Einsum",
        Given(("N", "M", 3)),
        Given((3, "L", 2)),
        weights(2, 4),
        equation="abc,cde,ef->bfd",
    )
    yield refused(single("Einsum", Given((3, 3)), equation="ii->i"), "diagonal")


def norms() -> Iterator[Net]:
    sizes: Sizes
    scale, shift = weights(4), weights(2, 4)[1]
    for sizes in (LINE, IMAGE, VOLUME, ("N", 4, 3, 5), (2, 4, 2, 1, 2, 2, 3), ("N", 4)):
        x = Given(sizes)
        yield single("BatchNormalization", x, scale, shift, -shift, abs(scale) + 0.5, opset=23)
        if len(sizes) > 2:
            yield single("InstanceNormalization", x, scale, shift, opset=23)
            yield single("GroupNormalization", x, scale, shift, num_groups=2, opset=23)
    yield single("InstanceNormalization", Given(OPEN[1]), Given((4,)), Given((4,)), opset=23)
    for sizes in ((6,), ("N", "M", 6), ("Z", 6), (*HIGH[0], 6), (*HIGH[2][:8], 6)):
        yield single("LayerNormalization", Given(sizes), weights(6), -weights(6), opset=23)
        yield single("RMSNormalization", Given(sizes), weights(6), opset=23)
    yield single("LayerNormalization", Given((2, 3, 4)), weights(3, 4), axis=1, opset=23)


def resizes() -> Iterator[Net]:
    places = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
    for mode, place in product(("nearest", "linear"), places):
        how = {"mode": mode, "coordinate_transformation_mode": place}
        for sizes in ((2, 4, 14, 16), (2, 4, 3, 11), (2, 4, 1, 1)):
            yield single("Resize", Given(IMAGE), None, None, ints(*sizes), **how)
        yield single("Resize", Given(("N", 2, 1, 3)), None, np.float32([1, 1, 2, 1.5]), **how)
        yield single("Resize", Given((5, 4)), None, np.float32([0.5, 3]), **how)
        yield single("Resize", Given(VOLUME), None, np.float32([1, 1, 2, 2, 2]), **how)
    twice = np.float32([1, 1, 2, 2])
    for rounding in ("floor", "ceil", "round_prefer_ceil"):
        yield single("Resize", Given(IMAGE), None, twice, nearest_mode=rounding)
    for dtype in ("int32", "int8", "uint8"):
        yield single("Resize", Given(IMAGE, dtype), None, twice)
    yield refused(single("Resize", Given(IMAGE, "int32"), None, twice, mode="linear"), "int32")
    for mode in ("nearest", "linear"):
        yield single("Upsample", Given(IMAGE), twice, mode=mode, opset=9)


FAMILIES = (convolutions, transposed_convolutions, pools, products, norms, resizes)
