"""What the compile benchmarks share: worker processes with cold caches, and tables."""
import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from typing import Any

Answer = dict[str, Any]


class Refused(Exception):
    """A worker could not do what it was asked."""


class Worker:
    """A process that answers each line with JSON and an empty line. Its caches start empty."""

    def __init__(self, *command: str) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="ck-jit-bench-")
        caches = {name: os.path.join(self.folder.name, name)
                  for name in ("CKJ_CACHE_DIR", "TRITON_CACHE_DIR")}
        others = {"CKJ_CACHE_PATH": "", "CKJ_TUNING_FILE": "", "AMD_COMGR_CACHE": "0"}
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        text=True, env=os.environ | caches | others)

    def _read(self) -> Answer:
        assert self.process.stdout
        text = ""
        while (line := self.process.stdout.readline()).strip():
            text += line
        if "error: " in text or not text:
            raise Refused(text.partition("error: ")[2].strip() or "the worker has ended")
        return dict(json.loads(text))

    def ask(self, line: str) -> Answer:
        print(line, file=self.process.stdin, flush=True)
        return self._read()

    def finish(self) -> float:
        """Ends the process, and gives its compiler's peak memory in MiB."""
        assert self.process.stdin
        self.process.stdin.close()
        peak = self._read()["peak_kib"]
        self.process.wait()
        self.folder.cleanup()
        return float(peak) / 1024


def ck_jit(build: str, target: str, compiler: str) -> Worker:
    return Worker(f"{build}/bin/bench-compile", "--target", target, "--compiler", compiler)


def figure(number: float | None, digits: int = 0) -> str:
    return "-" if number is None else f"{number:.{digits}f}"


def print_table(title: str, heads: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints Markdown whose columns line up."""
    cells = [[str(cell) for cell in row] for row in [heads, *rows]]
    widths = [max(len(row[i]) for row in cells) for i in range(len(heads))]
    cells.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for row in cells:
        print("| " + " | ".join(c.ljust(w) for c, w in zip(row, widths)) + " |", flush=True)
