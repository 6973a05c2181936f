"""Recurrent layers, loops, branches, attention and signals."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import onnx
from nets import Chosen, Given, Net, Operand, Sizes, ints, single, weights

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def either(*sizes: int | str) -> Sizes:
    return sizes


def recurrent(kind: str, sizes: Sizes, *more: Operand, width: int = 5, **how: object) -> Net:
    count, rows = (2 if how.get("direction") == "bidirectional" else 1), GATES[kind] * width
    features = int(sizes[-1])
    tables = [weights(count, rows, size) / np.float32(size**0.5) for size in (features, width)]
    net = Net()
    states = 2 if kind == "LSTM" else 1
    bias = weights(count, 2 * rows)
    net.parts(kind, 1 + states, Given(sizes), *tables, bias, *more, hidden_size=width, **how)
    return net


def recurrent_layers() -> Iterator[Net]:
    for kind, direction in product(GATES, ("forward", "reverse", "bidirectional")):
        count = 2 if direction == "bidirectional" else 1
        for sizes in ((1, 1, 4), (20, 2, 4), ("L", "N", 4)):
            yield recurrent(kind, sizes, direction=direction)
        states = [Given((count, 3, 5))] * (2 if kind == "LSTM" else 1)
        lengths = Given((3,), "int32", values=[[6, 1, 4], [2, 6, 0]])
        yield recurrent(kind, ("L", 3, 4), lengths, *states, direction=direction)
    yield recurrent("GRU", ("L", 2, 4), linear_before_reset=1)
    yield recurrent("GRU", (3, 2, 4), clip=0.5)
    yield recurrent("LSTM", (3, 2, 4), clip=0.5, input_forget=1)
    yield recurrent("LSTM", ("L", 2, 4), None, None, None, weights(1, 15))
    yield recurrent("RNN", (3, 2, 4), activations=["Relu"])
    yield recurrent("LSTM", (3, 2, 4), activations=["HardSigmoid", "Softsign", "Tanh"],
                    activation_alpha=[0.3], activation_beta=[0.4])  # fmt: skip
    yield recurrent("LSTM", (200, 2, 80), width=128, direction="bidirectional")
    for direction, batch in product(("forward", "reverse", "bidirectional"), (1, 3)):
        net = recurrent("LSTM", (30, batch, 8), direction=direction)
        del net.graph.node[0].output[2:]
        net.counts = {"WHILE": 0}
        yield net


def body(text: str) -> onnx.GraphProto:
    return onnx.parser.parse_graph(text)


def alone(net: Net) -> Net:
    """Its bodies name tensors of the graph around them, so it is converted by itself."""
    net.is_apart = True
    return net


def loops() -> Iterator[Net]:
    counted = """b (int64 i, bool go, float[?, 4] sum)
        => (bool more, float[?, 4] next, float[?, ?] row) {
        more = Identity(go) step = Cast<to=1>(i) scaled = Mul(x0, step) next = Add(sum, scaled)
        row = Transpose(next) }"""
    counts: tuple[Operand, ...] = (np.int64(3), np.int64(20), Chosen(ints(2, 5)))
    for rounds, rows in product(counts, either(3, "N")):
        net = Net()
        x = net.tensor(Given((rows, 4)))
        net.parts("Loop", 2, rounds, np.bool_(True), x, body=body(counted))
        yield alone(net)
    until = """b (int64 i, bool go, float[?] all) => (bool more, float[?] longer, float total) {
        longer = Concat<axis=0>(all, x0) total = ReduceSum<keepdims=0>(longer)
        most = Constant<value=float {40}>() more = Less(total, most) }"""
    for rounds in (None, np.int64(3), np.int64(2**63 - 1)):
        net = Net()
        x = net.tensor(Given((3,), low=1))
        net.parts("Loop", 2, rounds, np.bool_(True), x, body=body(until))
        yield alone(net)
    swapping = """b (int64 i, bool go, float[2] a, float[2] c)
        => (bool more, float[2] d, float[2] e) {
        more = Identity(go) d = Identity(c) e = Identity(a) }"""
    net = Net()
    net.parts("Loop", 2, Chosen(ints(3, 4)), None, Given((2,)), Given((2,)), body=body(swapping))
    yield alone(net)
    scanned = """b (float[4] sum, float[4] a, float[4] c) => (float[4] next, float[4] row) {
        both = Mul(a, c) next = Add(sum, both) row = Tanh(next) }"""
    for length, back in product(either(3, 12, "L"), (0, 1)):
        net = Net()
        operands = (Given((4,)), Given((length, 4)), Given((4, length)))
        net.parts("Scan", 2, *operands, body=body(scanned),
                  num_scan_inputs=2, scan_input_axes=[0, -1], scan_input_directions=[back, 0],
                  scan_output_axes=[back], scan_output_directions=[back])  # fmt: skip
        yield alone(net)


def branches() -> Iterator[Net]:
    bodies = (
        "b () => (float[?, ?, ?, ?] y) { y = Conv<pads=[1, 1, 1, 1]>(x0, w0) }",
        "b () => (float[?, ?, ?, ?] z) { z = Identity(x0) }",
        "b () => (float[?, ?, ?, ?] k) { k = Identity(w0) }",
        """b () => (float[?, ?, ?, ?] l) { n = Constant<value=int64 {11}>() l = Loop<body=
            c (int64 i, bool go, float[?, ?, ?, ?] s) => (bool on, float[?, ?, ?, ?] t) {
                on = Identity(go) u = Conv<pads=[1, 1, 1, 1]>(s, w0) t = Tanh(u) }>(n, "", x0) }""",
    )
    for other in bodies[1:]:
        net = Net()
        net.tensor(Given(("N", 2, 5, 6)))
        net.tensor(weights(2, 2, 3, 3) / 4)
        flag = Given((), "bool", values=[True, False])
        net.op("If", flag, then_branch=body(bodies[0]), else_branch=body(other))
        yield alone(net)


def results_of_bodies() -> Iterator[Net]:
    """Where no size depends on values, a branch writes straight into its caller's tensors."""
    ways = (
        "r = Identity(w0)",
        "r = Identity(x0)",
        "s = Shape(x0) r = Reshape(x0, s)",
        "s = Shape(x0) r = Expand(w0, s)",
        "s = Shape(x0) f = Cast<to=1>(s) r = Mul(f, w0)",
        "s = Shape(x1) r = Cast<to=1>(s)",
        "s = Shape(x1) f = Cast<to=1>(s) r = Add(f, w0)",
        "r = Neg(x0)",
    )
    results = "(float[2] a, float[2] c)"
    for way, second, rows in product(ways, ("Identity(r)", "Tanh(x0)"), either(3, "N")):
        nodes = f"{way} a = Identity(r) c = {second}"
        for kind in ("If", "Loop"):
            net = Net()
            net.shown = [net.op("Abs", Given((2,))), net.op("Abs", Given((rows, 4)))]
            net.tensor(weights(2))
            if kind == "If":
                other = body(f"e () => {results} {{ a = Abs(x0) c = Exp(x0) }}")
                flag = Given((), "bool", values=[True, False, True])
                then = body(f"b () => {results} {{ {nodes} }}")
                net.parts(kind, 2, flag, then_branch=then, else_branch=other)
            else:
                text = f"""b (int64 i, bool go, float[2] p, float[2] q)
                    => (bool on, {results[1:]} {{ on = Identity(go) {nodes} }}"""
                net.parts(kind, 2, Chosen(ints(0, 3)), None, "t0", "w0", body=body(text))
            yield alone(net)
    for rows, other in product(either(3, "N"), ("Shape(x1)", "Identity(w0)")):
        net = Net()
        net.shown = [net.op("Abs", Given((rows, 4))), net.op("Abs", Given((4, rows)))]
        net.tensor(ints(7, 8))
        then, otherwise = (f"b () => (int64[2] a) {{ a = {op} }}" for op in ("Shape(x0)", other))
        flag = Given((), "bool", values=[True, False, True])
        net.op("If", flag, then_branch=body(then), else_branch=body(otherwise))
        yield alone(net)


