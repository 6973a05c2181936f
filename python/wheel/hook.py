"""Puts the program into the wheel.

That is the folder which GRAPNEL_BUNDLE names, as bundle.py has made it. Without one, it builds the
program from source, and the wheel then needs this machine's libraries.
"""

import os
import platform
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ADVICE = "docs/building.md lists what the build needs. On Debian 12, `./dev prepare` installs it."


def build_from_source(source: str, folder: Path) -> Path:
    if not shutil.which("cmake"):
        raise SystemExit(f"There is no cmake. {ADVICE}")
    build, prefix = str(folder / "build"), folder / "program"
    configure = ["cmake", "-S", source, "-B", build, "-G", "Ninja", "-DGRAPNEL_TESTS=OFF"]
    configure.append(f"-DGRAPNEL_CUDA={os.environ.get('GRAPNEL_CUDA', 'ON')}")
    # A new compiler's new warning must not stop someone who only wants to install it.
    variables = os.environ | {"CXXFLAGS": os.environ.get("CXXFLAGS", "") + " -w"}
    if subprocess.run(configure, env=variables).returncode != 0:
        raise SystemExit(ADVICE)
    subprocess.run(["cmake", "--build", build, "--target", "grapnel"], check=True)
    install = ["cmake", "--install", build, "--component", "program", "--strip"]
    subprocess.run([*install, "--prefix", str(prefix)], check=True)
    return prefix


class ProgramHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise SystemExit("Grapnel has no editable install, since its program is compiled.")
        self.scratch = TemporaryDirectory()
        if bundle := os.environ.get("GRAPNEL_BUNDLE"):
            prefix = Path(bundle)
            system = (prefix / "platform.txt").read_text().strip()
        else:
            prefix = build_from_source(self.root, Path(self.scratch.name))
            system = f"linux_{platform.machine()}"
        build_data["force_include"][str(prefix)] = "grapnel/program"
        build_data.update(pure_python=False, tag=f"py3-none-{system}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
