"""Holds what Grapnel writes against ONNX Runtime's answers on the source."""

import multiprocessing
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from nets import Array, Arrays, Net

MODES = {
    "LiteRT's builtin kernels": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "XNNPACK": OpResolverType.AUTO,
}
OP_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
# A file with one of these is not converted back.
ONLY_IN_TFLITE = {"ATAN2", "NON_MAX_SUPPRESSION_V4"}
onnxruntime.set_default_logger_severity(4)


class Fault(Exception):
    pass


class Refusal(Exception):
    """Grapnel wrote no file, and said why."""


def in_onnx_runtime(
    model: onnx.ModelProto, runs: list[Arrays], *, optimizes: bool = False
) -> list[Arrays]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if not optimizes:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        names = [output.name for output in session.get_outputs()]
        return [dict(zip(names, session.run(None, feeds), strict=True)) for feeds in runs]
    except Exception as error:  # ONNX Runtime's errors have no other base.
        raise Fault(f"In ONNX Runtime, {model.graph.name}: {error}") from error


def interpret(lite: Interpreter, feeds: Arrays) -> Arrays:
    for given in lite.get_input_details():
        if tuple(given["shape"]) != (shape := feeds[given["name"]].shape):
            lite.resize_tensor_input(given["index"], shape, strict=True)
    lite.allocate_tensors()
    # The second run would show any state that the first has left.
    for _ in range(2):
        for given in lite.get_input_details():
            lite.set_tensor(given["index"], feeds[given["name"]])
        lite.invoke()

    def value_of(output: dict[str, Array]) -> Array:
        # The Python interface refuses to fetch some empty tensors.
        if 0 in output["shape"]:
            return np.zeros(output["shape"], output["dtype"])
        return np.asarray(lite.get_tensor(output["index"]))

    return {output["name"]: value_of(output) for output in lite.get_output_details()}


def apart(mode: str, run: Callable[[], list[Arrays]]) -> list[Arrays]:
    """In a process of its own, since a bad file can abort LiteRT."""

    def work(pipe: Connection) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        try:
            pipe.send(run())
        except (RuntimeError, ValueError) as error:
            pipe.send(str(error))

    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=work, args=(theirs,))
    child.start()
    theirs.close()
    try:
        answer: list[Arrays] | str = ours.recv()
    except EOFError:
        answer = "it crashes"
    child.join()
    if isinstance(answer, str):
        raise Fault(f"In {mode}: {answer}")
    return answer


def in_litert(model: bytes, mode: str, runs: list[Arrays]) -> list[Arrays]:
    """One interpreter does all the runs, as in an app."""

    def run_all() -> list[Arrays]:
        lite = Interpreter(None, model, num_threads=1, experimental_op_resolver_type=MODES[mode])
        return [interpret(lite, feeds) for feeds in runs]

    return apart(mode, run_all)


def difference(net: Net, got: Array, want: Array) -> str:
    if got.shape != want.shape or got.dtype != want.dtype:
        return f"is {got.dtype}{list(got.shape)}, and not {want.dtype}{list(want.shape)}"
    if want.dtype.kind == "f":
        got, want = got.astype(np.float64), want.astype(np.float64)
        ordinary = abs(want[abs(want) < 1e30])
        allowed = net.tolerance * ordinary.max(initial=0) + net.slack
        # LiteRT's arithmetic stops at the largest float.
        got, want = (np.clip(value, -3e38, 3e38) for value in (got, want))
        wrong = ~np.isclose(got, want, net.tolerance, allowed, equal_nan=True)
    else:
        wrong = got != want
    return f"has {got[wrong][:4]} for {want[wrong][:4]}" if wrong.any() else ""


def compare(net: Net, engine: str, answers: list[Arrays], wanted: list[Arrays]) -> None:
    for run, (got, want) in enumerate(zip(answers, wanted, strict=True)):
        if list(got) != list(want):
            raise Fault(f"In {engine}, the outputs are {list(got)}")
        for name, value in want.items():
            if how := difference(net, got[name], value):
                raise Fault(f"In {engine}, run {run}: {name} {how}")


def optimized(binary: Path, model: bytes, suffixes: tuple[str, str], *flags: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "in" + suffixes[0]), Path(folder, "out" + suffixes[1])
        source.write_bytes(model)
        done = subprocess.run(
            [binary, "optimize", source, "-o", result, *flags],
            capture_output=True,
            encoding="utf-8",
        )
        if done.returncode == 2 and not result.exists():
            raise Refusal(done.stderr.replace(folder, "").strip())
        if done.returncode != 0:
            raise Fault(f"Grapnel ends with {done.returncode}: {done.stderr}")
        return result.read_bytes()


def ops_of(file: bytes) -> Counter[str]:
    model = schema.ModelT.InitFromPackedBuf(file, 0)
    ops = [op for graph in model.subgraphs for op in graph.operators or []]
    codes = [model.operatorCodes[op.opcodeIndex] for op in ops]
    return Counter(OP_NAMES[code.builtinCode] for code in codes)


def check_conversion(binary: Path, net: Net) -> None:
    wanted = in_onnx_runtime(net.model(), net.feeds)
    file = optimized(binary, net.model().SerializeToString(), (".onnx", ".tflite"))
    for mode in MODES:
        compare(net, mode, in_litert(file, mode, net.feeds), wanted)
    if net.counts and any(ops_of(file)[op] != count for op, count in net.counts.items()):
        raise Fault(f"The file has {dict(ops_of(file))}, and should have {net.counts}")
    if {"IF", "WHILE"} & set(ops_of(file)):
        again = optimized(binary, file, (".tflite", ".tflite"))
        for mode in MODES:
            compare(net, f"{mode}, optimized again", in_litert(again, mode, net.feeds), wanted)
    if not ONLY_IN_TFLITE & set(ops_of(file)):
        check_onnx(net, optimized(binary, file, (".tflite", ".onnx")), wanted)


def check_onnx(net: Net, file: bytes, wanted: list[Arrays]) -> None:
    answers = in_onnx_runtime(onnx.load_from_string(file), net.feeds)
    compare(net, "ONNX Runtime", answers, wanted)


def check_optimization(binary: Path, net: Net) -> None:
    file = optimized(binary, net.model().SerializeToString(), (".onnx", ".onnx"))
    check_onnx(net, file, in_onnx_runtime(net.model(), net.feeds))
