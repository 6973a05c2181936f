"""One function for each subcommand that gives a result."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from ._flags import (
    AnyPath,
    DrawFlags,
    LintFlags,
    OptimizeFlags,
    VerifyFlags,
    spell_flags,
    spell_path,
)
from ._models import Inputs, Model, file_of
from ._program import run
from ._results import Drawing, Finding, Optimization, Verification, from_json

if TYPE_CHECKING:
    from typing_extensions import Unpack


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="grapnel-") as folder:
        yield Path(folder)


def optimize(
    model: Model,
    output: AnyPath,
    *,
    example_inputs: Inputs | None = None,
    **flags: Unpack[OptimizeFlags],
) -> Optimization:
    """Runs the passes and writes the result. An output named *.onnx or *.tflite is converted."""
    with _scratch() as folder:
        path = spell_path(output)
        trace = folder / "trace.json"
        source = file_of(model, example_inputs, folder)
        summary = run(["optimize", source, "-o", path, f"--trace={trace}", *spell_flags(flags)])
        facts = {"path": Path(path), "summary": summary.rstrip()}
        return from_json(Optimization, json.loads(trace.read_bytes()) | facts)


def verify(
    model: Model,
    other: Model | None = None,
    *,
    example_inputs: Inputs | None = None,
    **flags: Unpack[VerifyFlags],
) -> Verification:
    """Compares the model's numbers with another's, or else with those of the pipeline's result.

    A difference gives a result that is false. What cannot be checked raises `Error`.
    """
    with _scratch() as folder:
        files = [file_of(model, example_inputs, folder)]
        if other is not None:
            files.append(file_of(other, None, folder, "other"))
        answer = run(["verify", *files, "--json", *spell_flags(flags)], may_find=True)
    return from_json(Verification, json.loads(answer))


def lint(
    model: Model, example_inputs: Inputs | None = None, **flags: Unpack[LintFlags]
) -> list[Finding]:
    """Finds the model's faults."""
    with _scratch() as folder:
        source = file_of(model, example_inputs, folder)
        answer = run(["lint", source, "--json", *spell_flags(flags)], may_find=True)
    return from_json(list[Finding], json.loads(answer)["findings"])


def draw(model: Model, example_inputs: Inputs | None = None, **flags: Unpack[DrawFlags]) -> Drawing:
    """Draws the model, the result of a pipeline, or one of its steps. It needs no display."""
    with _scratch() as folder:
        picture = folder / "drawing.svg"
        source = file_of(model, example_inputs, folder)
        run(["render", source, "-o", str(picture), *spell_flags(flags)])
        return Drawing(picture.read_text(encoding="utf-8"))
