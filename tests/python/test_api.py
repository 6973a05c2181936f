"""The Python API, as a user who has installed the wheel calls it."""

import dataclasses
import io
import json
import re
import subprocess
import sys
import time
import typing
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from wheel_case import WheelCase, command, network

import grapnel
from grapnel import _flags


class Optimize(WheelCase):
    def test_converts_a_model_that_litert_then_runs(self) -> None:
        result = grapnel.optimize(network(), "model.tflite")
        self.assertEqual(result.path, Path("model.tflite").absolute())
        self.assertIn("convert", [each.pass_ for each in result.passes])

        x = np.random.default_rng(1).normal(size=(1, 3, 8, 8)).astype(np.float32)
        (expected,) = onnxruntime.InferenceSession("model.onnx").run(None, {"x": x})
        found = Interpreter(str(result.path)).get_signature_runner()(x=x)["y"]
        np.testing.assert_allclose(found, expected, atol=1e-4)

    def test_passes_notes_on(self) -> None:
        with redirect_stderr(io.StringIO()) as notes:
            grapnel.optimize("model.onnx", "model.tflite")
        self.assertIn("note: Verified against the ONNX model", notes.getvalue())

    def test_gives_each_step(self) -> None:
        result = grapnel.optimize("model.onnx", "fast.onnx")
        self.assertLessEqual({"there", "back"}, {name for s in result.steps for name in s.removed})
        self.assertIn("→", str(result))

    def test_an_empty_list_of_passes_runs_none(self) -> None:
        self.assertEqual(grapnel.optimize("model.onnx", "same.onnx", passes=[]).steps, [])

    def test_spells_each_kind_of_keyword(self) -> None:
        grapnel.optimize(
            network(batch="n"),
            "fixed.onnx",
            input_shape={"x": (5, None, 8, 8)},
            keep=["sums", "y"],
            opset=18,
            strip_origins=True,
            free_io=False,
        )
        fixed = onnx.load("fixed.onnx")
        self.assertEqual(fixed.graph.input[0].type.tensor_type.shape.dim[0].dim_value, 5)
        self.assertEqual({output.name for output in fixed.graph.output}, {"sums", "y"})
        self.assertEqual(fixed.opset_import[0].version, 18)

    def test_takes_names_that_look_like_flags(self) -> None:
        Path("model.onnx").rename("--help.onnx")
        grapnel.optimize("--help.onnx", "-o $x.onnx")
        self.assertTrue(Path("-o $x.onnx").exists())

    def test_says_why_it_fails_and_writes_nothing(self) -> None:
        with self.assertRaisesRegex(grapnel.Error, "no-such-pass"):
            grapnel.optimize(network(), "out.onnx", passes="no-such-pass")
        with self.assertRaisesRegex(grapnel.Error, "absent.onnx"):
            grapnel.optimize("absent.onnx", "out.onnx")
        with self.assertRaisesRegex(TypeError, "a dict is no model"):
            grapnel.optimize(typing.cast(Any, {}), "out.onnx")
        with self.assertRaisesRegex(TypeError, "only for a torch.nn.Module"):
            grapnel.optimize("model.onnx", "out.onnx", example_inputs=(1,))
        with self.assertRaisesRegex(ValueError, "within is empty"):
            grapnel.optimize("model.onnx", "out.onnx", within="")
        self.assertFalse(Path("out.onnx").exists())


class Verify(WheelCase):
    def test_is_true_only_for_the_same_numbers(self) -> None:
        self.assertTrue(grapnel.verify(network()))
        result = grapnel.verify(network(), network(scale=2))
        self.assertFalse(result)
        self.assertEqual([(o.name, o.outcome) for o in result.outputs], [("y", "different")])

    def test_uses_the_engines_of_its_environment(self) -> None:
        # As another installation would leave them.
        Path("Grapnel").mkdir()
        Path("Grapnel/grapnel.conf").write_text("[General]\npython=/absent/python\n")
        result = grapnel.verify("model.onnx", engine="onnxruntime")
        self.assertTrue(result)
        self.assertIn(onnxruntime.__version__, str(result.engines))
        self.assertIn("ONNX Runtime", command("verify", "model.onnx", "--engine", "onnxruntime"))


