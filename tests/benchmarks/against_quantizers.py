"""Quantizes ONNX models to int8 with Grapnel, ONNX Runtime's quantizer and ai-edge-quantizer.

Prints a Markdown row for each model, format and tool. A model has one input. Each `.npy` is a stack
of its values: the tools calibrate on the first, and the errors are those on the second. Both peers
start from Grapnel's optimized float model, and have a scale for each channel of the weights.
Needs ai-edge-litert, ai-edge-quantizer, onnx and onnxruntime.

    python against_quantizers.py BINARY MODEL.onnx@CALIBRATION.npy@TESTS.npy...
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
import numpy.typing as npt
import onnxruntime as ort
from ai_edge_litert.interpreter import Interpreter
from ai_edge_quantizer import qtyping, quantizer, recipe
from onnxruntime import quantization

Array: TypeAlias = npt.NDArray[np.float32]
Run = Callable[[Array], dict[str, Array]]

ROUNDS = 40


def started(path: Path, name: str) -> Run:
    if path.suffix == ".tflite":
        runner = Interpreter(str(path), num_threads=1).get_signature_runner()
        return lambda x: dict(runner(**{name: x}))
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = ort.InferenceSession(path, options)
    outputs = [output.name for output in session.get_outputs()]
    return lambda x: dict(zip(outputs, session.run(None, {name: x}), strict=True))


def quantize_onnx(source: Path, out: Path, name: str, samples: Array) -> None:
    feeds = ({name: sample} for sample in samples)

    class Reader:
        def get_next(self) -> dict[str, Array] | None:
            return next(feeds, None)

    quantization.quantize_static(
        source, out, Reader(), per_channel=True, activation_type=quantization.QuantType.QUInt8
    )


def quantize_tflite(source: Path, out: Path, name: str, samples: Array) -> None:
    peer = quantizer.Quantizer(str(source), recipe.static_wi8_ai8())
    for border in (qtyping.TFLOperationName.INPUT, qtyping.TFLOperationName.OUTPUT):
        peer.update_quantization_recipe(".*", border, algorithm_key="no_quantize")
    (signature,) = Interpreter(str(source)).get_signature_list()
    ranges = peer.calibrate({signature: [{name: sample} for sample in samples]})
    out.write_bytes(peer.quantize(ranges).quantized_model)


def worst_error(got: list[dict[str, Array]], wanted: list[dict[str, Array]]) -> float:
    def error(output: str) -> float:
        own, right = (np.stack([run[output] for run in runs]) for runs in (got, wanted))
        return float(np.linalg.norm(own - right) / np.linalg.norm(right))

    return max(map(error, wanted[0]))


def median_milliseconds(runs: dict[str, Run], x: Array) -> dict[str, float]:
    """They take turns, so that a busy machine slows all alike."""
    samples: dict[str, list[float]] = {tool: [] for tool in runs}
    for _ in range(ROUNDS):
        for tool, run in runs.items():
            start = time.perf_counter()
            run(x)
            samples[tool].append(time.perf_counter() - start)
    return {tool: 1e3 * statistics.median(times) for tool, times in samples.items()}


def compare(binary: str, argument: str, suffix: str, folder: Path) -> float:
    """Gives Grapnel's error as a share of the peer's."""
    model, calibration, tests = argument.split("@")
    name = ort.InferenceSession(model).get_inputs()[0].name
    samples, held_out = np.load(calibration), np.load(tests)
    files = {tool: folder / (tool + suffix) for tool in ("float32", "Grapnel", "peer")}
    shape = ",".join(map(str, samples.shape[1:]))
    command = [binary, "optimize", model, f"--input-shape={name}={shape}"]
    command += ["--opset", "14"] if suffix == ".onnx" else []
    for tool, flags in (
        ("float32", []),
        ("Grapnel", ["--precision=int8", "--samples", calibration]),
    ):
        subprocess.run([*command, *flags, "-o", files[tool]], check=True, capture_output=True)
    peer = quantize_onnx if suffix == ".onnx" else quantize_tflite
    peer(files["float32"], files["peer"], name, samples)

    runs = {tool: started(file, name) for tool, file in files.items()}
    answers = {tool: [run(x) for x in held_out] for tool, run in runs.items()}
    errors = {tool: worst_error(answers[tool], answers["float32"]) for tool in runs}
    for tool, milliseconds in median_milliseconds(runs, held_out[0]).items():
        cells = f"{errors[tool]:.2%} | {files[tool].stat().st_size / 1e6:.2f} | {milliseconds:.3g}"
        print(f"| {model} | {suffix} | {tool} | {cells} |", flush=True)
    return errors["Grapnel"] / errors["peer"]


def main() -> None:
    binary, *models = sys.argv[1:]
    print("| model | format | tool | error | MB | ms |")
    for suffix in (".onnx", ".tflite"):
        with tempfile.TemporaryDirectory() as folder:
            shares = [compare(binary, model, suffix, Path(folder)) for model in models]
        print(
            f"Grapnel has {statistics.geometric_mean(shares):.2f} of the peer's error in {suffix}"
        )


if __name__ == "__main__":
    main()
