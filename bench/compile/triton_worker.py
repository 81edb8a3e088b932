"""Triton's side of the compile benchmark. It answers "TARGET MxNxK WARPS FILE" by compiling a plain
f16 GEMM with no edge handling (A row-major, B column-major) into FILE. It needs no GPU."""
import json
import os
import resource
import sys
import time

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def gemm(a: tl.tensor, b: tl.tensor, c: tl.tensor, n: tl.tensor, k: tl.tensor,
         TILE_M: tl.constexpr, TILE_N: tl.constexpr, TILE_K: tl.constexpr) -> None:
    rows = tl.program_id(0) * TILE_M + tl.arange(0, TILE_M)
    columns = tl.program_id(1) * TILE_N + tl.arange(0, TILE_N)
    depths = tl.arange(0, TILE_K)
    a_tile = a + rows[:, None] * k + depths[None, :]
    b_tile = b + columns[None, :] * k + depths[:, None]
    total = tl.zeros((TILE_M, TILE_N), tl.float32)
    for _ in range(0, k, TILE_K):
        total = tl.dot(tl.load(a_tile), tl.load(b_tile), total)
        a_tile += TILE_K
        b_tile += TILE_K
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16))


def compile_gemm(target: str, tile: str, warps: int) -> bytes:
    """Every argument is promised to be a multiple of 16, and every tensor to be below 2 GiB, which
    lets Triton use buffer loads."""
    sizes = dict(zip(("TILE_M", "TILE_N", "TILE_K"), map(int, tile.split("x"))))
    signature = {"a": "*fp16", "b": "*fp16", "c": "*fp16", "n": "i32", "k": "i32"}
    hints = {(i,): [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * (i < 3)
             for i in range(len(signature))}
    source = ASTSource(gemm, signature | dict.fromkeys(sizes, "constexpr"), sizes, hints)
    chip = GPUTarget("hip", target, 64 if target.startswith("gfx9") else 32)
    options = {"num_warps": warps, "num_stages": 2, "matrix_instr_nonkdim": 16}
    return bytes(triton.compile(source, target=chip, options=options).asm["hsaco"])


def main() -> None:
    os.environ["TRITON_ALWAYS_COMPILE"] = "1"
    for line in sys.stdin:
        target, tile, warps, path = line.rstrip("\n").split(" ", 3)
        start = time.perf_counter()
        image = compile_gemm(target, tile, int(warps))
        total = (time.perf_counter() - start) * 1e6
        with open(path, "wb") as file:
            file.write(image)
        print(json.dumps({"compiler": f"Triton {triton.__version__}", "total": total}),
              end="\n\n", flush=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps({"peak_kib": peak}), end="\n\n")


if __name__ == "__main__":
    main()
