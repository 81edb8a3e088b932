"""Times each tool on a usual input and on one ten times as large, and each example, from the start
of its process to the end. A growth above 10 means that something grows faster than its input."""
import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from workers import figure, print_table

Command = list[str]
DUMP = ["ck-jit-dump", "--emit", "hsaco", "-o", os.devnull]
LARGE = ["gemm", "m=4096", "n=4096", "k=4096", "align=16"]


def saved(name: str, lines: list[str]) -> str:
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def index_chain(steps: int) -> Command:
    """What a chain of that many merges and unmerges makes of an offset."""
    lines = ["kernel chain target gfx942 threads 64", "global a f32 align 4",
             "size n in [1, 4096]", "blocks x n", "let $x0 = block.x * 64 + lane"]
    lines += [f"let $x{i + 1} = min($x{i} / 7 + $x{i} % 7 * n, 1000000)" for i in range(steps)]
    lines += ["%1:f32x1 = const 0x0", f"store set a[$x{steps}], %1"]
    return [*DUMP, "--ir", saved("chain.ir", lines)]


def problem_list(count: int) -> str:
    lines = [f"gemm m=16 n=16 k={64 * (i + 1)} tile=16x16x64 split_k=1 align=16"
             for i in range(count)]
    return saved("problems.txt", lines)


def on_full_cache(*words: str) -> Callable[[int], Command]:
    def command(entries: int) -> Command:
        subprocess.run(["ck-jit-cache", "warm", problem_list(entries)], check=True,
                       capture_output=True)
        return list(words)
    return command


CASES: list[tuple[str, int, Callable[[int], Command]]] = [
    ("ck-jit-dump: steps in an index", 20, index_chain),
    ("ck-jit-dump: steps in an epilogue", 4,
     lambda steps: [*DUMP, *LARGE, "epilogue=" + ",".join(["gelu"] * steps)]),
    ("ck-jit-dump: groups", 64, lambda groups: [*DUMP, *LARGE, f"groups={groups}"]),
    ("ck-jit-opt: steps in an index", 20,
     lambda steps: ["ck-jit-opt", "--emit", "llvm", index_chain(steps)[-1]]),
    ("ck-jit-run, host and reference: rows", 128,
     lambda m: ["ck-jit-run", "--device", "host", "gemm", f"m={m}", "n=384", "k=520"]),
    ("ck-jit-cache warm, cold: problems", 20,
     lambda count: ["ck-jit-cache", "warm", problem_list(count)]),
    ("ck-jit-cache warm, again: problems", 20,
     on_full_cache("ck-jit-cache", "warm", "problems.txt")),
    ("ck-jit-cache verify: entries", 20, on_full_cache("ck-jit-cache", "verify")),
]


def milliseconds(make: Callable[[int], Command], size: int) -> float:
    """The best of three runs, each in a folder and on a cache of its own."""
    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.environ["CKJ_CACHE_DIR"] = f"{folder}/cache"
            command = make(size)
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", default="build", help="the build folder")
    programs = Path(parser.parse_args().build).resolve() / "bin"
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"

    rows = []
    for name, size, make in CASES:
        usual, large = milliseconds(make, size), milliseconds(make, 10 * size)
        rows.append([name, size, figure(usual), figure(large), figure(large / usual, 1)])
    print_table("Milliseconds for a whole process.",
                ["Command: input", "Usual", "Time", "At ten times", "Growth"], rows)
    examples = sorted(path.name for path in programs.glob("example-*"))
    print_table("Milliseconds for each example, with a cold cache, on the default device.",
                ["Example", "Time"],
                [[name, figure(milliseconds(lambda _: [name], 0))] for name in examples])


if __name__ == "__main__":
    main()
