"""TensorFlow, which loads each kind of file with its own loader."""

from __future__ import annotations

import re
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow.compat.v1 as tf1
from google.protobuf import message, text_format
from program import PROFILED_RUNS, Json, Program, Refusal, filler, medians

VARIABLES = ("Variable", "VariableV2", "VarHandleOp")


def version() -> str:
    return str(tf.__version__)


def providers() -> list[str]:
    return [name.removeprefix("/physical_device:") for name, _ in tf.config.list_physical_devices()]


def configuration(request: Json) -> tf1.ConfigProto:
    config = tf1.ConfigProto(allow_soft_placement=True, use_per_session_threads=True)
    config.intra_op_parallelism_threads = request["threads"]
    config.gpu_options.allow_growth = True
    if wanted := request["provider"].upper():
        kind, _, index = wanted.partition(":")
        if f"{kind}:{index or 0}" not in providers():
            raise Refusal(f"it has no device {wanted}: choose from {', '.join(providers())}")
        if kind == "CPU":
            config.device_count["GPU"] = 0
        else:
            config.gpu_options.visible_device_list = index or "0"
    if not request["optimized"]:
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = tf1.OptimizerOptions.L0
    return config


def read(path: Path, into: message.Message) -> message.Message:
    data = path.read_bytes()
    try:
        into.ParseFromString(data)
    except message.DecodeError:
        into.Clear()
        text_format.Parse(data.decode("utf-8-sig"), into)
    return into


def read_graph(path: Path) -> tf1.GraphDef:
    if "tfevents" not in path.name:
        return read(path, tf1.GraphDef())
    graphs = [event.graph_def for event in tf1.train.summary_iterator(str(path))]
    return tf1.GraphDef.FromString([graph for graph in graphs if graph][-1])


def assignment(variable: tf.Operation, value: np.ndarray) -> tf.Operation:
    if variable.type == "VarHandleOp":
        return tf.raw_ops.AssignVariableOp(resource=variable.outputs[0], value=value)
    return tf.raw_ops.Assign(ref=variable.outputs[0], value=value).op


def is_set(variable: tf.Operation) -> tf.Tensor:
    if variable.type == "VarHandleOp":
        return tf.raw_ops.VarIsInitializedOp(resource=variable.outputs[0])
    return tf.raw_ops.IsVariableInitialized(ref=variable.outputs[0])


def invented(variable: tf.Operation) -> np.ndarray:
    """The same for a variable of this name in any file."""
    shape = tf.TensorShape(variable.get_attr("shape")).as_list()
    generator = np.random.default_rng(zlib.crc32(variable.name.encode()))
    reach = np.sqrt(3 / max(np.prod(shape[:-1]), 1))
    low, high = (0.5, 1) if len(shape) < 2 else (-reach, reach)
    return generator.uniform(low, high, shape).astype(variable.get_attr("dtype").as_numpy_dtype)


