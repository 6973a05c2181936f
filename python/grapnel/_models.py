"""Gives each kind of model a file. It imports no framework that the caller has not imported."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

from ._flags import AnyPath, spell_path

if TYPE_CHECKING:
    import onnx
    import torch

Model: TypeAlias = "AnyPath | onnx.ModelProto | torch.export.ExportedProgram | torch.nn.Module"
# A module's arguments by position or by name, or its only one.
Inputs: TypeAlias = "tuple[Any, ...] | Mapping[str, Any] | torch.Tensor"


def _is_a(value: object, module: str, name: str) -> TypeGuard[Any]:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _export(module: "torch.nn.Module", inputs: Inputs) -> "torch.export.ExportedProgram":
    import torch.export

    # In training mode, its dropouts and batch norms would go into a file that is meant to ship.
    modes = {part: part.training for part in module.modules()}
    try:
        module.eval()
        if isinstance(inputs, Mapping):
            return torch.export.export(module, (), dict(inputs))
        return torch.export.export(module, inputs if isinstance(inputs, tuple) else (inputs,))
    finally:
        for part, training in modes.items():
            part.training = training


def file_of(model: Model, inputs: "Inputs | None", folder: Path, name: str = "model") -> str:
    """The model's own path, or that of a copy in the folder."""
    if _is_a(model, "torch.nn", "Module"):
        if inputs is None:
            raise TypeError("a module needs example_inputs, such as (torch.rand(1, 3, 224, 224),)")
        model = _export(model, inputs)
    elif inputs is not None:
        raise TypeError("example_inputs are only for a torch.nn.Module")

    if isinstance(model, str | os.PathLike):
        return spell_path(model)
    if _is_a(model, "onnx", "ModelProto"):
        path = folder / f"{name}.onnx"
        path.write_bytes(model.SerializeToString())
    elif _is_a(model, "torch.export", "ExportedProgram"):
        path = folder / f"{name}.pt2"
        sys.modules["torch.export"].save(model, path)
    else:
        raise TypeError(
            f"a {type(model).__name__} is no model: give a path, an onnx.ModelProto, "
            "an ExportedProgram or a torch.nn.Module"
        )
    return str(path)
