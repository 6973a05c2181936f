"""Runs the program that the wheel carries."""

import os
import subprocess
import sys
from pathlib import Path

PREFIX = Path(__file__).parent / "program"
PROGRAM = PREFIX / "bin" / "grapnel"

# Or else it was built from source, and uses the machine's libraries and fonts.
_IS_BUNDLED = (PREFIX / "platform.txt").exists()
# OpenCV and conda point these at another Qt, whose plugins would crash this one.
_FOR_ANOTHER_QT = ("QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR")
_FOUND_SOMETHING = 1


class Error(Exception):
    """Grapnel could not do what was asked. The text says why."""


def environment() -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name not in _FOR_ANOTHER_QT}
    variables["GRAPNEL_PYTHON"] = sys.executable
    if _IS_BUNDLED:
        variables["FONTCONFIG_FILE"] = str(PREFIX / "fonts" / "fonts.conf")
        # On Wayland, Qt draws a title bar only with OpenGL, which the wheel leaves out.
        if variables.get("DISPLAY"):
            variables.setdefault("QT_QPA_PLATFORM", "xcb")
    return variables


def error_of(status: int, log: bytes) -> Error:
    lines = log.decode(errors="replace").splitlines()
    words = [line.removeprefix("grapnel: ") for line in lines]
    if status < 0:
        words.append(f"the program was ended by signal {-status}")
    return Error("\n".join(words) or f"the program ended with status {status}")


def run(arguments: list[str], *, may_find: bool = False) -> str:
    """Gives the standard output, and passes notes on to `sys.stderr`, which a notebook shows."""
    done = subprocess.run(
        [PROGRAM, *arguments], stdin=subprocess.DEVNULL, capture_output=True, env=environment()
    )
    if done.returncode != 0 and not (may_find and done.returncode == _FOUND_SOMETHING):
        raise error_of(done.returncode, done.stderr)
    for line in done.stderr.decode(errors="replace").splitlines():
        if line.startswith("grapnel: "):
            print(line, file=sys.stderr)
    return done.stdout.decode(errors="replace")
