"""Optimizes ONNX models with Grapnel, ONNX Runtime's basic level, onnxsim and onnxslim.

Prints a Markdown row for each model: nodes, bytes transposed and seconds, for each tool. A result
whose numbers differ from the model's is marked as wrong. Needs onnxruntime, onnxsim and onnxslim.

    python against_simplifiers.py BINARY MODEL.onnx[@INPUT=1,3,224,224]...
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnx
import onnxruntime as ort
import onnxsim
import onnxslim

Arrays = dict[str, npt.NDArray[np.generic]]
Tool = Callable[[Path, Path], object]

RUNS = 3
TOLERANCE = 1e-3


def session(model: Path | bytes, optimized: Path | None = None) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.log_severity_level = 4
    levels = ort.GraphOptimizationLevel
    options.graph_optimization_level = (
        levels.ORT_ENABLE_BASIC if optimized else levels.ORT_DISABLE_ALL
    )
    options.optimized_model_filepath = str(optimized or "")
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def tools(binary: str) -> dict[str, Tool]:
    """Each goes from file to file. Grapnel's time includes its start; the others are loaded."""
    return {
        "Grapnel": lambda source, out: subprocess.run(
            [binary, "optimize", source, "-o", out], check=True, capture_output=True
        ),
        "ONNX Runtime": session,
        "onnxsim": lambda source, out: onnx.save(onnxsim.simplify(onnx.load(source))[0], out),
        "onnxslim": lambda source, out: onnx.save(onnxslim.slim(onnx.load(source)), out),
    }


def draw_feeds(model: Path, given: list[str]) -> Arrays:
    """An open size is 1 unless it is given. Integers are 1, which is a valid index and mask."""
    shapes = {
        name: list(map(int, sizes.split(","))) for name, sizes in (g.split("=") for g in given)
    }
    types = {i.name: i.type.tensor_type.elem_type for i in onnx.load(model).graph.input}
    random = np.random.default_rng(0)
    feeds: Arrays = {}
    for fed in session(model).get_inputs():
        shape = shapes.get(fed.name) or [
            d if isinstance(d, int) and d > 0 else 1 for d in fed.shape
        ]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(types[fed.name])
        values = random.uniform(0, 1, shape) if dtype.kind == "f" else np.ones(shape)
        feeds[fed.name] = np.asarray(values, dtype)
    return feeds


def nodes_of(graph: onnx.GraphProto | onnx.FunctionProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def measure(path: Path, feeds: Arrays) -> tuple[int, int, list[npt.NDArray[np.generic]]]:
    """Its nodes other than constants, the bytes that its transposes give, and its outputs."""
    model = onnx.load(path)
    bodies = [model.graph, *model.functions]
    nodes = sum(node.op_type != "Constant" for body in bodies for node in nodes_of(body))
    outputs = [output.name for output in model.graph.output]
    moved = [node.output[0] for node in model.graph.node if node.op_type == "Transpose"]
    model.graph.output.extend(onnx.ValueInfoProto(name=n) for n in moved if n not in outputs)
    values = session(model.SerializeToString()).run(outputs + moved, feeds)
    return nodes, sum(value.nbytes for value in values[len(outputs) :]), values[: len(outputs)]


def agrees(got: npt.NDArray[np.generic], expected: npt.NDArray[np.generic]) -> bool:
    scale = np.linalg.norm(expected.astype(float))
    error = np.linalg.norm(got.astype(float) - expected) if got.shape == expected.shape else np.inf
    return bool(error <= TOLERANCE * scale)


def seconds(tool: Tool, source: Path, out: Path) -> float:
    start = time.perf_counter()
    tool(source, out)
    return time.perf_counter() - start


def row(binary: str, argument: str, out: Path) -> list[str]:
    name, *shapes = argument.split("@")
    source = Path(name)
    feeds = draw_feeds(source, shapes)
    nodes, moved, expected = measure(source, feeds)
    cells = [name, f"{nodes:,} / {moved / 1e3:,.1f}"]
    for tool in tools(binary).values():
        try:
            fastest = min(seconds(tool, source, out) for _ in range(RUNS))
            nodes, moved, outputs = measure(out, feeds)
        except Exception:
            cells.append("fails")
            continue
        verdict = "" if all(map(agrees, outputs, expected)) else " (wrong)"
        cells.append(f"{nodes:,} / {moved / 1e3:,.1f} / {fastest:.2f}{verdict}")
    return cells


def main() -> None:
    binary, *models = sys.argv[1:]
    print("| model | as it is |", " | ".join(tools(binary)), "|")
    with tempfile.TemporaryDirectory() as folder:
        for model in models:
            print("|", " | ".join(row(binary, model, Path(folder) / "out.onnx")), "|", flush=True)


if __name__ == "__main__":
    main()
