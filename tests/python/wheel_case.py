"""What the tests of an installed wheel share. tests/check_wheel.sh runs them."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

COMMAND = Path(sys.executable).with_name("grapnel")


def network(scale: float = 1, batch: int | str = 1) -> ModelProto:
    """A convolution and a Relu, behind two transposes that cancel."""
    weights = scale * np.random.default_rng(0).normal(size=(4, 3, 3, 3))
    graph = helper.make_graph(
        [
            helper.make_node("Transpose", ["x"], ["last"], "there", perm=[0, 2, 3, 1]),
            helper.make_node("Transpose", ["last"], ["first"], "back", perm=[0, 3, 1, 2]),
            helper.make_node("Conv", ["first", "w"], ["sums"], "conv <b>"),
            helper.make_node("Relu", ["sums"], ["y"], "relu"),
        ],
        "network",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, 3, 8, 8])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [batch, 4, 6, 6])],
        [numpy_helper.from_array(weights.astype(np.float32), "w")],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def command(*arguments: str) -> str:
    return subprocess.run([COMMAND, *arguments], check=True, capture_output=True, text=True).stdout


class WheelCase(unittest.TestCase):
    """Runs in a folder of its own, and fails if temporary files are left behind."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        self.temporary = Path("temporary").absolute()
        self.temporary.mkdir()
        self.addCleanup(setattr, tempfile, "tempdir", tempfile.tempdir)
        tempfile.tempdir = str(self.temporary)
        self.set_variables(XDG_CONFIG_HOME=folder.name, XDG_RUNTIME_DIR=folder.name)
        Path("model.onnx").write_bytes(network().SerializeToString())

    def tearDown(self) -> None:
        self.assertEqual(list(self.temporary.iterdir()), [])

    def set_variables(self, **values: str) -> None:
        patch = mock.patch.dict(os.environ, values)
        patch.start()
        self.addCleanup(patch.stop)
