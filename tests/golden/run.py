#!/usr/bin/env python3
"""Holds what the passes do to small text graphs against the results that lie beside them.

    tests/golden/run.py build/grapnel [--refresh] [CASE_OR_FOLDER ...]

A case's first line is a comment with the flags of `grapnel optimize`, and its second says what it
shows. After --refresh, read the changes to the .expected files before you commit them.
"""

import argparse
import codecs
import difflib
import json
import re
import shlex
import struct
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

# A protobuf message. Each field is a list, which is empty where the field is absent.
Message = defaultdict[str, list[Any]]

FLAGS = "# --"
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
    if len(values) > MOST_VALUES:
        values[MOST_VALUES:] = ["..."]
    return f"{dtype}{''.join(map(show_shape, tensor['tensor_shape']))}{{{' '.join(values)}}}"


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


def show_trace(trace: dict[str, Any]) -> Iterator[str]:
    def headline(rewrite: dict[str, Any]) -> str:
        place = f" in {rewrite['function']}" if "function" in rewrite else ""
        return f"{rewrite['rule']} at {rewrite['node']}{place}: {rewrite['why']}"

    for report in trace["passes"]:
        if report["note"]:
            yield f"pass {report['pass']}: {report['note']}"
    for step in trace["steps"]:
        yield f"step {headline(step)}"
        for kind in ("added", "removed", "changed"):
            if step[kind]:
                yield f"  {kind} {', '.join(step[kind])}"
    for rewrite in trace["skipped"]:
        yield f"passed over {headline(rewrite)}"


def outcome(binary: Path, case: Path) -> Iterator[str]:
    flags = shlex.split(case.read_text("utf-8").partition("\n")[0].removeprefix("#"))
    with tempfile.TemporaryDirectory() as folder:
        result, trace = Path(folder, "result" + case.suffix), Path(folder, "trace.json")

        def grapnel(*words: str | Path) -> subprocess.CompletedProcess[str]:
            done = subprocess.run([binary, *words], capture_output=True, encoding="utf-8")
            # No --refresh may record a refusal or a crash as what is expected.
            if done.returncode not in ((0, 1) if words[0] == "diff" else (0,)):
                raise RuntimeError(f"{words[0]} ended with {done.returncode}: {done.stderr}")
            return done

        notes = grapnel("optimize", case, "-o", result, "--trace", trace, *flags).stderr
        yield from show_trace(json.loads(trace.read_text("utf-8")))
        yield from notes.splitlines()
        if grapnel("diff", case, result).returncode == 0:
            yield "graph unchanged"
            return
        yield "graph"
        if case.suffix == ".pbtxt":
            shapes = json.loads(grapnel("info", result, "--json", "--shapes").stdout)["shapes"]
            yield from show_graph_def(result.read_text("utf-8"), shapes)
        else:
            yield from result.read_text("utf-8").splitlines()


def check(binary: Path, case: Path, refresh: bool) -> str:
    """Returns what is wrong, or nothing."""
    try:
        actual = [line + "\n" for line in outcome(binary, case)]
    except RuntimeError as error:
        return f"{case}: {error}\n"
    file = case.with_suffix(".expected")
    if refresh:
        file.write_text("".join(actual), "utf-8")
    expected = file.read_text("utf-8").splitlines(keepends=True) if file.exists() else []
    return "".join(difflib.unified_diff(expected, actual, str(file), "actual"))


def is_case(file: Path) -> bool:
    if not file.is_file() or file.suffix == ".expected":
        return False
    return file.with_suffix(".expected").exists() or file.read_bytes().startswith(FLAGS.encode())


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("paths", type=Path, nargs="*", default=[Path(__file__).parent])
    parser.add_argument("--refresh", action="store_true", help="rewrite the .expected files")
    options = parser.parse_intermixed_args()

    files = sorted(file for path in options.paths for file in [path, *path.rglob("*")])
    cases = list(filter(is_case, files))
    binary = options.binary.resolve()
    with ThreadPoolExecutor(4) as pool:
        faults = list(filter(None, pool.map(lambda c: check(binary, c, options.refresh), cases)))
    results = {case.with_suffix(".expected") for case in cases}
    faults += [f"{f} has no case\n" for f in files if f.suffix == ".expected" and f not in results]
    print(f"{''.join(faults)}{len(cases)} cases, {len(faults)} failed")
    return 1 if faults or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
