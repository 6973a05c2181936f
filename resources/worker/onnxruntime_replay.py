"""What ONNX Runtime does to a model at its extended level, one transformer at a time."""

from __future__ import annotations

import os
import re
from pathlib import Path

import onnxruntime as ort
from onnxruntime_engine import Level
from program import Json, Refusal

INFORMATIVE = 1
PROVIDER = "CPUExecutionProvider"
# The log names only the transformer that holds these rules, but each can be switched off by name.
RULES = {
    "Level1_RuleBasedTransformer": [
        "EliminateIdentity",
        "EliminateSlice",
        "UnsqueezeElimination",
        "EliminateDropout",
        "ExpandElimination",
        "CastElimination",
        "PreShapeNodeElimination",
        "NoopElimination",
        "DivMulFusion",
        "FuseReluClip",
        "GemmSumFusion",
        "GemmTransposeFusion",
        "NotWhereFusion",
        "ConvBNFusion",
        "ConvMulFusion",
        "ConvAddFusion",
        "Pad_Fusion",
        "MatMul_BatchNormalization_Fusion",
        "LabelEncoderFusion",
    ],
    "Level2_RuleBasedTransformer": ["ClipQuantRewrite", "ReluQuantRewrite"],
}


class Replay:
    def __init__(self, request: Json) -> None:
        self.folder = Path(request["folder"])
        self.is_large = Path(request["path"] + ".data").exists()
        self.files = 0

    def optimize(self, model: str, off: set[str]) -> tuple[str, list[tuple[str, bool]]]:
        """Gives the result, and each transformer that ran with whether it changed anything."""
        self.files += 1
        result, log = self.folder / f"{self.files}.onnx", self.folder / "log"
        options = ort.SessionOptions()
        options.graph_optimization_level = Level.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(result)
        options.log_severity_level = INFORMATIVE
        options.intra_op_num_threads = 1
        options.add_session_config_entry("session.disable_prepacking", "1")
        if self.is_large:
            key = "session.optimized_model_external_initializers_file_name"
            options.add_session_config_entry(key, f"{result.name}.data")
        errors = os.dup(2)
        try:
            with log.open("wb") as file:
                os.dup2(file.fileno(), 2)
                ort.InferenceSession(model, options, [PROVIDER], disabled_optimizers=off)
        finally:
            os.dup2(errors, 2)
            os.close(errors)
        text = log.read_text(encoding="utf-8", errors="replace")
        ran = re.findall(r"GraphTransformer (\S+) modified: ([01])", text)
        return str(result), [(name, modified == "1") for name, modified in ran]

    def run(self, model: str, skipped: set[str]) -> list[Json]:
        final, ran = self.optimize(model, set())
        transformers = {name for name, _ in ran}
        rules = {rule for names in RULES.values() for rule in names}
        if unknown := sorted(skipped - transformers - rules):
            raise Refusal(f"there is no rule or transformer named {unknown[0]} to skip")
        if skipped:
            final, ran = self.optimize(model, skipped)
        if forced := sorted(skipped & {name for name, _ in ran}):
            raise Refusal(f"{forced[0]} cannot be switched off")

        current, _ = self.optimize(model, transformers)
        snapshots = [{"optimizer": "Load", "subject": "On loading, ONNX Runtime", "path": current}]
        for name in (name for name, modified in ran if modified):
            others = transformers - {name}
            turns = [(rule, others | rules - {rule}) for rule in RULES.get(name, [])]
            for optimizer, off in [*turns, (name, others)]:
                result, changes = self.optimize(current, off | skipped)
                if (name, True) in changes:
                    current = result
                    snapshots.append({"optimizer": optimizer, "path": current})
                else:
                    for file in self.folder.glob(f"{Path(result).name}*"):
                        file.unlink()
        # A saved model may lead a transformer elsewhere than the graph in memory did.
        subject = "With all its transformers on, ONNX Runtime also"
        return [*snapshots, {"optimizer": "AllTogether", "subject": subject, "path": final}]


def replay(request: Json) -> list[Json]:
    return Replay(request).run(request["path"], set(request["skip"]))
