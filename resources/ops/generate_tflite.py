"""Writes tflite.txt from the schema of the installed ai-edge-litert: one definition on each line.

    enum NAME ITEM ITEM ...       in the order of their numbers, from 0
    table NAME FIELD FIELD ...    in the order of their slots; - stands for a retired one

A field is NAME:TYPE, and then =DEFAULT unless that is 0, and @ENUM if its numbers have names.
A type is a scalar (i8, u32, f32, bool), string, a table, <a union>, or [a vector of those].
"""

import inspect
import re
from pathlib import Path

from ai_edge_litert import schema_py_generated as schema

SOURCE = inspect.getsource(schema)
UNIONS = ["BuiltinOptions", "BuiltinOptions2", "QuantizationDetails", "SparseIndexVector"]
# The generated code does not say which fields have which enum.
ENUMS = {
    "ActivationFunctionType": r".*\.fused_activation_function",
    "FullyConnectedOptionsWeightsFormat": r".*\.weights_format",
    "MirrorPadMode": r"MirrorPadOptions\.mode",
    "Padding": r"(?!Stablehlo).*Options\.padding",
    "TensorType": r"Tensor\.type|.*Options\.(\w*(out|output|data|bias)_type|\w+_dtype)",
}


def items(enum: str) -> list[str]:
    numbers = {n: name for name, n in vars(getattr(schema, enum)).items() if isinstance(n, int)}
    return [numbers[n] for n in range(len(numbers))]


def scalar(name: str) -> str:
    return re.sub(r"^([iuf])[a-z]+", r"\1", name.lower())


def indirect(table: str, field: str) -> str:
    """The type of a field that lies outside its table."""
    member = field[0].lower() + field[1:]
    source = inspect.getsource(getattr(schema, table + "T").__init__)
    hint = re.findall(rf"self\.{member} = .*# type: (.*)", source)[0]
    tables = re.findall(r"(\w+)T\b", hint)
    if hint.startswith("Union"):
        return next(f"<{union}>" for union in UNIONS if items(union)[1] == tables[0])
    if tables:
        return f"[{tables[0]}]" if "List" in hint else str(tables[0])
    if "str" in hint:
        return "string"
    getter = inspect.getsource(getattr(getattr(schema, table), field))
    return f"[{scalar(re.findall(r'Get[(]flatbuffers.number_types.(.*?)Flags', getter)[0])}]"


def fields(table: str) -> list[str]:
    slots = ["-"] * int(re.findall(rf"def {table}Start\(.*\n.*StartObject\((\d+)", SOURCE)[0])
    pattern = rf"def {table}Add(\w+)\(.*\n +builder\.Prepend(\w+)Slot\((\d+), .*, (.*)\)\n"
    for field, kind, slot, default in re.findall(pattern, SOURCE):
        name = re.sub(r"(?<=.)([A-Z])", r"_\1", field).lower()
        text = indirect(table, field) if kind.startswith("UOffset") else scalar(kind)
        if float(default):
            text += f"={default}"
        for enum, names in ENUMS.items():
            if re.fullmatch(names, f"{table}.{name}"):
                text += f"@{enum}"
        slots[int(slot)] = f"{name}:{text}"
    return slots


def main() -> None:
    lines = [["enum", name, *items(name)] for name in ["BuiltinOperator", *UNIONS, *ENUMS]]
    for table in re.findall(r"def (\w+)Start\(builder\):\n +builder.StartObject", SOURCE):
        lines.append(["table", table, *fields(table)])
    text = "".join(" ".join(line) + "\n" for line in lines)
    Path(__file__).with_name("tflite.txt").write_text(text)


if __name__ == "__main__":
    main()
