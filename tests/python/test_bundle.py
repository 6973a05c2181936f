"""The wheel carries all that its program needs."""

import re
import subprocess
from importlib.metadata import distribution
from pathlib import Path

from wheel_case import WheelCase, command

from grapnel._program import PREFIX, PROGRAM


class Bundle(WheelCase):
    def test_runs_each_subcommand(self) -> None:
        self.assertEqual(command("--version").split(), ["grapnel", distribution("grapnel").version])
        command("info", "model.onnx")
        command("optimize", "model.onnx", "-o", "fast.onnx")
        command("lint", "fast.onnx")
        command("verify", "model.onnx", "fast.onnx")
        command("diff", "fast.onnx", "fast.onnx")
        command("run", "fast.onnx", "--set", "x=1", "--fetch", "y", "-o", "results")
        command("bench", "--example", "--nodes", "stem")
        command("render", "fast.onnx", "-o", "fast.png")
        self.assertEqual(Path("fast.png").read_bytes()[1:4], b"PNG")

    def test_takes_only_the_basic_libraries_from_the_machine(self) -> None:
        # The wheel's own go before these.
        self.set_variables(LD_LIBRARY_PATH=":".join(map(str, Path("/usr/lib").glob("*-linux-gnu"))))
        listing = subprocess.check_output(["ldd", PROGRAM, *PREFIX.rglob("*.so")], text=True)
        found = re.findall(r"(\S+)\.so\S* => (\S+)", listing)
        self.assertEqual(
            {name for name, path in found if not path.startswith(str(PREFIX))},
            {"libc", "libgcc_s", "libm", "libpthread"},
        )

    def test_needs_no_later_glibc_than_the_manual_says(self) -> None:
        self.assertIn("manylinux_2_34_", str(distribution("grapnel").read_text("WHEEL")))

    def test_has_the_licences(self) -> None:
        listed = re.findall(r"^(\S+): \S+=", (PREFIX / "licenses/README").read_text(), re.MULTILINE)
        self.assertLessEqual({"libqt6core6", "libgvc6", "libdnnl2", "fonts-inter"}, set(listed))
        for package in listed:
            self.assertRegex(
                (PREFIX / "licenses" / package).read_text(), "(?i)licen[sc]e|copyright"
            )
        self.assertTrue((PREFIX / "licenses/common-licenses/LGPL-3").exists())
