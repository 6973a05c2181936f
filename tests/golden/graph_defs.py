"""Shows a TensorFlow graph in text format with a line for each node."""

import codecs
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

# A protobuf message. Each field is a list, which is empty where the field is absent.
Message = defaultdict[str, list[Any]]

MOST_VALUES = 16
TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|[{}]|[^\s:{}]+')
STRUCT_CODES = {
    "bool": "?",
    "double": "d",
    "float": "f",
    "half": "e",
    "int8": "b",
    "int16": "h",
    "int32": "i",
    "int64": "q",
    "uint8": "B",
}


def parse(tokens: Iterator[str]) -> Message:
    message: Message = defaultdict(list)
    for field in tokens:
        if field == "}":
            break
        value = next(tokens)
        message[field].append(parse(tokens) if value == "{" else value)
    return message


def text(message: Message, field: str) -> str:
    return ", ".join(value.strip('"') for value in message[field])


def number(value: float) -> str:
    """Four digits do not depend on the processor, and adding 0 drops the sign of a zero."""
    return f"{value + 0:.4g}" if isinstance(value, float) else str(value)


def show_items(items: list[str]) -> str:
    return "{" + " ".join(items[:MOST_VALUES] + ["..."] * (len(items) > MOST_VALUES)) + "}"


def show_type(name: str) -> str:
    return name.removeprefix("DT_").lower()


def show_shape(shape: Message) -> str:
    if "true" in shape["unknown_rank"]:
        return "[*]"
    return f"[{','.join(text(dim, 'size') or '0' for dim in shape['dim'])}]"


def show_tensor(tensor: Message) -> str:
    dtype = show_type(tensor["dtype"][0])
    values = [item for field in tensor if field.endswith("_val") for item in tensor[field]]
    if dtype in ("float", "double"):
        values = [number(float(value)) for value in values]
    for content in tensor["tensor_content"]:
        data = codecs.decode(content[1:-1], "unicode_escape").encode("latin-1")
        # A type that struct lacks shows as its bytes.
        code = "<" + STRUCT_CODES.get(dtype, "B")
        values = [number(value) for (value,) in struct.iter_unpack(code, data)]
    return dtype + "".join(map(show_shape, tensor["tensor_shape"])) + show_items(values)


def show_value(value: Message) -> str:
    shown = [
        *(f"[{show_value(items)}]" for items in value["list"]),
        *(number(float(item)) for item in value["f"]),
        *(text(function, "name") for function in value["func"]),
        *map(show_type, value["type"]),
        *map(show_shape, value["shape"]),
        *map(show_tensor, value["tensor"]),
    ]
    return ",".join(shown + value["i"] + value["b"] + value["s"] + value["placeholder"])


def show_node(node: Message, shapes: dict[str, list[int]]) -> str:
    name, op = text(node, "name"), text(node, "op")
    words = [f"{name} = {op}({text(node, 'input')})"]
    words += sorted(f"{text(a, 'key')}={show_value(a['value'][0])}" for a in node["attr"])
    words += [f"@{device}" for device in node["device"]]
    if f"{name}:0" in shapes and op not in ("Const", "Placeholder"):
        words.append(f"-> [{','.join(map(str, shapes[f'{name}:0']))}]")
    return " ".join(words)


def show_arguments(arguments: list[Message]) -> str:
    return ", ".join(f"{text(a, 'name')}: {show_type(text(a, 'type'))}" for a in arguments)


def show_graph_def(source: str, shapes: dict[str, list[int]]) -> Iterator[str]:
    graph = parse(iter(TOKEN.findall(source)))
    for node in graph["node"]:
        yield "  " + show_node(node, shapes)
    for function in (f for library in graph["library"] for f in library["function"]):
        head = function["signature"][0]
        inputs, outputs = show_arguments(head["input_arg"]), show_arguments(head["output_arg"])
        yield f"function {text(head, 'name')}({inputs}) -> ({outputs})"
        for node in function["node_def"]:
            yield "  " + show_node(node, {})
        for result in function["ret"]:
            yield f"  return {text(result, 'key')} = {text(result, 'value')}"
