"""Opens the window beside the caller."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ._flags import PipelineFlags, spell_flags
from ._models import Inputs, Model, file_of
from ._program import PROGRAM, environment, error_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

# The window may outlive Python, so it is a shell that removes the copy of the model, in $0.
_RUN_AND_TIDY = 'trap : TERM; "$@"; status=$?; rm -rf -- "$0"; exit $status'
# A wrong flag or a missing display ends the program well within this time.
_SECONDS_TO_FAIL = 0.5


class Window:
    """An open window. It stays open when Python ends, or a notebook's kernel is interrupted."""

    def __init__(self, arguments: list[str], folder: Path) -> None:
        self._error: Exception | None = None
        self._is_closing = False
        log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _RUN_AND_TIDY, folder, PROGRAM, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=environment(),
            start_new_session=True,
        )

        def watch() -> None:
            with log:
                if (status := self._process.wait()) != 0 and not self._is_closing:
                    log.seek(0)
                    self._error = error_of(status, log.read())

        self._watcher = threading.Thread(target=watch, daemon=True)
        self._watcher.start()

    @property
    def is_open(self) -> bool:
        return self._watcher.is_alive()

    def wait(self, timeout: float | None = None) -> None:
        """Waits until it is closed, or for `timeout` seconds. Raises `Error` if it has failed."""
        self._watcher.join(timeout)
        if self._error:
            raise self._error

    def close(self) -> None:
        """Closes it, without asking about unsaved work."""
        self._is_closing = True
        if self.is_open:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGTERM)
        self._watcher.join()

    def __repr__(self) -> str:
        return f"<Grapnel's window, {'open' if self.is_open else 'closed'}>"


def show(
    model: Model, example_inputs: Inputs | None = None, **flags: Unpack[PipelineFlags]
) -> Window:
    """Opens the window on the model, and returns while it is open."""
    folder = Path(tempfile.mkdtemp(prefix="grapnel-"))
    try:
        source = file_of(model, example_inputs, folder)
        # The window would only say so on its own start page.
        os.stat(source)
        window = Window([source, *spell_flags(flags)], folder)
    except BaseException:
        shutil.rmtree(folder)
        raise
    window.wait(_SECONDS_TO_FAIL)
    return window
