"""The ops of detectors and decoders: picking, scattering and sampling."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from nets import Chosen, Given, Net, Operand, ints, single, weights

IMAGE = Given((2, 3, 7, 9))
OPEN_IMAGE = Given(("N", 3, "L", "M"))


def several(kind: str, count: int, *operands: Operand, **attributes: object) -> Net:
    net = Net()
    net.parts(kind, count, *operands, **attributes)
    return net


def picks() -> Iterator[Net]:
    for dtype, axis, largest in product(("float32", "int32", "int64"), (0, -1), (0, 1)):
        yield several("TopK", 2, Given((5, "N", 6), dtype), ints(3), axis=axis, largest=largest)
    yield several("TopK", 2, Given(("L",)), Chosen(np.int64([[2], [5]])))
    yield several("TopK", 2, Given((2, 8400)), ints(300))
    for dtype in ("float32", "int64", "bool"):
        x = Given((3, 4, 5), dtype)
        yield single("NonZero", Given(("N", 4), dtype, -1, 1))
        for axis in (0, 1, -1):
            yield single("GatherElements", x, Given((3, 2, 3), "int64", -3, 2), axis=axis)
        yield single("GatherElements", x, Given((3, 4, 9), "int32", -5, 4), axis=2)
        for batch in (0, 1):
            yield single("GatherND", x, Given((3, 6, 2), "int64", -3, 2), batch_dims=batch)
    yield single("GatherElements", Given(("N", "L")), Given(("N", 2), "int64", -6, 5), axis=1)
    for axis in (0, -1):
        indices = Given(("N", 3), "int64", -7, 7)
        yield single("OneHot", indices, np.int64(5), np.float32([-1, 2]), axis=axis)
        yield single("Compress", Given((4, 4)), Given((3,), "bool"), axis=axis)
        yield single("Hardmax", Given((3, "N", 4)), axis=axis)
    yield single("Compress", Given((2, 3)), np.array([False, True, True]))
    yield single("Hardmax", Given((3, 2, 4)), axis=1, opset=11)
    yield single("EyeLike", Given(("N", "M")), k=1)


def scatters() -> Iterator[Net]:
    for reduction, dtype in product(("none", "add", "mul", "max", "min"), ("float32", "int32")):
        x, how = Given((4, "L", 3), dtype), {"reduction": reduction}
        places = Given((2, 3, 2), "int64", -4, 3)
        yield single("ScatterND", x, places, Given((2, 3, 3), dtype), **how)
        yield single("ScatterElements", x, places, Given((2, 3, 2), dtype), axis=1, **how)
    for dtype in ("int64", "bool"):
        yield single("ScatterND", Given((4, 3), dtype), np.int64([[3], [0]]), Given((2, 3), dtype))
    yield single("Scatter", Given((3, 3)), np.int64([[1, 0, 2]]), Given((1, 3)), opset=9)
    box = np.moveaxis(np.mgrid[0:2, 1:3, 2:7], 0, -1)
    net = single("ScatterND", IMAGE, box, Given((2, 2, 5, 9)))
    net.counts = {"CONCATENATION": 2, "GATHER": 0}
    yield net
    for image, window in product(
        (ints(5, 6), Chosen(np.int64([[5, 6]]))), ({}, {"pads": [1, 0, 1, 2]})
    ):
        blocks = 36 if window else 16
        yield single("Col2Im", Given(("N", 18, blocks)), image, ints(2, 3), **window)
    window = {"strides": [2, 1], "dilations": [2, 1]}
    yield single("Col2Im", Given((1, 6, 6)), ints(9, 2), ints(3, 1), **window)
    net = single("Col2Im", Given((1, 6, 7)), ints(9), ints(3))
    net.refusal = "mixes up the channels"
    yield net
    for x, window in product((IMAGE, OPEN_IMAGE), ({}, {"pads": [1, 1, 1, 1]})):
        net, window = Net(), {"kernel_shape": [2, 2], "strides": [2, 2], **window}
        image = net.op("Neg", x)
        pooled = net.parts("MaxPool", 2, image, **window)
        net.op("MaxUnpool", *pooled, net.op("Shape", image), **window)
        yield net
    yield several("MaxPool", 2, Given((1, 2, 9), "int8", -2, 2), kernel_shape=[3], dilations=[2])


def suppressions() -> Iterator[Net]:
    def suppress(boxes: Given, scores: Given, *limits: Operand, **how: object) -> Net:
        return single("NonMaxSuppression", boxes, scores, *limits, **how)

    boxes, scores = Given((2, 30, 4), low=0), Given((2, 3, 30))
    for overlap, centered in product((0, 0.3, 1), (0, 1)):
        yield suppress(boxes, scores, ints(8), np.float32([overlap]), center_point_box=centered)
    half = np.float32([0.5])
    yield suppress(boxes, scores, ints(2**63 - 1), half, np.float32([3]))
    yield suppress(boxes, scores, ints(5), half, np.float32([9]))
    yield suppress(boxes, scores, Chosen(np.int64([[3], [0]])), Given((1,), low=0, high=1))
    yield suppress(Given(("N", "L", 4)), Given(("N", 4, "L")), ints(7), half)
    flat = np.random.default_rng(0).integers(0, 3, (2, 30, 4))
    yield suppress(Given((2, 30, 4), values=[flat]), scores, ints(30), np.float32([0.2]))
    tied = Given((1, 1, 30), values=[[[np.arange(30) % 3]]])
    yield suppress(Given((1, 30, 4)), tied, ints(30), np.float32([0.1]))
    yield suppress(Given((1, 3000, 4), high=600), Given((1, 12, 3000)), ints(100), half)


def samplings() -> Iterator[Net]:
    modes = product(("nearest", "linear", "cubic"), ("zeros", "border", "reflection"), (0, 1))
    for mode, outside, aligned in modes:
        how = {"mode": mode, "padding_mode": outside, "align_corners": aligned, "opset": 20}
        yield single("GridSample", IMAGE, Given((2, 4, 5, 2), low=-2, high=2), **how)
    yield single("GridSample", OPEN_IMAGE, Given(("N", "M", "L", 2), low=-1.2, high=1.2))
    yield single("GridSample", Given((1, 2, 3, 4, 5)), Given((1, 2, 3, 2, 3), low=-1), opset=20)
    yield single("GridSample", Given((1, 32, 64, 80)), Given((1, 64, 80, 2), low=-1, high=1))
    for aligned in (0, 1):
        for theta, sizes in (((2, 2, 3), ints(2, 3, 4, 5)), ((1, 3, 4), ints(1, 1, 2, 3, 4))):
            yield single("AffineGrid", Given(theta), sizes, align_corners=aligned, opset=20)
    corners = [[0.3, 1.1, 14.2, 9.6], [-5, -6, 4.4, 3.3], [8.1, 7.7, 25, 8.2]]
    places = ("half_pixel", "output_half_pixel")
    for mode, ratio, place in product(("avg", "max"), (0, 2), places):
        own = {"mode": mode, "sampling_ratio": ratio, "coordinate_transformation_mode": place}
        own |= {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
        yield single("RoiAlign", IMAGE, Given((3, 4), values=[corners]), ints(1, 0, 1), **own)
    for ratio in (0, 2):
        found = Given(("Z", 4), values=[corners[:2], np.zeros((0, 4)), corners[2:]])
        yield single("RoiAlign", IMAGE, found, Given(("Z",), "int64", 0, 1), sampling_ratio=ratio)


def resizes() -> Iterator[Net]:
    places = (
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
    )
    for mode, place in product(("nearest", "linear", "cubic"), places):
        how = {"mode": mode, "coordinate_transformation_mode": place, "opset": 19}
        for x, scales in product((IMAGE, OPEN_IMAGE), ([1, 1, 2, 3], [1, 1, 0.6, 1.7])):
            yield single("Resize", x, None, np.float32(scales), **how)
        wanted = Chosen(np.int64([[5, 11], [1, 4]]))
        yield single("Resize", OPEN_IMAGE, None, None, wanted, axes=[2, 3], **how)
    for mode, excludes, sizes in product(
        ("linear", "cubic"), (0, 1), (ints(2, 3, 3, 4), ints(2, 3, 9, 5))
    ):
        yield single(
            "Resize", IMAGE, None, None, sizes, mode=mode, antialias=1, exclude_outside=excludes
        )
    yield single("Resize", IMAGE, None, None, ints(2, 3, 9, 5), mode="cubic", cubic_coeff_a=-0.5,
                 exclude_outside=1)  # fmt: skip
    yield single("Resize", IMAGE, None, Chosen(np.float32([[1, 1, 2, 1.5], [1, 1, 0.5, 2]])))
    for policy in ("not_larger", "not_smaller"):
        yield single("Resize", IMAGE, None, None, ints(12, 12), axes=[2, 3], mode="linear",
                     keep_aspect_ratio_policy=policy)  # fmt: skip
    region = np.float32([0, 0, 0.2, -0.3, 1, 1, 0.9, 0.8])
    for mode in ("nearest", "linear"):
        yield single("Resize", IMAGE, region, None, ints(2, 3, 5, 4), mode=mode,
                     extrapolation_value=7.0,
                     coordinate_transformation_mode="tf_crop_and_resize")  # fmt: skip


def pools() -> Iterator[Net]:
    kinds: list[tuple[str, dict[str, int]]] = [
        ("MaxPool", {}),
        ("AveragePool", {}),
        ("AveragePool", {"count_include_pad": 1}),
        ("LpPool", {"p": 3}),
    ]
    for (kind, own), x, ceiling in product(kinds, (IMAGE, OPEN_IMAGE), (0, 1)):
        how = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 1, 1, 0], "opset": 22, **own}
        yield single(kind, x, ceil_mode=ceiling, **how)
        yield single(kind, x, ceil_mode=ceiling, dilations=[2, 1], **how)
    yield single("GlobalLpPool", OPEN_IMAGE)
    yield single("LRN", Given((2, 8, 3, 4)), size=5, alpha=0.3)
    yield single("MeanVarianceNormalization", IMAGE)
    for p in (1, 2):
        yield single("LpNormalization", Given((2, 3), values=[[[0, 0, 0], [1, -2, 3]]]), p=p)
    yield single(
        "ConvTranspose", OPEN_IMAGE, weights(3, 2, 4, 3), strides=[2, 2], pads=[1, 0, 1, 2]
    )


FAMILIES = (picks, scatters, suppressions, samplings, resizes, pools)
