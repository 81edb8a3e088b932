"""Times compiling an f16 GEMM beside Triton, in one run with cold caches, and counts what the hot
loops of both hold. Triton is given the better of four and eight warps in each figure."""
import argparse
import os
import statistics
import time
from collections.abc import Callable

from workers import Answer, Worker, ck_jit, figure, print_table

TILES = ["64x64x32", "64x64x64", "64x128x64", "128x64x64", "128x128x32", "128x128x64",
         "128x256x32", "256x128x64", "256x256x32", "256x256x64"]
LOOPS = {"gfx942": ["128x128x64", "256x256x32", "224x256x64", "256x256x64"],
         "gfx950": ["256x256x64"], "gfx1100": ["128x128x32"], "gfx1201": ["128x128x64"]}
TIMED_TARGET = "gfx942"
FIRST_TILE = "128x128x64"
WARPS = (4, 8)


def problem(tile: str, round_number: int = 0) -> str:
    """Each round has its own m, so that no cache holds its kernel."""
    m = int(tile.split("x")[0]) * (32 + 8 * round_number)
    return f"gemm m={m} n=4096 k=4096 align=16 split_k=1 tile={tile}"


def start_triton(args: argparse.Namespace) -> Worker:
    return Worker(args.python, os.path.join(os.path.dirname(__file__), "triton_worker.py"))


def object_path(triton: Worker) -> str:
    return os.path.join(triton.folder.name, "kernel.hsaco")


def ask_triton(triton: Worker, target: str, tile: str, warps: int) -> Answer:
    return triton.ask(f"{target} {tile} {warps} {object_path(triton)}")


def median_ms(answers: list[Answer], *phases: str) -> float:
    return float(statistics.median(sum(a[phase] for phase in phases) for a in answers)) / 1e3


def time_tile(ours: Worker, triton: Worker, tile: str, rounds: int) -> list[str]:
    """The two take turns, so that a busy machine slows both alike."""
    mine: list[Answer] = []
    theirs: dict[int, list[Answer]] = {warps: [] for warps in WARPS}
    for number in range(rounds):
        mine.append(ours.ask("prepare " + problem(tile, number)))
        for warps in WARPS:
            theirs[warps].append(ask_triton(triton, TIMED_TARGET, tile, warps))
    best, warps = min((median_ms(theirs[warps], "total"), warps) for warps in WARPS)
    total = median_ms(mine, "total")
    phases = [("build",), ("lower",), ("codegen",), ("link", "disk")]
    length = ours.ask("report " + problem(tile))["report"]["instructions"]
    return [tile, length, *(figure(median_ms(mine, *p), 2) for p in phases), figure(total, 1),
            f"{best:.0f} ({warps})", figure(best / total, 1)]


def compare_warm(args: argparse.Namespace) -> None:
    ours, triton = ck_jit(args.build, TIMED_TARGET, args.compiler), start_triton(args)
    compiler = ours.ask("prepare " + problem(FIRST_TILE, args.rounds))["compiler"]
    peer = ask_triton(triton, TIMED_TARGET, FIRST_TILE, 4)["compiler"]
    print_table(f"Milliseconds to compile for {TIMED_TARGET} in a running process: ck-jit with "
                f"{compiler}, and {peer}. Medians of {args.rounds}.",
                ["Tile", "Instructions", "Build", "Passes", "Codegen", "Link and store", "ck-jit",
                 "Triton (warps)", "Ratio"],
                [time_tile(ours, triton, tile, args.rounds) for tile in TILES])
    print(f"\nPeak memory: ck-jit's helper {ours.finish():.0f} MiB, "
          f"Triton {triton.finish():.0f} MiB.")


def first_kernel_ms(start: Callable[[], Worker], ask: Callable[[Worker], Answer]) -> float:
    begun = time.perf_counter()
    worker = start()
    ask(worker)
    elapsed = time.perf_counter() - begun
    worker.finish()
    return elapsed * 1e3


def compare_first(args: argparse.Namespace) -> None:
    rounds = [(first_kernel_ms(lambda: ck_jit(args.build, TIMED_TARGET, args.compiler),
                               lambda w: w.ask("prepare " + problem(FIRST_TILE))),
               first_kernel_ms(lambda: start_triton(args),
                               lambda w: ask_triton(w, TIMED_TARGET, FIRST_TILE, 8)))
              for _ in range(args.rounds)]
    ours, theirs = (statistics.median(pair[side] for pair in rounds) for side in (0, 1))
    print(f"From the start of a process to its first kernel ({FIRST_TILE}): ck-jit {ours:.0f} ms, "
          f"Triton {theirs:.0f} ms, a ratio of {theirs / ours:.1f}.")


def loop_cells(report: Answer | None) -> list[str]:
    if not report:
        return ["-"] * 4
    loop = report["hot_loop"]
    return [figure(loop["other_per_mflop"]), loop["mix"]["valu"], figure(loop["load_cover"], 2),
            report["scratch_bytes"]]


def triton_report(ours: Worker, triton: Worker, target: str, tile: str) -> Answer | None:
    """Triton's tiles are powers of two."""
    if any(int(edge).bit_count() != 1 for edge in tile.split("x")):
        return None
    reports: list[Answer] = []
    for warps in WARPS:
        ask_triton(triton, target, tile, warps)
        threads = warps * (64 if target.startswith("gfx9") else 32)
        reports.append(ours.ask(f"analyse {threads} {object_path(triton)}")["report"])
    return min(reports, key=lambda report: report["hot_loop"]["other_per_mflop"])


def compare_loops(args: argparse.Namespace) -> None:
    triton, rows = start_triton(args), []
    for target, tiles in LOOPS.items():
        ours = ck_jit(args.build, target, args.compiler)
        rows += [[target, tile, *loop_cells(ours.ask("report " + problem(tile))["report"]),
                  *loop_cells(triton_report(ours, triton, target, tile))] for tile in tiles]
        ours.finish()
    triton.finish()
    heads = ["other/Mflop", "vector ALU", "load cover", "scratch"]
    print_table("Hot loops, ck-jit's and then Triton's. These are counts, not timings.",
                ["Target", "Tile", *heads, *(f"Triton {head}" for head in heads)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/compile/versus-triton", description=__doc__)
    parser.add_argument("--build", default="build", help="the build folder")
    parser.add_argument("--python", required=True, help="a Python that has Triton")
    parser.add_argument("--compiler", default="auto", help="comgr or llvm")
    parser.add_argument("--rounds", type=int, default=5, help="of each timing")
    args = parser.parse_args()
    compare_warm(args)
    compare_first(args)
    compare_loops(args)


if __name__ == "__main__":
    main()
