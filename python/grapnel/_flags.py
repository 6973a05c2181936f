"""Keywords, and their spelling as flags. docs/command-line.md says what each one does."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, TypedDict

AnyPath = str | os.PathLike[str]
Names = str | Sequence[str]


class ModelFlags(TypedDict, total=False):
    tags: Names
    signature: str
    input: Names
    input_shape: Mapping[str, Sequence[int | None]]
    set: Mapping[str, bool | float | str]


class LintFlags(ModelFlags, total=False):
    target: str
    samples: AnyPath | Sequence[AnyPath]
    pixels: str


class PipelineFlags(LintFlags, total=False):
    passes: Names
    layout: Literal["NHWC", "NCHW", "auto"]
    opset: int
    precision: Literal["float16", "int8-weights", "int8"]
    integer_io: bool
    max_error: float
    strip_origins: bool
    keep: Names
    skip: Names
    within: str
    fix: Names
    edits: AnyPath
    then: Names
    fuse_training: bool
    free_io: bool
    python: AnyPath


class OptimizeFlags(PipelineFlags, total=False):
    until_step: int


class VerifyFlags(PipelineFlags, total=False):
    feed: Mapping[str, AnyPath]
    seed: int
    tolerance: float
    engine: str
    against: str
    timeout: int
    tensors: bool


class DrawFlags(PipelineFlags, total=False):
    step: int
    size: str
    groups: bool
    network: bool
    dark: bool


def spell_path(path: AnyPath) -> str:
    """In a form that cannot be taken for a flag or a subcommand."""
    return str(Path(path).absolute())


def _spell_value(value: object) -> str:
    if value is None:
        return "?"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, Sequence) and not isinstance(value, str):
        return ",".join(map(_spell_value, value))
    return str(value)


def _values_of(keyword: str, value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{name}={_spell_value(item)}" for name, item in value.items()]
    if isinstance(value, Sequence) and not isinstance(value, str):
        # With no flag at all, the recommended passes would run.
        return [_spell_value(item) for item in value] or (["none"] if keyword == "passes" else [])
    return [_spell_value(value)]


def spell_flags(flags: Mapping[str, object]) -> list[str]:
    words = []
    for keyword, value in flags.items():
        flag = "--" + keyword.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            for text in _values_of(keyword, value):
                # The program would take the next word for the value.
                if not text:
                    raise ValueError(f"{keyword} is empty")
                words.append(f"{flag}={text}")
    return words
