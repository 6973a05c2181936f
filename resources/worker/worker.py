"""Runs models in the user's own engine, for Grapnel.

Each line on standard input is a request in JSON, and all but `close` get one line in reply.
Tensors and models cross as files. The worker runs in a private folder, and removes it at its end.
"""

from __future__ import annotations

import importlib
import json
import os
import queue
import shutil
import signal
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

# Until the first request, nothing is imported that may be missing.
if TYPE_CHECKING:
    from program import Json, Program


def waited_ms() -> float:
    """How long the threads of this process have waited for a core."""
    total = 0
    for thread in Path("/proc/self/task").glob("*/schedstat"):
        try:
            total += int(thread.read_text().split()[1])
        except OSError:  # It has ended meanwhile.
            continue
    return total / 1e6


class Server:
    def __init__(self, engine: str) -> None:
        self.name = engine
        self.engine = importlib.import_module(f"{engine}_engine")
        self.programs: dict[str, Program] = {}

    def describe(self, _: Json) -> Json:
        return {"version": self.engine.version(), "providers": self.engine.providers()}

    def title(self, request: Json) -> str:
        return str(getattr(self.engine, "title_of", str)(request["provider"]))

    def load(self, request: Json) -> None:
        self.programs[request["folder"]] = self.engine.load(request)

    def run(self, request: Json) -> list[Json]:
        return self.programs[request["folder"]].save_outputs(request["as_numbers"])

    def time(self, request: Json) -> Json:
        invoke = self.programs[request["folder"]].invoke
        waited = waited_ms()
        start = time.perf_counter()
        for _ in range(request["repeats"]):
            invoke()
        return {"ms": (time.perf_counter() - start) * 1e3, "waited_ms": waited_ms() - waited}

    def profile(self, request: Json) -> list[Json]:
        return self.programs[request["folder"]].profile()

    def replay(self, request: Json) -> object:
        return importlib.import_module(f"{self.name}_replay").replay(request)

    def answer(self, request: Json) -> Json:
        try:
            return {"result": getattr(self, request["do"])(request)}
        except MemoryError:
            raise
        except Exception as error:  # Each engine has its own types of error.
            return {"error": str(error).strip() or type(error).__name__}


def listen(requests: queue.Queue[str], home: Path) -> None:
    """On a thread of its own, so that a run in progress does not outlive Grapnel."""
    with open(os.dup(0), encoding="utf-8") as lines:
        for line in lines:
            requests.put(line)
    shutil.rmtree(home, ignore_errors=True)
    os._exit(0)


def main() -> None:
    # Ctrl+C is for Grapnel, whose end is this one's too.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests: queue.Queue[str] = queue.Queue()
    threading.Thread(target=listen, args=(requests, Path(__file__).parent), daemon=True).start()
    # Engines print as they please.
    with open(os.dup(1), "w", encoding="utf-8") as replies:
        os.dup2(2, 1)
        server: Server | None = None
        while True:
            request = json.loads(requests.get())
            if request["do"] == "close":
                if server:
                    server.programs.pop(request["folder"], None)
                continue
            try:
                server = server or Server(sys.argv[1])
                reply = server.answer(request)
            except ModuleNotFoundError as error:
                reply = {"missing": error.name}
            print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
