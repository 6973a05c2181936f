"""LiteRT's GPU accelerator."""

from __future__ import annotations

import functools
import os
import re
import tempfile
from collections.abc import Sequence

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.gpu_options import GpuOptions
from ai_edge_litert.hardware_accelerator import HardwareAccelerator
from ai_edge_litert.options import Options
from program import Json, Program, Refusal, filler


def compiled(model: schema.ModelT) -> CompiledModel:
    """In float32. What the accelerator refuses runs on the CPU."""
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    devices = HardwareAccelerator.GPU | HardwareAccelerator.CPU
    options = Options(hardware_accelerators=devices, gpu_options=GpuOptions(enforce_f32=True))
    return CompiledModel.from_buffer(bytes(builder.Output()), options=options)


@functools.cache
def title() -> str:
    """Only the log tells which device the accelerator takes, and only once it has a model."""
    relu = schema.OperatorCodeT(schema.BuiltinOperator.RELU)
    tensors = [schema.TensorT(shape=[1, 4], name=name) for name in "xy"]
    graph = schema.SubGraphT(tensors, [0], [1], [schema.OperatorT(0, [0], [1])])
    errors = os.dup(2)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        os.dup2(log.fileno(), 2)
        try:
            compiled(schema.ModelT(3, [relu], [graph], buffers=[schema.BufferT()]))
        except RuntimeError as error:
            raise Refusal("its GPU accelerator finds no GPU") from error
        finally:
            os.dup2(errors, 2)
            os.close(errors)
        log.seek(0)
        adapter = re.search(r"Selected adapter: ([^(,]+)(.*)", log.read())
    if not adapter:
        return "GPU"
    caveat = ", a software driver: its times are not a GPU's" if "Software" in adapter[2] else ""
    return f"GPU ({adapter[1].strip()}{caveat})"


class GpuProgram(Program):
    def __init__(self, request: Json) -> None:
        super().__init__(request)
        title()
        with open(request["path"], "rb") as file:
            model = schema.ModelT.InitFromPackedBuf(file.read(), 0)
        graph = model.subgraphs[0]
        # With no signature, the buffers come in the graph's order. Their names must differ.
        model.signatureDefs = None
        for index in [*graph.inputs, *graph.outputs]:
            graph.tensors[index].name = str(index)
        # The accelerator takes only fixed sizes.
        for name, value in self.feeds.items():
            graph.tensors[int(name)].shape = list(value.shape)
        for tensor in graph.tensors:
            tensor.shapeSignature = None
        self.model = compiled(model)
        signature = self.model.get_signature_by_index(0)
        details = self.model.get_input_tensor_details(signature["key"])
        self.inputs = self.model.create_input_buffers(0)
        for name, buffer in zip(signature["inputs"], self.inputs, strict=True):
            unfed = filler(details[name]["dtype"], details[name]["shape"])
            buffer.write(self.feeds.get(name, unfed))
        self.buffers = self.model.create_output_buffers(0)
        self.names: list[str] = signature["outputs"]

    def invoke(self) -> dict[str, np.ndarray]:
        """A run has only ended once its results are read."""
        self.model.run_by_index(0, self.inputs, self.buffers)
        values = {}
        for name, buffer in zip(self.names, self.buffers, strict=True):
            details = buffer.get_tensor_details()
            count, dtype = int(np.prod(details["shape"])), np.dtype(details["dtype"]).type
            values[name] = buffer.read(count, dtype).reshape(details["shape"])
        return values

    def results(self) -> Sequence[object]:
        values = self.invoke()
        inner = Refusal("the GPU accelerator shows only the model's outputs")
        return [values.get(name, inner) for name in self.outputs]

    def profile(self) -> list[Json]:
        return []
