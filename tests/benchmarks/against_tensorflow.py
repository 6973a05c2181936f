"""Measures Grapnel beside TensorFlow 2.19 in one run, on frozen GraphDefs.

Usage: against_tensorflow.py BUILD_FOLDER layout|inference MODEL...
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import device_properties_pb2
from tensorflow.python.grappler import cluster, tf_optimizer

tf1 = tf.compat.v1
build = Path(sys.argv[1])


def output_of(program: str, *arguments: str | Path) -> str:
    return subprocess.run(
        [build / program, *arguments], check=True, capture_output=True, text=True
    ).stdout


def info(model: Path) -> dict[str, Any]:
    return dict(json.loads(output_of("grapnel", "info", model, "--json")))


def median_ms(work: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return 1000 * (time.perf_counter() - start)

    return statistics.median(once() for _ in range(repeats))


def compare_layout(model: Path, result: Path) -> str:
    """Both convert to NCHW for a GPU of compute capability 6.0."""
    meta = tf1.MetaGraphDef(graph_def=tf1.GraphDef.FromString(model.read_bytes()))
    for node in meta.graph_def.node:
        node.device = "/device:GPU:0"
    outputs = [output["name"].partition(":")[0] for output in info(model)["outputs"]]
    meta.collection_def["train_op"].node_list.value.extend(outputs)
    gpu = device_properties_pb2.NamedDevice(
        name="/device:GPU:0", properties={"type": "GPU", "environment": {"architecture": "6.0"}}
    )
    options = {"optimizers": ["layout"], "min_graph_nodes": -1, "meta_optimizer_iterations": "ONE"}
    config = tf1.ConfigProto(graph_options={"rewrite_options": options})
    machine = cluster.Cluster(devices=[gpu])
    graphs = []
    theirs = median_ms(
        lambda: graphs.append(tf_optimizer.OptimizeGraph(config, meta, cluster=machine)), 3
    )
    result.write_bytes(graphs[0].SerializeToString())
    their_bytes = info(result)["bytes_transposed"]

    flags: list[str | Path] = [model, "-o", result, "--target", "gpu:6.0", "--layout", "NCHW"]
    ours = median_ms(lambda: output_of("grapnel", "optimize", *flags, "--passes", "layout"), 5)
    start = median_ms(lambda: output_of("grapnel", "--version"), 5)
    dd = ["dd", f"if={model}", f"of={result}", "bs=1M", "conv=fdatasync", "status=none"]
    copy = median_ms(lambda: subprocess.run(dd, check=True), 5)
    output_of("grapnel", "optimize", *flags, "--passes", "layout-minimal")
    return (
        f"layout {ours:.0f} ms, Grappler {theirs:.0f} ms, ratio {theirs / ours:.1f}; "
        f"start {start:.0f} ms, copy to disk {copy:.0f} ms; transposed: "
        f"Grappler {their_bytes:,.0f} B, layout-minimal {info(result)['bytes_transposed']:,.0f} B"
    )


def compare_inference(model: Path, _result: Path) -> str:
    """TensorFlow runs the model with its own optimizers, on all cores as Grapnel does."""
    facts = info(model)
    feeds = {
        f"{tensor['name']}:0": np.ones([max(size, 1) for size in tensor["shape"]], tensor["dtype"])
        for tensor in facts["inputs"]
    }
    fetches = [f"{tensor['name']}:0" for tensor in facts["outputs"]]
    config = tf1.ConfigProto(intra_op_parallelism_threads=len(os.sched_getaffinity(0)))
    with tf.Graph().as_default(), tf1.Session(config=config) as runner:
        tf.import_graph_def(tf1.GraphDef.FromString(model.read_bytes()), name="")
        rounds = [
            (
                float(output_of("model_benchmark", model)),
                median_ms(lambda: runner.run(fetches, feeds), 50),
            )
            for _ in range(3)
        ]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    return f"Grapnel {ours:.2f} ms, TensorFlow {theirs:.2f} ms, ratio {theirs / ours:.2f}"


compare = {"layout": compare_layout, "inference": compare_inference}[sys.argv[2]]
with tempfile.TemporaryDirectory() as folder:
    for name in sys.argv[3:]:
        print(f"{name}: {compare(Path(name), Path(folder, 'result.pb'))}", flush=True)