class GraphProgram(Program):
    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self.graph = tf.Graph()
        self.session = tf1.Session(graph=self.graph, config=configuration(request))
        with self.graph.as_default():
            self.load(request)
            self.fetches = [self.tensor(name) for name in self.outputs]
            self.fed = {self.tensor(name): value for name, value in self.feeds.items()}
            needed = self.needed_for(self.fetches)
            if request["invents_variables"]:
                self.invent([op for op in needed if op.type in VARIABLES])
        for op in needed:
            if op.type == "Placeholder" and (text := op.outputs[0]).dtype == tf.string:
                self.fed[text] = filler(object, [1] if text.shape.rank is None else text.shape)

    def load(self, request: Json) -> None:
        path, checkpoint = Path(request["path"]), request["checkpoint"]
        if request["container"] == "SavedModel":
            tf1.saved_model.load(
                self.session, request["tags"], str(path.parent), clear_devices=True
            )
            return
        if request["container"] == "MetaGraphDef":
            meta = read(path, tf1.MetaGraphDef())
            tf1.train.import_meta_graph(meta, clear_devices=True)
            if checkpoint and meta.saver_def.restore_op_name:
                saver = meta.saver_def
                self.session.run(saver.restore_op_name, {saver.filename_tensor_name: checkpoint})
                checkpoint = ""
        else:
            graph = read_graph(path)
            for node in graph.node:
                node.device = ""
            tf.import_graph_def(graph, name="")
        operations = self.graph.get_operations()
        if checkpoint:
            stored = tf.train.load_checkpoint(checkpoint)
            variables = [op for op in operations if op.type in VARIABLES]
            known = [op for op in variables if stored.has_tensor(op.name)]
            self.session.run([assignment(op, stored.get_tensor(op.name)) for op in known])
        tables = [op for op in operations if op.name == "init_all_tables"]
        self.session.run(tables or self.graph.get_collection(tf1.GraphKeys.TABLE_INITIALIZERS))

    def tensor(self, name: str) -> tf.Tensor:
        return self.graph.get_tensor_by_name(name if ":" in name else f"{name}:0")

    def needed_for(self, tensors: list[tf.Tensor]) -> set[tf.Operation]:
        needed, due = set(), [tensor.op for tensor in tensors if tensor not in self.fed]
        while due:
            if (op := due.pop()) not in needed:
                needed.add(op)
                due += [tensor.op for tensor in op.inputs if tensor not in self.fed]
                due += op.control_inputs
        return needed

    def invent(self, variables: list[tf.Operation]) -> None:
        have_values = self.session.run([is_set(variable) for variable in variables])
        unset = [variables[i] for i, has_value in enumerate(have_values) if not has_value]
        self.session.run([assignment(variable, invented(variable)) for variable in unset])

    def refuse_waiting(self, fetches: list[tf.Tensor]) -> None:
        for op in self.needed_for(fetches):
            if op.type.startswith(("QueueDequeue", "ReaderRead")) or op.type.endswith("Unstage"):
                raise Refusal(f"{op.name} would wait for data forever: cut it off with --input")

    def invoke(self) -> object:
        return self.session.run(self.fetches, self.fed)

    def attempt(self, fetches: list[tf.Tensor]) -> list[object]:
        """Halves the list around those that fail, as one in a branch that is not taken does."""
        try:
            self.refuse_waiting(fetches)
            return list(self.session.run(fetches, self.fed))
        except (tf.errors.OpError, ValueError, Refusal) as error:
            if len(fetches) == 1:
                return [Refusal(cause_of(error))]
        half = len(fetches) // 2
        return self.attempt(fetches[:half]) + self.attempt(fetches[half:])

    def results(self) -> Sequence[object]:
        return self.attempt(self.fetches) if self.fetches else []

    def profile(self) -> list[Json]:
        runs = []
        for _ in range(PROFILED_RUNS):
            record = tf1.RunMetadata()
            options = tf1.RunOptions(trace_level=tf1.RunOptions.FULL_TRACE)
            self.session.run(self.fetches, self.fed, options, record)
            runs.append(entries_of(record))
        return medians(runs)


def cause_of(error: Exception) -> str:
    """Without the Python stack of where the node was made, which is this file."""
    text = getattr(error, "message", str(error)).split("Original stack trace")[0]
    return " ".join(re.sub(r"(?s)^.*Node: '([^\n]*)'\n", r"\1: ", text).split())


def entries_of(record: tf1.RunMetadata) -> list[tuple[str, str, str, float]]:
    """A GPU's own record of a kernel replaces the host's record of launching it."""
    devices = record.step_stats.dev_stats
    on_gpu: dict[str, int] = {}
    for device in devices:
        for node in device.node_stats if device.device.endswith("stream:all") else []:
            name = node.node_name.partition(":")[0]
            on_gpu[name] = on_gpu.get(name, 0) + node.all_end_rel_micros
    entries = []
    for device in (device for device in devices if device.device.startswith("/job:")):
        for node in sorted(device.node_stats, key=lambda node: node.all_start_micros):
            op = re.search(r" = (\w+)\(", node.timeline_label)
            if op and not op[1].endswith(("NoOp", "Const", "_Arg", "_Retval", "PartitionedCall")):
                micros = on_gpu.get(node.node_name, node.all_end_rel_micros)
                provider = device.device.rpartition("device:")[2]
                entries.append((node.node_name, op[1], provider, micros / 1e3))
    return entries


def load(request: Json) -> Program:
    return GraphProgram(request)
