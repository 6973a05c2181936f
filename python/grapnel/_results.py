"""The program's JSON as objects. Each field has the name of its key."""

import dataclasses
import typing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

Outcome = Literal["same", "different", "unchecked"]
_Result = TypeVar("_Result")


def from_json(kind: type[_Result], json: Any) -> _Result:
    return typing.cast(_Result, _convert(kind, json))


def _convert(kind: Any, json: Any) -> Any:
    if json is None:
        return None
    if typing.get_origin(kind) is list:
        return [_convert(typing.get_args(kind)[0], item) for item in json]
    for choice in (kind, *typing.get_args(kind)):
        if isinstance(choice, type) and dataclasses.is_dataclass(choice):
            # `pass` is a word of Python's, so its field is `pass_`.
            keys = {each.name.rstrip("_"): each for each in dataclasses.fields(choice)}
            return choice(
                **{
                    keys[key].name: _convert(keys[key].type, json[key])
                    for key in keys.keys() & json
                }
            )
    return json


@dataclass(frozen=True, kw_only=True)
class Pass:
    pass_: str
    steps: int
    note: str


@dataclass(frozen=True, kw_only=True)
class Rewrite:
    pass_: str
    phase: str
    rule: str
    node: str
    why: str
    module: str | None = None
    function: str | None = None
    obstacle: str | None = None
    opset: int | None = None


@dataclass(frozen=True, kw_only=True)
class Step(Rewrite):
    added: list[str]
    removed: list[str]
    changed: list[str]


@dataclass(frozen=True, kw_only=True)
class Optimization:
    """The file that was written, what the command line prints about it, and the trace."""

    path: Path
    summary: str
    passes: list[Pass] = field(repr=False)
    steps: list[Step] = field(repr=False)
    skipped: list[Rewrite] = field(repr=False)

    def __str__(self) -> str:
        return self.summary


@dataclass(frozen=True, kw_only=True)
class Finding:
    code: str
    severity: Literal["error", "warning", "advice"]
    node: str
    message: str
    bytes: float
    fixable: bool
    origin: str | None = None
    function: str | None = None


@dataclass(frozen=True, kw_only=True)
class Check:
    """Of an output or an inner tensor."""

    name: str
    outcome: Outcome
    error: float | None
    tolerance: float | None = None
    why: str | None = None
    module: str | None = None


@dataclass(frozen=True, kw_only=True)
class Closeness:
    name: str
    error: float | None
    cosine: float | None
    snr_db: float | None
    top1: float | None = None
    added: float | None = None
    module: str | None = None


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    basis: str
    made_up: bool
    outputs: list[Closeness] = field(default_factory=list)
    tensors: list[Closeness] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class WrongOp:
    name: str
    op: str
    stands_for: str


@dataclass(frozen=True, kw_only=True)
class Verification:
    """It is true if the numbers are the same."""

    outcome: Outcome
    summary: str
    outputs: list[Check] = field(repr=False)
    coverage: dict[str, Any] = field(repr=False)
    tensors: list[Check] = field(default_factory=list, repr=False)
    engines: str | None = field(default=None, repr=False)
    accuracy: Accuracy | None = field(default=None, repr=False)
    borders: list[str] = field(default_factory=list, repr=False)
    first_tensor: str | None = field(default=None, repr=False)
    first_wrong_op: WrongOp | None = field(default=None, repr=False)
    first_wrong_step: int | None = field(default=None, repr=False)
    unchecked_steps: list[int] = field(default_factory=list, repr=False)

    def __bool__(self) -> bool:
        return self.outcome == "same"

    def __str__(self) -> str:
        return self.summary


@dataclass(frozen=True)
class Drawing:
    """A notebook shows it, if it is the last value of a cell."""

    svg: str = field(repr=False)

    def _repr_svg_(self) -> str:
        return self.svg
