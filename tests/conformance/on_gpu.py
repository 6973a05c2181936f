#!/usr/bin/env python3
"""Holds the target tflite-gpu, and what `lint` says of the GPU, against LiteRT's GPU accelerator.

    build/engines/bin/python tests/conformance/on_gpu.py build/grapnel [--every N] [--only WORD]

Each file for that target must be right there, and must run there whole unless `lint` says no.
A software Vulkan driver will do. With no driver, the exit status is 77.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.gpu_options import GpuOptions
from ai_edge_litert.hardware_accelerator import HardwareAccelerator
from ai_edge_litert.options import Options
from every_op import MODULES
from nets import RUNS, Arrays, Given, Net, ints, single, weights
from random_nets import random_net
from real_engines import Fault, Refusal, apart, compare, in_onnx_runtime, optimized

ENGINE = "the GPU accelerator"
SKIPPED = 77


def accelerate(file: bytes, feeds: Arrays) -> Arrays:
    """With no CPU to fall back on, since what XNNPACK takes would count as accelerated too."""
    options = Options(
        hardware_accelerators=HardwareAccelerator.GPU, gpu_options=GpuOptions(enforce_f32=True)
    )
    model = CompiledModel.from_buffer(file, options=options)
    if not model.is_fully_accelerated():
        raise ValueError("it leaves ops to the CPU")
    signature = model.get_signature_by_index(0)
    inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
    for name, buffer in zip(signature["inputs"], inputs, strict=True):
        buffer.write(feeds[name])
    model.run_by_index(0, inputs, outputs)
    details = model.get_output_tensor_details(signature["key"])
    values = {}
    for name, buffer in zip(signature["outputs"], outputs, strict=True):
        shape, dtype = details[name]["shape"], np.dtype(details[name]["dtype"]).type
        values[name] = buffer.read(int(np.prod(shape)), dtype).reshape(shape)
    return values


def check(net: Net, file: bytes) -> None:
    wanted = in_onnx_runtime(net.model(), net.feeds[:1])
    got = apart(ENGINE, lambda: [accelerate(file, net.feeds[0])])[0]
    compare(net, ENGINE, [{name: got[name] for name in wanted[0]}], wanted)


def lint_objects(binary: Path, file: bytes) -> bool:
    with tempfile.NamedTemporaryFile(suffix=".tflite") as copy:
        Path(copy.name).write_bytes(file)
        report = subprocess.run([binary, "lint", copy.name, "--json"], capture_output=True).stdout
    return any(entry["code"] == "not-on-gpu-delegate" for entry in json.loads(report)["findings"])


def converted(binary: Path, net: Net, target: str) -> bytes:
    for given in net.graph.input:
        for size in given.type.tensor_type.shape.dim:
            size.dim_value = RUNS[0].get(size.dim_param, size.dim_value)
    source = net.model().SerializeToString()
    return optimized(binary, source, (".onnx", ".tflite"), "--target", target)


def check_target(binary: Path, net: Net) -> None:
    try:
        file = converted(binary, net, "tflite-gpu")
    except Refusal:
        return
    if not lint_objects(binary, file):
        check(net, file)


def check_fault(binary: Path, net: Net) -> None:
    """`lint` objects to the usual file with good cause, and the target mends that file."""
    usual = converted(binary, net, "tflite")
    if not lint_objects(binary, usual):
        raise Fault("lint has no objection")
    mended = optimized(binary, usual, (".tflite", ".tflite"), "--target", "tflite-gpu")
    if lint_objects(binary, mended):
        raise Fault("lint objects to the mended file")
    check(net, mended)
    try:
        check(net, usual)
    except Fault:
        return
    raise Fault("lint objects to a file that runs whole, and right")


def suits_a_gpu(net: Net) -> bool:
    """It promises nothing on NaN, and its interface takes no more than 8 dimensions."""
    return not net.refusal and all(
        value.ndim <= 8 and np.isfinite(value).all() for value in net.feeds[0].values()
    )


def faults() -> Iterator[Net]:
    image = Given((1, 8, 12, 12))
    yield single("Gather", Given((4, 6, 8)), ints(1, 3, 0, 2).reshape(2, 2), axis=1)
    yield single("LogSoftmax", Given((4, 10)))
    yield single("Softmax", Given((10,)))
    yield single("Slice", image, ints(9), ints(1), ints(2), ints(-2))
    yield single("Add", Given((1, 5, 8)), weights(3, 5, 8))
    yield single("Pad", Given((3, 5, 8)), ints(0, 1, 1, 0, 1, 1))
    yield single("MatMul", Given((2, 6, 3, 4)), Given((6, 4, 5)))
    yield single("Pad", image, ints(1, 0, 0, 0, 0, 0, 1, 0))
    yield single("LeakyRelu", image, alpha=2.5)
    yield single("Pow", image, np.float32(5))
    yield single("CumSum", image, np.int64(1), exclusive=1, reverse=1)
    yield single("Trilu", Given((3, 5, 9)))
    yield single(
        "ConvTranspose",
        Given((1, 4, 7, 7)),
        weights(4, 3, 3, 3),
        strides=[2, 2],
        auto_pad="SAME_UPPER",
    )
    yield single("Pad", Given((1, 3, 4), "int8"), ints(0, 1, 1, 0, 1, 1))
    net = Net()
    folded = net.op("Reshape", Given((6, 4, 210)), ints(2, 3, 4, 5, 6, 7))
    net.op(
        "Reshape",
        net.op("Softmax", net.op("Transpose", folded, perm=[1, 3, 5, 0, 2, 4])),
        ints(15, 14, 24),
    )
    yield net
    net = Net()
    net.op("MatMul", *[net.op("Tanh", image)] * 2)
    yield net
    net = Net()
    parts = net.parts("Split", 2, net.op("Tanh", image), ints(3, 9), axis=2)
    net.op("Concat", *reversed(parts), axis=2)
    yield net
    net = Net()
    net.op("MaxPool", net.op("Pad", image, ints(0, 0, 1, 1, 0, 0, 1, 1)), kernel_shape=[2, 2])
    yield net


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("--every", type=int, default=20, help="take one in N of the cases")
    parser.add_argument("--only", nargs="+", help="families of cases, such as pools")
    options = parser.parse_args()

    relu = single("Relu", Given((1, 4)))
    try:
        check(relu, converted(options.binary, relu, "tflite"))
    except Fault as fault:
        print(f"There is no GPU, and no software driver. {fault}")
        return SKIPPED

    families = [family for module in MODULES for family in module.FAMILIES]
    nets = [
        net
        for each in families
        if each.__name__ in (options.only or [each.__name__])
        for net in each()
    ]
    if not options.only or "random" in options.only:
        nets += map(random_net, range(200))
    cases = [(check_fault, net) for net in faults()]
    cases += [(check_target, net) for net in nets[:: options.every] if suits_a_gpu(net)]
    failed = 0
    for test, net in cases:
        try:
            test(options.binary, net)
        except (Fault, Refusal) as fault:
            print(f"{net}\n{fault}\n", flush=True)
            failed += 1
    print(f"{len(cases)} cases, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
