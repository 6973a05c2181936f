#!/usr/bin/env python3
"""Narrows networks in each precision, and measures their error in ONNX Runtime and LiteRT.

build/engines/bin/python tests/conformance/precisions.py build/grapnel
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from nets import Array, Arrays, Net, Sizes
from real_engines import MODES, Fault, in_litert, in_onnx_runtime, ops_of, optimized

RANDOM = np.random.default_rng(0)
SIDE = 48


def drawn(*shape: int) -> Array:
    return (RANDOM.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)


def pictures(count: int) -> Array:
    coarse = RANDOM.random((count, 1, 3, SIDE // 4, SIDE // 4), np.float32)
    return coarse.repeat(4, -1).repeat(4, -2)


def with_input(net: Net, kind: int, shape: Sequence[int | str]) -> str:
    net.graph.input.append(onnx.helper.make_tensor_value_info("x", kind, shape))
    return "x"


def detector(gain: float = 1) -> Net:
    """Its channels are uneven behind a Relu, a SiLU, a sum and a shuffle."""
    net = Net(opset=11)
    uneven = (gain * np.geomspace(0.02, 2, 32)).astype(np.float32)[:, None, None, None]

    def conv(x: str, weights: Array, bias: float = 0.1, **options: object) -> str:
        offsets = bias * drawn(len(weights), 1)[:, 0] * abs(weights).max((1, 2, 3))
        return net.op("Conv", x, weights, offsets, pads=[weights.shape[-1] // 2] * 4, **options)

    x = with_input(net, onnx.TensorProto.FLOAT, [1, 3, SIDE, SIDE])
    x = net.op("Relu", conv(x, drawn(32, 3, 3, 3) * uneven, strides=[2, 2]))
    x = net.op("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4)
    x = conv(x, drawn(32, 1, 3, 3) / uneven, group=32)
    wide = conv(x, drawn(32, 32, 1, 1) * (uneven / gain * 30))
    wide = net.op("Mul", wide, net.op("Sigmoid", wide))
    x = net.op("Add", x, conv(wide, drawn(32, 1, 3, 3) / (uneven / gain * 30), group=32))
    x = net.op("Concat", x, net.op("Relu", conv(x, drawn(32, 32, 3, 3))), axis=1)
    x = net.op(
        "Transpose", net.op("Reshape", x, np.array([1, 2, 32, 24, 24])), perm=[0, 2, 1, 3, 4]
    )
    x = net.op("Reshape", x, np.array([1, 64, 24, 24]))
    scores = net.op("Sigmoid", conv(x, drawn(3, 64, 3, 3)))
    net.op("Concat", conv(x, 30 * drawn(4, 64, 1, 1)), scores, axis=1)
    net.op(
        "Gemm",
        net.op("Flatten", net.op("GlobalAveragePool", x)),
        drawn(64, 10) * 3,
        drawn(10, 1)[:, 0],
    )
    return net


def language_model() -> Net:
    net = Net()
    x = net.op("Gather", drawn(500, 64) * 8, with_input(net, onnx.TensorProto.INT64, [1, 16]))
    shared = drawn(64, 64)
    for _ in range(2):
        inner = net.op("Add", net.op("MatMul", x, shared), drawn(64, 1)[:, 0])
        x = net.op(
            "LayerNormalization", net.op("Add", x, net.op("Tanh", inner)), np.ones(64, np.float32)
        )
    return net


def lopsided() -> tuple[Net, Array]:
    """One weight dwarfs the others, which all round to 0. One sample has a stray value."""
    net = Net()
    weights = np.full((64, 8), 0.003, np.float32)
    weights[0] = 1
    net.op("Gemm", with_input(net, onnx.TensorProto.FLOAT, [8192, 64]), weights, np.zeros(8, "f"))
    samples = RANDOM.random((8, 8192, 64), np.float32)
    samples[0, 0, 1] = 12
    return net, samples


def with_one_large_feature() -> tuple[Net, Array]:
    """As in BERT, one scale cannot serve it and the others."""
    net = Net()
    weights = drawn(256, 256)
    weights[0] /= 500
    net.op("MatMul", with_input(net, onnx.TensorProto.FLOAT, [8, 256]), weights)
    samples = RANDOM.standard_normal((4, 8, 256), np.float32)
    samples[..., 0] *= 60
    return net, samples


def with_one_large_result() -> tuple[Net, Array]:
    """A norm in float32 reads it, so no layer can scale the other channels back."""
    net = Net()
    filters = drawn(32, 32, 1, 1)
    filters[0] *= 30
    x = net.op("Conv", with_input(net, onnx.TensorProto.FLOAT, [1, 32, 14, 14]), filters)
    net.op("InstanceNormalization", x, np.ones(32, np.float32), np.zeros(32, np.float32))
    return net, RANDOM.standard_normal((16, 1, 32, 14, 14), np.float32)


def with_one_large_row() -> tuple[Net, Array]:
    """Two lookups share its table, in which the row for padding is all zeros."""
    net = Net()
    rows = drawn(5000, 64)
    rows[0] = 0
    rows[1] *= 20
    tokens = with_input(net, onnx.TensorProto.INT64, ["N", 16])
    backwards = net.op("Neg", tokens)
    net.op("Concat", net.op("Gather", rows, tokens), net.op("Gather", rows, backwards), axis=1)
    return net, RANDOM.integers(2, 5000, size=(8, 2, 16))


def with_alike_channels() -> tuple[Net, Array]:
    """As in a trained network, a few patterns make up all of its 320 channels."""
    net = Net()
    net.op("Conv", with_input(net, onnx.TensorProto.FLOAT, [1, 320, 14, 14]), drawn(32, 320, 1, 1))
    strengths = RANDOM.standard_normal((16, 1, 8, 14, 14), np.float32)
    return net, np.einsum("snphw,cp->snchw", strengths, drawn(320, 8))


def with_rare_scores() -> tuple[Net, Array]:
    """As in a detector, nearly all of its scores are near 0, and a few carry the whole output."""
    net = Net()
    x = with_input(net, onnx.TensorProto.FLOAT, [4, 64])
    net.op("Sigmoid", net.op("Gemm", x, 4 * drawn(16, 64).T, np.full(16, -14, np.float32)))
    return net, RANDOM.uniform(-1, 1, (512, 4, 64)).astype(np.float32)


def dense_layers(shape: Sizes) -> tuple[Net, Array]:
    """A bias, no bias and a residual sum follow its three products, and then ops in float32."""
    net = Net()
    x = with_input(net, onnx.TensorProto.FLOAT, shape)
    x = net.op("Erf", net.op("Add", net.op("MatMul", x, drawn(96, 96)), drawn(96, 1)[:, 0]))
    x = net.op("Erf", net.op("MatMul", x, drawn(96, 96)))
    net.op("Softmax", net.op("Add", net.op("MatMul", x, drawn(96, 96)), x))
    sizes = [5 if isinstance(size, str) else size for size in shape]
    return net, RANDOM.standard_normal((8, *sizes), np.float32)


def sensitive(*, has_plain_layer: bool) -> Net:
    """Its second layer takes a large offset away again, and so magnifies each rounding."""
    net = Net()
    uneven = np.geomspace(0.01, 1, 16).astype(np.float32)
    first = drawn(16, 3, 3, 3) * uneven[:, None, None, None]
    second = drawn(8, 16, 1, 1) / uneven[:, None, None]
    offsets = 4000 * uneven
    x = with_input(net, onnx.TensorProto.FLOAT, [1, 3, SIDE, SIDE])
    if has_plain_layer:
        net.op("Conv", x, drawn(8, 3, 3, 3))
    x = net.op("Relu", net.op("Conv", x, first, offsets))
    net.op("Conv", x, second, -second[..., 0, 0] @ offsets)
    return net


class Trial:
    def __init__(self, binary: Path, folder: Path, net: Net, samples: Array) -> None:
        self.binary, self.folder, self.source = binary, folder, folder / "in.onnx"
        self.samples = folder / "samples.npz"
        onnx.save(onnx.shape_inference.infer_shapes(net.model()), self.source)
        np.savez(self.samples, x=samples)
        self.feeds = [{"x": sample} for sample in samples]
        self.wanted = in_onnx_runtime(net.model(), self.feeds)

    def write(self, name: str, *flags: str | Path) -> subprocess.CompletedProcess[str]:
        (self.folder / name).unlink(missing_ok=True)
        command = [self.binary, "optimize", self.source, "-o", self.folder / name, *flags]
        return subprocess.run(command, capture_output=True, encoding="utf-8")

    def error(self, name: str, precision: str, *flags: str) -> float:
        """The largest in any engine, which must be about what Grapnel has stated."""
        done = self.write(name, "--precision", precision, "--samples", self.samples, *flags)
        stated = re.search(r" is ([\d.e-]+)(%?), with a cosine", done.stderr)
        if done.returncode != 0 or not stated:
            raise Fault(f"{name} in {precision}: {done.stderr}")
        error = self.measured_error(name)
        claimed = float(stated[1]) / (100 if stated[2] else 1)
        require(error < 1.5 * claimed + 1e-4, f"{name} errs by {error}: {done.stderr}")
        return error

    def measured_error(self, name: str, wanted: list[Arrays] | None = None) -> float:
        wanted = wanted or self.wanted
        file = (self.folder / name).read_bytes()
        if name.endswith(".onnx"):
            onnx.checker.check_model(file, full_check=True)
            model = onnx.load_from_string(file)
            runs = [in_onnx_runtime(model, self.feeds, optimizes=on) for on in (False, True)]
        else:
            runs = [in_litert(file, mode, self.feeds) for mode in MODES]
        return max(
            relative(
                np.stack([run[output] for run in answers]),
                np.stack([run[output] for run in wanted]),
            )
            for answers in runs
            for output in wanted[0]
        )

    def size(self, name: str) -> float:
        return (self.folder / name).stat().st_size / self.source.stat().st_size


def relative(got: Array, want: Array) -> float:
    return float(np.linalg.norm(got - want) / np.linalg.norm(want))


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Fault(otherwise)


def shrinks(trial: Trial, name: str) -> None:
    for precision, most, size in (
        ("float16", 2e-3, 0.65),
        ("int8-weights", 0.02, 0.5),
        ("int8", 0.05, 0.6),
    ):
        error = trial.error(name, precision)
        require(
            error < most and trial.size(name) < size,
            f"{name} in {precision}: {error}, {trial.size(name)} of the size",
        )


def gains_by_equalizing(trial: Trial, name: str) -> None:
    plain, equalized = (
        trial.error(name, "int8", *flags) for flags in (["--skip", "equalize-channels"], [])
    )
    require(
        equalized < plain / 2, f"{name} errs by {equalized} when equalized, and else by {plain}"
    )
    exact: list[str | Path] = [
        trial.binary,
        "verify",
        trial.source,
        "--then",
        "equalize",
        "--samples",
        trial.samples,
        "--target",
        name[4:],
    ]
    require(
        subprocess.run(exact, capture_output=True).returncode == 0, "Equalizing changes the numbers"
    )


def keeps_a_named_tensor_as_it_is(trial: Trial, name: str) -> None:
    done = trial.write(name, "--then", "equalize", "--keep", "t0", "--samples", trial.samples)
    require(done.returncode == 0, done.stderr)
    model = onnx.utils.Extractor(onnx.load(trial.source)).extract_model(["x"], ["t0"])
    error = trial.measured_error(name, in_onnx_runtime(model, trial.feeds))
    require(error < 1e-5, f"t0 of {name} has changed by {error}")


def stores_each_weight_once(trial: Trial, name: str) -> None:
    trial.error(name, "int8")
    require(trial.size(name) < 0.3, f"{name} has {trial.size(name)} of the size")


def rounds_better_with_samples(trial: Trial, name: str) -> None:
    informed = trial.error(name, "int8-weights")
    trial.write(name, "--precision", "int8-weights")
    blind = trial.measured_error(name)
    require(informed < blind / 2, f"{name} errs by {informed} with samples, and else by {blind}")


def meets_a_budget(trial: Trial, name: str) -> None:
    for budget in (trial.error(name, "int8") / 2, 1e-5):
        error = trial.error(name, "int8", "--max-error", str(budget))
        require(error < 1.1 * budget, f"{name} errs by {error}, and may by {budget}")


def meets_a_budget_on_other_data(trial: Trial, name: str) -> None:
    few = trial.folder / "few.npz"
    flags = ("--precision", "int8", "--samples", few, "--max-error")
    budget = 0.7 * trial.error(name, "int8")
    for first in range(0, 160, 8):
        np.savez(few, x=[feed["x"] for feed in trial.feeds[first : first + 8]])
        done = trial.write(name, *flags, str(budget))
        require(done.returncode == 0, done.stderr)
        error = trial.measured_error(name)
        require(error < 1.1 * budget, f"{name} errs by {error}, and may by {budget}")


def bears_the_rounding_of_equalizing(trial: Trial, name: str) -> None:
    error = trial.error(name, "int8", "--max-error", "0.03")
    require(error < 0.03, f"{name} errs by {error}")


def holds_wide_layers_to_the_budget(trial: Trial, name: str) -> None:
    flags = ("--precision", "int8", "--samples", trial.samples, "--max-error", "1e-6")
    done = trial.write(name, *flags)
    require(done.returncode == 2 and not (trial.folder / name).exists(), f"{name} is written")


def stays_small_within_a_budget(trial: Trial, name: str) -> None:
    """Where int8 weights alone meet the budget, none need be stored wider."""
    budget = 2 * trial.error(name, "int8-weights")
    require(trial.error(name, "int8") > budget, "The budget keeps no layer wide")
    trial.error(name, "int8", "--max-error", str(budget))
    require(trial.size(name) < 0.33, f"{name} has {trial.size(name)} of the size")


def keeps_int8_weights_when_optimized_again(trial: Trial, name: str) -> None:
    trial.error(name, "int8-weights")
    again = "again" + Path(name).suffix
    commands: list[list[str | Path]] = [
        ["optimize", trial.folder / name, "-o", trial.folder / again],
        ["verify", trial.source, trial.folder / again, "--samples", trial.samples],
    ]
    for words in commands:
        done = subprocess.run([trial.binary, *words], capture_output=True, encoding="utf-8")
        require(done.returncode == 0, done.stdout + done.stderr)
    require(trial.size(again) < 1.05 * trial.size(name), f"{again} has grown")


def ops_that_run(file: Path) -> Counter[str]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(file.with_name("fused.onnx"))
    onnxruntime.InferenceSession(str(file), options)
    return Counter(node.op_type for node in onnx.load(file.with_name("fused.onnx")).graph.node)


def is_right_without_vnni(file: Path) -> None:
    """There, ONNX Runtime adds two neighbouring products with uint8 in int16."""
    for stored in onnx.load(file).graph.initializer:
        weights = onnx.numpy_helper.to_array(stored)
        if weights.dtype != np.int8 or weights.ndim < 2 or weights.shape[1] == 1:
            continue
        ordered = weights.T if weights.ndim == 2 else weights.transpose(0, 2, 3, 1)
        terms = ordered.reshape(len(ordered), -1).astype(int)
        require(255 * abs(terms[:, 1:] + terms[:, :-1]).max() < 2**15, f"{stored.name} overflows")


def runs_on_integers(trial: Trial, name: str) -> None:
    trial.error(name, "int8")
    if name.endswith(".tflite"):
        lite = Interpreter(str(trial.folder / name))
        types = {tensor["index"]: tensor["dtype"] for tensor in lite.get_tensor_details()}
        layers = [op for op in lite._get_ops_details() if re.search("CONV|FULLY", op["op_name"])]
        require(
            {types[op["outputs"][0]] for op in layers} == {np.int8}, "A layer computes in float"
        )
        require(
            ops_of((trial.folder / name).read_bytes())["QUANTIZE"] == 1,
            "Floats lie between the layers",
        )
        return
    ops = ops_that_run(trial.folder / name)
    require(ops["QLinearConv"] == 7 and not ops["Conv"] + ops["Relu"], f"ONNX Runtime leaves {ops}")
    is_right_without_vnni(trial.folder / name)


def multiplies_integers(trial: Trial, name: str) -> None:
    error = trial.error(name, "int8")
    require(error < 0.03, f"{name} errs by {error}")
    if name.endswith(".tflite"):
        return
    ops = ops_that_run(trial.folder / name)
    fused = ops["QGemm"] + ops["MatMulIntegerToFloat"] + ops["QLinearMatMul"]
    require(fused == 3 and not ops["Gemm"] + ops["MatMul"], f"ONNX Runtime leaves {ops}")
    require(ops["QLinearMatMul"] < 2, "Results are rounded that no integer op reads")
    is_right_without_vnni(trial.folder / name)
    converted = optimized(trial.binary, (trial.folder / name).read_bytes(), (".onnx", ".tflite"))
    (trial.folder / "converted.tflite").write_bytes(converted)
    require(trial.measured_error("converted.tflite") < 1.5 * error, "Converting adds to the error")


def takes_and_gives_integers(trial: Trial, name: str) -> None:
    done = trial.write(name, "--precision", "int8", "--integer-io", "--samples", trial.samples)
    steps = {
        tensor: (float(scale), int(sign + zero) if zero else 0)
        for tensor, scale, sign, zero in re.findall(
            r"put (\S+) is now int8, where q stands for ([\d.e-]+)·\(?q(?: (.) (\d+))?",
            done.stderr.replace("−", "-"),
        )
    }
    require(set(steps) == {"x", *trial.wanted[0]}, f"{name}: {done.stderr}")
    feeds = [
        {
            "x": (np.round(trial.feeds[0]["x"] / steps["x"][0]) - steps["x"][1])
            .clip(-128, 127)
            .astype(np.int8)
        }
    ]
    file = (trial.folder / name).read_bytes()
    got = (
        in_litert(file, "XNNPACK", feeds)
        if name.endswith(".tflite")
        else in_onnx_runtime(onnx.load_from_string(file), feeds)
    )
    for output, want in trial.wanted[0].items():
        error = relative(
            (got[0][output].astype(np.float32) + steps[output][1]) * steps[output][0], want
        )
        require(
            got[0][output].dtype == np.int8 and error < 0.07, f"{name}: {output} errs by {error}"
        )


def names_what_hurts(trial: Trial, name: str) -> None:
    def codes(model: Path, *flags: str | Path) -> set[str]:
        done = subprocess.run([trial.binary, "lint", model, "--json", *flags], capture_output=True)
        return {finding["code"] for finding in json.loads(done.stdout)["findings"]}

    hurts = {"uneven-channels", "mixed-ranges"}
    trial.write(name)
    require(hurts <= codes(trial.folder / name, "--samples", trial.samples), f"{name} seems fine")
    require(not hurts & codes(trial.folder / name), "It judges ranges without samples")
    trial.error(name, "int8")
    by_precision = (trial.folder / name).read_bytes()
    trial.write(name, "--fix", "mixed-ranges", "--samples", trial.samples)
    require((trial.folder / name).read_bytes() == by_precision, "The fix is not int8")
    require(not hurts & codes(trial.folder / name, "--samples", trial.samples), "It is not fixed")


def names_rare_values_and_bias(trial: Trial, name: str) -> None:
    trial.write(name)
    command: list[str | Path] = [trial.binary, "lint", trial.folder / name]
    said = subprocess.run([*command, "--samples", trial.samples], capture_output=True).stdout
    require(b"[rare-large-values]" in said and b"[biased-rounding]" in said, said.decode())


def needs_samples(trial: Trial, name: str) -> None:
    for flags in (["int8"], ["float16", "--max-error", "0.1"]):
        done = trial.write(name, "--precision", *flags)
        require(
            done.returncode == 2
            and "--samples" in done.stderr
            and not (trial.folder / name).exists(),
            f"{name}: {done.stderr}",
        )
    require(
        "made-up" in trial.write(name, "--precision", "float16").stderr,
        "It does not say that its inputs are made up",
    )


def main() -> int:
    binary = Path(sys.argv[1])
    Check = Callable[[Trial, str], None]
    cases: list[tuple[Net, Array, list[Check]]] = [
        (
            detector(),
            pictures(8),
            [
                shrinks,
                gains_by_equalizing,
                meets_a_budget,
                runs_on_integers,
                takes_and_gives_integers,
                names_what_hurts,
                needs_samples,
            ],
        ),
        # Its first layer's result would overflow in float16.
        (detector(gain=5e4), pictures(4), [shrinks]),
        (
            language_model(),
            RANDOM.integers(500, size=(12, 1, 16)),
            [shrinks, meets_a_budget, keeps_int8_weights_when_optimized_again],
        ),
        (sensitive(has_plain_layer=True), pictures(4), [bears_the_rounding_of_equalizing]),
        (sensitive(has_plain_layer=False), pictures(4), [holds_wide_layers_to_the_budget]),
        (*lopsided(), [names_rare_values_and_bias]),
        (*with_one_large_feature(), [gains_by_equalizing, stays_small_within_a_budget]),
        (*with_one_large_result(), [gains_by_equalizing, keeps_a_named_tensor_as_it_is]),
        (*with_one_large_row(), [gains_by_equalizing, stores_each_weight_once]),
        (*with_alike_channels(), [rounds_better_with_samples]),
        (*dense_layers((16, 96)), [multiplies_integers]),
        (*dense_layers((2, 16, 96)), [multiplies_integers]),
        (*dense_layers(("N", "L", 96)), [multiplies_integers]),
        (*with_rare_scores(), [meets_a_budget_on_other_data]),
    ]
    faults = []
    for net, samples, checks in cases:
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(binary, Path(folder), net, samples)
            for check in checks:
                for name in ("out.onnx", "out.tflite"):
                    try:
                        check(trial, name)
                    except Fault as fault:
                        faults.append(f"{check.__name__}: {fault}")
    print(*faults, f"{len(faults)} checks failed", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