def attention() -> Iterator[Net]:
    def attend(*operands: Operand, outputs: int = 1, opset: int = 23, **how: object) -> Net:
        net = Net(opset)
        net.parts("Attention", outputs, *operands, **how)
        return net

    for heads, length in product((4, 2, 1), either(5, "L")):
        queries, keys = Given(("N", 4, length, 8)), Given(("N", heads, length, 8))
        yield attend(queries, keys, keys, is_causal=1)
        past = Given(("N", heads, "M", 8))
        yield attend(queries, keys, keys, None, past, past, outputs=3, is_causal=1)
        flat = [Given((2, length, 8 * count)) for count in (4, heads, heads)]
        yield attend(*flat, q_num_heads=4, kv_num_heads=heads, scale=0.2)
    queries, keys, values = Given((2, 2, 3, 8)), Given((2, 2, 6, 8)), Given((2, 2, 6, 4))
    seen = np.arange(18).reshape(3, 6) % 4 > 0
    for mask in (seen, Given((2, 1, 3, 6)), np.where(seen, 0, -np.inf).astype(np.float32)):
        yield attend(queries, keys, values, mask)
        yield attend(queries, keys, values, mask, softcap=2.0)
    yield attend(queries, keys, values, seen & np.array([[True], [False], [True]]))
    cache = [Given((2, 2, 2, 8)), Given((2, 2, 2, 4))]
    for stage in range(4):
        yield attend(queries, keys, values, Given((3, 8)), *cache, outputs=4, softcap=2.0,
                     qk_matmul_output_mode=stage)  # fmt: skip
    for causal in (0, 1):
        yield attend(
            queries, keys, values, None, None, None, ints(4, 6), opset=24, is_causal=causal
        )
    yield attend(Given((1, 12, 197, 64)), Given((1, 12, 197, 64)), Given((1, 12, 197, 64)))
    for interleaved, width in product((0, 1), (0, 4)):
        how = {"interleaved": interleaved, "rotary_embedding_dim": width, "opset": 23}
        half = width // 2 or 4
        tables = (weights(9, half), -weights(9, half), Given(("N", "M"), "int64", 0, 8))
        yield single("RotaryEmbedding", Given(("N", 3, "M", 8)), *tables, **how)
        angles = Given((2, 5, half))
        yield single("RotaryEmbedding", Given((2, 5, 24)), angles, angles, num_heads=3, **how)


