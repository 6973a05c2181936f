"""The command `grapnel`, which becomes the program."""

import os
import signal
import sys

from ._program import PROGRAM, environment


def main() -> None:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(PROGRAM, ["grapnel", *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
