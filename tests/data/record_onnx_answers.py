"""Writes answers11.onnx and answers21.onnx, with ONNX Runtime 1.32.

Each node there reads only constants. Beside its output NAME lies the initializer NAME/expected.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

random = np.random.default_rng(0)


def floats(*shape: int) -> np.ndarray:
    return random.standard_normal(shape).astype(np.float32)


def ints(*values: int) -> np.ndarray:
    return np.array(values, np.int64)


class Recorder:
    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.graph = onnx.GraphProto(name="answers")

    def constant(self, value: object) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        name = f"constant{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def node(self, op: str, *inputs: object, outputs: int = 1, **attributes: object) -> list[str]:
        names = [f"{op}{len(self.graph.node)}.{port}" for port in range(outputs)]
        given = [self.constant(value) for value in inputs]
        self.graph.node.append(helper.make_node(op, given, names, None, None, None, **attributes))
        return names

    def __call__(self, op: str, *inputs: object, outputs: int = 1, **attributes: object) -> None:
        names = self.node(op, *inputs, outputs=outputs, **attributes)
        self.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)

    def save(self) -> None:
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(self.graph, ir_version=10, opset_imports=opsets)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        values = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {})
        for output, value in zip(model.graph.output, values, strict=True):
            model.graph.initializer.append(
                numpy_helper.from_array(value, f"{output.name}/expected")
            )
        onnx.save(model, Path(__file__).with_name(f"answers{self.opset}.onnx"))


def arithmetic(case: Recorder) -> None:
    x, small, positive = floats(2, 3) * 2, np.tanh(floats(2, 3)), abs(floats(2, 3)) + 0.1
    truths, others = floats(2, 3) > 0, floats(3) > 0
    unary = (
        "Abs Atan Ceil Cos Cosh Erf Exp Floor HardSwish Identity Mish Neg Relu Round Selu Sigmoid "
        "Sign Sin Sinh Softplus Softsign Tan Tanh"
    )
    for op in unary.split():
        case(op, x)
    for op in ("Acos", "Asin"):
        case(op, small)
    for op in ("Log", "Reciprocal", "Sqrt"):
        case(op, positive)
    for op in ("Celu", "Elu", "HardSigmoid", "LeakyRelu"):
        case(op, x, alpha=0.3)
    binary = "Add Div Equal Greater GreaterOrEqual Less LessOrEqual Mul PRelu Sub"
    for op in binary.split():
        case(op, x, x[0])
    for op in ("Max", "Mean", "Min", "Sum"):
        case(op, x, floats(3), floats(2, 1))
    for op in ("And", "Or", "Xor"):
        case(op, truths, others)
    case("Not", truths)
    case("IsNaN", np.float32([1, np.nan]))
    case("Gelu", x)
    case("Gelu", x, approximate="tanh")
    case("Pow", positive, x)
    case("Pow", ints(2, -3), ints(5, 3))
    case("Div", ints(7, -7), ints(2))
    case("Mod", ints(7, -7), ints(-3, 3))
    case("Mod", x, floats(3), fmod=1)
    case("Clip", x, None, np.float32(0.5))
    case("Cast", x, to=onnx.TensorProto.INT32)
    case("CastLike", x, truths)
    case("Where", truths, x, floats(3))
    case("QuantizeLinear", x * 50, np.float32([0.5, 1, 2]), np.int8([0, 5, -9]))
    case("QuantizeLinear", x, np.float32(0.1))
    case("DequantizeLinear", np.uint8([[0, 200], [7, 255]]), np.float32([0.5, 2]), np.uint8([9, 1]))
    case("DequantizeLinear", np.int8([[1, 2, 3, 4]]), floats(1, 2), block_size=2)


def reductions(case: Recorder) -> None:
    x = floats(2, 3, 4)
    for op in ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]:
        case(f"Reduce{op}", abs(x), ints(0, -1), keepdims=len(op) % 2)
    case("ReduceSum", x)
    case("ReduceSum", x, noop_with_empty_axes=1)
    case("ArgMax", np.float32([[1, 3, 3], [2, 2, 0]]), axis=1, select_last_index=1)
    case("ArgMin", x, axis=-2, keepdims=0)
    case("CumSum", x, np.int64(1), exclusive=1, reverse=1)
    case("Softmax", x, axis=1)
    case("LogSoftmax", x, axis=0)


def arrays(case: Recorder) -> None:
    x = floats(2, 3, 4)
    case("Reshape", x, ints(0, -1, 2))
    case("Flatten", x, axis=-1)
    case("Squeeze", floats(1, 3, 1))
    case("Unsqueeze", x, ints(-1, 1))
    case("Shape", x, start=-2)
    case("Size", x)
    case("ConstantOfShape", ints(2, 1), value=numpy_helper.from_array(ints(7)))
    case("Range", np.int64(10), np.int64(3), np.int64(-3))
    case("Expand", floats(3, 1), ints(2, 1, 2))
    case("Tile", floats(2, 1), ints(2, 3))
    case("Transpose", x)
    case("Concat", x, floats(2, 1, 4), axis=-2)
    case("Split", floats(7), outputs=3, num_outputs=3)
    case("Slice", x, ints(-1, 1), ints(-(2**63), 99), ints(2, 1), ints(-2, 1))
    for mode in ("constant", "edge", "reflect", "wrap"):
        case("Pad", x, ints(2, 0, 1, 2), np.float32(7), ints(-1, 1), mode=mode)
    case("Pad", x, ints(0, -1, 1, 0, 0, -2))
    case("Gather", x, ints(-1, 0).reshape(1, 2), axis=1)
    case("GatherElements", floats(2, 3), ints(2, -3, 1, 1).reshape(2, 2), axis=1)
    case("GatherND", x, ints(1, -1, 0, 0).reshape(2, 2))
    case("NonZero", ints(1, 0, 0, -2, 3, 0).reshape(2, 3))
    case("OneHot", ints(1, -1, 5, 0).reshape(2, 2), np.int64(3), floats(2), axis=1)
    case("ScatterND", x, ints(1, 2).reshape(1, 2), floats(1, 4))
    case("Trilu", x, np.int64(-1), upper=0)
    case("DepthToSpace", floats(1, 8, 1, 2), blocksize=2, mode="CRD")
    case("DepthToSpace", floats(1, 8, 1, 2), blocksize=2)
    case("SpaceToDepth", floats(1, 2, 2, 4), blocksize=2)
    case("Dropout", x)
    case("ConcatFromSequence", *case.node("SequenceConstruct", x, -x), axis=1, new_axis=1)


def layers(case: Recorder) -> None:
    image, line = floats(1, 4, 5, 6), floats(2, 4, 7)
    case("Conv", image, floats(6, 2, 3, 2), floats(6), group=2, pads=[1, 0, 2, 1], strides=[2, 1])
    case("Conv", image, floats(2, 4, 2, 2), auto_pad="SAME_LOWER")
    case("Conv", line, floats(3, 4, 2), dilations=[3])
    case("ConvTranspose", line, floats(4, 3, 3), floats(6), group=2, strides=[2], pads=[1, 0])
    case("ConvTranspose", line, floats(4, 1, 2), strides=[3], output_padding=[2])
    case("ConvTranspose", line, floats(4, 1, 3), strides=[2], auto_pad="SAME_UPPER")
    window: dict[str, Any] = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}
    case("MaxPool", image, ceil_mode=1, **window)
    case("AveragePool", image, **window)
    case("AveragePool", image, count_include_pad=1, ceil_mode=1, **window)
    case("GlobalAveragePool", line)
    case("GlobalMaxPool", image)
    case("MatMul", floats(2, 1, 3, 4), floats(3, 4, 2))
    case("MatMul", floats(4), floats(2, 4, 3))
    case("Gemm", floats(3, 2), floats(4, 3), floats(4), transA=1, transB=1, alpha=0.5, beta=2.0)
    case("Einsum", floats(2, 3, 4), floats(2, 4, 5), floats(5), equation="...ij,...jk,k->i...")
    case("Einsum", floats(2, 3, 3), equation="bii")
    case("BatchNormalization", line, floats(4), floats(4), floats(4), abs(floats(4)), epsilon=0.1)
    case("InstanceNormalization", image, floats(4), floats(4))
    case("GroupNormalization", line, floats(4), floats(4), num_groups=2)
    case("LayerNormalization", line, floats(4, 7), floats(7), outputs=3, axis=1)
    case("Resize", floats(1, 1, 2, 3), None, np.float32([1, 1, 2, 1.5]))
    for mode in ("align_corners", "asymmetric", "half_pixel", "pytorch_half_pixel"):
        sizes = ints(1, 1, 1, 5)
        arguments: dict[str, Any] = {"mode": "linear", "coordinate_transformation_mode": mode}
        case("Resize", floats(1, 1, 2, 3), None, None, sizes, **arguments)


def older_meanings(case: Recorder) -> None:
    x = floats(2, 3, 4)
    case("Softmax", x, axis=1)
    case("ReduceMean", x, axes=[0, -1])
    case("Squeeze", floats(1, 3, 1), axes=[2])
    case("Unsqueeze", x, axes=[0])
    case("Split", x, outputs=2, axis=2, split=[1, 3])
    branches = {
        f"{name}_branch": helper.make_graph(
            [helper.make_node(op, [case.constant(x)], [name])],
            name,
            [],
            [onnx.ValueInfoProto(name=name)],
        )
        for name, op in (("then", "Relu"), ("else", "Neg"))
    }
    case("If", np.array([False]), **branches)


for opset, families in ((11, [older_meanings]), (21, [arithmetic, reductions, arrays, layers])):
    recorder = Recorder(opset)
    for family in families:
        family(recorder)
    recorder.save()
