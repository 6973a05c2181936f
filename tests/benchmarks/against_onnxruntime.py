"""Times whole models in Grapnel's runtime and in ONNX Runtime, in turns and on all cores.

Prints a Markdown row for each model, and then the geometric means of the ratios. The batch is 1,
and other open sizes are 128. ONNX Runtime has all its optimizations. Needs onnxruntime.

    python against_onnxruntime.py BUILD MODEL.onnx ...
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime as ort

OPEN_SIZE, ROUNDS, SECONDS = 128, 3, 0.5


def in_onnxruntime(model: Path) -> float:
    """The session ends here, so that its threads do not spin while Grapnel runs."""
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = len(os.sched_getaffinity(0)), 4
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    random, feeds = np.random.default_rng(0), {}
    for given in session.get_inputs():
        shape = [
            size if isinstance(size, int) else OPEN_SIZE if axis else 1
            for axis, size in enumerate(given.shape)
        ]
        if "int" in given.type:
            feeds[given.name] = np.ones(shape, np.int64 if "64" in given.type else np.int32)
        else:
            feeds[given.name] = random.uniform(-1, 1, shape).astype(np.float32)
    session.run(None, feeds)
    times: list[float] = []
    while sum(times) < SECONDS:
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def in_grapnel(model: Path, *flags: str) -> float:
    words = [str(Path(sys.argv[1]) / "model_benchmark"), str(model), *flags]
    return float(subprocess.run(words, check=True, capture_output=True).stdout)


def main() -> None:
    print("| model | ONNX Runtime, ms | as it is, ms | ratio | after `optimize`, ms | ratio |")
    print("| --- " + "| ---: " * 5 + "|")
    ratios = []
    for model in map(Path, sys.argv[2:]):
        rounds = [
            (in_onnxruntime(model), in_grapnel(model, "--as-it-is"), in_grapnel(model))
            for _ in range(ROUNDS)
        ]
        peer, *ours = map(statistics.median, zip(*rounds, strict=True))
        ratios.append([own / peer for own in ours])
        cells = " | ".join(f"{own:.3g} | {own / peer:.2f}" for own in ours)
        print(f"| {model.stem} | {peer:.3g} | {cells} |", flush=True)
    means = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
    print("| Geometric mean | |", *(f"| {mean:.2f} |" for mean in means))


if __name__ == "__main__":
    main()
