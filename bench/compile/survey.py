"""Compiles every type, layout, epilogue and feature for several targets, with the planner's own
plans, and lists them by how far each falls behind plain f16 on its target."""
import argparse
from dataclasses import dataclass

from workers import Answer, Refused, Worker, ck_jit, figure, print_table

TARGETS = ["gfx942", "gfx950", "gfx1100", "gfx1201"]
FP8 = "a=e4m3 b=e4m3 c=bf16"

# Each is what it changes in a plain 4096 x 4096 x 4096 problem.
FEATURES = [
    "a=bf16 b=bf16 c=bf16", "c=f32", "a=f32 b=f32 c=f32", "a=f64 b=f64 c=f64", "a=i8 b=i8 c=i32",
    "a=i8 b=i8 c=i8", FP8, "a=e4m3fnuz b=e4m3fnuz", "a=e5m2 b=e4m3", "b=e4m3", "c=e4m3",
    "b=f16:row", "a=f16:col", "a=f16:col b=f16:row", "c=f16:col", "a=i8:col b=i8:row c=i32",
    "m=4095 n=4097 k=4104", "m=4095 n=4097 k=4093", "dynamic=m,n,k,lda,ldb,ldc", "m=16",
    "batch=8", "groups=64", "split_k=4", "split_k=4 atomic_split=1 c=f32",
    "alpha=2 beta=1", "epilogue=bias,relu", "epilogue=bias,gelu", "epilogue=silu,mul",
    "epilogue=" + ",".join(["add", "mul", "tanh"] * 7), "store=atomic_add",
    "a_formula=x0*x1", "preshuffle=1", "preshuffle=tile",
    f"{FP8} scale=tensor", f"{FP8} scale=rowcol", f"{FP8} scale=block", f"{FP8} scale=mx",
    "a=e2m1 b=e2m1 scale=mx", "b=u4 group=128", "b=u4 group=32 zeros=1",
    "m=16 b=u4 group=128 preshuffle=1", "m=16 a=bf16 b=u4 c=bf16 group=128",
    "complex=planar", "complex=interleaved", "a=f32 b=f32 c=f32 complex=interleaved",
]


def keys_of(words: str) -> dict[str, str]:
    return {key: value for key, _, value in (word.partition("=") for word in words.split())}


def problem(feature: str, round_number: int) -> str:
    """Each round has its own k, so that no cache holds its kernel."""
    keys = {"m": "4096", "n": "4096", "k": "4096", "align": "16"}
    keys |= keys_of(feature)
    keys["k"] = str(int(keys["k"]) + 1536 * round_number)
    words = " ".join(f"{key}={value}" for key, value in keys.items())
    return f"{'cgemm' if 'complex' in keys else 'gemm'} {words}"


@dataclass
class Measured:
    report: Answer
    plan: float  # microseconds, as are the others
    front_end: float
    whole: float
    per_instruction: float


def measure(worker: Worker, feature: str, rounds: int) -> Measured:
    """Each time is the least of the rounds."""
    answers = [worker.ask("report " + problem(feature, number)) for number in range(rounds)]
    reports = [answer["report"] for answer in answers]
    front = [r["microseconds"]["build"] + r["microseconds"]["lower"] for r in reports]
    whole = [time + r["microseconds"]["codegen"] for time, r in zip(front, reports)]
    rates = [time / r["instructions"] for time, r in zip(whole, reports)]
    return Measured(reports[0], min(a["plan"] for a in answers), min(front), min(whole),
                    min(rates))


def faults(report: Answer) -> int:
    """A spill and a conflict are worse than any ratio."""
    return bool(report["scratch_bytes"]) + bool(report["hot_loop"]["bank_conflicts"])


def row(target: str, feature: str, found: Measured, plain: Measured) -> tuple[float, list[object]]:
    report, loop = found.report, found.report["hot_loop"]
    compile_gap = found.per_instruction / plain.per_instruction
    busy, plain_busy = (m.report["hot_loop"]["modelled_matrix_busy"] for m in (found, plain))
    busy_gap = plain_busy / busy if busy and plain_busy else 0
    plan = keys_of(report["title"])
    return 1000 * faults(report) + max(compile_gap, busy_gap), [
        target, feature[:40] or "plain", f"{plan['tile']} {plan['pipeline']}",
        figure(found.plan / 1e3, 2), figure(found.front_end / 1e3, 1), report["instructions"],
        figure(found.whole / plain.whole, 2), figure(compile_gap, 2),
        figure(report["scratch_bytes"]), loop["mix"]["valu"],
        loop["mix"]["matrix"], loop["bank_conflicts"], figure(loop["load_cover"], 2),
        figure(busy, 2)]


def survey(args: argparse.Namespace, target: str) -> list[tuple[float, list[object]]]:
    worker = ck_jit(args.build, target, args.compiler)
    plain = measure(worker, "", args.rounds + 1)
    rows = [row(target, "", plain, plain)]
    for feature in FEATURES:
        try:
            rows.append(row(target, feature, measure(worker, feature, args.rounds), plain))
        except Refused as refusal:
            print(f"FAILED on {target}: {feature}: {refusal}", flush=True)
            args.failed = True
    worker.finish()
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/compile/survey", description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS)
    parser.add_argument("--build", default="build", help="the build folder")
    parser.add_argument("--compiler", default="auto", help="comgr or llvm")
    parser.add_argument("--rounds", type=int, default=2, help="of each timing")
    parser.set_defaults(failed=False)
    args = parser.parse_args()
    rows = [row for target in args.targets for row in survey(args, target)]
    rows.sort(key=lambda row: -row[0])
    print_table("Spills and bank conflicts first, then by the larger gap to plain f16: in compile "
                "time for each instruction, or in the modelled busy share of the matrix unit.",
                ["Target", "Feature", "Plan", "Plan ms", "Front end ms", "Instructions",
                 "Compile time over plain's", "For each instruction", "Scratch", "Loop VALU",
                 "Loop matrix", "Conflicts", "Load cover", "Busy (model)"],
                [cells for _, cells in rows])
    return int(args.failed)


if __name__ == "__main__":
    raise SystemExit(main())
