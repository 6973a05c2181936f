"""Draws, optimizes, converts and verifies PyTorch, ONNX, TFLite and TensorFlow models.

Each function runs the program `grapnel`. It takes a path, an `onnx.ModelProto`, a
`torch.export.ExportedProgram`, or a `torch.nn.Module` with example inputs. Its other keywords are
the flags of the command line.
"""

from ._commands import draw, lint, optimize, verify
from ._program import Error
from ._results import Drawing, Finding, Optimization, Verification
from ._window import Window, show

__all__ = [
    "Drawing",
    "Error",
    "Finding",
    "Optimization",
    "Verification",
    "Window",
    "draw",
    "lint",
    "optimize",
    "show",
    "verify",
]
