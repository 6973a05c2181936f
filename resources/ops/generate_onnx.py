"""Writes onnx.txt from the schemas of the installed onnx: one version of one op on each line.

Tabs separate the domain, the name, the version, the inputs, the outputs, the attributes and the
type constraints; spaces separate their items.

    an argument    NAME:TYPE, and then ? if it is optional or * if it takes all that is left
    an attribute   NAME:KIND, and then ! if it is required or =VALUE if it has a default
    a constraint   NAME=NUMBER,NUMBER with the numbers of its tensor types; none if it takes more

The integer ops that ONNX Runtime's quantizer writes come from the installed onnxruntime.
"""

from pathlib import Path

import onnx
from onnx.defs import OpSchema
from onnxruntime.capi import _pybind_state as runtime

ARITY = {"Single": "", "Optional": "?", "Variadic": "*"}
QUANTIZED = {"QGemm"} | {
    f"QLinear{name}"
    for name in [
        "Add",
        "AveragePool",
        "Concat",
        "GlobalAveragePool",
        "LeakyRelu",
        "Mul",
        "Sigmoid",
        "Softmax",
    ]
}


def number_of(name: str) -> int | None:
    """Of "tensor(float)", and the like."""
    if not name.startswith("tensor("):
        return None
    return int(onnx.TensorProto.DataType.Value(name[len("tensor(") : -1].upper()))


def argument(formal: OpSchema.FormalParameter) -> str:
    # ONNX Runtime's class spells two of the fields otherwise.
    is_own = isinstance(formal, OpSchema.FormalParameter)
    named = formal.type_str if is_own else formal.typeStr
    mixed = formal.option.name == "Variadic" and not (is_own and formal.is_homogeneous)
    kind = "" if mixed else str(number_of(named) or named).replace(" ", "")
    return f"{formal.name.replace(' ', '_')}:{kind}{ARITY[formal.option.name]}"


def attribute(declared: OpSchema.Attribute) -> str:
    text = f"{declared.name}:{declared.type.name.lower()}"
    if declared.required:
        return text + "!"
    default = onnx.AttributeProto.FromString(declared._default_value)
    if not default.type:
        return text
    value = onnx.helper.get_attribute_value(default)
    items = value if isinstance(value, list) else [value]
    return text + "=" + ",".join(i.decode() if isinstance(i, bytes) else repr(i) for i in items)


def constraint(declared: OpSchema.TypeConstraintParam) -> str:
    numbers = [number_of(name) for name in declared.allowed_type_strs]
    tensors = sorted(number for number in numbers if number)
    listed = tensors if len(tensors) == len(numbers) else []
    return f"{declared.type_param_str}={','.join(map(str, listed))}"


def line(schema: OpSchema) -> str:
    return "\t".join(
        [
            schema.domain,
            schema.name,
            str(schema.since_version),
            " ".join(map(argument, schema.inputs)),
            " ".join(map(argument, schema.outputs)),
            " ".join(attribute(schema.attributes[name]) for name in sorted(schema.attributes)),
            " ".join(map(constraint, schema.type_constraints)),
        ]
    )


def main() -> None:
    schemas = onnx.defs.get_all_schemas_with_history() + [
        schema
        for schema in runtime.get_all_operator_schema()
        if schema.domain == "com.microsoft" and schema.name in QUANTIZED
    ]
    schemas.sort(key=lambda s: (s.domain, s.name, s.since_version))
    Path(__file__).with_name("onnx.txt").write_text("".join(line(s) + "\n" for s in schemas))


if __name__ == "__main__":
    main()