class Lint(WheelCase):
    def test_lists_findings_until_they_are_fixed(self) -> None:
        findings = grapnel.lint("model.onnx")
        self.assertEqual({(f.code, f.fixable) for f in findings}, {("redundant-transpose", True)})
        grapnel.optimize("model.onnx", "fixed.onnx", passes=[], fix=findings[0].code)
        self.assertEqual(grapnel.lint("fixed.onnx"), [])


class Draw(WheelCase):
    def test_gives_a_notebook_an_svg_in_which_names_are_text(self) -> None:
        words = "".join(ElementTree.fromstring(grapnel.draw(network())._repr_svg_()).itertext())
        self.assertIn("conv <b>", words)


class Show(WheelCase):
    def test_returns_while_the_window_is_open(self) -> None:
        self.set_variables(QT_QPA_PLATFORM="offscreen")
        window = grapnel.show(network())
        self.addCleanup(window.close)
        self.assertTrue(window.is_open)
        self.assertEqual(len(list(self.temporary.glob("*/model.onnx"))), 1)
        window.close()
        self.assertFalse(window.is_open)
        window.wait()

    def test_the_window_outlives_python_and_then_tidies_up(self) -> None:
        self.set_variables(QT_QPA_PLATFORM="offscreen", TMPDIR=str(self.temporary))
        script = "import grapnel, onnx; print(grapnel.show(onnx.load('model.onnx'))._process.pid)"
        group = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
        copies = list(self.temporary.glob("*/model.onnx"))
        subprocess.run(["sh", "-c", f"kill -TERM -{group}"], check=True)
        self.assertEqual(len(copies), 1)
        deadline = time.monotonic() + 60
        while copies[0].parent.exists() and time.monotonic() < deadline:
            time.sleep(0.05)

    def test_says_why_it_cannot_open(self) -> None:
        with self.assertRaisesRegex(grapnel.Error, "no display"):
            grapnel.show(network()).wait()
        with self.assertRaises(FileNotFoundError):
            grapnel.show("absent.onnx")


class KeepsUpWithTheProgram(WheelCase):
    def test_each_flag_is_a_keyword(self) -> None:
        not_keywords = {"help", "example", "json", "output", "trace", "steps", "all"}
        for subcommand, keywords in {
            "optimize": _flags.OptimizeFlags,
            "verify": _flags.VerifyFlags,
            "lint": _flags.LintFlags,
            "render": _flags.DrawFlags,
        }.items():
            flags = re.findall(
                r"^  (?:-\w,)?--([\w-]+)", command(subcommand, "--help"), re.MULTILINE
            )
            self.assertEqual(
                {flag.replace("-", "_") for flag in flags} - not_keywords,
                set(keywords.__annotations__),
                f"python/grapnel/_flags.py does not agree with {subcommand} --help",
            )

    def assert_holds(self, result: Any, document: Any) -> None:
        if dataclasses.is_dataclass(result):
            for key, value in document.items():
                self.assert_holds(getattr(result, "pass_" if key == "pass" else key), value)
        elif isinstance(result, list):
            for item, value in zip(result, document, strict=True):
                self.assert_holds(item, value)
        else:
            self.assertEqual(result, document)

    def test_each_key_is_a_field(self) -> None:
        command("optimize", "model.onnx", "-o", "a.tflite", "--trace", "trace.json")
        trace = json.loads(Path("trace.json").read_text())
        del trace["version"]
        self.assert_holds(grapnel.optimize("model.onnx", "b.tflite"), trace)

        printed = command("verify", "model.onnx", "a.tflite", "--tensors", "--json")
        result = grapnel.verify("model.onnx", "a.tflite", tensors=True)
        self.assert_holds(result, json.loads(printed))

        printed = command("verify", "model.onnx", "--precision", "float16", "--json")
        self.assert_holds(grapnel.verify("model.onnx", precision="float16"), json.loads(printed))