def signals() -> Iterator[Net]:
    for parts, inverse, length in product((1, 2), (0, 1), (None, np.int64(8), np.int64(15))):
        yield single("DFT", Given(("N", 12, 3, parts)), length, inverse=inverse, opset=17)
    yield single("DFT", Given((2, 3, 400, 1)), onesided=1, opset=20)
    yield single("DFT", Given((2, 9, 3, 2)), None, np.int64(-3), onesided=1, inverse=1, opset=20)
    window = np.hanning(4).astype(np.float32)
    for length, onesided in product(either(30, "L"), (0, 1)):
        yield single("STFT", Given(("N", length, 1)), np.int64(2), window, onesided=onesided)
    yield single("STFT", Given((1, 30, 2)), np.int64(3), None, np.int64(7), onesided=0)
    yield single("STFT", Given((1, 16000, 1)), np.int64(160), np.hanning(400).astype(np.float32))
    for kind, periodic in product(("BlackmanWindow", "HammingWindow", "HannWindow"), (0, 1)):
        yield single(kind, Chosen(ints(5, 16)), periodic=periodic)
    yield single("ReverseSequence", Given((6, 3, "N")), ints(1, 6, 4))
    yield single("ReverseSequence", Given((3, 5)), ints(1, 5, 0), batch_axis=0, time_axis=1)


FAMILIES = (recurrent_layers, loops, branches, results_of_bodies, attention, signals)
