#!/usr/bin/env python3
"""Damages TFLite files, and checks that `lint` reports each one that LiteRT refuses to load.

build/engines/bin/python tests/conformance/refusals.py build/grapnel
"""

import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import flatbuffers
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from nets import Arrays
from real_engines import OP_NAMES, Fault, apart

MODELS = Path(__file__).parents[1] / "data/tflite"
BUILTIN = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES


def packed(model: schema.ModelT) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def errors_in(binary: str, file: bytes) -> list[dict[str, str]]:
    with tempfile.NamedTemporaryFile(suffix=".tflite") as copy:
        Path(copy.name).write_bytes(file)
        done = subprocess.run([binary, "lint", copy.name, "--json"], capture_output=True)
    if done.returncode == 2:
        return [{"code": "unreadable"}]
    return [found for found in json.loads(done.stdout)["findings"] if found["severity"] == "error"]


def has_op(code: schema.OperatorCodeT) -> bool:
    graph = schema.SubGraphT([schema.TensorT(shape=[1])], [0], [0], [])
    try:
        model = packed(schema.ModelT(3, [code], [graph], buffers=[schema.BufferT()]))
        Interpreter(None, model, experimental_op_resolver_type=BUILTIN)
    except ValueError:
        return False
    return True


def wrong_versions(binary: str) -> Iterator[str]:
    """One file has each version of each op."""
    names = {
        f"{name} {version}": schema.OperatorCodeT(min(code, 127), None, version, code)
        for code, name in OP_NAMES.items()
        if name != "CUSTOM"
        for version in range(19)
    }
    tensors = [schema.TensorT(shape=[1], name=name) for name in ["x", *names]]
    ops = [schema.OperatorT(index, [0], [index + 1]) for index in range(len(names))]
    graph = schema.SubGraphT(tensors, [0], list(range(1, len(tensors))), ops)
    file = packed(schema.ModelT(3, list(names.values()), [graph], buffers=[schema.BufferT()]))
    reported = {
        found["node"] for found in errors_in(binary, file) if found["code"] == "unknown-to-litert"
    }
    return (
        f"lint is wrong about {name}"
        for name, code in names.items()
        if has_op(code) == (name in reported)
    )


def damaged(seed: int) -> bytes:
    draw = random.Random(seed)
    path = MODELS / f"{draw.choice(('classifier', 'integer', 'island'))}.tflite"
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    graph = model.subgraphs[0]
    op = draw.choice(graph.operators)
    tensor = graph.tensors[
        draw.choice([index for index in [*op.inputs, *op.outputs] if index >= 0])
    ]
    damage = draw.choice(("type", "shape", "scale", "input"))
    if damage == "type":
        tensor.type = getattr(schema.TensorType, draw.choice(("FLOAT32", "INT32", "INT8")))
    elif damage == "shape" and len(tensor.shape) > 0:
        tensor.shape, tensor.shapeSignature = (
            [*tensor.shape[:-1], max(tensor.shape[-1] // 2, 1)],
            None,
        )
    elif damage == "scale":
        tensor.quantization = None
    else:
        op.inputs = op.inputs[:-1]
    return packed(model)


def missed(binary: str, seed: int) -> Iterator[str]:
    file = damaged(seed)

    def load() -> list[Arrays]:
        Interpreter(None, file, experimental_op_resolver_type=BUILTIN).allocate_tensors()
        return []

    try:
        apart("LiteRT", load)
    except Fault as fault:
        if not errors_in(binary, file):
            yield f"Seed {seed}: lint has no error. {fault}"


def main() -> int:
    binary = sys.argv[1]
    faults = [
        *wrong_versions(binary),
        *(fault for seed in range(300) for fault in missed(binary, seed)),
    ]
    print(*faults, f"{len(faults)} failed", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
