"""The most memory that Grapnel takes to optimize, verify and convert ONNX models.

Prints a Markdown row for each model: the peak resident size of each command, and that as a multiple
of the model's size. A number in the place of a model generates a language model of so many GB, with
external data, which takes four times that on disk. Needs onnx and GNU time.

    python peak_memory.py BINARY MODEL.onnx|GIGABYTES ...
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import BinaryIO

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTH, INNER, HEADS, WORDS, TOKENS = 2048, 8192, 16, 32000, 8


class Decoder:
    """In the manner of Llama. As in an unoptimized export, each dense weight has a Transpose."""

    def __init__(self, data: BinaryIO) -> None:
        self.data = data
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.random = np.random.default_rng(0)

    def op(self, kind: str, *inputs: str, perm: list[int] | None = None) -> str:
        name = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, perm=perm))
        return name

    def sizes(self, *values: int) -> str:
        name = f"sizes_{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.array(values, np.int64), name))
        return name

    def weight(self, *shape: int, mean: float = 0) -> str:
        values = self.random.random(shape, np.float32)
        values -= 0.5
        values *= shape[-1] ** -0.5
        values += mean
        tensor = TensorProto(
            name=f"weight_{len(self.weights)}",
            data_type=TensorProto.FLOAT,
            dims=shape,
            data_location=TensorProto.EXTERNAL,
        )
        place = {"location": "model.data", "offset": self.data.tell(), "length": values.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self.data.write(values.data)
        self.weights.append(tensor)
        return str(tensor.name)

    def dense(self, x: str, inputs: int, outputs: int) -> str:
        return self.op("MatMul", x, self.op("Transpose", self.weight(outputs, inputs), perm=[1, 0]))

    def norm(self, x: str) -> str:
        return self.op("LayerNormalization", x, self.weight(WIDTH, mean=1))

    def heads(self, x: str, order: list[int]) -> str:
        sizes = self.sizes(1, TOKENS, HEADS, WIDTH // HEADS)
        split = self.op("Reshape", self.dense(x, WIDTH, WIDTH), sizes)
        return self.op("Transpose", split, perm=order)

    def layer(self, x: str) -> str:
        normed = self.norm(x)
        queries, keys = self.heads(normed, [0, 2, 1, 3]), self.heads(normed, [0, 2, 3, 1])
        shares = self.op("Softmax", self.op("MatMul", queries, keys))
        mixed = self.op("MatMul", shares, self.heads(normed, [0, 2, 1, 3]))
        mixed = self.op("Transpose", mixed, perm=[0, 2, 1, 3])
        joined = self.op("Reshape", mixed, self.sizes(1, TOKENS, WIDTH))
        x = self.op("Add", x, self.dense(joined, WIDTH, WIDTH))
        normed = self.norm(x)
        gate = self.dense(normed, WIDTH, INNER)
        gate = self.op("Mul", gate, self.op("Sigmoid", gate))
        gated = self.op("Mul", gate, self.dense(normed, WIDTH, INNER))
        return self.op("Add", x, self.dense(gated, INNER, WIDTH))


def generate(gigabytes: float, folder: Path) -> Path:
    with (folder / "model.data").open("wb") as data:
        net = Decoder(data)
        x = net.op("Gather", net.weight(WORDS, WIDTH), "words")
        while data.tell() + 4 * WORDS * WIDTH < gigabytes * 1e9:
            x = net.layer(x)
        logits = net.dense(net.norm(x), WIDTH, WORDS)
    graph = helper.make_graph(
        net.nodes,
        "decoder",
        [helper.make_tensor_value_info("words", TensorProto.INT64, [1, TOKENS])],
        [helper.make_tensor_value_info(logits, TensorProto.FLOAT, [1, TOKENS, WORDS])],
        net.weights,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    path = folder / "decoder.onnx"
    path.write_bytes(model.SerializeToString())
    return path


def peak_of(size: int, *words: str | Path) -> str:
    """GNU time is small. A child of this process would start with the peak of its parent."""
    start = time.perf_counter()
    done = subprocess.run(
        ["time", "--format=%M", sys.argv[1], *words], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr)
    peak = int(done.stderr.split()[-1]) * 1024
    return f"{peak / 1e6:,.0f} / {peak / size:.2f} / {time.perf_counter() - start:.0f}"


def row_of(argument: str, folder: Path) -> list[str]:
    is_given = argument.endswith(".onnx")
    model = Path(argument) if is_given else generate(float(argument), folder)
    size = os.path.getsize(model if is_given else folder / "model.data")
    cells = [model.stem, f"{size / 1e6:,.0f}", peak_of(size, "verify", model)]
    for name in ("result.onnx", "result.tflite"):
        cells.append(peak_of(size, "optimize", model, "-o", folder / name))
        cells.append(peak_of(size, "verify", model, folder / name))
        for file in folder.glob("result.*"):
            file.unlink()
    return cells


def main() -> None:
    print("Each cell has the peak in MB, that over the model's size, and the seconds.\n")
    print(
        "| model | MB | `verify` | `optimize` | `verify` of both | to TFLite | `verify` of both |"
    )
    print("| --- " + "| ---: " * 6 + "|")
    for argument in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as folder:
            print("|", " | ".join(row_of(argument, Path(folder))), "|", flush=True)


if __name__ == "__main__":
    main()
