"""What the engines have in common: a model that is loaded, with its inputs and outputs."""

from __future__ import annotations

import statistics
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

Json = dict[str, Any]
PROFILED_RUNS = 7


class Refusal(Exception):
    """A fault of the request, in words for the user."""


class Program(ABC):
    def __init__(self, request: Json) -> None:
        self.folder = Path(request["folder"])
        self.outputs: list[str] = request["outputs"]
        self.feeds = {name: np.load(path) for name, path in request["feeds"].items()}

    @abstractmethod
    def invoke(self) -> object:
        """One run, as it is timed."""

    @abstractmethod
    def results(self) -> Sequence[object]:
        """The value of each output, or the Exception that stands in its way."""

    @abstractmethod
    def profile(self) -> list[Json]:
        """What ran, in order, as `medians` gives it."""

    def save_outputs(self, as_numbers: bool) -> list[Json]:
        return [
            save(value, self.folder / f"output{index}.npy", as_numbers)
            for index, value in enumerate(self.results())
        ]


def leaves(value: object) -> list[np.ndarray]:
    """The arrays in a sequence or a map."""
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list):
        return [leaf for item in value for leaf in leaves(item)]
    return [np.asarray(value)]


def numbers_for(array: np.ndarray) -> np.ndarray:
    """Numbers that are equal where the values are."""
    if array.dtype.kind == "c":
        return np.stack([array.real, array.imag], -1)
    if array.dtype.kind not in "OSU":
        return array
    texts = [text if isinstance(text, bytes) else str(text).encode() for text in array.flat]
    return np.array([zlib.crc32(text) for text in texts], np.int64).reshape(array.shape)


def save(value: object, path: Path, as_numbers: bool) -> Json:
    if isinstance(value, Exception):
        return {"error": str(value).strip()}
    if isinstance(value, (list, dict)) and as_numbers:
        value = np.concatenate([numbers_for(leaf).ravel() for leaf in leaves(value)] or [[]])
    if value is None or isinstance(value, (list, dict)):
        return {"error": "it is no tensor"}
    array = np.asarray(value)
    if array.dtype.names:  # TensorFlow's quantized types
        array = array[array.dtype.names[0]]
    if array.dtype.kind == "V":  # bfloat16 and narrower, which the file format lacks
        array = array.astype(np.float32)
    if as_numbers:
        array = numbers_for(array)
    elif array.dtype.kind == "O":
        array = np.array(array.tolist())
    np.save(path, array)
    return {"file": str(path), "dtype": array.dtype.name, "shape": array.shape}


def filler(dtype: object, shape: Iterable[object]) -> np.ndarray:
    """For an input that is not fed, since it holds text or the outputs do not depend on it."""
    sizes = [size if isinstance(size, (int, np.integer)) and size >= 0 else 1 for size in shape]
    if np.dtype(dtype).kind not in "OSU":
        return np.zeros(sizes, dtype)
    return np.resize(np.array(["a", "b", "the", "1"], object), sizes)


def medians(runs: list[list[tuple[str, str, str, float]]]) -> list[Json]:
    """Each run lists the node, op, provider and milliseconds of what ran. A loop's turns add up."""
    times: dict[tuple[str, str, str], list[float]] = {}
    for index, run in enumerate(runs):
        for node, op, provider, milliseconds in run:
            times.setdefault((node, op, provider), [0.0] * len(runs))[index] += milliseconds
    return [
        {"node": node, "op": op, "provider": provider, "ms": statistics.median(samples)}
        for (node, op, provider), samples in times.items()
    ]
