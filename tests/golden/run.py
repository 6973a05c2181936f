#!/usr/bin/env python3
"""Holds what the passes do to small text graphs against the results that lie beside them.

    build/engines/bin/python tests/golden/run.py build/grapnel [--refresh] [CASE_OR_FOLDER ...]

A case's first line is a comment with the flags of `grapnel optimize`, and its second says what it
shows. It is a GraphDef (.pbtxt) or an ONNX model (.onnxtxt) in text format. A third line such as
"# From --passes none" has it converted with those flags first, which makes a case for TFLite. Only
a case whose name starts with "refuses" may be refused.

After --refresh, read the changes to the .expected files before you commit them.
"""

import argparse
import difflib
import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from binary_models import show_onnx, show_tflite, write_onnx
from graph_defs import show_graph_def

FLAGS = "# --"
CONVERSION = "# From "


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


def outcome(binary: Path, case: Path, folder: Path) -> Iterator[str]:
    def grapnel(*words: str | Path, codes: tuple[int, ...] = (0,)) -> CompletedProcess[str]:
        done = subprocess.run([binary, *words], capture_output=True, encoding="utf-8", cwd=folder)
        # No --refresh may record a crash, or an unexpected refusal, as what is expected.
        if done.returncode not in codes:
            raise RuntimeError(f"{words[0]} ended with {done.returncode}: {done.stderr}")
        return done

    text = case.read_text("utf-8")
    first, _, third = text.splitlines()[:3]
    flags = shlex.split(first.removeprefix("#"))
    source = case.resolve()
    if case.suffix == ".onnxtxt":
        write_onnx(text, source := folder / "source.onnx")
    if third.startswith(CONVERSION):
        grapnel("optimize", source, "-o", "source.tflite", *third.removeprefix(CONVERSION).split())
        source = folder / "source.tflite"
        yield "source"
        yield from show_tflite(source)
    result = folder / ("result" + (".tflite" if "tflite" in flags else source.suffix))
    if case.name.startswith("refuses"):
        done = grapnel("optimize", source, "-o", result.name, *flags, codes=(2,))
        yield from done.stderr.splitlines()
        return

    notes = grapnel("optimize", source, "-o", result, "--trace", "trace.json", *flags).stderr
    yield from show_trace(json.loads((folder / "trace.json").read_text("utf-8")))
    # How far a conversion is off depends on the processor.
    yield from (note for note in notes.splitlines() if "Verified against" not in note)
    if (
        result.suffix == source.suffix
        and grapnel("diff", source, result, codes=(0, 1)).returncode == 0
    ):
        yield "graph unchanged"
        return
    yield "graph"
    if result.suffix == ".pbtxt":
        shapes = json.loads(grapnel("info", result, "--json", "--shapes").stdout)["shapes"]
        yield from show_graph_def(result.read_text("utf-8"), shapes)
    else:
        yield from (show_onnx if result.suffix == ".onnx" else show_tflite)(result)


def check(binary: Path, case: Path, refresh: bool) -> str:
    """Returns what is wrong, or nothing."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            actual = [line + "\n" for line in outcome(binary, case, Path(folder))]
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
