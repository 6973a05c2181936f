"""LiteRT."""

from __future__ import annotations

import copy
import os
import time
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import flatbuffers
import litert_gpu
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate
from program import PROFILED_RUNS, Json, Program, Refusal, filler, medians

RESOLVERS = {
    "XNNPACK": OpResolverType.AUTO,
    "builtin": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "reference": OpResolverType.BUILTIN_REF,
}
GPU = "GPU"


def version() -> str:
    return metadata.version("ai-edge-litert")


def providers() -> list[str]:
    return [*RESOLVERS, GPU]


def title_of(provider: str) -> str:
    return litert_gpu.title() if provider_named(provider) == GPU else provider


def provider_named(wanted: str) -> str:
    for name in providers():
        if name.lower() == wanted.lower():
            return name
    if "/" in wanted:
        return wanted
    raise Refusal(
        f"it has no provider {wanted}: choose from {', '.join(providers())}, "
        "or give the path of a delegate's library"
    )


class LiteProgram(Program):
    """Inputs and outputs are named by their index, since two tensors may have one name."""

    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self.path = Path(request["path"])
        self.threads = request["threads"] or len(os.sched_getaffinity(0))
        # Some custom ops exist only in XNNPACK.
        usual = "XNNPACK" if request["optimized"] or request["has_custom_ops"] else "builtin"
        self.provider = provider_named(request["provider"] or usual)
        self.inputs = {int(index): value for index, value in self.feeds.items()}
        self.lite = self.start(None, self.inputs, self.provider, bool(request["inner_outputs"]))

    def start(
        self, model: bytes | None, inputs: dict[int, np.ndarray], provider: str, keeps_all: bool
    ) -> Interpreter:
        lite = Interpreter(
            None if model else str(self.path),
            model,
            num_threads=self.threads,
            experimental_delegates=None if provider in RESOLVERS else [load_delegate(provider)],
            experimental_op_resolver_type=RESOLVERS.get(provider, RESOLVERS["builtin"]),
            experimental_preserve_all_tensors=keeps_all,
        )
        for given in lite.get_input_details():
            value = inputs.setdefault(given["index"], filler(given["dtype"], given["shape"]))
            if value.shape != tuple(given["shape"]):
                lite.resize_tensor_input(given["index"], value.shape)
        lite.allocate_tensors()
        return lite

    def invoke(self) -> None:
        run(self.lite, self.inputs)

    def results(self) -> Sequence[object]:
        self.invoke()
        return [value_of(self.lite, int(index)) for index in self.outputs]

    def profile(self) -> list[Json]:
        """The Python interface has no profiler, so each op is timed as a model of its own."""
        try:
            whole = self.start(None, self.inputs, "builtin", keeps_all=True)
        except RuntimeError:  # Only a delegate has one of its ops, and shows no inner tensors.
            return []
        run(whole, self.inputs)
        model = schema.ModelT.InitFromPackedBuf(self.path.read_bytes(), 0)
        graph = model.subgraphs[0]
        varying = set(graph.inputs)
        runs: list[list[tuple[str, str, str, float]]] = [[] for _ in range(PROFILED_RUNS)]
        names = {code: name for name, code in vars(schema.BuiltinOperator).items()}
        for op in graph.operators:
            if varying.isdisjoint(op.inputs):
                continue
            varying.update(op.outputs)
            code = model.operatorCodes[op.opcodeIndex]
            name = names[max(code.builtinCode, code.deprecatedBuiltinCode)]
            try:
                alone, inputs = op_as_model(model, op, whole, varying)
                lite = self.start(alone, inputs, self.provider, keeps_all=False)
                run(lite, inputs)
            except (RuntimeError, ValueError):  # It needs other subgraphs, or state.
                continue
            for entries in runs:
                start = time.perf_counter()
                lite.invoke()
                milliseconds = (time.perf_counter() - start) * 1e3
                entries.append((str(op.outputs[0]), name, self.provider, milliseconds))
        return medians(runs)


def run(lite: Interpreter, inputs: dict[int, np.ndarray]) -> None:
    # A run may reuse the memory of its inputs.
    for index, value in inputs.items():
        lite.set_tensor(index, value)
    lite.invoke()


def value_of(lite: Interpreter, index: int) -> object:
    try:
        return lite.get_tensor(index)
    except ValueError as error:
        return error


def op_as_model(
    model: schema.ModelT, op: schema.OperatorT, whole: Interpreter, varying: set[int]
) -> tuple[bytes, dict[int, np.ndarray]]:
    """The op alone, and the inputs that it had in a whole run."""
    part, graph, op = schema.ModelT(), schema.SubGraphT(), copy.copy(op)
    part.version, part.subgraphs, part.buffers = model.version, [graph], [schema.BufferT()]
    part.operatorCodes, op.opcodeIndex = [model.operatorCodes[op.opcodeIndex]], 0
    graph.operators, graph.tensors = [op], []
    inputs, places = {}, {-1: -1}
    for index in dict.fromkeys(index for index in [*op.inputs, *op.outputs] if index >= 0):
        places[index] = len(graph.tensors)
        tensor, value = copy.copy(model.subgraphs[0].tensors[index]), whole.get_tensor(int(index))
        tensor.shape, tensor.shapeSignature, tensor.buffer = list(value.shape), None, 0
        graph.tensors.append(tensor)
        if index not in varying:
            tensor.buffer = len(part.buffers)
            part.buffers.append(schema.BufferT())
            part.buffers[-1].data = np.frombuffer(value.tobytes(), np.uint8)
        elif index in op.inputs:
            inputs[places[index]] = value
    op.inputs, op.outputs = [places[i] for i in op.inputs], [places[i] for i in op.outputs]
    graph.inputs, graph.outputs = list(inputs), op.outputs
    builder = flatbuffers.Builder()
    builder.Finish(part.Pack(builder), b"TFL3")
    return bytes(builder.Output()), inputs


def load(request: Json) -> Program:
    if request["provider"] and provider_named(request["provider"]) == GPU:
        return litert_gpu.GpuProgram(request)
    return LiteProgram(request)
