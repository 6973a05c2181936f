#!/usr/bin/env python3
"""Holds what the passes do to small text graphs against the results that lie beside them.

    tests/golden/run.py build/grapnel [--refresh] [CASE_OR_FOLDER ...]

A case's first line is a comment with the flags of `grapnel optimize`, and its second says what it
shows. After --refresh, read the changes to the .expected files before you commit them.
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
from typing import Any

from graph_defs import show_graph_def

FLAGS = "# --"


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
