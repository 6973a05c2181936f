"""What Grappler does to a graph, one optimizer at a time."""

from __future__ import annotations

from pathlib import Path

import tensorflow.compat.v1 as tf1
from program import Json, Refusal
from tensorflow.core.protobuf import device_properties_pb2
from tensorflow.python.grappler import cluster, tf_optimizer
from tensorflow_engine import read_graph

# Those that are on by default, in the order in which a session runs them, twice.
OPTIMIZERS = [
    "pruning",
    "function",
    "common_subgraph_elimination",
    "constfold",
    "shape",
    "arithmetic",
    "layout",
    "remap",
    "loop",
    "dependency",
]
ROUNDS = 2
# They make ops that only TensorFlow itself runs.
NOT_PORTABLE = {"layout", "remap"}


def optimize(graph: tf1.GraphDef, optimizer: str, request: Json) -> tf1.GraphDef:
    kind = "GPU" if request["capability"] else "CPU"
    device = device_properties_pb2.NamedDevice(name=f"/job:grapnel/device:{kind}:0")
    device.properties.type = kind
    device.properties.environment["architecture"] = str(request["capability"])

    # As in a session, the nodes are placed first, and what is fed and fetched is known.
    meta = tf1.MetaGraphDef(graph_def=graph)
    for node in meta.graph_def.node:
        node.device = node.device or device.name
        # Unlike a session, this way into Grappler does not fill in the default.
        if node.op == "Placeholder" and "shape" not in node.attr:
            node.attr["shape"].shape.unknown_rank = True
    meta.collection_def["train_op"].node_list.value.extend(request["kept"])
    for name in request["fed"]:
        # Grappler aborts on a feed with no type, and then makes no use of the type.
        feed = meta.signature_def["fed"].inputs[name]
        feed.name, feed.dtype = name, tf1.float32.as_datatype_enum

    config = tf1.ConfigProto()
    options = config.graph_options.rewrite_options
    options.optimizers.append(optimizer)
    options.min_graph_nodes = -1
    options.meta_optimizer_iterations = options.ONE
    if request["channels_last"]:
        options.cpu_layout_conversion = options.NCHW_TO_NHWC
    result = tf_optimizer.OptimizeGraph(config, meta, cluster=cluster.Cluster(devices=[device]))
    for nodes in [result.node, *(function.node_def for function in result.library.function)]:
        for node in nodes:
            if node.device.startswith("/job:grapnel/"):
                node.device = ""
    return result


def replay(request: Json) -> list[Json]:
    skipped = set(request["skip"])
    if unknown := sorted(skipped - set(OPTIMIZERS)):
        raise Refusal(f"there is no rule or optimizer named {unknown[0]} to skip")
    if request["portable"]:
        skipped |= NOT_PORTABLE
    graph = read_graph(Path(request["path"]))
    snapshots: list[Json] = []
    for turn, optimizer in enumerate(OPTIMIZERS * ROUNDS):
        if optimizer in skipped or (optimizer == "layout" and turn >= len(OPTIMIZERS)):
            continue
        before, graph = graph, optimize(graph, optimizer, request)
        if graph != before:
            path = Path(request["folder"], f"{turn}.pb")
            path.write_bytes(graph.SerializeToString())
            snapshots.append({"optimizer": optimizer, "path": str(path)})
    return snapshots
