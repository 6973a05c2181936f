"""Small ONNX graphs, with the values that they are run on."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import helper, numpy_helper

Array: TypeAlias = np.ndarray[Any, Any]
Arrays = dict[str, Array]
Sizes = tuple[int | str, ...]

# What each open size is in each of a graph's runs. Only Z is ever 0.
RUNS = (
    {"N": 3, "M": 5, "L": 9, "Z": 2},
    {"N": 1, "M": 2, "L": 6, "Z": 0},
    {"N": 4, "M": 4, "L": 7, "Z": 1},
)


@dataclass(frozen=True)
class Given:
    """An input. It is drawn from a range, unless `values` has it: once, or for each run."""

    sizes: Sizes
    dtype: str = "float32"
    low: float = -4
    high: float = 4
    values: Sequence[Any] = ()

    def draw(self, run: int, random: np.random.Generator) -> Array:
        if self.values:
            return np.asarray(self.values[run % len(self.values)], self.dtype)
        shape = [RUNS[run][size] if isinstance(size, str) else size for size in self.sizes]
        if self.dtype == "bool":
            return np.asarray(random.integers(0, 2, shape), bool)
        if "float" in self.dtype:
            return np.asarray(random.uniform(self.low, self.high, shape), self.dtype)
        low = max(int(self.low), np.iinfo(self.dtype).min)
        return np.asarray(random.integers(low, int(self.high) + 1, shape), self.dtype)


@dataclass(frozen=True)
class Chosen:
    """A tensor that only a run tells. It has each of these values in one run or more."""

    values: Array


# A tensor's name, a new input, a new constant, or an input that is left out.
Operand: TypeAlias = str | Given | Chosen | Array | np.generic | None


def ints(*values: int) -> Array:
    return np.array(values, np.int64)


def weights(*shape: int) -> Array:
    random = np.random.default_rng(shape)
    return np.asarray(random.uniform(-1, 1, shape), np.float32)


@dataclass
class Net:
    """Its outputs are the tensors that no node reads, and those in `shown`."""

    opset: int = 18
    seed: int = 0
    # The error that is allowed: as a share of an output's largest magnitude, and beyond that.
    tolerance: float = 2e-4
    slack: float = 1e-6
    # Words of the message with which the conversion must be refused.
    refusal: str = ""
    # How often the converted file must have each of these ops.
    counts: dict[str, int] = field(default_factory=dict)
    is_apart: bool = False
    shown: list[str] = field(default_factory=list)
    graph: onnx.GraphProto = field(default_factory=lambda: onnx.GraphProto(name="net"))
    feeds: list[Arrays] = field(default_factory=lambda: [{} for _ in RUNS])

    def tensor(self, operand: Operand) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        if isinstance(operand, Chosen):
            count = np.int64(len(operand.values))
            place = self.op("Mod", self.op("Size", Given(("Z",))), count)
            return self.op("Gather", operand.values, place)
        if not isinstance(operand, Given):
            name = f"w{len(self.graph.initializer)}"
            self.graph.initializer.append(numpy_helper.from_array(np.asarray(operand), name))
            return name
        name = f"x{len(self.graph.input)}"
        random = np.random.default_rng([self.seed, len(self.graph.input)])
        code = helper.np_dtype_to_tensor_dtype(np.dtype(operand.dtype))
        self.graph.input.append(helper.make_tensor_value_info(name, code, operand.sizes))
        for run, feeds in enumerate(self.feeds):
            feeds[name] = operand.draw(run, random)
        return name

    def parts(self, kind: str, count: int, *operands: Operand, **attributes: object) -> list[str]:
        """Adds a node with several outputs."""
        inputs = [self.tensor(operand) for operand in operands]
        name = f"t{len(self.graph.node)}"
        outputs = [name, *(f"{name}_{port}" for port in range(1, count))]
        domain = "com.microsoft" if not onnx.defs.has(kind) else None
        self.graph.node.append(helper.make_node(kind, inputs, outputs, domain=domain, **attributes))
        return outputs

    def op(self, kind: str, *operands: Operand, **attributes: object) -> str:
        return self.parts(kind, 1, *operands, **attributes)[0]

    def rounded(self, x: Operand, scale: float, zero: np.generic) -> str:
        """Through a QuantizeLinear and a DequantizeLinear."""
        step = np.float32(scale)
        return self.op("DequantizeLinear", self.op("QuantizeLinear", x, step, zero), step, zero)

    def outputs(self) -> list[str]:
        read = {name for node in self.graph.node for name in node.input}
        unread = [name for node in self.graph.node for name in node.output if name not in read]
        return list(dict.fromkeys(unread + self.shown))

    def model(self) -> onnx.ModelProto:
        graph = copy.deepcopy(self.graph)
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in self.outputs())
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def __str__(self) -> str:
        return str(onnx.printer.to_text(self.model()))


def single(kind: str, *operands: Operand, **attributes: object) -> Net:
    """`opset` may be among the attributes."""
    net = Net(int(str(attributes.pop("opset", Net.opset))))
    net.op(kind, *operands, **attributes)
    return net


def refused(net: Net, words: str) -> Net:
    net.refusal = words
    return net


def side_by_side(nets: Sequence[Net]) -> Net:
    """One graph of several that are alike in their opset and their tolerances."""
    whole = Net(nets[0].opset, tolerance=nets[0].tolerance, slack=nets[0].slack)
    for index, net in enumerate(nets):
        prefix = f"n{index}_"
        whole.graph.MergeFrom(onnx.compose.add_prefix_graph(net.model().graph, prefix))
        whole.shown += [prefix + name for name in net.shown]
        for all_feeds, feeds in zip(whole.feeds, net.feeds, strict=True):
            all_feeds.update({prefix + name: value for name, value in feeds.items()})
    del whole.graph.output[:]
    return whole
