"""Shows ONNX and TFLite files with a line for each node."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from graph_defs import number, show_items
from onnx import helper, numpy_helper


def write_onnx(text: str, path: Path) -> None:
    onnx.save(onnx.parser.parse_model(text), path)


def show_list(items: Iterable[object]) -> str:
    return f"[{','.join(map(str, items))}]"


def show_array(array: np.ndarray[Any, Any]) -> str:
    values = [number(value) for value in array.ravel().tolist()]
    return f"{array.dtype}{show_list(array.shape)}{show_items(values)}"


def show_value(value: onnx.ValueInfoProto) -> str:
    tensor = value.type.tensor_type
    sizes = [size.dim_param or size.dim_value or "?" for size in tensor.shape.dim]
    return f"{helper.tensor_dtype_to_np_dtype(tensor.elem_type)}{show_list(sizes)} {value.name}"


def show_attribute(attribute: onnx.AttributeProto) -> str:
    value = helper.get_attribute_value(attribute)
    if isinstance(value, onnx.GraphProto):
        return "{" + "; ".join(line.strip() for line in show_onnx_graph(value)) + "}"
    if isinstance(value, onnx.TensorProto):
        return show_array(numpy_helper.to_array(value))
    if isinstance(value, list):
        return show_list(map(number, value))
    return value.decode() if isinstance(value, bytes) else number(value)


def show_onnx_graph(graph: onnx.GraphProto) -> Iterator[str]:
    for given in graph.input:
        yield f"  input {show_value(given)}"
    for weight in graph.initializer:
        yield f"  {weight.name} = {show_array(numpy_helper.to_array(weight))}"
    for node in graph.node:
        words = [f"  {', '.join(node.output)} = {node.op_type}({', '.join(node.input)})"]
        yield " ".join(words + sorted(f"{a.name}={show_attribute(a)}" for a in node.attribute))
    for stored in graph.value_info:
        yield f"  stored {show_value(stored)}"
    for output in graph.output:
        yield f"  output {show_value(output)}"


def show_onnx(path: Path) -> Iterator[str]:
    return show_onnx_graph(onnx.load(path).graph)


def name_in(enumeration: type, code: int) -> str:
    return next(name for name, value in vars(enumeration).items() if value == code)


def show_options(options: object) -> list[str]:
    """Those that are not at their defaults."""
    enumerations = {"fusedActivationFunction": schema.ActivationFunctionType}
    usual = vars(type(options)()) if options else {}
    words = []
    for name, default in usual.items():
        value = getattr(options, name)
        if name == "padding":
            words.append(name_in(schema.Padding, value))
        elif name in enumerations and value != default:
            words.append(name_in(enumerations[name], value))
        elif not np.array_equal(value, default):
            words.append(f"{name}={show_list(value) if np.ndim(value) else number(value)}")
    return words


def show_tflite(path: Path) -> Iterator[str]:
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    graph = model.subgraphs[0]

    def type_of(index: int) -> str:
        tensor = graph.tensors[index]
        dtype = name_in(schema.TensorType, tensor.type).lower()
        shape = tensor.shape if tensor.shapeSignature is None else tensor.shapeSignature
        data = model.buffers[tensor.buffer].data
        text = dtype + show_list(shape)
        if data is not None:
            text = show_array(data.view(dtype).reshape(shape))
        if not tensor.quantization:
            return text
        scales = show_list(map(number, tensor.quantization.scale.tolist()))
        return f"{text} scale={scales} zero={show_list(tensor.quantization.zeroPoint)}"

    def operand(index: int) -> str:
        tensor = graph.tensors[index]
        return type_of(index) if tensor.buffer else str(tensor.name.decode())

    for index in graph.inputs:
        yield f"  input {type_of(index)} {operand(index)}"
    for op in graph.operators or []:
        code = model.operatorCodes[op.opcodeIndex]
        name = name_in(schema.BuiltinOperator, code.builtinCode)
        call = f"{name}({', '.join(map(operand, op.inputs))})"
        words = [f"  {', '.join(map(operand, op.outputs))} = {call}", f"v{code.version}"]
        yield " ".join([*words, *show_options(op.builtinOptions), "->", type_of(op.outputs[0])])
    for index in graph.outputs:
        yield f"  output {operand(index)}"
    for entry in model.metadata or []:
        text = model.buffers[entry.buffer].data.tobytes().rstrip(b"\0").decode()
        yield f"  metadata {entry.name.decode()} {text!r}"
