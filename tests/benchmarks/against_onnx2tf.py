"""Converts ONNX models to TFLite with Grapnel and with onnx2tf, and runs both results in LiteRT.

Prints a Markdown row for each model and tool. Both may put the channels of inputs and outputs last.
Needs ai-edge-litert and what against_simplifiers.py needs; onnx2tf may have a Python of its own.

    python against_onnx2tf.py BINARY ONNX2TF MODEL.onnx[@INPUT=1,3,224,224]...
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import numpy.typing as npt
from against_simplifiers import Arrays, draw_feeds, session
from ai_edge_litert.interpreter import Interpreter

ROUNDS = 60
TOLERANCE = 1e-2


def convert(tool: str, program: str, source: Path, shapes: list[str], folder: Path) -> Path:
    out = folder / f"{source.stem}_float32.tflite"
    if tool == "Grapnel":
        words = ["optimize", str(source), "-o", str(out), "--free-io"]
        words += [f"--input-shape={shape}" for shape in shapes]
    else:
        # It rewrites its input, and would download these to check itself.
        copy = folder / source.name
        copy.write_bytes(source.read_bytes())
        samples = np.random.default_rng(0).random((20, 128, 128, 3), np.float32)
        np.save(folder / "calibration_image_sample_data_20x128x128x3_float32.npy", samples)
        words = ["-i", str(copy), "-o", str(folder)]
        words += ["-ois", *(shape.replace("=", ":") for shape in shapes)] if shapes else []
    subprocess.run([program, *words], check=True, capture_output=True, cwd=folder)
    return out


def started(path: Path, feeds: Arrays) -> Interpreter:
    interpreter = Interpreter(str(path), num_threads=1)
    values = {
        given["index"]: value if tuple(given["shape"]) == value.shape else np.moveaxis(value, 1, -1)
        for given, value in zip(interpreter.get_input_details(), feeds.values(), strict=True)
    }
    # onnx2tf may leave sizes open.
    for index, value in values.items():
        interpreter.resize_tensor_input(index, value.shape, strict=True)
    interpreter.allocate_tensors()
    for index, value in values.items():
        interpreter.set_tensor(index, value)
    interpreter.invoke()
    return interpreter


def is_among(wanted: npt.NDArray[np.generic], interpreter: Interpreter) -> bool:
    """onnx2tf keeps neither the names nor the order of the outputs."""
    values = [
        interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()
    ]
    values += [np.moveaxis(value, -1, 1) for value in values if value.ndim > 2]
    most = TOLERANCE * np.abs(wanted.astype(float)).max()
    return any(v.shape == wanted.shape and np.abs(v - wanted).max() <= most for v in values)


def bytes_of_transposes(interpreter: Interpreter) -> list[int]:
    tensors = {tensor["index"]: tensor for tensor in interpreter.get_tensor_details()}
    ops = [op for op in interpreter._get_ops_details() if op["op_name"] == "TRANSPOSE"]
    made = [tensors[op["outputs"][0]] for op in ops]
    return [int(np.prod(tensor["shape"])) * np.dtype(tensor["dtype"]).itemsize for tensor in made]


def median_milliseconds(interpreters: dict[str, Interpreter]) -> dict[str, float]:
    """They take turns, so that a busy machine slows all alike."""
    samples: dict[str, list[float]] = {tool: [] for tool in interpreters}
    for _ in range(ROUNDS):
        for tool, interpreter in interpreters.items():
            start = time.perf_counter()
            interpreter.invoke()
            samples[tool].append(time.perf_counter() - start)
    return {tool: 1e3 * statistics.median(times) for tool, times in samples.items()}


def compare(programs: dict[str, str], argument: str) -> None:
    name, *shapes = argument.split("@")
    source = Path(name).resolve()
    feeds = draw_feeds(source, shapes)
    expected = session(source).run(None, feeds)
    interpreters: dict[str, Interpreter] = {}
    cells: dict[str, str] = {}
    for tool, program in programs.items():
        with tempfile.TemporaryDirectory() as folder:
            try:
                start = time.perf_counter()
                result = convert(tool, program, source, shapes, Path(folder))
                seconds = time.perf_counter() - start
                interpreters[tool] = started(result, feeds)
            except (subprocess.CalledProcessError, RuntimeError, ValueError):
                print(f"| {name} | {tool} | fails | | | | | |", flush=True)
                continue
        right = all(is_among(wanted, interpreters[tool]) for wanted in expected)
        moved = bytes_of_transposes(interpreters[tool])
        ops = sum(op["op_name"] != "DELEGATE" for op in interpreters[tool]._get_ops_details())
        verdict = "yes" if right else "no"
        cells[tool] = f"{verdict} | {ops} | {len(moved)} | {sum(moved):,} | {seconds:.2f}"
    for tool, milliseconds in median_milliseconds(interpreters).items():
        print(f"| {name} | {tool} | {cells[tool]} | {milliseconds:.3g} |", flush=True)


def main() -> None:
    binary, peer, *models = sys.argv[1:]
    print("| model | tool | right | ops | transposes | bytes | to convert, s | LiteRT, ms |")
    for model in models:
        compare({"Grapnel": str(Path(binary).resolve()), "onnx2tf": peer}, model)


if __name__ == "__main__":
    main()
