"""ONNX Runtime."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime as ort
from program import PROFILED_RUNS, Json, Program, Refusal, filler, medians

ort.disable_telemetry_events()

Level = ort.GraphOptimizationLevel
SUFFIX = "ExecutionProvider"
ERRORS_ONLY = 3
DTYPES = {"float": "float32", "double": "float64", "string": "object"}


def version() -> str:
    return str(ort.__version__)


def providers() -> list[str]:
    # Azure's only calls remote endpoints.
    names = [name.removesuffix(SUFFIX) for name in ort.get_available_providers()]
    return sorted(set(names) - {"Azure"}, key=lambda name: (name != "CPU", name))


def provider_named(wanted: str) -> str:
    for name in providers():
        if name.lower() == (wanted or "CPU").removesuffix(SUFFIX).lower():
            return name + SUFFIX
    raise Refusal(f"it has no provider {wanted}: choose from {', '.join(providers())}")


def field(number: int, payload: bytes) -> bytes:
    """One field of a protocol buffer, of the kind that has a length."""
    head, length = [number << 3 | 2], len(payload)
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    return bytes([*head, length]) + payload


def with_outputs(path: Path, names: list[str]) -> bytes:
    """A parser merges a second `graph` into the first, so this needs no knowledge of the rest."""
    graph, output, name = 7, 12, 1
    outputs = b"".join(field(output, field(name, text.encode())) for text in names)
    return path.read_bytes() + field(graph, outputs)


class OnnxProgram(Program):
    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self.request = request
        self.session = self.open(self.options())
        accepted = {given.name for given in self.session.get_overridable_initializers()}
        for given in self.session.get_inputs():
            accepted.add(given.name)
            if given.name not in self.feeds and given.type.startswith("tensor("):
                dtype = given.type.removeprefix("tensor(").removesuffix(")")
                self.feeds[given.name] = filler(DTYPES.get(dtype, dtype), given.shape)
        self.feeds = {name: as_fed(self.feeds[name]) for name in accepted & set(self.feeds)}

    def options(self) -> ort.SessionOptions:
        options = ort.SessionOptions()
        options.log_severity_level = ERRORS_ONLY
        options.intra_op_num_threads = self.request["threads"]
        if not self.request["optimized"]:
            options.graph_optimization_level = Level.ORT_DISABLE_ALL
        # Its threads would otherwise keep the cores from the variant whose turn comes next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return options

    def open(self, options: ort.SessionOptions) -> ort.InferenceSession:
        path = Path(self.request["path"])
        source: str | bytes = str(path)
        if inner := self.request["inner_outputs"]:
            source = with_outputs(path, inner)
            key = "session.model_external_initializers_file_folder_path"
            options.add_session_config_entry(key, str(path.parent))
        provider = provider_named(self.request["provider"])
        session = ort.InferenceSession(source, options, providers=[provider])
        session.disable_fallback()
        if provider not in session.get_providers():
            raise Refusal(f"{provider} is installed, but does not start on this machine")
        return session

    def invoke(self) -> Sequence[object]:
        return list(self.session.run(self.outputs, self.feeds))

    def results(self) -> Sequence[object]:
        return self.invoke()

    def profile(self) -> list[Json]:
        options = self.options()
        options.enable_profiling = True
        options.profile_file_prefix = str(self.folder / "profile")
        session = self.open(options)
        for _ in range(PROFILED_RUNS):
            session.run(self.outputs, self.feeds)
        runs: list[list[tuple[str, str, str, float]]] = [[]]
        for event in json.loads(Path(session.end_profiling()).read_text(encoding="utf-8")):
            name, facts = event["name"], event.get("args", {})
            if name == "model_run":
                runs.append([])
            # The nodes in their bodies have entries of their own.
            elif name.endswith("_kernel_time") and facts["op_name"] not in ("If", "Loop", "Scan"):
                node, provider = name.removesuffix("_kernel_time"), facts["provider"]
                runs[-1].append(
                    (node, facts["op_name"], provider.removesuffix(SUFFIX), event["dur"] / 1e3)
                )
        return medians(runs[:-1])


def as_fed(value: np.ndarray) -> np.ndarray:
    return value.astype(str).astype(object) if value.dtype.kind in "SU" else value


def load(request: Json) -> Program:
    return OnnxProgram(request)
