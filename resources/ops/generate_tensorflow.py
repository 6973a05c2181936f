"""Writes tensorflow.txt from the registry of the installed TensorFlow: one op on each line.

Run it with TensorFlow 2.19 built with oneDNN, so that the _Mkl ops are registered.
"""

from pathlib import Path

import tensorflow  # noqa: F401  Importing it fills the registry.
from google.protobuf import text_format
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session

# Old graphs name these, and TensorFlow no longer registers them.
RETIRED = [
    """name: "_MklToTf"
       input_arg { name: "input" type_attr: "T" } input_arg { name: "mkl_input" type: DT_UINT8 }
       output_arg { name: "output" type_attr: "T" }
       attr { name: "T" } attr { name: "data_format" default_value { s: "NHWC" } }""",
]


def signature_of(op: op_def_pb2.OpDef) -> op_def_pb2.OpDef:
    """What reading and validating a graph need, and no descriptions."""
    signature = op_def_pb2.OpDef(name=op.name, is_stateful=op.is_stateful)
    for source, target in (
        (op.input_arg, signature.input_arg),
        (op.output_arg, signature.output_arg),
    ):
        for arg in source:
            target.add(
                name=arg.name,
                type=arg.type,
                type_attr=arg.type_attr,
                number_attr=arg.number_attr,
                type_list_attr=arg.type_list_attr,
                is_ref=arg.is_ref,
            )
    for attr in op.attr:
        signature.attr.append(attr)
        signature.attr[-1].ClearField("description")
    return signature


def main() -> None:
    registry = pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList())
    ops = list(op_def_pb2.OpList.FromString(registry).op)
    ops += [text_format.Parse(text, op_def_pb2.OpDef()) for text in RETIRED]
    lines = sorted(text_format.MessageToString(signature_of(op), as_one_line=True) for op in ops)
    Path(__file__).with_name("tensorflow.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
