"""usage: hot_loops.py tiles|layouts|types TARGET...
Holds kernels to their budgets, which are counts from the report and so repeat exactly."""
import json
import subprocess
import sys
from typing import Any

# The most other/Mflop, given only the tile.
BUDGETS = {"gfx942": {"128x128x64": 100, "256x256x32": 52, "224x256x64": 52, "256x256x64": 55},
           "gfx950": {"256x256x64": 55},
           "gfx1100": {"128x128x32": 250},
           "gfx1201": {"128x128x64": 170}}
EDGES = ["m=4001 n=4040 k=4104", "m=4096 n=4096 k=4096 dynamic=m,n,k,lda,ldb,ldc"]
CUBE = "m=4096 n=4096 k=4096"

# The 8-bit types that need no vector instruction, and the int4 weights that a lane holds of a tile.
I8, FP8 = "a=i8 b=i8 c=i32", "a=e4m3 b=e5m2"
NATIVE = {"gfx942": [I8, "a=e4m3fnuz b=e5m2fnuz"], "gfx950": [I8, FP8, f"{FP8} scale=mx"],
          "gfx1100": [I8], "gfx1201": [I8, FP8]}
WEIGHTS = {"gfx942": 32, "gfx950": 32, "gfx1100": 128, "gfx1201": 64}


def report_of(target: str, problem: str, compiler: str = "auto") -> Any:
    command = f"ck-jit-dump --emit json --target {target} --compiler {compiler} gemm {problem}"
    return json.loads(subprocess.check_output(command.split()))


def check(target: str, problem: str, compiler: str = "auto", most: float | None = None,
          covered: bool = True) -> float:
    """Prints what is wrong with a kernel, and gives its other/Mflop."""
    report = report_of(target, problem, compiler)
    loop = report["hot_loop"]
    faults = {"scratch": report["scratch_bytes"], "bank conflicts": loop["bank_conflicts"],
              "load cover": covered and loop["load_cover"] < 0.75,
              "other/Mflop": most and loop["other_per_mflop"] > most,
              "vector ALU": most and loop["mix"]["valu"]}
    for name in filter(faults.get, faults):
        print(f"FAULT in {name}: {target} {compiler} {problem}")
    return float(loop["other_per_mflop"])


def check_tiles(target: str) -> None:
    for tile, budget in BUDGETS[target].items():
        plan = f"tile={tile} split_k=1"
        plain = check(target, f"m=7168 n=4096 k=4096 {plan}", most=budget)
        for sizes in EDGES:
            check(target, f"{sizes} {plan}", most=1.15 * plain)
        check(target, f"{CUBE} {plan}", compiler="llvm", covered=False)


def check_layouts(target: str) -> None:
    for layout in ("", "b=f16:row", "a=f16:col", "a=f16:col b=f16:row"):
        check(target, f"{CUBE} {layout}")


def check_types(target: str) -> None:
    for keys in NATIVE[target]:
        if report_of(target, f"{CUBE} {keys}")["hot_loop"]["mix"]["valu"]:
            print(f"FAULT in vector ALU: {target} {keys}")
    for keys in ("", "zeros=1", "preshuffle=1", "zeros=1 preshuffle=1"):
        problem = f"{CUBE} b=u4 group=128 {keys} tile=64x64x128 waves=1x4"
        loop = report_of(target, problem)["hot_loop"]
        if loop["mix"]["valu"] > 2 * WEIGHTS[target] * loop["k_tiles"]:
            print(f"FAULT in vector ALU: {target} {problem}")


for name in sys.argv[2:]:
    {"tiles": check_tiles, "layouts": check_layouts, "types": check_types}[sys.argv[1]](name)
print("checked")
